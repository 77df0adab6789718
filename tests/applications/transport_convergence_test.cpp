// What `kiln transport` calls converged. Expected values come from one zone's equations, from plain
// loops, and from many steps of the source iteration that transport_test.cpp checks.
#include <fmt/core.h>

#include <cmath>
#include <filesystem>
#include <numbers>
#include <random>

#include "applications/application.hpp"
#include "applications/plain_transport.hpp"
#include "common/launcher.hpp"
#include "common/scratch.hpp"

namespace kiln::test {
namespace {

class TransportConvergence : public testing::Test {
 protected:
  /// A cube of the material "a", with "b" in the octant at its origin.
  void fill(int groups, double side, const std::string& a, const std::string& b) {
    materials_ = folder_.write("m.json", fmt::format(R"({{"version": 1, "groups": {0},
        "materials": [{{"name": "a", {1}}}, {{"name": "b", {2}}}],
        "domain": {{"material": "a", "min": [0, 0, 0], "max": [{3}, {3}, {3}]}},
        "boxes": [{{"material": "b", "min": [0, 0, 0], "max": [{4}, {4}, {4}]}}]}})",
                                                     groups, a, b, side, side / 2));
  }
  void fill_uniformly(double side, double scattering) {
    const std::string both =
        fmt::format(R"("total": 1, "source": 1, "scattering": [[[{}]]])", scattering);
    fill(1, side, both, both);
  }

  [[nodiscard]] Outcome run(const std::string& text, int ranks = 1) const {
    const auto words = line("transport --json --device cpu " + text, {materials_, "-o", output_});
    return ranks == 1 ? run_kiln(words) : run_kiln_on_ranks(ranks, words);
  }
  [[nodiscard]] Outcome run_cube(int zones, const std::string& text, int ranks = 1) const {
    return run(
        fmt::format("--zones {0},{0},{0} --quad 2:4 --legendre 0 {1} --materials", zones, text),
        ranks);
  }
  [[nodiscard]] std::vector<double> flux() const {
    return image_values<double>(output_, "group_flux");
  }

  void expect_flux(const std::vector<double>& expected, double tolerance) const {
    const std::vector<double> found = flux();
    ASSERT_EQ(found.size(), expected.size());
    for (std::size_t i = 0; i < found.size(); ++i)
      ASSERT_NEAR(found[i] / expected[i], 1, tolerance) << i;
  }

  ScratchFolder folder_;
  std::string materials_;
  std::string output_ = folder_.path() + "/flux.vti";
};

TEST_F(TransportConvergence, ScatteringNearOneIsRightInFewSweeps) {
  const ScopedVariable threads("OMP_NUM_THREADS", "1");  // Waking another costs more than a sweep.
  fill_uniformly(100, 0.9995);
  auto slow = report_of(run_cube(8, "--niter 14000"));  // Each leaves 0.9985 of the error.
  EXPECT_NEAR(slow["particle_counts"].back() / 5.495e9, 1, 1e-4);
  const std::vector<double> expected = flux();
  for (const auto& [option, tolerance] : {std::pair{"--tolerance 1e-3", 1e-3}, {"", 1e-6}}) {
    auto report = report_of(run_cube(8, option));
    expect_flux(expected, tolerance);
    for (const char* tally : {"particle_counts", "absorption", "leakage"}) {
      EXPECT_NEAR(report[tally].back() / slow[tally].back(), 1, tolerance) << tally;
    }
    EXPECT_LE(report["error"].at(0), tolerance);
    EXPECT_LT(report["iterations"].at(0), 150);
  }
}

TEST_F(TransportConvergence, AWeakSlowGroupBehindAStrongFastOneIsRight) {
  std::mt19937 engine(5);
  const auto small = [&](int most_digits) {
    return std::pow(10.0, -most_digits * (engine() * 0x1p-32));
  };
  for (int trial = 0; trial < 4; ++trial) {
    const auto material = [&] {
      const double up = 1e-3 * small(6), down = 1e-3 * small(12), source = 1 + small(1);
      return fmt::format(R"("total": 1, "source": [{}, 0], "scattering": [[[0.3, {}], [{}, {}]]])",
                         source, up, down, 0.999 - up);
    };
    const std::string outer = material();
    fill(2, 30, outer, material());
    auto slow = report_of(run_cube(4, "--niter 2000"));
    const std::vector<double> expected = flux();
    const double tolerance = std::pow(0.01, trial + 1);
    SCOPED_TRACE(tolerance);
    auto report = report_of(run_cube(4, fmt::format("--tolerance {}", tolerance)));
    expect_flux(expected, tolerance);
    EXPECT_NEAR(report["leakage"].at(0) / slow["leakage"].at(0), 1, tolerance);
  }
}

