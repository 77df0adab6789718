// `kiln transport`, run as a user runs it. Particle counts come from Kripke 1.2.7, and fluxes from
// plain loops.
#include <fmt/core.h>

#include <cmath>
#include <filesystem>
#include <numbers>

#include "applications/application.hpp"
#include "applications/plain_transport.hpp"
#include "common/devices.hpp"
#include "common/launcher.hpp"
#include "common/scratch.hpp"

namespace kiln::test {
namespace {

const std::string duct = " --zones 12,10,8 --groups 8 --quad 4:4 --legendre 3 ";
const std::string cask = "examples/materials/cask.json";

Outcome transport(const std::string& text, const std::vector<std::string>& more = {},
                  int ranks = 1) {
  const std::vector<std::string> words = line("transport " + text, more);
  return ranks == 1 ? run_kiln(words) : run_kiln_on_ranks(ranks, words);
}

void expect_counts(const Outcome& outcome, const std::vector<double>& expected) {
  const std::vector<double> counts = report_of(outcome)["particle_counts"];
  ASSERT_GE(counts.size(), expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_NEAR(counts[i] / expected[i], 1, 1e-10);
}

/// The duct's materials, where every group scatters into every other at every order.
std::string dense_materials() {
  std::string text = R"({"version": 1, "groups": 8, "materials": [)";
  for (int m = 0; m < 3; ++m) {
    const double total = m == 1 ? 0.0001 : 0.1;
    text += fmt::format(R"({{"name": "{}", "total": {}, "source": {}, "scattering": [[[)", m, total,
                        m == 0 ? 1 : 0);
    for (int i = 0; i < 4 * 64; ++i) {
      text += i == 0 ? "" : i % 64 == 0 ? "]],[[" : i % 8 == 0 ? "],[" : ",";
      text += fmt::format("{}", total / (4 << i / 64) / (1 + i / 8 % 8 + (2 + m) * (i % 8)));
    }
    text += m < 2 ? "]]]},\n" : "]]]}]}";
  }
  return text;
}

const std::vector<double> dense_counts{1.21030448138e7, 1.43831608444e7, 1.49957924655e7,
                                       1.51759854448e7, 1.52297385719e7};

/// Compares the flux of each zone and group, after three iterations, with that of plain loops.
class Comparison {
 public:
  explicit Comparison(const PlainTransport& plain)
      : options_(plain.options()),
        path_(folder_.write("materials.json", plain.materials())),
        expected_(plain.solve(3)) {}

  [[nodiscard]] Outcome run(const std::string& text, const std::string& tuning = "",
                            int ranks = 1) const {
    return transport(text + " " + options_, {path_, "--json", "--tuning", tuning, "-o", output_},
                     ranks);
  }
  [[nodiscard]] std::vector<double> flux() const {
    return image_values<double>(output_, "group_flux");
  }

  [[nodiscard]] double error(const std::string& text, const std::string& tuning = "",
                             int ranks = 1) const {
    const Outcome outcome = run("--niter 3 " + text, tuning, ranks);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.status == 0 ? distance(flux(), expected_) : NAN;
  }

 private:
  ScratchFolder folder_;
  std::string output_ = folder_.path() + "/flux.vti";
  std::string options_;
  std::string path_;
  std::vector<double> expected_;
};

/// No size is a multiple of a brick.
const Comparison& awkward() {
  static const Comparison comparison(PlainTransport(1, {5, 3, 7}, 4, 2));
  return comparison;
}

class Transport : public DeviceTest {
 protected:
  [[nodiscard]] std::string here() const { return " --device " + device().name() + " "; }
};
KILN_ON_EVERY_BACKEND(Transport);

TEST_P(Transport, DefaultsGiveKripkesCounts) {
  const Outcome outcome = transport(here() + "--json");
  expect_counts(outcome, {3.74374405077e7, 5.62927613334e7, 6.56961934540e7, 7.03690659596e7,
                          7.26839962964e7});
  auto report = report_of(outcome);
  ASSERT_EQ(report["particle_counts"].size(), 10U);
  EXPECT_NEAR(report["particle_counts"][9] / 7.48667248646e7, 1, 1e-10);
  EXPECT_EQ(report["unknowns"].at(0), 12'582'912);
  EXPECT_GT(report["grind_seconds"].at(0), 0);
}

TEST_P(Transport, GaussRuleAndDenseScatteringGiveKripkesCounts) {
  expect_counts(
      transport(here() + duct + "--json --gset 4 --zset 2,2,2"),
      {1.21030448138e7, 1.77254493584e7, 2.04184909820e7, 2.17264760077e7, 2.23659819346e7});
  const ScratchFolder folder;
  expect_counts(transport(here() + duct + "--niter 5 --json --materials",
                          {folder.write("m.json", dense_materials())}),
                dense_counts);
}

TEST_P(Transport, EveryLayoutMatchesPlainLoops) {
  if (GetParam() == "serial") GTEST_SKIP() << "cpu runs the same kernels";
  for (const char* layout : {"DGZ", "DZG", "GDZ", "GZD", "ZDG", "zgd"}) {
    EXPECT_LT(awkward().error(here() + "--layout " + layout), 1e-13) << layout;
  }
}

TEST_P(Transport, VendorsBlasMatchesPlainLoops) {
  if (GetParam() == "serial") GTEST_SKIP() << "cpu runs the same library";
  const Outcome first = awkward().run(here() + "--rhs blas");
  for (const char* absent :
       {"Kiln knows no vendor's BLAS for device", "libcublas.so was not found",
        "libopenblas.so.0: cannot open shared object file", "Kiln was built without oneMKL"}) {
    if (says(first, absent)) GTEST_SKIP() << first.err;
  }
  for (const char* layout : {"DGZ", "DZG", "GDZ", "GZD", "ZDG", "ZGD"}) {
    EXPECT_LT(awkward().error(here() + "--rhs blas --layout " + layout), 1e-13) << layout;
  }
}

TEST_P(Transport, ParticlesBalanceAtConvergence) {
  auto report = report_of(awkward().run(here() + "--tolerance 1e-14"));
  EXPECT_NEAR((report["absorption"].at(0) + report["leakage"].at(0)) / report["source"].at(0), 1,
              1e-12);
  EXPECT_GT(report["leakage"][0], 0.1 * report["source"][0]);
}

TEST(TransportCommand, PrimeSizesAndOneZoneMatchPlainLoops) {
  EXPECT_LT(Comparison(PlainTransport(2, {2, 9, 1}, 3, 4)).error("--layout ZDG"), 1e-13);
  EXPECT_LT(Comparison(PlainTransport(3, {1, 1, 1}, 1, 0)).error(""), 1e-13);
}

TEST(TransportCommand, GpuTilesRunOnTheCpu) {
  EXPECT_LT(awkward().error("--device cpu", "gpu"), 1e-13);
}

TEST(TransportCommand, PrintsKripkesLines) {
  const Outcome outcome = transport(duct + "--niter 2 --arch OpenMP");
  for (const char* text : {"\n  iter 0: particle count=1.210304e+07, change=1.000000e+00\n"
                           "  iter 1: particle count=1.772545e+07, change=3.171939e-01\n",
                           "\nTIMER_NAMES:Generate,LPlusTimes,LTimes,Population,Scattering,Solve,"
                           "Source,SweepSolver,SweepSubdomain\nTIMER_DATA:",
                           "\n  Grind time :", "\n  Number of unknowns: 122880\n"}) {
    EXPECT_NE(outcome.out.find(text), std::string::npos) << text << outcome.out;
  }
}

TEST(TransportCommand, OutputIntegratesToTheCount) {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/flux.vti";
  auto report = report_of(transport(duct + "--json -o", {path}));
  double sum = 0;
  for (const double flux : image_values<double>(path, "scalar_flux")) sum += flux * 10 * 20 * 15;
  EXPECT_NEAR(sum / report["particle_counts"].back(), 1, 1e-13);
  EXPECT_NE(
      content_of(path).find(R"(Extent="0 12 0 10 0 8" Origin="-60 -100 -60" Spacing="10 20 15")"),
      std::string::npos);
}

TEST(TransportCommand, AMissedToleranceFailsAndWritesNothing) {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/flux.vti";
  EXPECT_TRUE(
      says(transport(duct + "--tolerance 0.1 --niter 3 -o", {path}), "did not converge", 1));
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST(TransportCommand, ExampleEmitsWhatItsFuelHolds) {
  auto report =
      report_of(transport("--json --zones 20,20,20 --quad 4:4 --legendre 1 --materials " + cask));
  EXPECT_NEAR(report["source"].at(0), 4 * std::numbers::pi * 8 * 8 * 16, 1e-9);
}

TEST(TransportRanks, UnevenPipelinesMatchPlainLoops) {
  KILN_SKIP_WITHOUT_MPI();
  EXPECT_LT(awkward().error("--procs 2,2,2", "", 8), 1e-13);
  EXPECT_LT(awkward().error("--procs 1,1,3 --dset 16", "", 3), 1e-13);
}

TEST(TransportRanks, BlockJacobiConvergesToTheSweep) {
  KILN_SKIP_WITHOUT_MPI();
  auto swept = report_of(awkward().run("--tolerance 1e-14"));
  const std::vector<double> expected = awkward().flux();
  auto jacobi = report_of(awkward().run("--tolerance 1e-14 --procs 2,1,2 --pmethod bj", "", 4));
  EXPECT_LT(distance(awkward().flux(), expected), 1e-11);
  EXPECT_LT(jacobi["particle_counts"].at(0), 0.99 * swept["particle_counts"].at(0));
  EXPECT_NEAR(jacobi["leakage"].at(0) / swept["leakage"].at(0), 1, 1e-11);
}

TEST(TransportInput, BadOptionsAreRefusedByName) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"--zones 4,4", "--zones takes 3 whole numbers"},
           {"--zones 4,0,4", "--zones takes"},
           {"--zones 4,4.5,4", "--zones takes"},
           {"--zones 99999,99999,99999", "over 2^30 zones"},
           {"--groups 0", "--groups takes"},
           {"--quad 12", "--quad 12 is not a multiple of 8"},
           {"--quad 4:6", "a multiple of 4 azimuths"},
           {"--quad 24 --dset 16", "--dset 16 must be"},
           {"--legendre -1", "--legendre"},
           {"--niter 0", "--niter takes"},
           {"--sigt 1,nan,1", "--sigt takes 3 numbers"},
           {"--sigs 1,-1,1", "negative cross section"},
           {"--tolerance 0", "--tolerance must be"},
           {"--procs 2,1,1", "needs 2 ranks, but 1 run"},
           {"--layout XYZ", "--layout"},
           {"--tuning sweep.x=0", "sweep.x must not be 0"},
           {"--tuning fast", "'fast' is not NAME=VALUE"},
           {"--groups 3 --materials " + cask, "has 2 groups"},
           {"--materials missing.json", "cannot read missing.json"},
           {fmt::format("--materials {0} -o ./{0}", cask), "would overwrite"},
           {duct + "--sigs 1e200,1e200,1e200", "overflowed in iteration 2"}}) {
    EXPECT_TRUE(says(transport(text), message)) << text;
  }
  EXPECT_TRUE(says(transport("--zones 1000,1000,1000"), "not enough memory", 1));
}

