// The exact solutions lie in the spaces, so any error is the solver's.
#include "equations.hpp"
#include "kiln/cells.hpp"

namespace kiln::fe {
namespace {

class Linear : public Equations {};
KILN_ON_EVERY_BACKEND(Linear);

TEST_P(Linear, ChoosesByTheSizeAndSaysWhich) {
  for (const int n : {2, 8}) {
    const Mesh mesh = box(n, n, n);
    const FunctionSpace v_space = space(mesh, lagrange(2));
    const Expr u = trial(v_space), v = test(v_space), x = spatial_coordinate(mesh);
    const Expr exact = x[0] * x[1] + x[2] * x[2];
    const Solution uh = solve(dot(grad(u), grad(v)) * dx == -2 * v * dx, Dirichlet(v_space, exact));
    EXPECT_LT(error_of(uh, exact, mesh), 1e-9);
    EXPECT_EQ(uh.report().method, n == 2 ? "direct, by LDL'" : "CG with multigrid");
    EXPECT_LE(uh.report().iterations, n == 2 ? 2 : 25);
  }
}

TEST_P(Linear, EveryMethodGivesTheSolutionForEitherSign) {
  const Mesh mesh = box(6, 5);
  const FunctionSpace v_space = space(mesh, lagrange(2));
  const Expr u = trial(v_space), v = test(v_space), x = spatial_coordinate(mesh);
  const Expr exact = x[0] * x[0] - 3 * x[1];
  const Constant sign(1);
  for (const Solver solver : {Solver::direct, Solver::cg, Solver::minres, Solver::gmres}) {
    for (const auto preconditioner : {Preconditioning::automatic, Preconditioning::jacobi}) {
      sign.set(-sign.values()[0] * (solver == Solver::cg ? 1 : 2));
      const Form residual = sign * (dot(grad(u), grad(v)) + 2 * v) * dx;
      const Solution uh = solve(residual == 0, Dirichlet(v_space, exact),
                                {.solver = solver, .preconditioner = preconditioner});
      EXPECT_LT(error_of(uh, exact, mesh), 1e-8) << uh.report().method;
    }
  }
}

TEST_P(Linear, AMassTakesJacobi) {
  const Mesh mesh = box(5, 4);
  const FunctionSpace v_space = space(mesh, lagrange(2));
  const Expr u = trial(v_space), v = test(v_space), x = spatial_coordinate(mesh);
  const Solution uh = solve(u * v * dx == x[0] * x[1] * v * dx);
  EXPECT_EQ(uh.report().method, "CG with Jacobi");
  EXPECT_LT(error_of(uh, x[0] * x[1], mesh), 1e-8);
}

TEST_P(Linear, AnIndefiniteFormFallsBack) {
  const Mesh mesh = box(8, 8);
  const FunctionSpace v_space = space(mesh, lagrange(2));
  const Expr u = trial(v_space), v = test(v_space), x = spatial_coordinate(mesh);
  const Expr exact = x[0] * x[1] + x[0] * x[0];
  for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
    const Solution uh =
        solve((dot(grad(u), grad(v)) - 90 * u * v) * dx == (-2 - 90 * exact) * v * dx,
              Dirichlet(v_space, exact), options);
    EXPECT_LT(error_of(uh, exact, mesh), 1e-8) << uh.report().method;
    EXPECT_TRUE(says(uh.report(), options.solver == Solver::iterative ? "MINRES" : "direct"));
  }
}

TEST_P(Linear, AProblemFollowsItsDataAndSolvesItsAdjoint) {
  const Mesh mesh = box(6, 6);
  const FunctionSpace v_space = space(mesh, lagrange(2));
  const Expr u = trial(v_space), v = test(v_space), x = spatial_coordinate(mesh);
  const Constant amplitude(1);
  const Function k(space(mesh, lagrange(1)));
  const Expr exact = amplitude * x[0] * (1 + x[1]), wind = as_vector({3, 1});
  const Form a = (k * dot(grad(u), grad(v)) + dot(wind, grad(u)) * v) * dx;
  const Form goal = x[1] * v * dx, other = x[0] * x[0] * v * dx;
  for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
    const LinearProblem problem(a == action(a, exact), Dirichlet(v_space, exact, "xmin"), options);
    for (const double size : {1.0, 1.01, 30.0, 0.2}) {
      k.interpolate(size * (1 + x[0]));
      amplitude.set(size + 1);
      EXPECT_LT(error_of(problem.solve(), exact, mesh), 1e-8) << size;
    }
    // With u = 0 at xmin, the goal of the solution for a load is that load on the adjoint's.
    const Function w(v_space), z(v_space);
    amplitude.set(0);
    for (const double size : {1.0, 2.0}) {
      k.interpolate(size + x[1]);
      problem.solve(assemble(other), w);
      const double direct = assemble(action(goal, w));
      EXPECT_TRUE(problem.solve_adjoint(assemble(goal), z).converged);
      EXPECT_NEAR(assemble(action(other, z)), direct, 1e-8 * direct);
    }
  }
}

