#include "solvers/equations/first_guess.hpp"

#include <cmath>

#include "kiln/form/algebra.hpp"
#include "kiln/solvers/problems.hpp"
#include "kiln/vectors.hpp"
#include "solvers/equations/system.hpp"

namespace kiln::solvers {

bool improve_guess(const fe::Load& residual, const fe::Function& u,
                   const fe::Conditions& conditions) {
  const fe::FunctionSpace& space = u.space();
  if (space.fields().size() > 1 || space.fields()[0].family != fe::Family::lagrange) return false;
  const fe::Expr v = fe::test(space);
  const fe::Constant weight(std::pow(extent_of(space.mesh()), -2));
  const auto product = [&](const fe::Expr& w) {
    return (inner(grad(w), grad(v)) + weight * inner(w, v)) * fe::dx;
  };
  const fe::LinearProblem smooth(product(fe::trial(space)) == product(u), conditions,
                                 {.rtol = 1e-6});
  const fe::Function start = u.copy(), gradient(space), r(space);
  smooth.solve(start);
  u.values().copy_from(start.values());
  residual(r.values());
  smooth.solve_adjoint(r.values(), gradient);

  const VectorKernels vectors(space.device());
  space.gather_scatter().clear_copies(r.values());
  const auto dot_gradient = [&] {
    return space.mesh().comm().sum(vectors.dot(r.values(), gradient.values()));
  };
  if (!(dot_gradient() > 0)) return true;
  // F may be the gradient of an energy, or its negative. If there is a root on either side, as for
  // u^4, the greater is taken: such a quantity is a temperature or a density.
  r.interpolate(1);
  space.gather_scatter().clear_copies(r.values());
  const double up = dot_gradient() < 0 ? -1 : 1;
  for (const double sign : {up, -up}) {
    const auto is_short = [&](int exponent) {
      u.values().copy_from(start.values());
      vectors.axpy(std::ldexp(sign, exponent), gradient.values(), u.values());
      residual(r.values());
      space.gather_scatter().clear_copies(r.values());
      return dot_gradient() > 0;
    };
    int exponent = -100;
    while (exponent < 100 && is_short(exponent + 4)) exponent += 4;
    while (exponent < 100 && is_short(exponent + 1)) ++exponent;
    if (exponent < 100 && !is_short(exponent + 1) && std::isfinite(dot_gradient())) return true;
  }
  return false;
}

}  // namespace kiln::solvers
