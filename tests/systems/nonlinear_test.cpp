#include "equations.hpp"

namespace kiln::fe {
namespace {

class Nonlinear : public Equations {};
KILN_ON_EVERY_BACKEND(Nonlinear);

TEST_P(Nonlinear, NewtonConvergesAndItsAdjointGivesTheGradient) {
  const Mesh mesh = box(5, 5);
  const FunctionSpace v_space = space(mesh, lagrange(2));
  const Expr v = test(v_space), x = spatial_coordinate(mesh), exact = 1 + x[0] + 2 * x[1];
  const Constant source(0);
  for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
    source.set(0);
    const Function u(v_space), z(v_space);
    const Form f = ((1 + u * u) * dot(grad(u), grad(v)) + (10 * exact - source) * v) * dx;
    const NonlinearProblem problem(f == 0, u, Dirichlet(v_space, exact), options);
    EXPECT_LE(problem.solve().newton_iterations, 8);
    EXPECT_LT(error_of(u, exact, mesh), 1e-9);

    const Form goal = u * u * dx;
    problem.solve_adjoint(assemble(derivative(goal, u)), z);
    const double gradient = assemble(z * dx);
    const auto goal_at = [&](double value) -> double {
      source.set(value);
      problem.solve();
      return assemble(goal);
    };
    EXPECT_NEAR((goal_at(1e-2) - goal_at(-1e-2)) / 2e-2, gradient, 1e-6 * gradient);
  }
}

TEST_P(Nonlinear, ABarIsTurnedAndSquashedWithoutInvertingCells) {
  const Mesh mesh = box(6, 2, 2);
  const FunctionSpace v_space = space(mesh, lagrange(1, {3}));
  const Function u(v_space);
  const Expr x = spatial_coordinate(mesh), f = identity(3) + grad(u), j = det(f);
  const Form energy = ((inner(f, f) - 3) / 2 - ln(j) + 2 * ln(j) * ln(j)) * dx;

  // With its sides on rollers, the bar is squashed evenly. One cell alone would be inside out.
  const Conditions rollers{{v_space.sub(0), -0.6 * x[0]}, {v_space.sub(1), 0}, {v_space.sub(2), 0}};
  EXPECT_EQ(solve(derivative(energy, u) == 0, u, rollers).load_steps, 0);
  EXPECT_LT(error_of(u, as_vector({-0.6 * x[0], 0, 0}), mesh), 1e-9);

  u.interpolate(0 * x);
  const Expr y = x[1] - 0.5, z = x[2] - 0.5;
  const Conditions twist{{v_space, 0, "xmin"}, {v_space, as_vector({0, -z - y, y - z}), "xmax"}};
  solve(derivative(energy, u) == 0, u, twist);
  const double volume = assemble(conditional(j > 0, 1, 0) * dx);
  EXPECT_NEAR(volume, 1, 1e-12);
  const Function w(v_space);
  w.interpolate(x[0] * (1 - x[0]) * x);
  const double virtual_work = assemble(derivative(energy, u, w));
  EXPECT_NEAR(virtual_work, 0, 1e-9);
}

TEST_P(Nonlinear, ASlenderBeamBendsAsEulersElastica) {
  const Mesh mesh = box(10, 1, Shape::quadrilateral).moved([](const Position& p) {
    return Position{40 * p[0], p[1]};
  });
  const FunctionSpace v_space = space(mesh, lagrange(3, {2}));
  const Function u(v_space);
  const Expr f = identity(2) + grad(u), strain = (transpose(f) * f - identity(2)) / 2;
  // With a load of 2 E I / L^2, the tip falls by 0.49346 L (Mattiasson, 1981).
  const Form energy = inner(strain, strain) / 2 * dx + 2.0 / 12 / 1600 * u[1] * ds("xmax");
  const Report report = solve(derivative(energy, u) == 0, u, Dirichlet(v_space, 0, "xmin"));
  EXPECT_NEAR(u.at({40, 0.5})[1] / 40, -0.49346, 1e-3);
  EXPECT_LE(report.newton_iterations, 20);
}

TEST_P(Nonlinear, StepsTheLoadWhenNewtonFailsAndSaysWhenThereIsNoSolution) {
  const Mesh mesh = box(8);
  const FunctionSpace v_space = space(mesh, lagrange(2));
  const Expr v = test(v_space);
  const Function u(v_space);
  // The first full step makes the logarithm NaN.
  solve((ln(1 + u) + 5) * v * dx == 0, u);
  EXPECT_LT(error_of(1 + u, std::exp(-5), mesh), 1e-8);

  u.values().zero();
  const Expr exact = 10 * spatial_coordinate(mesh)[0];
  const Report stepped = solve((u + pow(u, 3) - exact - pow(exact, 3)) * v * dx == 0, u, {},
                               {.max_newton_iterations = 5});
  EXPECT_GT(stepped.load_steps, 1);
  EXPECT_LT(error_of(u, exact, mesh), 1e-9);

  // Bratu's problem has no solution beyond 3.5138, which is 70% of 5.
  u.values().zero();
  EXPECT_TRUE(fails_with(
      [&] { solve((dot(grad(u), grad(v)) - 5 * exp(u) * v) * dx == 0, u, Dirichlet(v_space, 0)); },
      {"did not converge", "no solution"}));
  EXPECT_EQ(u.at({0.5})[0], 0);
}

TEST_P(Nonlinear, StartsFromGuessesAtWhichTheJacobianSaysNothing) {
  const Mesh mesh = box(8);
  const FunctionSpace v_space = space(mesh, lagrange(2));
  const Expr v = test(v_space), x = spatial_coordinate(mesh)[0];
  const Function u(v_space);
  const Constant size(1);
  // The flux is size^3 (1 + x)^3 for u = size (x + x^2 / 2).
  const NonlinearProblem plastic(
      (dot(grad(u), grad(u)) * dot(grad(u), grad(v)) + 3 * pow(size, 3) * pow(1 + x, 2) * v) * dx -
              8 * pow(size, 3) * v * ds("xmax") ==
          0,
      u, Dirichlet(v_space, 0, "xmin"));
  for (const double scale : {1e-4, 1.0, 1e4}) {
    size.set(scale);
    u.values().zero();
    plastic.solve();
    EXPECT_NEAR(u.at({1})[0] / scale, 1.5, 1e-8);
  }

  // A body that only radiates takes the temperature of its surroundings.
  const Constant sky(1000);
  const NonlinearProblem glow(
      (5.67e-8 * (pow(sky, 4) - pow(u, 4)) * v - dot(grad(u), grad(v))) * dx == 0, u);
  for (const double guess : {0.0, 1e-3, 1.0}) {
    u.interpolate(guess);
    glow.solve();
    EXPECT_NEAR(u.at({0.3})[0], 1000, 1e-6);
  }
  u.values().zero();
  EXPECT_TRUE(fails_with([&] { solve((dot(grad(u), grad(v)) + (u * u + 1) * v) * dx == 0, u); },
                         {"singular", "first guess"}));
  EXPECT_EQ(u.at({0.5})[0], 0);
}

TEST_P(Nonlinear, AnotherGuessDoesNotHideThatSourcesHaveNowhereToGo) {
  const FunctionSpace v_space = space(box(6, 6), lagrange(1));
  const Expr v = test(v_space);
  const Function u(v_space);
  for (const Expr& conductivity : {1 + u * u, dot(grad(u), grad(u))}) {
    EXPECT_TRUE(fails_with([&] { solve((conductivity * dot(grad(u), grad(v)) - v) * dx == 0, u); },
                           {"first guess"}));
  }
}

TEST_P(Nonlinear, KovasznaysFlow) {
  const Mesh mesh = box(6, 8, Shape::quadrilateral).moved([](const Position& p) {
    return Position{1.5 * p[0] - 0.5, 2 * p[1] - 0.5};
  });
  const FunctionSpace w = space(mesh, {lagrange(4, {2}), lagrange(3)});
  const Expr v = tests(w)[0], q = tests(w)[1], x = spatial_coordinate(mesh);
  const double l = 20 - std::sqrt(400 + 4 * pi * pi);
  const Expr exact = as_vector(
      {1 - exp(l * x[0]) * cos(2 * pi * x[1]), l / (2 * pi) * exp(l * x[0]) * sin(2 * pi * x[1])});
  for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
    const Function wh(w);
    const Expr u = wh.sub(0), p = wh.sub(1);
    const Form f =
        (inner(grad(u), grad(v)) / 40 + dot(grad(u) * u, v) - p * div(v) - q * div(u)) * dx;
    const Report report = solve(f == 0, wh, Dirichlet(w.sub(0), exact), options);
    EXPECT_LT(error_of(u, exact, mesh), 1e-3);
    EXPECT_LE(report.newton_iterations, 8);
    EXPECT_LE(report.iterations, 500) << report.method;
  }
}

