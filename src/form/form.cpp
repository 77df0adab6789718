#include "kiln/form/form.hpp"

#include <algorithm>

#include "form/arguments.hpp"
#include "form/graph.hpp"
#include "form/shape_derivative.hpp"
#include "form/tensor.hpp"
#include "support/fail.hpp"

namespace kiln::form {

std::vector<Scalar> leaves_of(std::span<const Scalar> roots) {
  std::vector<Scalar> nodes = Graph(roots).nodes;
  std::erase_if(nodes, [](const Scalar& node) { return !node->leaf; });
  return nodes;
}

Scope scope_of(const fe::Form& form) {
  Scope found;
  const auto meet = [&](const std::shared_ptr<const Domain>& domain) {
    if (!found.domain) found.domain = domain;
    require(!domain || domain->identity == found.domain->identity,
            "the form has terms on two different meshes; interpolate onto one of them first");
  };
  Scope named;
  std::vector<Scalar> integrands;
  for (const fe::Integral& integral : form.integrals()) {
    integrands.push_back(integral.integrand.entries()[0]);
    named = merged(named, integral.integrand.scope());
    meet(integral.measure.domain);
    meet(integral.integrand.scope().domain);
  }
  if (std::ranges::all_of(integrands, is_zero)) return merged(found, named);
  for (const Scalar& node : leaves_of(integrands)) {
    meet(node->leaf->domain);
    if (node->terms == terms::plain) continue;
    auto& argument = node->terms == terms::test ? found.test : found.trial;
    if (!argument) argument = node->leaf->symbol;
    require(is_same(*argument, *node->leaf->symbol),
            "the form has {} functions of two spaces; for several fields, make one mixed space",
            node->terms == terms::test ? "test" : "trial");
  }
  return found;
}

}  // namespace kiln::form

namespace kiln::fe {
namespace {

using form::Leaf;
using form::Scalar;
using form::Scope;
using Role = form::Symbol::Role;

/// What stands for each entry of some symbols, or of the coordinates.
class Substitution {
 public:
  void add(const Expr& from, const Expr& to, std::string_view user) {
    const Expr image = form::is_plain_zero(to) ? zero(from.shape()) : to;
    require(from.shape() == image.shape(), "{}: {} cannot stand for {}", user,
            form::describe(to.shape()), form::describe(from.shape()));
    for (std::size_t i = 0; i < from.entries().size(); ++i) {
      const Scalar& entry = from.entries()[i];
      require(entry->leaf && entry->leaf->axes.empty() && !entry->leaf->side,
              "{} takes a function, a constant or a part of one, and no formula in them", user);
      images_.emplace_back(entry, image.entries()[i]);
    }
    scope_ = merged(scope_, to.scope());
  }

  Scalar operator()(const Scalar& node) const {
    if (!node->leaf) return nullptr;
    for (const auto& [from, to] : images_) {
      if (from->leaf->entry == node->leaf->entry && from->leaf->has_source_of(*node->leaf)) {
        return like(*node->leaf, to);
      }
    }
    return nullptr;
  }

  /// The scope of what the images bring, and of what is left of `before`.
  [[nodiscard]] Scope after(Scope before) const {
    for (const auto& [from, to] : images_) {
      if (from->terms == form::terms::test) before.test = nullptr;
      if (from->terms == form::terms::trial) before.trial = nullptr;
    }
    return merged(scope_, before);
  }

