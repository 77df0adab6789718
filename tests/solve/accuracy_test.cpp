// A solve that says it has converged is right, at any contrast, offset or film coefficient.
#include <fmt/core.h>

#include <cmath>
#include <random>

#include "common/devices.hpp"
#include "common/launcher.hpp"
#include "common/scratch.hpp"
#include "run.hpp"

namespace kiln::test {
namespace {

using Json = nlohmann::json;

struct Layer {
  double thickness;
  int cells;
  double k, source = 0;
};

/// weight u + slope k du/dn = value
struct End {
  double weight, slope, value;
};

/// A wall of height 1. With constant data u is a parabola in each layer, which order 2 holds.
struct Wall {
  std::vector<Layer> layers;
  std::array<End, 2> ends;
  int rows = 2;

  /// The ends are the groups 1 and 2, and the layers 10 and on.
  [[nodiscard]] std::string mesh() const {
    std::vector<double> xs{0};
    std::vector<std::size_t> groups;
    for (const Layer& layer : layers) {
      const double start = xs.back();
      for (int i = 1; i <= layer.cells; ++i)
        xs.push_back(start + layer.thickness * i / layer.cells);
      groups.resize(xs.size() - 1, 10 + (&layer - layers.data()));
    }
    const std::size_t width = xs.size();
    std::string text =
        fmt::format("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{}\n", width * (rows + 1));
    for (std::size_t node = 0; node < width * (rows + 1); ++node) {
      const std::size_t row = node / width;
      text +=
          fmt::format("{} {} {} 0\n", node + 1, xs[node % width], static_cast<double>(row) / rows);
    }
    text += fmt::format("$EndNodes\n$Elements\n{}\n", (width + 1) * rows);
    for (std::size_t first = 1, tag = 0; first < width * rows; first += width) {
      text += fmt::format("{} 1 2 1 1 {} {}\n", ++tag, first, first + width);
      text += fmt::format("{} 1 2 2 2 {} {}\n", ++tag, first + width - 1, first + 2 * width - 1);
      for (std::size_t i = 0; i + 1 < width; ++i) {
        text += fmt::format("{0} 3 2 {1} {1} {2} {3} {4} {5}\n", ++tag, groups[i], first + i,
                            first + i + 1, first + i + 1 + width, first + i + width);
      }
    }
    return text + "$EndElements\n";
  }

  /// With a probe at the start and the middle of each layer.
  [[nodiscard]] Words options() const {
    Words words{"--order", "2"};
    double x = 0;
    for (std::size_t i = 0; i < layers.size(); x += layers[i++].thickness) {
      words = words + Words{"--diffusivity", fmt::format("{}={}", 10 + i, layers[i].k),
                            "--source",      fmt::format("{}={}", 10 + i, layers[i].source),
                            "--probe",       fmt::format("{},0.3", x),
                            "--probe",       fmt::format("{},0.6", x + layers[i].thickness / 2)};
    }
    for (const int side : {1, 2}) {
      const auto [weight, slope, value] = ends[side - 1];
      const bool is_robin = weight != 0 && slope != 0;
      words.emplace_back(is_robin ? "--robin" : (slope == 0 ? "--dirichlet" : "--neumann"));
      words.push_back(is_robin ? fmt::format("{}={},{}", side, weight, value)
                               : fmt::format("{}={}", side, value));
    }
    return words;
  }

  /// u less `base` at the probes and the far end, and k du/dx there, from their values at x = 0.
  [[nodiscard]] std::pair<std::vector<long double>, long double> cross(long double u, long double q,
                                                                       int sources) const {
    std::vector<long double> values{u};
    for (const Layer& layer : layers) {
      const long double t = layer.thickness / 2, made = sources * layer.source * t;
      for (int half = 0; half < 2; ++half, q -= made)
        values.push_back(values.back() + (q - made / 2) * t / layer.k);
    }
    return {values, q};
  }