TEST_P(Nonlinear, WaterStaysAtRestUnderItsWeight) {
  const Mesh mesh = box(3, 3);
  const FunctionSpace w = space(mesh, {lagrange(2, {2}), lagrange(1)});
  const Expr v = tests(w)[0], q = tests(w)[1];
  for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
    const Function wh(w);
    const Expr u = wh.sub(0), p = wh.sub(1);
    const Form f = (1e-3 * inner(grad(u), grad(v)) + 1e3 * dot(grad(u) * u, v) - p * div(v) -
                    q * div(u) + 9810 * v[1]) *
                   dx;
    EXPECT_LE(solve(f == 0, wh, Dirichlet(w.sub(0), 0), options).newton_iterations, 2);
    EXPECT_LT(error_of(u[0] + 1, 1, mesh), 1e-8);
    EXPECT_LT(error_of(p, 9810 * (0.5 - spatial_coordinate(mesh)[1]), mesh), 1e-12);
  }
}

class Transient : public Equations {};
KILN_ON_EVERY_BACKEND(Transient);

TEST_P(Transient, NafemsT3) {
  const Mesh mesh = box(10).moved([](const Position& p) { return Position{0.1 * p[0]}; });
  const FunctionSpace v_space = space(mesh, lagrange(3));
  const Function u(v_space), rate(v_space);
  const Expr v = test(v_space);
  const Constant time(0);
  const TransientProblem heat((440.5 * 7200 * rate * v + 35 * dot(grad(u), grad(v))) * dx == 0, u,
                              rate, time,
                              {{v_space, 0, "xmin"}, {v_space, 100 * sin(pi * time / 40), "xmax"}});
  for (int step = 0; step < 128; ++step) EXPECT_EQ(heat.advance(0.25).newton_iterations, 1);
  EXPECT_EQ(time.values()[0], 32);
  EXPECT_NEAR(u.at({0.08})[0], 36.6, 0.02);

  // A second run owes nothing to the first.
  u.values().zero();
  time.set(-0.25);
  heat.advance(0.25);
  EXPECT_NEAR(u.at({0.08})[0], 0, 1e-12);
}

