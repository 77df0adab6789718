// All but one of these are in two dimensions at order 4 with stored geometry, to share kernels.
#include "kiln/multigrid.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <utility>

#include "common/command.hpp"
#include "common/devices.hpp"
#include "common/errors.hpp"
#include "kiln/cg.hpp"
#include "kiln/forms.hpp"
#include "kiln/gmres.hpp"

namespace kiln::test {
namespace {

using Vector = std::vector<double>;

constexpr int order = 4;

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Mesh wavy_square(int nx, int ny) {
  return Mesh::box(nx, ny).moved([](const Position& p) {
    const double shift = 0.06 * std::sin(2 * M_PI * p[0]) * std::sin(2 * M_PI * p[1]);
    return Position{p[0] + shift, p[1] - shift, 0};
  });
}

/// Diffusion with u given on `held`, and a mass term on `cooled`.
struct Problem {
  Problem(const Device& on, Mesh whole, Coefficient diffusivity = 1.0)
      : device(on),
        mesh(std::move(whole)),
        form{std::move(diffusivity), 0.0, GeometryMode::stored},
        held(mesh.face_group("xmin").faces) {}

  [[nodiscard]] MultigridLevel level(int p, const Quadrature& rule, Precision precision) const {
    const Space space(device, mesh, number_nodes(mesh, p), rule);
    const Function x = coordinates(device, mesh, rule);
    Operator a = helmholtz(space, x, form, {.precision = precision});
    if (!cooled.empty()) {
      a = Operator::sum({a, helmholtz(space.on_faces(cooled), x.on_faces(cooled), {0.0, 50.0},
                                      {.precision = precision})});
    }
    return {space, a, entries_on_faces(space, held)};
  }
  [[nodiscard]] MultigridLevel top() const {
    return level(order, Quadrature::gauss(order + 1), Precision::fp64);
  }
  [[nodiscard]] Multigrid multigrid(const MultigridOptions& options = {}) const {
    return {order, std::bind_front(&Problem::level, this), options};
  }

  /// Solves for a known solution that is rough and smooth at once, and returns the iterations.
  template <class Solver = ConjugateGradient>
  std::int64_t iterations(const Multigrid& preconditioner, double size = 1) const {
    const auto [space, a, fixed] = top();
    const Vector places = node_coordinates(mesh, number_nodes(mesh, order), space.basis().nodes());
    Vector exact = noise(space.size(), 1);
    for (std::size_t i = 0; i < exact.size(); ++i) {
      exact[i] = size * (1e-3 * exact[i] + places[2 * i] * std::cos(3 * places[2 * i + 1]));
    }
    for (const std::int32_t entry : fixed) exact[entry] = 0;
    const Buffer<double> b = device.upload(exact), x = device.upload(Vector(exact.size()));
    a.apply(device.upload(exact), b);
    const SolveResult result =
        Solver(a, fixed, preconditioner).solve(b, x, {.rtol = 1e-10, .max_iterations = 1000});
    EXPECT_TRUE(result.converged());
    const Vector found = x.download();
    const double shift = held.empty() && cooled.empty() ? found[0] - exact[0] : 0;
    double error = 0;
    for (std::size_t i = 0; i < exact.size(); ++i) {
      error = std::max(error, std::abs(found[i] - shift - exact[i]));
    }
    EXPECT_LT(error, tolerance * size);
    return result.iterations;
  }

  static Vector noise(std::size_t size, unsigned seed) {
    std::mt19937 random(seed);
    Vector values(size);
    for (double& entry : values) entry = std::uniform_real_distribution(-1.0, 1.0)(random);
    return values;
  }