  /// Checks u to 0.1% of its range, or its last digits, and the fluxes to 0.1% of the larger.
  void expect_solved_by(const Json& report) const {
    // About the value that an end holds u to, so that no digits are lost.
    const End& held = ends[ends[0].weight == 0 ? 1 : 0];
    const double base = held.value / held.weight;
    const auto [a, b, c] = ends[0];
    const auto [d, e, f] = ends[1];
    const auto [loaded, outflow] = cross(0, 0, 1);
    const long double across = d * cross(0, 1, 0).first.back() + e;
    const long double left = std::fma(-a, base, c),
                      right = std::fma(-d, base, f) - d * loaded.back() - e * outflow;
    const long double determinant = a * across + static_cast<long double>(b) * d;
    const long double q = (a * right - d * left) / determinant;
    const auto [u, last_q] = cross((left * across + b * right) / determinant, q, 1);

    const auto [least, greatest] = std::ranges::minmax(u);
    for (std::size_t i = 0; i + 1 < u.size(); ++i) {
      EXPECT_NEAR(report["probes"][i]["u"], base + u[i],
                  1e-3 * (greatest - least) + 1e-13 * (std::abs(base) + std::abs(u[i])))
          << i;
    }
    const long double tolerance = 1e-3 * std::max(std::abs(q), std::abs(last_q));
    EXPECT_NEAR(report["flux"]["1"], -q, tolerance);
    EXPECT_NEAR(report["flux"]["2"], last_q, tolerance);
  }

  /// Another preconditioner than the default may give up.
  void check(const Words& more, bool may_give_up = false, int ranks = 1) const {
    const ScratchFolder folder;
    const Words words =
        Words{"solve", "--json", folder.write("wall.msh", mesh())} + options() + more;
    SCOPED_TRACE(testing::PrintToString(words));
    const Outcome outcome = ranks == 1 ? run_kiln(words) : run_kiln_on_ranks(ranks, words);
    if (may_give_up && outcome.status == 1) return;
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    expect_solved_by(Json::parse(outcome.out));
  }
};

Wall random_wall(unsigned seed) {
  std::mt19937 random(seed);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  const auto one_of = [&](std::initializer_list<double> values) {
    return values.begin()[random() % values.size()];
  };
  const double base = std::pow(10, between(-3, 0)), decades = one_of({3, 8, 12, 12}),
               offset = one_of({0, 293.15, -1e6});
  Wall wall{.rows = static_cast<int>(1 + random() % 12)};
  for (auto count = 2 + random() % 4; count > 0; --count) {
    const double k = base * std::pow(10, decades * one_of({0, 1, between(0, 1)}));
    wall.layers.push_back(
        {between(0.2, 1), static_cast<int>(1 + random() % 12), k, one_of({0, 0, base, -k})});
  }
  for (End& end : wall.ends) {
    const double h = std::pow(10, one_of({15, between(-3, 15)})), u = offset + between(-1, 1);
    end = random() % 3 == 0 ? End{1, 0, u} : End{h, 1, h * u};
  }
  if (random() % 5 == 0) wall.ends[random() % 2] = {0, 1, base};
  return wall;
}

/// A good conductor between two poor ones, and another on a stiff film.
const Wall sandwich{{{1, 12, 1}, {1, 12, 1e12}, {1, 12, 1, 1}, {1, 12, 1e12}},
                    {{{1, 0, 300}, {1e15, 1, 301e15}}},
                    12};

TEST(Accuracy, HoldsForRandomWalls) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    const Wall wall = random_wall(seed);
    wall.check({"--device", "cpu"});
    wall.check({"--device", "cpu", "--preconditioner", seed % 2 == 0 ? "jacobi" : "none",
                "--max-iterations", "3000"},
               true);
  }
}

TEST(Accuracy, HoldsWithHypre) {
  KILN_SKIP_WITHOUT_MPI();
  for (unsigned seed = 0; seed < 3; ++seed) {
    random_wall(seed).check(
        {"--device", "cpu", "--coarse-solver", "hypre", "--max-iterations", "300"}, true);
  }
}

TEST(Accuracy, HoldsOnRanks) {
  KILN_SKIP_WITHOUT_MPI();
  sandwich.check({"--device", "cpu", "--max-iterations", "200"}, false, 3);
}

class AccuracyOn : public DeviceTest {};
KILN_ON_EVERY_BACKEND(AccuracyOn);

