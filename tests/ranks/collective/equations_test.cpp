// The exact solutions lie in the spaces, so any error is the solver's.
#include <cmath>
#include <numbers>

#include "kiln/fe.hpp"
#include "world.hpp"

namespace kiln::fe {
namespace {

class EquationsOnRanks : public kiln::test::OnRanks {
 protected:
  static double distance(const Expr& a, const Expr& b) {
    return std::sqrt(Functional(inner(a - b, a - b) * dx)());
  }

  const std::array<SolverOptions, 2> both{
      {{.solver = Solver::direct}, {.solver = Solver::iterative}}};
  const Mesh mesh = box(6, 5);
  const Expr x = spatial_coordinate(mesh);
};

TEST_F(EquationsOnRanks, AnEnclosedFlow) {
  const FunctionSpace w(mesh, {lagrange(2, {2}), lagrange(1)});
  const Expr v = tests(w)[0], q = tests(w)[1], velocity = as_vector({x[1] * (1 - x[1]), 0});
  for (const SolverOptions& options : both) {
    const Function wh(w);
    const Expr u = wh.sub(0), p = wh.sub(1);
    const Form f =
        (inner(grad(u), grad(v)) + 20 * dot(grad(u) * u, v) - p * div(v) - q * div(u)) * dx;
    EXPECT_EQ(solve(f == 0, wh, Dirichlet(w.sub(0), velocity), options).null_dimension, 1);
    EXPECT_LT(distance(u, velocity) + distance(p, 1 - 2 * x[0]), 1e-8);
  }
}

TEST_F(EquationsOnRanks, UpwindTransport) {
  const FunctionSpace space(mesh, discontinuous(1));
  const Expr u = trial(space), v = test(space), wind = as_vector({2, 1}), exact = x[0] - 2 * x[1];
  const Expr across = dot(wind, facet_normal(mesh)), out = max(across, 0);
  const Form a = -u * dot(wind, grad(v)) * dx + jump(out * u) * jump(v) * dS + out * u * v * ds;
  for (const SolverOptions& options : both) {
    EXPECT_LT(distance(solve(a == -min(across, 0) * exact * v * ds, {}, options), exact), 1e-8);
  }
}

TEST_F(EquationsOnRanks, MaxwellsEquations) {
  const FunctionSpace space(mesh, nedelec(2));
  const Expr u = trial(space), v = test(space), exact = as_vector({1 - x[1], x[0] + 2 * x[1]});
  const Form a = curl(u) * curl(v) * dx, m = dot(u, v) * dx;
  for (const SolverOptions& options : both) {
    const Solution uh = solve(a + m == dot(exact, v) * dx, Dirichlet(space, exact), options);
    EXPECT_LT(distance(uh, exact), 1e-8);
    EXPECT_LE(uh.report().iterations, 30);
    const double lowest = eigenpairs(a, m, 2, Dirichlet(space, 0), options).values[0];
    EXPECT_NEAR(lowest, std::numbers::pi * std::numbers::pi, 1e-2);
  }
}

TEST_F(EquationsOnRanks, OwnedRowsAreTheOperators) {
  const FunctionSpace space(mesh, lagrange(2));
  const Matrix a((x[0] * Dx(trial(space), 1) + trial(space)) * test(space) * dx);
  const Constraints constraints(space, {Dirichlet(space, 0, "xmin")});
  const OwnedOperator owned(a, constraints.fixed());
  const OwnedRows rows = owned_rows(a, constraints);
  const Layout& layout = owned.layout();
  EXPECT_EQ(layout.size, space.size());
  std::vector<double> values(layout.owned.size());
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = std::sin(layout.first + k);
  owned.apply(values, values);
  for (std::size_t k = 0; k < values.size(); ++k) {
    double sum = 0;
    for (auto j = rows.starts[k]; j < rows.starts[k + 1]; ++j)
      sum += rows.values[j] * std::sin(rows.columns[j]);
    EXPECT_NEAR(sum, values[k], 1e-14);
  }
}

}  // namespace
}  // namespace kiln::fe