TEST_P(Transient, SchemesHaveTheirOrdersAndAFailedStepChangesNothing) {
  const Mesh mesh = box(2);
  const FunctionSpace v_space = space(mesh, lagrange(1));
  const Function u(v_space), rate(v_space);
  const Constant time(0);
  const Form f = (rate + 2 * time * u * u / conditional(time < 5, 1, 0)) * test(v_space) * dx;
  for (const auto& [scheme, order] :
       {std::pair{TimeScheme::backward_euler, 1}, {TimeScheme::bdf2, 2}}) {
    const auto error = [&, scheme = scheme](int steps) {
      u.interpolate(1);
      time.set(0);
      const TransientProblem decay(f == 0, u, rate, time, {}, scheme);
      for (int step = 0; step < steps; ++step) {
        if (step == 3) {
          EXPECT_THROW(decay.advance(10), NotConverged);
        }
        decay.advance((step % 2 == 0 ? 1.6 : 2.4) / steps);
      }
      EXPECT_NEAR(rate.at({0.5})[0], -4 * std::pow(u.at({0.5})[0], 2), 1e-8);
      return std::abs(u.at({0.5})[0] - 0.2);  // u = 1 / (1 + t^2)
    };
    EXPECT_NEAR(std::log2(error(40) / error(80)), order, 0.2);
  }
}

}  // namespace
}  // namespace kiln::fe
