#pragma once
#include <gtest/gtest.h>

#include <cmath>

#include "common/fields.hpp"
#include "kiln/cg.hpp"
#include "kiln/solvers/multigrid.hpp"

namespace kiln::test {

inline fe::Form diffusion(const fe::FunctionSpace& space, const fe::Expr& k = 1) {
  return k * inner(grad(trial(space)), grad(fe::test(space))) * fe::dx;
}

inline fe::Form elasticity(const fe::FunctionSpace& space) {
  const fe::Expr u = trial(space), v = fe::test(space);
  return (2 * inner(sym(grad(u)), sym(grad(v))) + 1.5 * div(u) * div(v)) * fe::dx;
}

/// With interior penalties, and zero on the boundary.
inline fe::Form broken_diffusion(const fe::FunctionSpace& space) {
  const Mesh& mesh = space.mesh();
  const fe::Expr u = trial(space), v = fe::test(space), n = fe::facet_normal(mesh);
  const double order = space.fields().front().order + 1;
  const fe::Expr penalty = 3 * order * order * fe::facet_area(mesh) / fe::cell_volume(mesh);
  return diffusion(space) +
         (avg(penalty) * jump(u) * jump(v) - dot(avg(grad(u)), jump(v, n)) -
          dot(avg(grad(v)), jump(u, n))) *
             fe::dS +
         (2 * penalty * u * v - dot(grad(u), n) * v - dot(grad(v), n) * u) * fe::ds;
}

/// The mesh with its cells graded along the last axis, down to a thousandth of the greatest.
inline Mesh graded(const Mesh& mesh) {
  return mesh.moved([axis = mesh.dimension() - 1](Position p) {
    p[axis] = std::expm1(7 * p[axis]) / std::expm1(7);
    return p;
  });
}

/// Solves for a known function, which has a smooth part and a wavy one, and checks the result.
/// Returns the iterations to 1e-8.
template <class Solver = ConjugateGradient>
std::int64_t count_iterations(const fe::Matrix& a, const fe::Constraints& constraints,
                              const Multigrid& multigrid, double tolerance = 1e-5) {
  const fe::FunctionSpace& space = constraints.space();
  const fe::Expr x = fe::spatial_coordinate(space.mesh());
  const fe::Function exact(space), b(space), found(space);
  exact.interpolate(smooth_field(space.mesh(), space.shape()) * (1 + 0.01 * sin(40 * dot(x, x))));
  constraints.to_axes(exact.values());
  constraints.gather_scatter().copy_from_owners(exact.values());
  constraints.impose(exact.values());
  const LinearOperator matrix = constraints.in_axes(a.engine());
  matrix.apply(exact.values(), b.values());
  const SolveResult result =
      Solver(matrix, constraints.fixed(), multigrid).solve(b.values(), found.values(), {1e-8, 200});
  EXPECT_TRUE(result.converged());
  std::vector<double> errors = exact.values().download();
  const std::vector<double> values = found.values().download();
  for (std::size_t i = 0; i < errors.size(); ++i) errors[i] -= values[i];
  EXPECT_LT(largest(errors), tolerance);
  return result.iterations;
}

template <class Solver = ConjugateGradient>
std::int64_t count_iterations(const fe::Form& form, const std::vector<fe::Dirichlet>& held,
                              double tolerance = 1e-5) {
  const fe::Matrix a(form);
  const fe::Constraints constraints(a.trial_space(), held);
  return count_iterations<Solver>(a, constraints, fe::multigrid(a, constraints), tolerance);
}

}  // namespace kiln::test
