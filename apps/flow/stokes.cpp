#include "flow/stokes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kiln/solvers/multigrid.hpp"

namespace kiln::flow {
namespace {

using Kind = Side::Kind;

/// Walls come last, so that they hold where they meet a plane of symmetry.
fe::Constraints velocity_constraints(const fe::FunctionSpace& space, const Fluid& fluid) {
  std::vector<fe::Dirichlet> conditions;
  for (const auto& [kind, group, value] : fluid.sides) {
    if (kind == Kind::symmetry) conditions.push_back(fe::Dirichlet::normal(space, 0, group));
  }
  for (const auto& [kind, group, value] : fluid.sides) {
    if (kind == Kind::velocity) conditions.emplace_back(space, value, group);
  }
  return {space, conditions};
}

fe::Constraints pressure_constraints(const fe::FunctionSpace& space, const Fluid& fluid) {
  std::vector<fe::Dirichlet> conditions;
  for (const auto& [kind, group, value] : fluid.sides) {
    if (kind == Kind::outflow) conditions.emplace_back(space, value, group);
  }
  return {space, conditions};
}

fe::Form stiffness(const fe::FunctionSpace& space) {
  return inner(grad(trial(space)), grad(test(space))) * at_nodes(space);
}

std::int64_t iterations_of(const SolveResult& result, std::string_view field) {
  if (result) return result.iterations;
  throw BlownUp(result.status == SolveStatus::not_finite
                    ? fmt::format("the {} is not finite", field)
                    : fmt::format("the solve for the {} stopped after {} iterations, at {:.2g} of "
                                  "its first residual",
                                  field, result.iterations,
                                  result.residual / result.initial_residual));
}

SolveOptions below(double residual) {
  if (!std::isfinite(residual)) throw BlownUp("the force or the flow is not finite");
  return {.rtol = 0, .max_iterations = 2000, .atol = residual};
}

}  // namespace

Stokes::Stokes(const Device& device, const Fluid& fluid, const Splitting& splitting)
    : vectors(fluid.mesh, fe::lagrange(splitting.order, {fluid.mesh.dimension()}), {device}),
      scalars(vectors.with_fields({fe::lagrange(splitting.order)})),
      masses(velocity_constraints(vectors, fluid)),
      scalar_masses(pressure_constraints(scalars, fluid)),
      fluid_(fluid),
      splitting_(splitting),
      laplacian_(stiffness(scalars)),
      helmholtz_(shift_ * dot(trial(vectors), test(vectors)) * at_nodes(vectors) +
                 fe::Constant(fluid.viscosity) * stiffness(vectors)),
      divergence_(dot(trial(vectors), grad(test(scalars))) * at_nodes(vectors)),
      gradient_(divergence_.transposed()),
      pressure_solver_(laplacian_, scalar_masses.constraints.fixed(),
                       fe::multigrid(laplacian_, scalar_masses.constraints)),
      held_(device.allocate<double>(masses.constraints.fixed().size())),
      fixed_(device.upload(masses.constraints.fixed())),
      is_enclosed_(scalar_masses.constraints.conditions().empty()),
      load_(fe::Function(vectors).values()),
      scalar_load_(fe::Function(scalars).values()),
      scalar_scratch_(fe::Function(scalars).values()),
      ones_(device.upload(std::vector(scalars.vector_size(), 1.0))),
      guesses(laplacian_, scalar_masses.constraints.fixed(), std::max(splitting.guesses - 1, 0)) {
  volume_ = scalar_masses.dot(scalar_masses.diagonal, ones_);
  laplacian_.diagonal(scalar_scratch_);
  spacing_ = std::sqrt(volume_ / scalar_masses.dot(scalar_scratch_, ones_));
  add_weighted(scalar_scratch_, {0, ones_}, scalar_masses.inverse, {1, scalar_scratch_});
  double stiffest = 0;
  for (const double value : scalar_scratch_.download()) stiffest = std::max(stiffest, value);
  least_spacing_ = 1 / std::sqrt(fluid.mesh.comm().max(stiffest));

  std::optional<fe::Measure> walls;
  for (const auto& [kind, group, value] : fluid.sides) {
    if (kind == Kind::velocity) walls = walls.value_or(at_nodes(scalars, fe::ds))(group);
  }
  if (!walls) return;
  // As the viscous term is a curl, all that it gives the pressure lies on the boundary.
  const fe::Expr q = test(scalars), n = fe::facet_normal(fluid.mesh);
  wall_load_.emplace(
      (2 * fe::Constant(fluid.viscosity) * dot(dot(skew(grad(foreseen)), n), grad(q)) -
       shift_ * dot(given_, n) * q) *
      *walls);
  const auto moves = [](const Side& side) { return !is_zero(side.value); };
  if (is_enclosed_ && std::ranges::any_of(fluid.sides, moves)) {
    fluxes_ = {fe::Functional(dot(given_, n) * *walls),
               fe::Functional(sqrt(dot(given_, given_)) * *walls)};
  }
}

bool Stokes::set_shift(double value) {
  if (velocity_solver_ && value == shift_.values()[0]) return false;
  shift_.set(value);
  helmholtz_.update();
  const fe::Constraints& held = masses.constraints;
  // Jacobi's iterations grow with the root of this.
  if (fluid_.viscosity / (value * spacing_ * spacing_) < 300) {
    velocity_solver_.emplace(held.in_axes(helmholtz_), held.fixed());
    return true;
  }
  if (velocity_cycle_) velocity_cycle_->update();
  if (!velocity_cycle_) velocity_cycle_ = fe::multigrid(helmholtz_, held);
  velocity_solver_.emplace(held.in_axes(helmholtz_), held.fixed(), *velocity_cycle_);
  return true;
}

double Stokes::viscous_number() const {
  return fluid_.viscosity / (shift_.values()[0] * least_spacing_ * least_spacing_);
}

void Stokes::follow_conditions() {
  const auto is_steady = [&](const Side& side) {
    return replace(side.value, {{fluid_.time, 0}}).entries() == side.value.entries();
  };
  if (std::exchange(has_conditions_, true) && std::ranges::all_of(fluid_.sides, is_steady)) return;
  scalar_masses.constraints.impose(pressure.values());
  given_.values().zero();
  masses.constraints.impose(given_.values());
  if (!held_.empty()) {
    const View<double> held = entries(held_), given = entries(given_.values());
    const View<std::int32_t> fixed = entries<std::int32_t>(fixed_);
    parallel_for(held.size(),
                 KILN_LAMBDA((held, given, fixed), (int i) { held(i) = given(fixed(i)); }));
  }
  masses.constraints.from_axes(given_.values());
  check_flux();
}

void Stokes::check_flux() const {
  if (fluxes_.empty()) return;
  // The corners of a sliding lid leak a little.
  const double net = fluxes_[0](), most = fluxes_[1]();
  if (std::abs(net) <= 0.02 * most) return;
  throw Error(
      ErrorKind::invalid_argument,
      fmt::format("at t = {:g} the given velocities carry {:.3g} more {}, and the fluid is "
                  "incompressible; make a side an outflow",
                  fluid_.time.values()[0], std::abs(net), net < 0 ? "in than out" : "out than in"));
}

void Stokes::impose(const Memory& values) const {
  if (held_.empty()) return;
  const View<double> held = entries(held_), u = entries(values);
  const View<std::int32_t> fixed = entries<std::int32_t>(fixed_);
  parallel_for(held.size(), KILN_LAMBDA((held, u, fixed), (int i) { u(fixed(i)) = held(i); }));
}

double Stokes::norm(const Masses& of, const Memory& x) const { return std::sqrt(of.dot(x, x)); }

void Stokes::balance() {
  if (!is_enclosed_) return;
  const double net = scalar_masses.dot(scalar_load_, ones_);
  scalar_masses.vectors.axpy(-net / volume_, scalar_masses.diagonal, scalar_load_);
}

void Stokes::remove_mean(const Memory& p) const {
  if (!is_enclosed_) return;
  scalar_masses.vectors.axpy(-scalar_masses.dot(scalar_masses.diagonal, p) / volume_, ones_, p);
}

void Stokes::start_velocity(const Memory& start, const Memory& p) {
  gradient_.apply(p, load_);
  masses.constraints.load_to_axes(load_);
  masses.constraints.to_axes(start);
  add_weighted(load_, {-1, load_}, masses.diagonal, {shift_.values()[0], start});
}

void Stokes::solve(const Memory& start, StepReport& report) {
  const double shift = shift_.values()[0], tolerance = splitting_.tolerance;
  const Memory &u = velocity.values(), &p = pressure.values();
  // The size of the terms of the velocity's equation, into which the walls' speeds enter too.
  const auto inertia = [&](const Memory& x, const Memory& scratch) {
    add_weighted(scratch, {0, x}, masses.diagonal, {shift, x});
    return norm(masses, scratch);
  };

  divergence_.apply(start, scalar_load_);
  if (wall_load_) (*wall_load_)(scalar_scratch_);
  combine(scalar_load_, {{shift, scalar_load_}, {wall_load_ ? 1.0 : 0.0, scalar_scratch_}});
  balance();
  guesses.improve(scalar_load_, p);
  const double for_pressure = splitting_.pressure_residual
                                  ? *splitting_.pressure_residual * std::sqrt(volume_)
                                  : tolerance * (norm(scalar_masses, scalar_load_) +
                                                 1e-4 * inertia(start, load_) / spacing_);
  report.pressure_iterations +=
      iterations_of(pressure_solver_.solve(scalar_load_, p, below(for_pressure)), "pressure");
  remove_mean(p);
  guesses.remember(p);

  start_velocity(start, p);
  add_weighted(u, {1, viscous.values()}, masses.inverse, {1 / shift, load_});
  impose(u);
  // The velocity's errors add up from step to step, and the pressure's do not.
  const double for_velocity = splitting_.velocity_residual
                                  ? *splitting_.velocity_residual * std::sqrt(volume_)
                                  : 0.01 * tolerance * inertia(u, start);
  report.velocity_iterations +=
      iterations_of(velocity_solver_.value().solve(load_, u, below(for_velocity)), "velocity");
  add_weighted(viscous.values(), {1, u}, masses.inverse, {-1 / shift, load_});
  masses.constraints.from_axes(u);
}

void Stokes::solve_homogeneous(const Memory& start, const Memory& u, const Memory& p) {
  const double shift = shift_.values()[0];
  add_weighted(load_, {0, start}, masses.diagonal, {shift, start});
  const double size = 1e-10 * norm(masses, load_);
  divergence_.apply(start, scalar_load_);
  masses.vectors.scale(shift, scalar_load_);
  balance();
  p.zero();
  iterations_of(pressure_solver_.solve(scalar_load_, p, below(size / spacing_)), "pressure");
  remove_mean(p);
  start_velocity(start, p);
  u.zero();
  iterations_of(velocity_solver_.value().solve(load_, u, below(size)), "velocity");
  masses.constraints.from_axes(u);
}

}  // namespace kiln::flow
