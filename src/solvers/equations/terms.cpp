#include "solvers/equations/terms.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "form/arguments.hpp"
#include "form/graph.hpp"

namespace kiln::solvers {
namespace {

using fe::Expr;
using fe::Form;
using form::Scalar;
using Kind = fe::Measure::Kind;
using Role = form::Symbol::Role;

/// An entry of an argument's value, or its derivative along an axis.
struct Part {
  int entry = 0;
  int axis = -1;
};

bool is_argument(const Scalar& node) {
  return node->leaf && (node->leaf->has_role(Role::test) || node->leaf->has_role(Role::trial));
}

std::vector<Scalar> leaves_of(const Form& form) {
  std::vector<Scalar> integrands;
  for (const fe::Integral& integral : form.integrals()) {
    integrands.push_back(integral.integrand.entries()[0]);
  }
  return form::leaves_of(integrands);
}

/// With zero for the arguments' derivatives, or else for their values.
Expr without(bool derivatives, const Expr& integrand) {
  const auto drop = [&](const Scalar& node) {
    return is_argument(node) && node->leaf->axes.empty() != derivatives ? form::number(0) : nullptr;
  };
  return {{}, form::rewrite(integrand.entries(), drop), integrand.scope()};
}

Expr factor_of(const Expr& integrand, Part test, Part trial) {
  std::vector<Scalar> factor = integrand.entries();
  for (const auto& wanted : {std::pair{Role::test, test}, std::pair{Role::trial, trial}}) {
    const Part part = wanted.second;
    const std::vector<int> axes(part.axis < 0 ? 0 : 1, part.axis);
    factor = form::tangents(form::Graph(factor), [&](const Scalar& node) {
      const bool is_it = node->leaf && node->leaf->has_role(wanted.first) &&
                         node->leaf->entry == part.entry && node->leaf->axes == axes;
      return is_it ? form::number(1) : nullptr;
    });
  }
  return {{}, factor, {integrand.scope().domain}};
}

/// The sum of `read(integrand)` over the integrals that cover each cell.
Expr over_cells(const System& system, const std::function<Expr(const Expr&)>& read) {
  Expr sum = 0;
  for (const auto& [integrand, measure, origin] : system.form().integrals()) {
    if (measure.kind != Kind::cells) continue;
    Expr term = read(integrand);
    if (!is_zero(term) && (measure.region || !measure.groups.empty())) {
      const fe::Function inside(system.space().with_fields({fe::discontinuous(0)}));
      fe::Load(test(inside.space()) * measure)(inside.values());
      term = conditional(inside > 0, term, fe::zero(term.shape()));
    }
    sum = sum + term;
  }
  return sum;
}

int dimension_of(const System& system) { return system.space().mesh().space_dimension(); }

/// Of the magnitude at the cells' centres.
double mean_of(const System& system, const Expr& value) {
  if (is_zero(value)) return 0;
  const fe::Function samples(system.space().with_fields({fe::discontinuous(0)}));
  samples.interpolate(sqrt(inner(value, value)));
  const std::vector<double> values = samples.values().download();
  const double sum = system.comm().sum(std::accumulate(values.begin(), values.end(), 0.0));
  return sum / static_cast<double>(system.comm().total(std::ssize(values)));
}

Expr bound_of_leaf(const Scalar& node, const fem::FieldLayout& field, const Expr& size) {
  form::Leaf value = *node->leaf;
  const double order = static_cast<double>(std::exchange(value.axes, {}).size());
  const Expr per_size = pow(value.side ? size(*value.side) : size, -order);
  if (value.has_role(Role::test)) {
    const int entry = value.entry - field.first_value;
    return entry >= 0 && entry < field.value_size ? per_size : 0;
  }
  const Expr own = abs(Expr({}, {node}));
  return order > 0 ? own + abs(Expr({}, {form::leaf(value)})) * per_size : own;
}

}  // namespace

std::vector<std::shared_ptr<const form::Symbol>> symbols_of(const Form& form) {
  std::vector<std::shared_ptr<const form::Symbol>> symbols;
  for (const Scalar& node : leaves_of(form)) {
    const auto& symbol = node->leaf->symbol;
    if (symbol && std::ranges::find(symbols, symbol) == symbols.end()) symbols.push_back(symbol);
  }
  return symbols;
}

bool is_zero(const Expr& value) { return std::ranges::all_of(value.entries(), form::is_zero); }

bool is_zero(const Form& form) {
  return std::ranges::all_of(form.integrals(),
                             [](const fe::Integral& term) { return is_zero(term.integrand); });
}

bool is_mass_like(const Form& form) {
  return std::ranges::none_of(leaves_of(form), [](const Scalar& node) {
    return is_argument(node) && (node->leaf->side || !node->leaf->axes.empty());
  });
}

Expr stiffness_of(const System& system) {
  const int size = system.layout().value_size, dimension = dimension_of(system);
  const int count = std::max(size, dimension);
  const int turn = system.space().fields()[0].family == fe::Family::nedelec ? 1 : 0;
  return over_cells(system, [&](const Expr& integrand) {
    Expr sum = 0;
    for (int i = 0; i < count; ++i) {
      const Part part{i % size, (i + turn) % dimension};
      sum = sum + factor_of(integrand, part, part);
    }
    return sum / count;
  });
}

Expr wind_of(const System& system) {
  return over_cells(system, [&](const Expr& integrand) {
    std::vector<Expr> wind;
    for (int axis = 0; axis < dimension_of(system); ++axis) {
      // A component across the axis, which a linearised flux of momentum leaves alone.
      const int entry = (axis + 1) % system.layout().value_size;
      wind.push_back(factor_of(integrand, {entry}, {entry, axis}) -
                     factor_of(integrand, {entry, axis}, {entry}));
    }
    return as_vector(wind);
  });
}

Expr reaction_of(const System& system) {
  const int size = system.layout().value_size;
  return over_cells(system, [&](const Expr& integrand) {
    Expr sum = 0;
    for (int i = 0; i < size; ++i) sum = sum + factor_of(integrand, {i}, {i});
    return sum / size;
  });
}

Expr coupling_of(const System& system, int velocity, int pressure) {
  const int dimension = dimension_of(system);
  if (system.layout(velocity).shape != fe::Extents{dimension}) return 0;
  if (!system.layout(pressure).shape.empty()) return 0;
  const int u = system.layout(velocity).first_value, p = system.layout(pressure).first_value;
  // Either way round: p div v, or its negative after integration by parts.
  const auto one_way = [&](bool is_gradient) {
    return over_cells(system, [&](const Expr& integrand) {
      const auto factor = [&](Part of_velocity, Part of_pressure) {
        return is_gradient ? factor_of(integrand, of_velocity, of_pressure)
                           : factor_of(integrand, of_pressure, of_velocity);
      };
      std::vector<Expr> entries;
      for (int i = 0; i < dimension; ++i) {
        for (int j = 0; j < dimension; ++j) {
          entries.push_back(factor({u + i, j}, {p}) - factor({u + i}, {p, j}));
        }
      }
      return as_vector(entries);
    });
  };
  const Expr gradient = one_way(true), divergence = one_way(false);
  return is_zero(gradient) || is_zero(divergence) ? 0 : inner(gradient, divergence) / dimension;
}

double skewness_of(const System& system) {
  const double wind = mean_of(system, wind_of(system));
  if (wind == 0) return 0;
  const double stiffness = mean_of(system, stiffness_of(system));
  const double reaction = mean_of(system, reaction_of(system));
  const Mesh& mesh = system.space().mesh();
  const double longest = extent_of(mesh) / (2 * std::numbers::pi);
  const double shortest =
      longest / std::pow(static_cast<double>(system.space().size()), 1.0 / mesh.dimension());
  const double length =
      reaction > 0 ? std::clamp(std::sqrt(stiffness / reaction), shortest, longest) : longest;
  return wind / (stiffness / length + reaction * length);
}

Form field_terms(const System& system, int field, const fe::FunctionSpace& own) {
  const auto padded = [&](const Expr& argument) {
    std::vector<Scalar> entries(system.space().shape()[0], form::number(0));
    std::ranges::copy(argument.entries(), entries.begin() + system.layout(field).first_value);
    return Expr(system.space().shape(), entries, argument.scope());
  };
  return replace(system.form(), {{test(system.space()), padded(test(own))},
                                 {trial(system.space()), padded(trial(own))}});
}

Form value_terms(const Form& form) {
  std::vector<fe::Integral> integrals;
  for (fe::Integral integral : form.integrals()) {
    integral.integrand = without(true, integral.integrand);
    if (integral.measure.kind != Kind::interior_faces) integrals.push_back(integral);
  }
  return Form(integrals);
}

Form definite_terms(const System& system, double sign) {
  const bool is_stiff = !is_zero(stiffness_of(system));
  const Expr u = trial(system.space()), v = test(system.space());
  std::vector<fe::Integral> symmetric, reactions;
  for (const fe::Integral& integral : system.form().integrals()) {
    fe::Integral term = integral;
    if (integral.measure.kind == Kind::cells) {
      term.integrand = 0;
      for (int i = 0; i < system.layout().value_size; ++i) {
        const Expr product({}, {u.entries()[i] * v.entries()[i]}, (inner(u, v)).scope());
        term.integrand = term.integrand + abs(factor_of(integral.integrand, {i}, {i})) * product;
      }
      term.origin = integral.origin.value_or(integral.integrand);
      reactions.push_back(term);
      term.integrand = without(false, integral.integrand);
    }
    if (is_stiff) symmetric.push_back(term);
  }
  if (symmetric.empty()) return Form(reactions);
  return sign / 2 * (Form(symmetric) + adjoint(Form(symmetric))) + Form(reactions);
}

double magnitude_of(const Form& form, const fe::FunctionSpace& space, int field) {
  using form::Op;
  const Expr size = fe::cell_diameter(space.mesh());
  std::vector<fe::Integral> integrals;
  for (const fe::Integral& integral : form.integrals()) {
    const form::Graph graph(integral.integrand.entries());
    std::vector<Expr> bounds;
    for (int i = 0; i < graph.size(); ++i) {
      const Scalar& node = graph.nodes[i];
      const auto bound = [&](int k) { return bounds[graph.operands[i][k]]; };
      const auto operand = [&](int k) { return Expr({}, {node->operands[k]}); };
      const Op op = node->op;
      bounds.push_back(op == Op::leaf ? bound_of_leaf(node, space.state().fields[field], size)
                       : op == Op::negate || op == Op::label ? bound(0)
                       : op == Op::add || op == Op::subtract ? bound(0) + bound(1)
                       : op == Op::multiply                  ? bound(0) * bound(1)
                       : op == Op::divide                    ? bound(0) / abs(operand(1))
                       : op == Op::select ? conditional(operand(0), bound(1), bound(2))
                                          : abs(Expr({}, {node})));
    }
    integrals.push_back({bounds[graph.roots[0]], integral.measure(space.mesh()).with_rule(2)});
  }
  return is_zero(Form(integrals)) ? 0 : fe::Functional(Form(integrals))();
}

fe::Measure cells_of(const fe::FunctionSpace& space) {
  return fe::dx.with_rule(2 * std::ranges::max(space.fields(), {}, &fe::ElementKind::order).order);
}

}  // namespace kiln::solvers
