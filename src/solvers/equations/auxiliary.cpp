// A field of H(curl) or H(div) is the sum of a rough part, a vector of Lagrange elements and the
// derivative of a potential. A smoother takes the first, and multigrid each of the others.
#include "kiln/la/algebra.hpp"
#include "kiln/multigrid.hpp"
#include "solvers/equations/de_rham.hpp"
#include "solvers/equations/inverse.hpp"
#include "solvers/equations/terms.hpp"

namespace kiln::solvers {
namespace {

/// Solves for a correction in another space.
Inverse through(const System& system, const fe::FunctionSpace& space, const fe::Form& form) {
  const System other(form, space, system.conditions_on(space));
  Inverse inverse = owning(other, elliptic_inverse(other));
  const LinearOperator into = interpolation(other, system);
  inverse.map = into * inverse.map * into.transposed();
  return inverse;
}

}  // namespace

Inverse auxiliary_inverse(const System& system) {
  const fe::FunctionSpace& space = system.space();
  const fe::Expr stiffness = abs(stiffness_of(system)), reaction = abs(reaction_of(system));
  const double extent = extent_of(space.mesh());
  // The reaction may vanish in places, as the conductivity does in air.
  const fe::Expr mass = reaction + 1e-6 / (extent * extent) * stiffness;
  const fe::Measure dx = cells_of(space);

  const fe::FunctionSpace nodal =
      space.with_fields({fe::lagrange(space.fields()[0].order, space.shape())});
  const fe::Expr u = trial(nodal), v = test(nodal);
  std::vector<Inverse> sweep{
      through(system, nodal, (stiffness * inner(grad(u), grad(v)) + mass * inner(u, v)) * dx)};
  if (!is_zero(reaction)) {
    const fe::FunctionSpace potentials = potentials_of(space);
    const fe::Form form =
        mass * inner(field_of(trial(potentials), space), field_of(test(potentials), space)) * dx;
    const Inverse kernel = through(system, potentials, form);
    sweep = {kernel, sweep.front(), kernel};
  }

  const LinearOperator corrections = map_of(
      system, [system, sweep, rest = system.zeros()](const Memory& r, const Memory& z, bool) {
        sweep.front().map.apply(r, z);
        for (std::size_t k = 1; k < sweep.size(); ++k) {
          system.a().apply(z, rest);
          system.unknowns().combine(1, r, -1, rest, rest);
          sweep[k].map.apply_add(rest, z);
        }
      });
  const auto smoothed = [system, corrections] {
    const Multigrid::Level level{.a = system.a(),
                                 .fixed = {system.fixed().begin(), system.fixed().end()},
                                 .from_below = identity(system.a()),
                                 .smoothing_degree = 1 + system.space().fields()[0].order};
    return Multigrid({level}, corrections);
  };
  const auto cycle = std::make_shared<Multigrid>(smoothed());
  return {"auxiliary spaces",
          map_of(system, [cycle](const Memory& r, const Memory& z, bool) { cycle->apply(r, z); }),
          [=] {
            for (std::size_t k = 0; k <= sweep.size() / 2; ++k) sweep[k].update();
            *cycle = smoothed();
          }};
}

}  // namespace kiln::solvers