  Device device;
  Mesh mesh;
  Helmholtz form;
  std::vector<Face> held, cooled;
  double tolerance = 1e-8;
};

class MultigridOn : public DeviceTest {};
KILN_ON_EVERY_BACKEND(MultigridOn);

TEST_P(MultigridOn, NeedsFewIterationsAtAnySize) {
  for (const int side : {1, 8, 24, 72}) {
    const Problem problem(device(), wavy_square(side, side));
    const Multigrid multigrid = problem.multigrid();
    EXPECT_LE(problem.iterations(multigrid), 16) << side;
    EXPECT_EQ(multigrid.levels()[0].unknowns, (4 * side + 1) * (4 * side + 1));
    EXPECT_EQ(multigrid.levels()[0].precision, Precision::fp32);
    EXPECT_EQ(multigrid.levels()[2].unknowns, (side + 1) * (side + 1));
    EXPECT_LE(multigrid.levels().back().unknowns, 200);
    if (side == 24) {
      EXPECT_LE(problem.iterations<Gmres>(multigrid), 16);
    }
  }
}

TEST_P(MultigridOn, IsSymmetricAndPositiveWithOneCoarseCycle) {
  const Problem problem(device(), wavy_square(20, 20));
  const Multigrid multigrid = problem.multigrid({.coarse_iterations = 1});
  const MultigridLevel top = problem.top();
  const auto image = [&](const Vector& r) {
    const Buffer<double> z = device().upload(Vector(r.size(), NAN));
    multigrid.apply(device().upload(r), z);
    return z.download();
  };
  for (unsigned seed = 0; seed < 6; seed += 2) {
    const Vector r = Problem::noise(top.space.size(), seed);
    const Vector s = Problem::noise(top.space.size(), seed + 1);
    const Vector mr = image(r), ms = image(s);
    EXPECT_GT(dot(r, mr), 0);
    EXPECT_NEAR(dot(s, mr), dot(r, ms), 1e-4 * std::sqrt(dot(r, mr) * dot(s, ms)));
    for (const std::int32_t entry : top.fixed) EXPECT_EQ(mr[entry], 0);
  }
  const Vector zeros(top.space.size());
  EXPECT_EQ(image(zeros), zeros);
}

TEST_P(MultigridOn, TakesASingularOperator) {
  for (const int side : {3, 40}) {
    Problem problem(device(), wavy_square(side, side));
    problem.held.clear();
    EXPECT_LE(problem.iterations(problem.multigrid()), 16) << side;
  }
}

TEST_P(MultigridOn, TakesAMeshWithNoFreeVertex) {
  Problem problem(device(), Mesh::box(1, 150).moved([](const Position& p) {
    return Position{p[0], 150 * p[1], 0};
  }));
  problem.held.assign(problem.mesh.boundary_faces().begin(), problem.mesh.boundary_faces().end());
  EXPECT_LE(problem.iterations(problem.multigrid()), 16);
}

class MultigridTest : public testing::Test {
 protected:
  Device device{"cpu"};
};

TEST_F(MultigridTest, TakesASumOfOperators) {
  Problem problem(device, wavy_square(20, 20));
  problem.cooled = std::exchange(problem.held, {});
  EXPECT_LE(problem.iterations(problem.multigrid()), 16);
}

TEST_F(MultigridTest, TakesNumbersBeyondFloats) {
  const Problem plain(device, wavy_square(16, 16));
  const Multigrid multigrid = plain.multigrid();
  const std::int64_t usual = plain.iterations(multigrid);
  EXPECT_NEAR(plain.iterations(multigrid, 1e-60), usual, 1);
  EXPECT_NEAR(plain.iterations(multigrid, 1e60), usual, 1);

  const Problem tiny(device, plain.mesh, 1e-50);
  const Multigrid wide = tiny.multigrid();
  EXPECT_EQ(wide.levels()[0].precision, Precision::fp64);
  EXPECT_NEAR(tiny.iterations(wide), usual, 1);
  EXPECT_TRUE(fails_with([&] { (void)tiny.multigrid({.precision = Precision::fp32}); }, {"FP32"}));
}

TEST_F(MultigridTest, TakesJumpsBetweenElementsAndInsideThem) {
  const std::string inclusion = "fabs(x - 0.5) < 0.25 && fabs(y - 0.5) < 0.25 ? 1e4 : 1.0";
  for (const int side : {24, 23}) {
    Problem problem(device, Mesh::box(side, side), inclusion);
    problem.tolerance = 1e-4;
    int points_at_order_2 = 0;
    const auto level = [&](int p, const Quadrature& rule, Precision precision) {
      if (p == 2) points_at_order_2 = rule.size();
      return problem.level(p, rule, precision);
    };
    const Multigrid multigrid(order, level, {.rule = Quadrature::gauss(order + 1)});
    const std::int64_t iterations = problem.iterations(multigrid);
    const bool is_between_elements = side % 4 == 0;
    EXPECT_EQ(points_at_order_2, is_between_elements ? 3 : order + 1);
    EXPECT_EQ(multigrid.levels().front().smoothing_degree, is_between_elements ? 2 : 5);
    EXPECT_LE(iterations, is_between_elements ? 12 : 120);
  }
}

TEST_F(MultigridTest, TakesTheProblemsRuleForALayerThatCheaperOnesMiss) {
  // The layer holds the middle one of five Gauss points, and neither of two.
  Problem problem(device, Mesh::box(23, 23), std::string("fabs(y - 0.5) < 0.003 ? 1e4 : 1.0"));
  problem.tolerance = 1e-4;
  const std::int64_t seen =
      problem.iterations(problem.multigrid({.rule = Quadrature::gauss(order + 1)}));
  EXPECT_LT(2 * seen, problem.iterations(problem.multigrid()));
}

TEST_F(MultigridTest, TakesHypreAsItsCoarseSolver) {
  const Problem problem(device, wavy_square(24, 24));
  try {
    EXPECT_LE(problem.iterations(problem.multigrid({.coarse_solver = CoarseSolver::hypre})), 18);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) throw;
    GTEST_SKIP() << error.what();
  }
}

TEST_F(MultigridTest, RefusesWhatItCannotUse) {
  const Problem problem(device, Mesh::box(2, 2));
  EXPECT_TRUE(fails_with([&] { (void)problem.multigrid({.orders = {2, 3}}); }, {"3 follows 2"}));
  EXPECT_TRUE(fails_with([&] { (void)problem.multigrid({.smoothing_degree = -1}); }, {"degree"}));
  const auto always_top = [&](int, const Quadrature&, Precision) { return problem.top(); };
  EXPECT_TRUE(fails_with([&] { Multigrid(order, always_top); }, {"order 1", "order 4"}));
  EXPECT_TRUE(fails_with([&] { Multigrid(0, always_top); }, {"not 0"}));
}

TEST(SolveCommand, HasMultigridAsItsDefault) {
  const auto iterations = [](std::vector<std::string> words) {
    words.insert(words.begin(), {"solve", "examples/meshes/bend.msh", "--order", "2", "--source",
                                 "1", "--rtol", "1e-8", "--json"});
    const Outcome outcome = run_kiln(words);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    const std::string key = "\"iterations\":";
    return std::stoi(outcome.out.substr(outcome.out.find(key) + key.size()));
  };
  const int coarse = iterations({});
  EXPECT_LE(coarse, 12);
  EXPECT_LE(iterations({"--refine", "1"}), 1.3 * coarse);
  EXPECT_GT(iterations({"--preconditioner", "jacobi"}), 3 * coarse);
}

}  // namespace
}  // namespace kiln::test