TEST_F(TransportConvergence, AnisotropicFluxesMatchPlainLoopsOnAnyRanks) {
  const PlainTransport plain(1, {5, 3, 7}, 4, 2);
  materials_ = folder_.write("m.json", plain.materials());
  const std::vector<double> expected = plain.solve(40);
  ASSERT_EQ(run("--tolerance 1e-9 " + plain.options()).status, 0);
  expect_flux(expected, 1e-9);
  KILN_SKIP_WITHOUT_MPI();
  ASSERT_EQ(run("--tolerance 1e-9 --procs 1,1,3 --dset 16 " + plain.options(), 3).status, 0);
  expect_flux(expected, 1e-9);
}

TEST_F(TransportConvergence, OneZoneConvergesUpToCriticalityAndNoFurther) {
  // Each direction's flux is (1 + s flux) / (1 + 2 sqrt(3) / side).
  const double critical = 1 + 2 * std::numbers::sqrt3 / 10;
  fill_uniformly(10, critical - 1e-5);
  ASSERT_EQ(run_cube(1, "").status, 0);
  expect_flux({4 * std::numbers::pi / 1e-5}, 1e-6);
  fill_uniformly(10, critical + 1e-5);
  EXPECT_TRUE(says(run_cube(1, "--tolerance 0.5"), "is supercritical", 1));
}

TEST_F(TransportConvergence, ASupercriticalPartFarFromTheSourceIsFound) {
  fill(2, 30, R"("total": 1, "source": [1, 0], "scattering": [[[0.5, 0], [1e-20, 0.5]]])",
       R"("total": 1, "scattering": [[[0.5, 0], [0, 1.1]]])");
  EXPECT_TRUE(says(run_cube(4, "--tolerance 0.1"), "is supercritical", 1));
  EXPECT_FALSE(std::filesystem::exists(output_));
}

TEST_F(TransportConvergence, WhatIsNotReachedIsNotClaimed) {
  fill_uniformly(100, 0.9995);
  EXPECT_TRUE(says(run_cube(8, "--tolerance 1e-3 --niter 20"), "in 20 sweeps", 1));
  EXPECT_TRUE(says(run_cube(8, "--tolerance 1e-15"), "more would not help", 1));
  EXPECT_FALSE(std::filesystem::exists(output_));
  EXPECT_NE(run_cube(8, "--niter 20").out.find(R"("converged": false)"), std::string::npos);
}

TEST_F(TransportConvergence, ANegativeLeakageIsAFailure) {
  const Outcome outcome =
      run_kiln(line("transport --zones 3,3,3 --groups 1 --quad 8 --tolerance 1e-3"));
  EXPECT_TRUE(says(outcome, "the zones are too thick", 1));
}

TEST_F(TransportConvergence, TheDefaultDirectionsTreatTheAxesAlike) {
  fill_uniformly(4, 0.5);
  ASSERT_EQ(run("--zones 4,4,4 --materials").status, 0);
  // The zones in the middle of the sides x = 0 and z = 0.
  EXPECT_NEAR(flux().at(0 + 4 + 16) / flux().at(1 + 4 + 0), 1, 0.005);
}

TEST_F(TransportConvergence, ABoxKeepsItsVolumeOnAnyZones) {
  fill(1, 4, R"("total": 1)", R"("total": 1, "source": 1)");
  std::string text = content_of(materials_);
  folder_.write("m.json", text.replace(text.find("[2, 2, 2]"), 9, "[0.01, 1.3, 2.9]"));
  for (const int zones : {3, 8}) {
    const Outcome outcome = run_cube(zones, "");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_NEAR(report_of(outcome)["source"].at(0), 4 * std::numbers::pi * 0.01 * 1.3 * 2.9, 1e-10);
  }
}

}  // namespace
}  // namespace kiln::test