TEST_P(Linear, RefusesWithTheCauseAndKeepsTheUnknown) {
  const Mesh mesh = box(6, 6);
  const FunctionSpace v_space = space(mesh, lagrange(1)), other = space(mesh, lagrange(2));
  const Expr u = trial(v_space), v = test(v_space), x = spatial_coordinate(mesh);
  const Form a = dot(grad(u), grad(v)) * dx;
  const Dirichlet held(v_space, 0);
  const Function uh(v_space);
  uh.interpolate(x[0]);
  const auto refuses = [&](const Equation& equation, const SolverOptions& options,
                           std::string_view words) {
    EXPECT_TRUE(fails_with([&] { solve(equation, uh, held, options); }, {words}));
    EXPECT_LT(error_of(uh, x[0], mesh), 1e-14);
  };
  refuses(a == v * dx, {.max_iterations = 2, .preconditioner = Preconditioning::none},
          "limit of 2");
  refuses(a == sqrt(x[0] - 2) * v * dx, {}, "NaN");
  refuses(sqrt(x[0] - 2) * a == v * dx, {}, "NaN");
  refuses(a == test(other) * dx, {}, "different spaces");
  refuses(trial(other) * v * dx == v * dx, {}, "one space");
  refuses(a == v * dx, {.rtol = -1}, "rtol");
  refuses(conditional(x[0] < 0.5, 1, 0) * a == v * dx, {}, "singular");
  EXPECT_TRUE(fails_with([&] { (void)solve(v * dx == 0); }, {"unknown"}));
}

class NullSpaces : public Equations {
 protected:
  /// Two unit squares, of which the second starts at x = 2.
  static Mesh two_squares() {
    const std::vector<double> points{0, 0, 1, 0, 1, 1, 0, 1, 2, 0, 3, 0, 3, 1, 2, 1};
    return mesh_from_arrays(points, 2, {{Shape::quadrilateral, {0, 1, 2, 3, 4, 5, 6, 7}}})
        .refined();
  }
};
KILN_ON_EVERY_BACKEND(NullSpaces);

TEST_P(NullSpaces, EachFloatingPartHasAMeanOfZero) {
  const Mesh mesh = two_squares();
  const FunctionSpace v_space = space(mesh, lagrange(2));
  const Expr u = trial(v_space), v = test(v_space), x = spatial_coordinate(mesh);
  const Form a = dot(grad(u), grad(v)) * dx;
  const Expr exact = x[0] * x[0] - conditional(x[0] < 1.5, 1.0 / 3, 19.0 / 3);
  const Form load = -2 * v * dx + 2 * x[0] * facet_normal(mesh)[0] * v * ds;
  for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
    const Solution uh = solve(a == load, {}, options);
    EXPECT_EQ(uh.report().null_dimension, 2);
    EXPECT_LT(error_of(uh, exact, mesh), 1e-8);
  }
  EXPECT_TRUE(fails_with([&] { (void)solve(a == load + conditional(x[0] > 1.5, 0.1, 0) * v * dx); },
                         {"not compatible", "constant", "(2."}));

  // However weak, a reaction holds its part.
  const Constraints none(v_space, {});
  const NullSpace one(Matrix(a + conditional(x[0] < 1.5, 1e-20, 0) * u * v * dx), none);
  ASSERT_EQ(one.dimension(), 1);
  EXPECT_LT(error_of(abs(one.mode(0)), conditional(x[0] < 1.5, 0, 1), mesh), 1e-12);
}