TEST_P(AccuracyOn, CopperInSeriesWithGround) {
  Wall{{{1, 5, 6e7}, {2, 9, 1e-3}}, {{{1, 0, 1}, {1, 0, 0}}}}.check({"--device", GetParam()});
}

TEST_P(AccuracyOn, HoldsWithMultigridOnAGpu) {
  if (!device().info().is_gpu) GTEST_SKIP() << "needs a GPU";
  sandwich.check({"--device", GetParam(), "--max-iterations", "100"});
  for (unsigned seed = 0; seed < 4; ++seed) random_wall(seed).check({"--device", GetParam()});
}

TEST(Accuracy, AFloatingConductorTakesFewIterations) {
  sandwich.check({"--max-iterations", "100"});
}

TEST(Accuracy, ABodyThatOnlyAWeakFilmHolds) {
  Wall{{{1, 20, 1e12, 60}}, {{{0, 1, 45}, {1e-3, 1, 0.3}}}, 20}.check({"--max-iterations", "100"});
}

TEST(Accuracy, AWallAtOneTemperatureCarriesNothing) {
  for (const End end : {End{1e15, 1, -1e18}, End{1, 0, -1000}}) {
    Wall{{{1, 3, 2.5}, {1, 3, 2.5e12}, {1, 3, 2.5}}, {{{1e15, 1, -1e18}, end}}}.check({});
  }
}

TEST(Accuracy, StiffFilmsHoldUAsDirichletFacesDo) {
  // u = 300 + x (1 - x) / 2
  Wall{{{1, 8, 1, 1}}, {{{1e15, 1, 300e15}, {1e15, 1, 300e15}}}}.check({});
  // On a square, each side takes a quarter of the source.
  const Json square =
      solve({"box:3x3", "--order", "2", "--source", "1", "--robin", "all=1e15,1e15*300"});
  for (const char* side : {"xmin", "xmax", "ymin", "ymax"})
    EXPECT_NEAR(square["flux"][side], -0.25, 1e-8);
  // u = exp(x) sin(y) lies in no element's space.
  const Json smooth = solve({"box:3x2", "--robin", "all=1e15,1e15*exp(x)*sin(y)"});
  EXPECT_NEAR(smooth["flux"]["xmin"], std::cos(1.0) - 1, 1e-5);
  EXPECT_NEAR(smooth["flux"]["ymin"], 1 - std::exp(1.0), 1e-5);
}

TEST(Accuracy, AnOffsetChangesNothingElse) {
  const auto with = [](double offset) {
    return solve({"box:16x16", "--order", "2", "--rtol", "1e-3", "--dirichlet",
                  fmt::format("xmin={}", offset), "--dirichlet",
                  fmt::format("xmax={}", offset + 1)});
  };
  const Json plain = with(0), raised = with(293.25);
  EXPECT_NEAR(raised["flux"]["xmax"], 1, 1e-3);
  EXPECT_EQ(raised["u_max"], 294.25);
  EXPECT_NEAR(raised["iterations"], plain["iterations"], 1);
}

TEST(Accuracy, AFluxThatRoundingDecidesIsNotReported) {
  // The last digit of 300 drives more through the conductor than the source makes.
  const Words problem{"box:3x2", "--diffusivity", "1e14",    "--source",
                      "1",       "--dirichlet",   "xmin=300"};
  const Json vague = solve(problem + Words{"--dirichlet", "xmax=300 + 1e-13*y"});
  EXPECT_TRUE(vague["flux"]["xmin"].is_null());
  EXPECT_EQ(vague["flux"]["ymin"], 0);
  EXPECT_NEAR(vague["flux"]["all"], -1, 1e-6);
  // Two equal numbers are known to be equal.
  EXPECT_NEAR(solve(problem + Words{"--dirichlet", "xmax=300"})["flux"]["xmin"], -0.5, 1e-8);
  // So is a flux of zero.
  EXPECT_NEAR(solve({"box:3x2", "--reaction", "1/2", "--source", "3", "--dirichlet",
                     "all=6"})["flux"]["xmin"],
              0, 1e-12);
}

}  // namespace
}  // namespace kiln::test
