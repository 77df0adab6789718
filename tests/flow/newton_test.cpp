// Newton's method, its preconditioners and the time steppers, on a small reacting system.
#include <cmath>
#include <numeric>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "kiln/boundary.hpp"
#include "kiln/time_stepping.hpp"

namespace kiln::test {
namespace {

struct Numbers {
  double time = 0, shift = 0;
  double supply = 0, pull = 0, forcing = 0, diffusion = 0;
};

// Without diffusion, p' = supply - p^2 and q' = forcing cos(t) - pull atan(q - p).
constexpr const char* reaction = R"(
typedef struct { double time, shift, supply, pull, forcing, diffusion; } Numbers;
inline void reaction(const Numbers* n, const real* u, const real* du, const real* offset,
                     const real* weight, real* v, real* dv) {
  v[0] = weight[0] * (n->shift * u[0] + offset[0] + u[0] * u[0] - n->supply);
  v[1] = weight[0] * (n->shift * u[1] + offset[1] + n->pull * atan(u[1] - u[0]) -
                      n->forcing * cos(n->time));
  for (int i = 0; i < 4; ++i) dv[i] = weight[0] * n->diffusion * (1 + u[1] * u[1]) * du[i];
})";

/// Its points are its nodes, so that without diffusion the Jacobian is its point blocks.
class Reaction : public DeviceTest {
 protected:
  void SetUp() override {
    if (GetParam() == "serial") GTEST_SKIP() << "the cpu back end runs the same kernels";
    DeviceTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    const Mesh mesh = Mesh::box(3, 2);
    const Space space(device(), mesh, number_nodes(mesh, 1), Quadrature::lobatto(2), 2);
    offset = filled(0, 0);
    residual = {Operator(
        PointFunction{Source("reaction.h", reaction), "reaction"}.with_context("Numbers", numbers),
        {value(space), gradient(space), value(Function{space, offset}), weight()},
        {value(space), gradient(space)})};
  }

  Buffer<double> filled(double p, double q) const {
    std::vector<double> values(2 * nodes, p);
    std::fill(values.begin() + nodes, values.end(), q);
    return device().upload(values);
  }

  const Operator& with(const Numbers& chosen) {
    residual[0].set_context(numbers = chosen);
    return residual[0];
  }

  ImplicitProblem problem(const Numbers& chosen) {
    return {Newton(with(chosen)), offset, [this](double time, double shift) {
              numbers.time = time;
              numbers.shift = shift;
              residual[0].set_context(numbers);
            }};
  }

  static void expect_state(const Buffer<double>& u, double p, double q) {
    const std::vector<double> values = u.download();
    for (int i = 0; i < 2 * nodes; ++i) EXPECT_NEAR(values[i], i < nodes ? p : q, 1e-8) << i;
  }

