#include <algorithm>

#include "engine/reals.hpp"
#include "fem/assembly/moved_form.hpp"
#include "fem/assembly/terms.hpp"
#include "fem/symbols.hpp"
#include "form/arguments.hpp"
#include "form/fingerprint.hpp"
#include "form/tensor.hpp"
#include "la/sparse.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

/// A value of the whole space that is `argument` in one field, and 0 in the others.
Expr in_field(const FunctionSpace& whole, int field, const Expr& argument) {
  const fem::FieldLayout& layout = whole.state().fields.at(field);
  return form::tabulate(whole.shape(), argument.scope(), [&](int i) {
    const int own = i - layout.first_value;
    return own >= 0 && own < layout.value_size ? argument.entries()[own] : form::number(0);
  });
}

FunctionSpace field_of(const FunctionSpace& space, int field) {
  const auto count = std::ssize(space.fields());
  require(field >= 0 && field < count, "the space has {} field(s), so there is no block {}", count,
          field);
  return count == 1 ? space : space.sub(field).collapsed();
}

int highest_order(const FunctionSpace& space) {
  return std::ranges::max(space.fields(), {}, &ElementKind::order).order;
}

bool has_varying_coefficient(const Expr& integrand) {
  return std::ranges::any_of(form::leaves_of(integrand.entries()), [](const form::Scalar& node) {
    const form::Leaf& leaf = *node->leaf;
    if (!leaf.symbol) return leaf.quantity == form::Geometric::coordinates;
    return leaf.has_role(form::Symbol::Role::function) &&
           leaf.symbol->fields[field_entry(*leaf.symbol, leaf.entry).field].order > 0;
  });
}

}  // namespace

struct Matrix::State {
  Form form;
  AssembleOptions options;
  fem::Terms terms{form, 2, "a Matrix", options};
  Operator sum = terms.sum();
};

Matrix::Matrix(const Form& form, const AssembleOptions& options)
    : state_(std::make_shared<State>(State{form, options})) {}

const Form& Matrix::form() const noexcept { return state_->form; }
const FunctionSpace& Matrix::test_space() const noexcept {
  return fem::space_of(*state_->terms.scope.test);
}
const FunctionSpace& Matrix::trial_space() const noexcept {
  return fem::space_of(*state_->terms.scope.trial);
}
const Operator& Matrix::engine() const noexcept { return state_->sum; }

void Matrix::update() const { state_->terms.update(); }
void Matrix::apply(const Memory& x, const Memory& y) const { engine().apply(x, y); }
void Matrix::diagonal(const Memory& result) const { engine().diagonal(result); }

Sparse Matrix::sparse() const {
  const std::size_t size = engine().coo_size();
  const Memory values =
      engine::allocate_reals(engine().device(), size, state_->options.engine.precision);
  engine().coo_values(values);
  std::vector<std::int32_t> rows(size), columns(size);
  engine().coo_pattern(rows, columns);
  return from_entries(static_cast<std::int32_t>(engine().output_size()),
                      static_cast<std::int32_t>(engine().input_size()), rows, columns,
                      engine::download_reals(values));
}

Matrix Matrix::transposed() const { return Matrix(adjoint(form()), state_->options); }

Matrix Matrix::block(int test_field, int trial_field) const {
  const Expr v = test(field_of(test_space(), test_field)),
             u = trial(field_of(trial_space(), trial_field));
  // The block keeps the whole form's rule.
  std::vector<Integral> integrals = form().integrals();
  for (Integral& integral : integrals) {
    if (!integral.origin) integral.origin = integral.integrand;
    integral.integrand = replace(integral.integrand,
                                 {{test(test_space()), in_field(test_space(), test_field, v)},
                                  {trial(trial_space()), in_field(trial_space(), trial_field, u)}});
  }
  return Matrix(Form(std::move(integrals)), state_->options);
}

Matrix Matrix::on(const FunctionSpace& test, const FunctionSpace& trial,
                  const AssembleOptions& options) const {
  return Matrix(fem::moved_form(form(), test, trial), options);
}

bool Matrix::is_symmetric() const {
  const auto integrands = [](const Form& whole) {
    std::vector<form::Scalar> list;
    for (const fem::Merged& integral : fem::merged_integrals(whole))
      list.push_back(integral.integrand);
    return list;
  };
  return test_space() == trial_space() &&
         form::are_equivalent(integrands(form()), integrands(adjoint(form())));
}

std::string Matrix::explain() const {
  std::string text;
  for (const fem::Term& term : state_->terms.list) text += term.explain();
  return text;
}

}  // namespace kiln::fe

namespace kiln::fem {

fe::Form moved_form(const fe::Form& form, const fe::FunctionSpace& test,
                    const fe::FunctionSpace& trial) {
  const form::Scope scope = form::scope_of(form);
  const fe::FunctionSpace &from_test = space_of(*scope.test), &from_trial = space_of(*scope.trial);
  const int drop = fe::highest_order(from_test) - fe::highest_order(test) +
                   fe::highest_order(from_trial) - fe::highest_order(trial);
  std::vector<fe::Integral> integrals = replace(form, {{fe::test(from_test), fe::test(test)},
                                                       {fe::trial(from_trial), fe::trial(trial)}})
                                            .integrals();
  for (fe::Integral& integral : integrals) {
    if (drop != 0) integral.origin.reset();
    int& degree = integral.measure.degree;
    if (degree >= 0 && (drop < 0 || !fe::has_varying_coefficient(integral.integrand)))
      degree = std::clamp(degree - drop, 0, fe::Rule::max_degree);
  }
  return fe::Form(std::move(integrals));
}

}  // namespace kiln::fem
