#include "kiln/cg.hpp"

#include <cmath>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "engine/reference.hpp"
#include "kiln/forms.hpp"

namespace kiln::test {
namespace {

/// A x = b for a known x, whose first entries are given.
struct Problem {
  Problem(const Device& device, const Helmholtz& form, const OperatorOptions& options = {})
      : mesh(bent_box(2).refined()),
        space(device, mesh, 3, 2),
        a(helmholtz(space, coordinates(device, mesh, space.basis().rule()), form, options)),
        exact(random_vector(space.size(), 7)),
        b(device.allocate<double>(space.size())) {
    a.apply(device.upload(exact), b);
    Vector start(space.size());
    for (const std::int32_t entry : fixed) start[entry] = exact[entry];
    x = device.upload(start);
  }

  Mesh mesh;
  Space space;
  Operator a;
  Vector exact;
  std::vector<std::int32_t> fixed{0, 5, 5, 17};
  Buffer<double> b;
  Buffer<double> x;
};

class Cg : public DeviceTest {};
KILN_ON_EVERY_BACKEND(Cg);

TEST_P(Cg, FindsAKnownSolution) {
  for (const OperatorOptions& options :
       {OperatorOptions{}, {.deterministic = true}, {.tuning = {Schedule::lines}}}) {
    const Problem problem(device(), {1.0, 1.0}, options);
    const SolveResult result =
        ConjugateGradient(problem.a, problem.fixed).solve(problem.b, problem.x, {.rtol = 1e-13});
    EXPECT_TRUE(result.converged());
    EXPECT_LE(result.residual, 1e-13 * result.initial_residual);
    const Vector found = problem.x.download();
    EXPECT_LT(relative_error(found, problem.exact), 1e-9);
    EXPECT_EQ(found[17], problem.exact[17]);
    if (!device().info().is_gpu && GetParam() != "cpu") break;
  }
}

TEST_P(Cg, FirstStepIsSteepestDescent) {
  const Problem problem(device(), {1.0, 1.0});
  const auto ab = poisoned(device(), problem.space.size());
  problem.a.apply(problem.b, ab);
  Vector expected = problem.b.download();
  const double step = dot(expected, expected) / dot(expected, ab.download());
  for (double& entry : expected) entry *= step;

  problem.x.zero();
  const SolveResult result = ConjugateGradient(problem.a, {}, Preconditioner::none)
                                 .solve(problem.b, problem.x, {.max_iterations = 1});
  EXPECT_EQ(result.status, SolveStatus::iteration_limit);
  EXPECT_EQ(result.iterations, 1);
  EXPECT_LT(relative_error(problem.x.download(), expected), 1e-13);
}

TEST_P(Cg, SaysWhyItStopped) {
  const Problem problem(device(), {1.0, 1.0});
  const ConjugateGradient solver(problem.a, problem.fixed);
  EXPECT_EQ(solver.solve(problem.b, problem.x, {.max_iterations = 31}).iterations, 31);
  EXPECT_EQ(solver.solve(poisoned(device(), problem.space.size()), problem.x).status,
            SolveStatus::not_finite);
  problem.b.zero();
  problem.x.zero();
  const SolveResult nothing_to_do = solver.solve(problem.b, problem.x);
  EXPECT_TRUE(nothing_to_do.converged());
  EXPECT_EQ(nothing_to_do.iterations, 0);

  const Problem indefinite(device(), {-1.0, 1.0});
  EXPECT_EQ(
      ConjugateGradient(indefinite.a, indefinite.fixed).solve(indefinite.b, indefinite.x).status,
      SolveStatus::not_positive_definite);
  EXPECT_TRUE(fails_with([&] { ConjugateGradient(problem.a, std::vector<std::int32_t>{-3}); },
                         {"entry -3"}));
}

}  // namespace
}  // namespace kiln::test
