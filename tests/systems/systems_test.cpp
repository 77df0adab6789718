#include "equations.hpp"

namespace kiln::fe {
namespace {

class Systems : public Equations {};
KILN_ON_EVERY_BACKEND(Systems);

TEST_P(Systems, StokesIsAsAccurateInAnyUnits) {
  const Mesh mesh = box(6, 6);
  const FunctionSpace w = space(mesh, {lagrange(2, {2}), lagrange(1)});
  const Expr u = trials(w)[0], p = trials(w)[1], v = tests(w)[0], q = tests(w)[1];
  const Expr x = spatial_coordinate(mesh);
  const Constant viscosity(1), speed(1), weight(0), sign(1);
  const Expr velocity = speed * as_vector({x[1] * (1 - x[1]), 0});
  const Expr pressure = viscosity * speed * (1 - 2 * x[0]) + weight * (0.5 - x[1]);
  const Form a = (viscosity * inner(grad(u), grad(v)) - p * div(v) - sign * q * div(u)) * dx;
  // Water, a mantle with its weight, and a continuity equation of another sign and size.
  for (const auto& data :
       {std::array{1e-3, 1.0, 0.0, 1.0}, {1e21, 1e-9, 1e16, 1.0}, {1.0, 1.0, 0.0, -1e3}}) {
    viscosity.set(data[0]);
    speed.set(data[1]);
    weight.set(data[2]);
    sign.set(data[3]);
    for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
      const Solution wh = solve(a == -weight * v[1] * dx, Dirichlet(w.sub(0), velocity), options);
      EXPECT_EQ(wh.report().null_dimension, 1);
      EXPECT_LT(error_of(wh.sub(0), velocity, mesh), 1e-8) << data[0] << wh.report().method;
      EXPECT_LT(error_of(wh.sub(1), pressure, mesh), 1e-8) << data[0] << wh.report().method;
      EXPECT_LE(wh.report().iterations, 90);
    }
  }
  EXPECT_TRUE(fails_with(
      [&] {
        (void)solve(a == 0, Dirichlet(w.sub(0), as_vector({x[0], 0})));
      },
      {"not compatible", "field 1"}));
}

TEST_P(Systems, MinresSolvesANearlyIncompressibleSolid) {
  const Mesh mesh = box(4, 4, Shape::quadrilateral);
  const FunctionSpace w = space(mesh, {lagrange(2, {2}), lagrange(1)});
  const Expr u = trials(w)[0], p = trials(w)[1], v = tests(w)[0], q = tests(w)[1];
  const Expr x = spatial_coordinate(mesh);
  constexpr double mu = 80, lambda = 4e5;
  const Expr pressure = 1 + x[0],
             displacement = as_vector({x[1] * x[1] + x[0] * (1 + x[0] / 2) / lambda, 0});
  const Expr sigma = 2 * mu * sym(grad(displacement)) + pressure * identity(2);
  const Form a =
      (2 * mu * inner(sym(grad(u)), grad(v)) + p * div(v) + q * (div(u) - p / lambda)) * dx;
  const Solution wh = solve(a == dot(sigma * facet_normal(mesh), v) * ds - dot(div(sigma), v) * dx,
                            Dirichlet(w.sub(0), displacement, "xmin"), {.solver = Solver::minres});
  EXPECT_LT(error_of(wh.sub(0), displacement, mesh), 1e-8);
  EXPECT_LT(error_of(wh.sub(1), pressure, mesh), 1e-7);
  EXPECT_LE(wh.report().iterations, 120);
}

TEST_P(Systems, MixedPoissonTakesFewIterations) {
  const Mesh mesh = box(8, 8);
  const Expr x = spatial_coordinate(mesh), exact = 1 + x[0] - 2 * x[1];
  for (const int order : {1, 2}) {
    const FunctionSpace w = space(mesh, {raviart_thomas(order), discontinuous(order - 1)});
    const Expr s = trials(w)[0], p = trials(w)[1], t = tests(w)[0], q = tests(w)[1];
    for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
      const Solution wh = solve((1e6 * dot(s, t) + p * div(t) + q * div(s)) * dx ==
                                    exact * dot(t, facet_normal(mesh)) * ds,
                                Dirichlet(w.sub(0), grad(exact) / 1e6, "xmin"), options);
      EXPECT_LT(error_of(wh.sub(0), grad(exact) / 1e6, mesh), 1e-8);
      EXPECT_LE(wh.report().iterations, 70) << order;
    }
  }
}