TEST_P(NullSpaces, ALoadedMechanismIsAnErrorButASlenderBeamIsNot) {
  const std::vector<double> points{0, 0, 1, 0, 1, 1, 0, 1, 2, 1, 2, 2, 1, 2};
  const Mesh hinged = mesh_from_arrays(
      points, 2,
      {{Shape::triangle, {0, 1, 2, 0, 2, 3, 2, 4, 5, 2, 5, 6}}, {Shape::line, {0, 3}, {1}}},
      {{1, 1, "xmin"}});
  const auto bent = [&](const Mesh& mesh, SolverOptions options) {
    const FunctionSpace v_space = space(mesh, lagrange(3, {2}));
    const Expr u = trial(v_space), v = test(v_space);
    options.max_iterations = 400;
    return solve(inner(sym(grad(u)), grad(v)) * dx == v[1] * dx, Dirichlet(v_space, 0, "xmin"),
                 options);
  };
  for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
    EXPECT_THROW((void)bent(hinged, options), NotConverged);
    EXPECT_THROW((void)bent(hinged.refined(), options), NotConverged);
  }
  const Mesh beam = box(10, 1).moved([](const Position& p) { return Position{1e3 * p[0], p[1]}; });
  EXPECT_NEAR(bent(beam, {}).at({1e3, 0.5})[1] / 1.5e12, 1, 2e-2);  // q L^4 / (8 E I)
}

TEST_P(NullSpaces, ALoadOfRoundingErrorsIsBalanced) {
  const Mesh mesh = box(5, 7).with_periodic("xmin", "xmax").with_periodic("ymin", "ymax");
  const FunctionSpace v_space = space(mesh, lagrange(2));
  const Expr u = trial(v_space), v = test(v_space);
  const Solution uh = solve(dot(grad(u), grad(v)) * dx == dot(as_vector({0.3, 0.7}), grad(v)) * dx);
  EXPECT_LT(error_of(uh + 1, 1, mesh), 1e-12);
}

TEST_P(NullSpaces, AConservationLawIsBalancedThoughItsModeIsUnknown) {
  const Mesh mesh = box(4, 4);
  const FunctionSpace v_space = space(mesh, lagrange(2));
  const Expr u = trial(v_space), v = test(v_space), x = spatial_coordinate(mesh);
  // The null mode is 1 + x, so u / (1 + x) is known but for a constant.
  const Form a = dot((1 + x[0]) * grad(u) - u * as_vector({1, 0}), grad(v)) * dx;
  for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
    const Solution uh = solve(a == action(a, (1 + x[0]) * x[1]), {}, options);
    EXPECT_EQ(uh.report().null_dimension, 1);
    EXPECT_NEAR(uh.at({1, 1})[0] / 2 - uh.at({0, 0})[0], 1, 1e-8);
  }
  EXPECT_TRUE(fails_with([&] { (void)solve(a == v * dx); }, {"not compatible"}));
}

TEST_P(NullSpaces, ABodyKeepsTheRigidMotionsThatConditionsLeave) {
  const Mesh mesh = box(2, 2, 2);
  const FunctionSpace v_space = space(mesh, lagrange(1, {3}));
  const Expr u = trial(v_space), v = test(v_space), x = spatial_coordinate(mesh);
  const Form a = inner(stress(u), grad(v)) * dx;
  // This stretch is orthogonal to all rigid motions, and has no part across z = 0.
  const Expr exact = 1e-3 * as_vector({x[0] - 0.5, 0.5 - x[1], 0});
  const Form load = dot(stress(exact) * facet_normal(mesh), v) * ds;
  const std::vector<std::pair<Conditions, int>> cases{{{}, 6},
                                                      {Dirichlet(v_space.sub(2), 0, "zmin"), 3},
                                                      {Dirichlet::normal(v_space, 0, "zmin"), 3},
                                                      {Dirichlet(v_space, exact, "zmin"), 0}};
  for (const auto& [conditions, dimension] : cases) {
    for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
      const Solution uh = solve(a == load, conditions, options);
      EXPECT_EQ(uh.report().null_dimension, dimension);
      EXPECT_LT(error_of(uh, exact, mesh), 1e-8) << dimension;
    }
  }
  const Expr couple = as_vector({0.5 - x[1], x[0] - 0.5, 0});
  EXPECT_TRUE(
      fails_with([&] { (void)solve(a == dot(couple, v) * dx); }, {"rigid motion", "moments"}));
}

}  // namespace
}  // namespace kiln::fe