TEST(TransportInput, AGridWithNoSourceIsPointedOut) {
  const ScratchFolder folder;
  std::string text = content_of(cask);
  const std::string source = R"("source": [1)";
  text.at(text.find(source) + source.size() - 1) = '0';
  const Outcome outcome = transport("--zones 20,20,20 --quad 4:4 --legendre 1 --materials",
                                    {folder.write("dark.json", text)});
  EXPECT_TRUE(says(outcome, "no zone has a source", 0));
}

TEST(TransportInput, BadMaterialsAreRefusedWithTheirPlace) {
  const ScratchFolder folder;
  for (const auto& [good, bad, message] : std::vector<std::array<std::string, 3>>{
           {R"("version": 1)", R"("version": 2)", "version is 2, and this release reads version 1"},
           {R"("version": 1,)", "", R"(lacks "version")"},
           {R"("groups": 2,)", R"("groups": 2)", "line 5"},
           {R"("groups": 2,)", R"("groups": 2, "Groups": 3,)", R"(has "Groups" twice)"},
           {"[0.2, 0.7]", "[0.2]", "materials[1].total should be an array of 2 numbers"},
           {"[0.2, 0.7]", "[0.2, -0.7]", "materials[1].total must not be negative"},
           {"0.015", "null", "materials[1].scattering[1][1][0] should be a number"},
           {"0.015", std::string(100, '['), "nested more than 32 deep"},
           {R"("source": [1)", R"("sorce": [1)", R"(materials[0] has the unknown member "sorce")"},
           {R"("name": "steel")", R"("name": " Fuel")", "materials[2] repeats the name"},
           {R"("material": "water")", R"("material": "oil")",
            "boxes[1].material names no material"},
           {"[24, 24, 28]", "[24, 4, 28]", "boxes[0] is empty"}}) {
    std::string text = content_of(cask);
    text.replace(text.find(good), good.size(), bad);
    EXPECT_TRUE(says(transport("--materials", {folder.write("m.json", text)}), message));
  }
}

TEST(TransportInput, MaterialsAsAnEditorSavesThem) {
  std::string text = "\xEF\xBB\xBF";
  for (const char c : dense_materials()) text += c == '\n' ? "\r\n\r\n" : std::string(1, c);
  text.replace(text.find("groups"), 6, "GROUPS");
  text.insert(3, "// Dense scattering\r\n");
  const ScratchFolder folder;
  expect_counts(transport(duct + "--niter 5 --json --materials", {folder.write("m é.json", text)}),
                dense_counts);
}

}  // namespace
}  // namespace kiln::test
