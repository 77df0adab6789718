#include "flow/nodal.hpp"

#include <algorithm>

namespace kiln::flow {

fe::Measure at_nodes(const fe::FunctionSpace& space, const fe::Measure& where) {
  return where.with_rule(2 * space.fields().front().order - 1, fe::Scheme::lobatto);
}

fe::Expr sum_of(const fe::Expr& value) {
  if (value.shape().empty()) return value;
  return dot(value, fe::as_vector(std::vector<fe::Expr>(value.shape()[0], 1)));
}

bool is_zero(const fe::Expr& value) { return as_number(inner(value, value)) == 0.0; }

void combine(const Memory& y, std::span<const Term> terms) {
  if (y.empty()) return;
  const auto term = [&](std::size_t k) {
    return k < terms.size() ? terms[k] : Term{0, terms[0].vector};
  };
  const View<double> to = entries(y), u = entries(term(0).vector), v = entries(term(1).vector),
                     w = entries(term(2).vector);
  const double a = term(0).factor, b = term(1).factor, c = term(2).factor;
  parallel_for(to.size(), KILN_LAMBDA((to, u, v, w, a, b, c),
                                      (int i) { to(i) = a * u(i) + b * v(i) + c * w(i); }));
  for (std::size_t k = 3; k < terms.size(); ++k) combine(y, {{1, y}, terms[k]});
}

Masses::Masses(const fe::Constraints& of) : constraints(of), vectors(of.space().device()) {
  const fe::FunctionSpace& space = of.space();
  diagonal = assemble(sum_of(test(space)) * at_nodes(space));
  // All components of a node have one mass, whatever its axes.
  if (of.has_axes()) {
    space.gather_scatter().clear_copies(diagonal);
    of.gather_scatter().sum(diagonal);
  }
  std::vector<double> values = diagonal.download();
  for (double& value : values) value = 1 / value;
  inverse = space.device().upload(values);
  std::ranges::fill(values, 1);
  owned = space.device().upload(values);
  of.gather_scatter().clear_copies(owned);
}

void Masses::join(const Memory& load) const {
  if (!constraints.has_axes()) return;
  constraints.load_to_axes(load);
  constraints.from_axes(load);
}

void Masses::add_function(const Memory& y, const Term& x, const Term& load) const {
  join(load.vector);
  add_weighted(y, x, inverse, load);
}

double Masses::dot(const Memory& x, const Memory& y) const {
  return constraints.space().mesh().comm().sum(vectors.weighted_dot(owned, x, y));
}

}  // namespace kiln::flow