  static constexpr int nodes = 12;
  Numbers numbers;
  Buffer<double> offset;
  std::vector<Operator> residual;
};
KILN_ON_EVERY_BACKEND(Reaction);

TEST_P(Reaction, NewtonConvergesQuadratically) {
  const std::vector<std::int32_t> fixed{0, nodes + 5};
  const Buffer<double> u = filled(1, 1.5);
  std::vector<double> history;
  const NewtonResult result =
      Newton(with({.supply = 4, .pull = 1, .diffusion = 0.5}), fixed, sparse_lu)
          .solve(u, {.rtol = 1e-13, .progress = [&](const NewtonResult& state) {
                       history.push_back(state.residual);
                       EXPECT_EQ(state.converged(), state.residual <= 1e-13 * history.front());
                     }});
  ASSERT_TRUE(result.converged());
  EXPECT_EQ(result.linear_iterations, result.iterations);
  EXPECT_EQ(u.download()[0], 1);
  EXPECT_EQ(u.download()[nodes + 5], 1.5);
  std::erase_if(history, [](double norm) { return norm < 1e-13; });
  ASSERT_GE(history.size(), 4U);
  const auto last = history.rbegin();
  EXPECT_NEAR(std::log(last[0] / last[1]) / std::log(last[1] / last[2]), 2, 0.2);
}

TEST_P(Reaction, TheLineSearchSavesAGuessFromWhichWholeStepsDiverge) {
  const Buffer<double> u = filled(2, 30);
  const NewtonResult result = Newton(with({.supply = 4, .pull = 1})).solve(u);
  ASSERT_TRUE(result.converged());
  expect_state(u, 2, 2);
  EXPECT_EQ(result.linear_iterations, result.iterations) << "point-block Jacobi is exact here";
}

TEST_P(Reaction, OneLargeEquationDoesNotEndTheSolve) {
  // The second equation meets the tolerance in three steps, and the first needs ten.
  const Numbers stiff{.supply = 4, .pull = 1e14};
  const Buffer<double> u = filled(100, 100.5), v = filled(100, 100.5);
  EXPECT_TRUE(Newton(with(stiff), {}, sparse_lu).solve(u));
  expect_state(u, 2, 2);
  EXPECT_TRUE(PseudoTransient(problem(stiff), 0.05).solve(v, {.max_iterations = 200}));
  expect_state(v, 2, 2);
}

TEST_P(Reaction, NewtonStopsAtASolutionAndAtZero) {
  const Buffer<double> u = filled(std::sqrt(3.0), std::sqrt(3.0));
  EXPECT_TRUE(Newton(with({.supply = 3, .pull = 1})).solve(u));
  expect_state(u, std::sqrt(3.0), std::sqrt(3.0));
  const Buffer<double> v = filled(0.3, 0.2);
  EXPECT_TRUE(Newton(with({.shift = 1, .pull = 1})).solve(v));
  expect_state(v, 0, 0);
}

TEST_P(Reaction, NewtonSaysWhyItStopped) {
  const Newton newton(with({.supply = -1, .pull = 1}));
  EXPECT_EQ(newton.solve(filled(3, 3), {.max_iterations = 1}).status,
            NewtonStatus::iteration_limit);
  EXPECT_EQ(newton.solve(filled(3, 3)).status, NewtonStatus::no_descent);
  EXPECT_EQ(newton.solve(filled(NAN, 0)).status, NewtonStatus::not_finite);
  EXPECT_TRUE(fails_with([&] { newton.solve(device().allocate<double>(3)); }, {"solution", "24"}));
  EXPECT_TRUE(fails_with([&] { (void)sparse_lu(with({}).linearize(filled(0, 0))); }, {"singular"}));
}

TEST_P(Reaction, TimeSteppersHaveTheirOrdersOnUnevenSteps) {
  for (const auto& [scheme, order] :
       {std::pair{TimeScheme::backward_euler, 1}, {TimeScheme::bdf2, 2}}) {
    std::vector<double> errors;
    for (const int steps : {20, 40}) {
      TimeStepper stepper(problem({.forcing = 1}), scheme);
      const Buffer<double> u = filled(1, 0);
      for (int i = 0; i < steps; ++i) {
        ASSERT_TRUE(stepper.advance(u, (i % 2 == 0 ? 0.8 : 1.2) / steps).converged());
      }
      EXPECT_NEAR(stepper.history().time, 1, 1e-14);
      errors.push_back(std::hypot(u.download()[0] - 0.5, u.download()[nodes] - std::sin(1.0)));
    }
    EXPECT_NEAR(std::log2(errors[0] / errors[1]), order, 0.1);
  }
}

TEST_P(Reaction, AFailedStepChangesNothing) {
  TimeStepper stepper(problem({.supply = -10}), TimeScheme::bdf2);
  const Buffer<double> u = filled(1, 0);
  EXPECT_FALSE(stepper.advance(u, 10).converged());
  expect_state(u, 1, 0);
  EXPECT_EQ(stepper.history().time, 0);
  EXPECT_TRUE(fails_with([&] { stepper.advance(u, 0); }, {"positive"}));
}

TEST_P(Reaction, PseudoTimeFindsTheStableSteadyState) {
  // Newton's method alone would go from here to the unstable p = -2.
  const Buffer<double> u = filled(-1, 0);
  EXPECT_TRUE(PseudoTransient(problem({.supply = 4, .pull = 1, .diffusion = 0.1}), 0.05)
                  .solve(u)
                  .converged());
  expect_state(u, 2, 2);
}

TEST_P(Reaction, PseudoTimeTakesNoToleranceThatAnyResidualWouldMeet) {
  PseudoTransient method(problem({.supply = 4}), 0.05);
  EXPECT_TRUE(
      fails_with([&] { method.solve(filled(1, 0), {.rtol = NAN}); }, {"tolerances", "nan"}));
}

static_assert(!std::is_copy_constructible_v<TimeStepper> &&
              std::is_move_constructible_v<TimeStepper>);

TEST(Boundary, NormalsObeyTheDivergenceTheorem) {
  const Device device("check");
  for (const Mesh& box : {Mesh::box(2, 1), Mesh::box(1, 2, 1)}) {
    const int dimension = box.dimension();
    const Mesh mesh = box.moved([](const Position& p) {
      return Position{2 * p[0] + p[1], 3 * p[1], p[2] + p[0] * p[1]};
    });
    const Function x = coordinates(device, mesh, Quadrature::gauss(2));
    const Function surface = x.on_faces(mesh.boundary_faces());
    const PointData flux(surface.space, 1);
    Operator({Source("flux.h",
                     "void flux(const real* x, const real* n, real* f) {"
                     "  f[0] = 0; for (int i = 0; i < D; ++i) f[0] += (1 + x[i]) * n[i]; }"),
              "flux",
              {.defines = {{"D", dimension}}}},
             {value(surface), stored(outward_normals(x, mesh.boundary_faces()))}, {stored(flux)})
        .apply();
    const std::vector<double> parts = Buffer<double>(flux.values).download();
    EXPECT_NEAR(std::accumulate(parts.begin(), parts.end(), 0.0), 6.0 * dimension, 1e-12);
  }
}

}  // namespace
}  // namespace kiln::test
