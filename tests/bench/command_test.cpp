// `kiln bench` and `kiln tune`. The command checks every result against its own plain reference and
// fails if they differ, so these tests choose the cases and check what is reported about them.
#include "common/command.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>

#include "common/devices.hpp"
#include "common/scratch.hpp"

namespace kiln::test {
namespace {

using Json = nlohmann::json;
using Arguments = std::vector<std::string>;

/// The runs of a successful command, by name.
Json runs_of(Arguments arguments, const std::string& device = "cpu") {
  arguments.insert(arguments.end(), {"--json", "--device", device});
  if (arguments[0] == "bench" && std::ranges::count(arguments, "--startup") == 0)
    arguments.insert(arguments.end(), {"--trials", "2"});
  const Outcome outcome = run_kiln(arguments);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  Json runs = Json::object();
  if (outcome.status != 0) return runs;
  const Json output = Json::parse(outcome.out);
  for (const Json& run : output.at("runs")) {
    EXPECT_FALSE(runs.contains(run.at("name"))) << run;
    EXPECT_GT(run.at("seconds"), 0);
    if (run.contains("floor_seconds")) {
      const double bandwidth = output.at("triad_gb_per_second").get<double>() * 1e9;
      EXPECT_NEAR(run["floor_seconds"].get<double>() * bandwidth / run["bytes"].get<double>(), 1,
                  1e-12);
    }
    runs[run["name"].get<std::string>()] = run;
  }
  return runs;
}

bool holds(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

class Bench : public DeviceTest {};
KILN_ON_EVERY_BACKEND(Bench);

TEST_P(Bench, CountsTheTrafficOfAProblemAndAKernel) {
  Json runs = runs_of({"bench", "bp5,BK5,bp5", "--order", "2", "--elements", "12,27"}, GetParam());
  ASSERT_EQ(runs.size(), 4U);
  Json& problem = runs["bp5/p2/e27"];
  EXPECT_EQ(problem["dofs"], 7 * 7 * 7);
  EXPECT_EQ(problem["bytes"], 27 * 27 * (6 * 8 + 4) + 2 * 8 * 343);
  EXPECT_EQ(problem["flops"], 27 * 27 * (12 * 3 + 15));
  EXPECT_EQ(problem["apply_seconds"], problem["apply_statistics"]["median"]);
  EXPECT_GT(problem["iterations"], 0);
  EXPECT_LT(problem["error"], 1e-13);
  EXPECT_EQ(runs["bp5/p2/e12"]["dofs"], 5 * 5 * 7);
  EXPECT_EQ(runs["bk5/p2/e12"]["bytes"], 12 * 27 * 8 * 8);
}

TEST(BenchCommand, RunsSeveralProblemsAndWritesAReport) {
  const ScratchFolder folder;
  const std::string report = folder.path() + "/report.html";
  Json runs = runs_of({"bench", "bp1,bp2,bp3,bp4,bp6,bk1,bk4", "--order", "2", "--dim", "2",
                       "--dofs", "300", "--report", report});
  ASSERT_EQ(runs.size(), 7U);
  EXPECT_EQ(runs["bp1/p2/e64/2d"]["dofs"], 17 * 17);
  EXPECT_EQ(runs["bp4/p2/e20/2d"]["dofs"], 3 * 9 * 11);
  const std::string page = content_of(report);
  for (const char* part : {"Roofline", "bp6, conjugate gradients", "bk4/p2/e12/2d", "</html>"}) {
    EXPECT_TRUE(holds(page, part)) << part;
  }
  for (const char* part : {"http", "nan", "inf"}) EXPECT_FALSE(holds(page, part)) << part;
}

TEST(BenchCommand, SamplesALargeCurvedMesh) {
  const Json runs = runs_of({"bench", "bp3", "-p", "2", "--mesh", "examples/meshes/plate.msh",
                             "--elements", "40k", "--apply-only"});
  ASSERT_EQ(runs.size(), 1U);
  EXPECT_GT(runs.front().at("elements"), 20'000);
  EXPECT_GT(runs.front().at("error"), 0);
  EXPECT_EQ(runs.front().at("seconds"), runs.front().at("apply_seconds"));
}

TEST(BenchCommand, RunsBeyondTheRules) {
  const Json runs = runs_of({"bench", "bp5", "-p", "2", "--mesh", "box:1x2x3", "--elements", "50",
                             "--precision", "fp32", "--mass-term", "--deterministic", "--jacobi",
                             "--geometry", "recomputed", "--iterations", "3"});
  const Json& run = runs.at("bp5/p2/e48/fp32/mass-term/deterministic/recomputed");
  EXPECT_EQ(run["bytes"], 48 * 27 * (7 * 4 + 4) + 2 * 4 * 5 * 9 * 13);
  EXPECT_EQ(run["iterations"], 3);
  EXPECT_GT(run["error"], 1e-9);
}

TEST(BenchCommand, AppliesFormsOnTetrahedraAndHexahedra) {
  const Json runs = runs_of({"bench", "poisson,neo-hookean", "-p", "2", "--dofs", "350"});
  ASSERT_EQ(runs.size(), 4U);
  const Json& poisson = runs.at("poisson/tetrahedron/p2/e162");
  EXPECT_EQ(poisson["dofs"], 7 * 7 * 7);
  EXPECT_EQ(poisson["bytes"], 162 * (10 * 4 + 6 * 8) + 2 * 8 * 343);
  EXPECT_EQ(runs.at("neo-hookean/hexahedron/p2/e8")["bytes"], 8 * 27 * (4 + 9 * 8) + 3 * 8 * 375);
  for (const Json& run : runs) EXPECT_LT(run.at("error"), 1e-12);
}

TEST_P(Bench, ComputesBk5ThreeWays) {
  const Json runs =
      runs_of({"bench", "bk5", "-p", "2", "--elements", "12", "--variant", "all"}, GetParam());
  for (const std::string variant : {"specialised", "generic", "gemm"}) {
    EXPECT_LT(runs.at("bk5/p2/e12/" + variant).at("error"), 1e-13);
  }
}

TEST(BenchCommand, TimesVectorKernelsOverRanges) {
  const Json runs = runs_of({"bench", "blas1", "--dofs", "1k..3k, 5-9:4"});
  EXPECT_EQ(runs.size(), 8U * 5);
  for (const int n : {1000, 2000, 3000, 5, 9}) {
    EXPECT_EQ(runs.at("blas1/axpy-weighted-dot/n" + std::to_string(n))["bytes"], 32 * n);
  }
  for (const Json& run : runs) EXPECT_LT(run.value("baseline_error", 0.0), 1e-13) << run;
}

TEST_P(Bench, RunsEachPortableKernelBesideItsNativeVersion) {
  if (GetParam() == "serial") GTEST_SKIP() << "the same sources run on cpu";
  const Json runs = runs_of({"bench", "portability", "--dofs", "100k"}, GetParam());
  EXPECT_EQ(runs.size(), 10U);
  for (const Json& run : runs) {
    EXPECT_LT(run.at("error"), run.at("series") == "wave" ? 1e-6 : 1e-13) << run;
    if (run.at("series") == "transport") continue;  // Its baseline needs a BLAS.
    EXPECT_EQ(run.contains("baseline_seconds"), GetParam() == "cpu" || GetParam() == "cuda");
  }
}

TEST_P(Bench, RunsEachPatternBesideItsNativeVersion) {
  if (GetParam() == "serial") GTEST_SKIP() << "the same sources run on cpu";
  const Json runs = runs_of({"bench", "patterns", "--dofs", "40k"}, GetParam());
  EXPECT_EQ(runs.size(), 8U);
  for (const Json& run : runs) {
    if (run.at("series") == "launch") continue;
    EXPECT_LT(run.at("error"), 1e-13) << run;
    if (GetParam() == "cpu" || GetParam() == "cuda") {
      EXPECT_LT(run.at("baseline_error"), 1e-13);
    }
  }
}

TEST(BenchCommand, SizesThatRoundAlikeGiveOneRun) {
  Json runs = runs_of({"bench", "patterns", "--kernel", "triad", "--dofs", "1,40k,2"});
  EXPECT_EQ(runs.size(), 2U);
  EXPECT_TRUE(runs.contains("patterns/triad/n16384"));
}

TEST(BenchCommand, TheCheckDeviceFindsNoFaultInItsKernels) {
  EXPECT_EQ(runs_of({"bench", "bk5,portability", "-p", "2", "--dofs", "300", "--variant",
                     "generic,gemm", "--kernel", "stream,reduction,transpose,bk5,sweep"},
                    "check")
                .size(),
            7U);
}

TEST(BenchCommand, AnOperatorIsReadyColdAndCached) {
  const Json runs =
      runs_of({"bench", "bp1", "--startup", "-p", "1", "--dim", "2", "--elements", "4"});
  EXPECT_TRUE(runs.contains("startup/bp1/p1/e4/2d/cold"));
  EXPECT_TRUE(runs.contains("startup/bp1/p1/e4/2d/cached"));
}

TEST(BenchCommand, AgreesWithLibCeed) {
  const char* const prefix = std::getenv("KILN_TEST_LIBCEED");
  if (prefix == nullptr) GTEST_SKIP() << "KILN_TEST_LIBCEED does not name an installed libCEED";
  const Arguments command{"bench",      "bp1,bp4,bp5", "-p",        "2",
                          "--elements", "12",          "--libceed", prefix};
  const Json runs = runs_of(command);
  EXPECT_EQ(runs.size(), 3U);
  for (const Json& run : runs) EXPECT_LT(run.at("baseline_error"), 1e-13) << run;
  const Outcome unknown =
      run_kiln({"bench", "bp1", "--libceed", prefix, "--libceed-resource", "/x"});
  EXPECT_EQ(unknown.status, 2);
  EXPECT_TRUE(holds(unknown.err, "no resource '/x'")) << unknown.err;
}

TEST(BenchCommand, RefusesBadInputByName) {
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{"bp7"}, "'bp7' is not one of bp1"},
      {{"bp1", "--order", "16"}, "--order: '16'"},
      {{"bp1", "--order", "5..2"}, "ends before it starts"},
      {{"bp1", "--dofs", "1.5"}, "--dofs: '1.5'"},
      {{"bp1", "--dofs", "nan"}, "--dofs: 'nan'"},
      {{"bp1", "--dofs", "1..1G:1"}, "more than 1000 values"},
      {{"bp1", "--dofs", "2G"}, "too large"},
      {{"bp1", "--dofs", "9", "--elements", "9"}, "not both"},
      {{"bp1", "--mass-term"}, "problems 3 to 6"},
      {{"bp5", "--variant", "gemm"}, "for bk5"},
      {{"bp1", "--mesh", "missing.msh"}, "missing.msh"},
      {{"bp1", "--tuning", "speed=9"}, "speed"},
      {{"bp1", "--libceed", "/missing"}, "/missing/lib/libceed.so"},
      {{"blas1", "--kernel", "gemv"}, "'gemv' is not one of copy"},
      {{"blas1", "--startup"}, "'blas1' does not take --startup"},
      {{"blas1", "--elements", "10"}, "does not take --elements"},
      {{"blas1", "--jacobi"}, "does not take --jacobi"},
      {{"patterns,flow", "--geometry", "stored"}, "does not take --geometry"},
      {{"bp1", "--kernel", "dot"}, "does not take --kernel"},
      {{"bk1", "--iterations", "3"}, "does not take --iterations"},
      {{"bk1", "--libceed", "/missing"}, "does not take --libceed"},
      {{"bp1", "--apply-only", "--jacobi"}, "'bp1 --apply-only' does not take --jacobi"},
      {{"bk5", "--startup", "--variant", "gemm"}, "does not take --variant"},
      {{"bk5", "--variant", "gemm", "--tune"}, "are for --variant specialised"},
      {{"nekbone", "--apply-only"}, "does not take --apply-only"},
      {{"bp1", "--libceed-resource", "/cpu/self"}, "needs --libceed"},
      {{"bp1", "--dim", "3", "--mesh", "box:2x2"}, "box:2x2 has 2 dimensions"},
      {{"portability", "--tuning", "BLOCK=1", "--tuning", "BLOCK=2"}, "one --tuning"},
      {{"bp1,patterns", "--precision", "fp32"}, "patterns does not take --precision fp32"},
      {{"blas1,patterns", "--kernel", "copy"}, "'copy' is not one of triad"},
      {{"bp1", "--report", "missing/report.html"}, "missing/report.html"},
  };
  for (auto [arguments, message] : cases) {
    arguments.insert(arguments.begin(), "bench");
    const Outcome outcome = run_kiln(arguments);
    EXPECT_EQ(outcome.status, 2) << message;
    EXPECT_TRUE(holds(outcome.err, message)) << outcome.err;
    EXPECT_FALSE(holds(outcome.err, "bench: ")) << "it ran before it refused: " << outcome.err;
  }
}

TEST(TuneCommand, ItsWinnerIsUsedUntilItIsForgotten) {
  const ScratchFolder folder;
  const ScopedVariable cache("KILN_CACHE_DIR", folder.path());
  Arguments command{"tune", "bp1", "-p", "1", "--dim", "2", "--elements", "64"};
  const Json setting = runs_of(command).at("bp1/p1/e64/2d").at("setting");
  const auto winners = [] {
    return Json::parse(run_kiln({"tune", "--list", "--json", "--device", "cpu"}).out).at("winners");
  };
  EXPECT_EQ(run_kiln({"tune", "bp5", "--forget", "--device", "cpu"}).status, 2);
  EXPECT_EQ(run_kiln({"tune", "--list", "--forget", "--device", "cpu"}).status, 2);
  EXPECT_EQ(winners().size(), 1U);
  command[0] = "bench";
  command.emplace_back("--apply-only");
  EXPECT_EQ(runs_of(command).at("bp1/p1/e64/2d").at("setting"), setting);
  EXPECT_EQ(run_kiln({"tune", "--forget", "--device", "cpu"}).status, 0);
  EXPECT_EQ(winners().size(), 0U);
}

}  // namespace
}  // namespace kiln::test