 private:
  std::vector<std::pair<Scalar, Scalar>> images_;
  Scope scope_;
};

/// Applies `change` to each integrand, and to what it is a derivative of.
template <class Change>
Form transformed(const Form& form, Change change) {
  std::vector<Integral> integrals = form.integrals();
  for (Integral& integral : integrals) {
    integral.integrand = change(integral.integrand);
    if (integral.origin) integral.origin = change(*integral.origin);
  }
  return Form(std::move(integrals));
}

unsigned terms_of(const Form& form) {
  unsigned kinds = 0;
  for (const Integral& integral : form.integrals()) kinds |= integral.integrand.entries()[0]->terms;
  require((kinds & form::terms::nonlinear_in_test) == 0,
          "the form is not linear in its test function");
  require((kinds & form::terms::nonlinear_in_trial) == 0,
          "the form is not linear in its trial function; for a nonlinear problem, write a Function "
          "in its place and solve F == 0");
  return kinds;
}

/// The coordinates, all of them and in order.
bool is_position(const Expr& value) {
  const auto& domain = value.scope().domain;
  return domain && value.entries() == expr_of(form::Geometric::coordinates, domain).entries();
}

/// On the mesh of `position`, even if it is a constant.
Expr velocity_of(const Expr& position, const Expr& direction) { return 0 * position + direction; }

Expr as_argument(const std::shared_ptr<const form::Symbol>& symbol, Role role) {
  return expr_of(symbol->as(role));
}

}  // namespace

Measure Measure::operator()(const std::string& group) const {
  Measure result = *this;
  result.groups.push_back(group);
  return result;
}

Measure Measure::operator()(int group) const { return (*this)(std::to_string(group)); }

Measure Measure::with_rule(int exact_degree, Scheme points) const {
  require(exact_degree >= 0 && exact_degree <= Rule::max_degree,
          "a rule's degree is from 0 to {}, not {}", Rule::max_degree, exact_degree);
  Measure result = *this;
  result.degree = exact_degree;
  result.scheme = points;
  return result;
}

Form::Form(std::vector<Integral> integrals) : integrals_(std::move(integrals)) {
  for (const Integral& integral : integrals_)
    (void)form::scalar_of(integral.integrand, "an integral");
}

int Form::arity() const {
  namespace terms = form::terms;
  const unsigned kinds = terms_of(*this);
  require((kinds & terms::trial) == 0,
          "a term of the form has a trial function but no test function");
  require((kinds & terms::plain) == 0 || kinds == terms::plain,
          "the form is not linear in its test function: some terms have it and some do not");
  require(
      kinds != (terms::test | terms::both),
      "some terms of the form have a trial function and some do not; lhs and rhs take them apart");
  const Scope scope = form::scope_of(*this);
  return scope.test ? scope.trial ? 2 : 1 : 0;
}

Form operator*(const Expr& integrand, const Measure& measure) {
  return Form({Integral{integrand, measure}});
}

Form operator*(const Expr& factor, const Form& form) {
  return transformed(form, [&](const Expr& integrand) { return factor * integrand; });
}

Form operator+(const Form& a, const Form& b) {
  std::vector<Integral> integrals = a.integrals();
  integrals.insert(integrals.end(), b.integrals().begin(), b.integrals().end());
  return Form(std::move(integrals));
}

Form operator-(const Form& a, const Form& b) { return a + -b; }

Form operator-(const Form& form) { return -1 * form; }

Equation operator==(const Form& left, const Form& right) { return {left, right}; }

Equation operator==(const Form& left, int zero) {
  require(zero == 0, "the right side of an equation is a form or 0, not {}", zero);
  return {left, std::nullopt};
}

Form derivative(const Form& form, const Expr& variable) {
  const Leaf* first = variable.entries()[0]->leaf.get();
  if (first != nullptr && first->has_role(Role::constant) && variable.shape().empty()) {
    return derivative(form, variable, 1);
  }
  const bool is_one_function = std::ranges::all_of(variable.entries(), [&](const Scalar& entry) {
    return entry->leaf && entry->leaf->has_role(Role::function) &&
           entry->leaf->has_source_of(*first);
  });
  require(is_one_function,
          "derivative needs a direction, unless it is by one function or a scalar constant");
  const int arity = form.arity();
  require(arity < 2, "the derivative of a bilinear form needs a direction");
  const Expr whole = as_argument(first->symbol, arity == 0 ? Role::test : Role::trial);
  return derivative(form, variable, form::tabulate(variable.shape(), whole.scope(), [&](int i) {
                      return whole.entries()[variable.entries()[i]->leaf->entry];
                    }));
}

Form derivative(const Form& form, const Expr& variable, const Expr& direction) {
  std::vector<Integral> integrals = form.integrals();
  for (Integral& integral : integrals) {
    const Expr before = integral.integrand;
    integral.integrand = derivative(before, variable, direction);
    if (is_position(variable)) {
      const Expr velocity = velocity_of(variable, direction);
      integral.integrand =
          integral.integrand + before * form::stretch(integral.measure.kind, velocity);
    }
    if (!integral.origin) integral.origin = before;
  }
  return Form(std::move(integrals));
}

Expr derivative(const Expr& value, const Expr& variable, const Expr& direction) {
  Substitution change;
  change.add(variable, direction, "derivative");
  if (is_position(variable)) return form::shape_derivative(value, velocity_of(variable, direction));
  for (const Scalar& entry : variable.entries()) {
    require(entry->leaf->symbol != nullptr,
            "derivative is by a function, a constant or all of the coordinates");
  }
  return {value.shape(), tangents(form::Graph(value.entries()), std::cref(change)),
          merged(value.scope(), direction.scope())};
}

Form adjoint(const Form& form) {
  require(form.arity() == 2, "adjoint takes a form with a test and a trial function");
  const Scope scope = form::scope_of(form);
  return replace(form, {{expr_of(scope.test), as_argument(scope.test, Role::trial)},
                        {expr_of(scope.trial), as_argument(scope.trial, Role::test)}});
}

Form action(const Form& form, const Expr& value) {
  const Scope scope = form::scope_of(form);
  require(scope.test || scope.trial, "action takes a form with a test or a trial function");
  return replace(form, {{expr_of(scope.trial ? scope.trial : scope.test), value}});
}

Form replace(const Form& form, const std::vector<std::pair<Expr, Expr>>& changes) {
  return transformed(form, [&](const Expr& value) { return replace(value, changes); });
}

Expr replace(const Expr& value, const std::vector<std::pair<Expr, Expr>>& changes) {
  Substitution images;
  for (const auto& [from, to] : changes) images.add(from, to, "replace");
  return {value.shape(), rewrite(value.entries(), std::cref(images)), images.after(value.scope())};
}

Form lhs(const Form& form) {
  terms_of(form);
  const Scope scope = form::scope_of(form);
  std::vector<Integral> integrals = form.integrals();
  for (Integral& integral : integrals) {
    const form::Graph graph(integral.integrand.entries());
    const auto keep = [](const Scalar& node) {
      return node->terms == form::terms::trial || node->terms == form::terms::both ? node : nullptr;
    };
    integral.integrand = Expr({}, tangents(graph, keep), scope);
  }
  return Form(std::move(integrals));
}

Form rhs(const Form& form) {
  terms_of(form);
  const Scope scope = form::scope_of(form);
  std::vector<Integral> integrals = (-form).integrals();
  for (Integral& integral : integrals) {
    const auto drop = [](const Scalar& node) {
      return node->terms == form::terms::trial ? form::number(0) : nullptr;
    };
    integral.integrand =
        Expr({}, rewrite(integral.integrand.entries(), drop), {scope.domain, scope.test});
  }
  return Form(std::move(integrals));
}

}  // namespace kiln::fe
