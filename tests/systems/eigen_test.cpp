#include "equations.hpp"

namespace kiln::fe {
namespace {

class Eigenvalues : public Equations {
 protected:
  static void expect(const Eigenpairs& found, const std::vector<double>& exact, double unit,
                     double tolerance) {
    ASSERT_EQ(found.values.size(), exact.size());
    for (std::size_t k = 0; k < exact.size(); ++k) {
      EXPECT_NEAR(found.values[k] / unit, exact[k], tolerance * std::abs(exact[k]))
          << found.report.method;
    }
  }
};
KILN_ON_EVERY_BACKEND(Eigenvalues);

TEST_P(Eigenvalues, OfAMembraneHeldOrFreeOrInAWell) {
  const FunctionSpace v_space = space(box(4, 4, Shape::quadrilateral), lagrange(5));
  const Expr u = trial(v_space), v = test(v_space);
  const Form a = dot(grad(u), grad(v)) * dx, m = u * v * dx;
  for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
    const Eigenpairs held = eigenpairs(a, m, 6, Dirichlet(v_space, 0), options);
    expect(held, {2, 5, 5, 8, 10, 10}, pi * pi, 1e-6);
    EXPECT_LE(held.report.iterations, 30);
    const double own = assemble(held.functions[1] * held.functions[1] * dx);
    const double mixed = assemble(held.functions[1] * held.functions[2] * dx);
    EXPECT_NEAR(own, 1, 1e-10);
    EXPECT_NEAR(mixed, 0, 1e-10);
    EXPECT_NEAR(std::abs(held.functions[0].at({0.5, 0.5})[0]), 2, 1e-4);

    expect(eigenpairs(a, m, 3, {}, options), {1, 1, 2}, pi * pi, 1e-8);
    expect(eigenpairs(a - 7 * pi * pi * m, m, 4, Dirichlet(v_space, 0), options), {-5, -2, -2, 1},
           pi * pi, 1e-7);
  }
}

TEST_P(Eigenvalues, OfAFreeBodyLeaveOutItsRigidMotions) {
  const FunctionSpace v_space = space(box(3, 3, Shape::quadrilateral), lagrange(5, {2}));
  const Expr u = trial(v_space), v = test(v_space);
  for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
    const Eigenpairs found =
        eigenpairs(inner(stress(u), grad(v)) * dx, 8000 * dot(u, v) * dx, 4, {}, options);
    EXPECT_EQ(found.report.null_dimension, 3);
    // Lame's mode of a square, whatever its Poisson's ratio.
    const double lame = 2 * pi * pi * 80e9 / 8000;
    EXPECT_EQ(std::ranges::count_if(
                  found.values, [&](double value) { return std::abs(value / lame - 1) < 1e-7; }),
              1);
    EXPECT_GT(found.values[0], 0.5 * lame);
  }
}

TEST_P(Eigenvalues, OfMaxwellsCavityLeaveOutTheGradients) {
  const FunctionSpace v_space = space(box(5, 5), nedelec(3));
  const Expr u = trial(v_space), v = test(v_space);
  const Form a = curl(u) * curl(v) * dx, m = dot(u, v) * dx;
  for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
    expect(eigenpairs(a, m, 5, Dirichlet(v_space, 0), options), {1, 1, 2, 4, 4}, pi * pi, 1e-4);
  }
  // Between two plates, the static field is null too.
  const Eigenpairs plates = eigenpairs(a, m, 3, {{v_space, 0, "ymin"}, {v_space, 0, "ymax"}});
  expect(plates, {1, 2, 4}, pi * pi, 1e-4);
  EXPECT_EQ(plates.report.null_dimension, 1);
}

TEST_P(Eigenvalues, OfAThickPlateButOfNoSaddlePoint) {
  const FunctionSpace w = space(box(3, 3, Shape::quadrilateral), {lagrange(4, {2}), lagrange(4)});
  const Expr turn = trials(w)[0], sag = trials(w)[1], t = tests(w)[0], s = tests(w)[1];
  const Form bending = inner(grad(turn), grad(t)) * dx, m = sag * s * dx;
  // Supported simply, the plate has the modes of a membrane, with k^4 / (1 + k^2 / shear).
  const Conditions edges{{w.sub(1), 0},
                         {w.sub(0).sub(1), 0, "xmin"},
                         {w.sub(0).sub(1), 0, "xmax"},
                         {w.sub(0).sub(0), 0, "ymin"},
                         {w.sub(0).sub(0), 0, "ymax"}};
  const Form a = bending + 50 * dot(grad(sag) - turn, grad(s) - t) * dx;
  for (const SolverOptions& options : {SolverOptions{}, iteratively}) {
    expect(eigenpairs(a, m, 1, edges, options), {4 / (1 + 2 * pi * pi / 50)}, std::pow(pi, 4),
           1e-6);
  }
  EXPECT_TRUE(fails_with(
      [&] { (void)eigenpairs(bending + (sag * div(t) + s * div(turn)) * dx, m, 1); }, {"saddle"}));
}

TEST_P(Eigenvalues, OfATinyProblemAreAllFoundAndNoMore) {
  const FunctionSpace v_space = space(box(4), lagrange(1));
  const Expr u = trial(v_space), v = test(v_space);
  const Form a = dot(grad(u), grad(v)) * dx, m = u * v * dx;
  const Dirichlet ends(v_space, 0);
  std::vector<double> exact;
  for (const int k : {1, 2, 3})
    exact.push_back((1 - std::cos(k * pi / 4)) / (2 + std::cos(k * pi / 4)));
  expect(eigenpairs(a, m, 3, ends), exact, 96, 1e-10);
  EXPECT_TRUE(fails_with([&] { (void)eigenpairs(a, m, 4, ends); }, {"only 3"}));
  EXPECT_TRUE(
      fails_with([&] { (void)eigenpairs(a + Dx(u, 0) * v * dx, m, 1, ends); }, {"symmetric"}));
}

}  // namespace
}  // namespace kiln::fe