TEST_P(Systems, AuxiliarySpacesSolveForCurlsAndDivergences) {
  for (const Mesh& mesh : {box(3, 3, 3), box(6, 6, Shape::quadrilateral)}) {
    const Expr x = spatial_coordinate(mesh);
    const Expr exact = mesh.dimension() == 2 ? as_vector({1 - x[1], x[0] + 2 * x[1]})
                                             : as_vector({1 - x[1], x[0] + 2 * x[2], x[2]});
    for (const bool is_curl : {true, false}) {
      const FunctionSpace v_space = space(mesh, is_curl ? nedelec(2) : raviart_thomas(2));
      const Expr u = trial(v_space), v = test(v_space);
      const Expr stiff = is_curl ? inner(curl(u), curl(v)) : div(u) * div(v);
      const Solution uh = solve((stiff + dot(u, v)) * dx == dot(exact, v) * dx,
                                Dirichlet(v_space, exact), iteratively);
      EXPECT_EQ(uh.report().method, "CG with auxiliary spaces");
      EXPECT_LT(error_of(uh, exact, mesh), 1e-7);
      EXPECT_LE(uh.report().iterations, 40);
    }
  }
}

TEST_P(Systems, MagnetostaticsTakesCoulombsGauge) {
  const Mesh mesh = box(4, 4);
  const FunctionSpace v_space = space(mesh, nedelec(3));
  const Expr u = trial(v_space), v = test(v_space), x = spatial_coordinate(mesh);
  const Expr exact = as_vector({x[1] * (1 - x[1]), 0});
  const Form a = curl(u) * curl(v) * dx;
  for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
    const Solution uh =
        solve(a == 2 * v[0] * dx + 1e-3 * dot(grad(x[0] * (1 - x[0]) * x[1] * (1 - x[1])), v) * dx,
              Dirichlet(v_space, 0), options);
    EXPECT_LT(error_of(uh, exact, mesh), 1e-5);
  }
  EXPECT_TRUE(fails_with([&] { (void)solve(a == dot(x, v) * dx, Dirichlet(v_space, 0)); },
                         {"not compatible", "divergence"}));
}

TEST_P(Systems, UpwindTransportIsSweptAlongTheFlow) {
  const Mesh mesh = box(12, 12);
  const FunctionSpace v_space = space(mesh, discontinuous(2));
  const Expr u = trial(v_space), v = test(v_space), x = spatial_coordinate(mesh);
  const Expr wind = as_vector({-x[1], x[0]}), exact = dot(x, x);
  const Expr across = dot(wind, facet_normal(mesh)), out = max(across, 0);
  const Solution uh =
      solve(-u * dot(wind, grad(v)) * dx + jump(out * u) * jump(v) * dS + out * u * v * ds ==
                -min(across, 0) * exact * v * ds,
            {}, iteratively);
  EXPECT_TRUE(says(uh.report(), "along the flow"));
  EXPECT_LT(error_of(uh, exact, mesh), 1e-8);
  EXPECT_LE(uh.report().iterations, 6);
}

TEST_P(Systems, AdvectionConvergesAtAnyPecletNumber) {
  const Mesh mesh = box(24, 24);
  const FunctionSpace v_space = space(mesh, lagrange(1));
  const Expr u = trial(v_space), v = test(v_space), x = spatial_coordinate(mesh);
  const Expr wind = as_vector({1, 0.5 - x[0]}), exact = x[0] + 2 * x[1];
  const Constant diffusivity(1);
  const Expr weighted = v + min(0.02, 1e-4 / diffusivity) * dot(wind, grad(v));
  for (const double value : {1.0, 1e-2, 1e-6}) {
    diffusivity.set(value);
    const Solution uh =
        solve((diffusivity * dot(grad(u), grad(v)) + dot(wind, grad(u)) * weighted) * dx ==
                  dot(wind, grad(exact)) * weighted * dx,
              Dirichlet(v_space, exact), iteratively);
    EXPECT_LT(error_of(uh, exact, mesh), 1e-8);
    EXPECT_LE(uh.report().iterations, 40) << uh.report().method;
  }
}

}  // namespace
}  // namespace kiln::fe
