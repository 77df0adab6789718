#include "flow/equations.hpp"

#include "embedded/apps.hpp"
#include "kiln/boundary.hpp"

namespace kiln::flow {
namespace {

PointFunction point_function(const char* name) {
  return {Source("kiln/navier_stokes.okl", embedded::navier_stokes_okl), name};
}

}  // namespace

Gas air(double mach, double reynolds) {
  constexpr double heat_ratio = 1.4, prandtl = 0.71;
  return {heat_ratio * mach * mach, (heat_ratio - 1) * mach * mach, 1 / reynolds,
          1 / (reynolds * prandtl)};
}

Operator interior_residual(const Space& space, const Function& geometry, const Memory& offset,
                           const Volume& volume, OperatorOptions options) {
  // The factors are laid out for the schedule that the Jacobian will take.
  if (options.tuning.schedule == Schedule::automatic && space.device().info().is_gpu) {
    options.tuning.schedule = Schedule::points;
  }
  const PointData factors(space, geometric_factors, options);
  Operator(point_function("geometry"), {gradient(geometry), weight()}, {stored(factors)}).apply();
  return {point_function("interior").with_context("Volume", volume),
          {value(space), gradient(space), value(Function{space, offset}), stored(factors)},
          {value(space), gradient(space)},
          options};
}

Operator boundary_residual(const Space& space, const Function& geometry,
                           std::span<const Face> faces, const Boundary& boundary) {
  const Space side = space.on_faces(faces);
  return {point_function("boundary").with_context("Boundary", boundary),
          {value(side), stored(outward_normals(geometry, faces))},
          {value(side)}};
}

}  // namespace kiln::flow
