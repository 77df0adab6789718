// `kiln solve` and `kiln bench` under a launcher, beside the same commands in one process.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/launcher.hpp"
#include "common/scratch.hpp"

namespace kiln::test {
namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

Json report_of(int ranks, Words arguments) {
  arguments.insert(arguments.end(), {"--json", "--device", "cpu"});
  const Outcome outcome = ranks == 1 ? run_kiln(arguments) : run_kiln_on_ranks(ranks, arguments);
  EXPECT_EQ(outcome.status, 0) << ranks << " ranks: " << outcome.err;
  return outcome.status == 0 ? Json::parse(outcome.out) : Json::object();
}

/// Returns the report of one rank.
Json expect_ranks_agree(Words problem, std::initializer_list<int> counts,
                        const char* preconditioner = "jacobi") {
  problem.insert(problem.begin(),
                 {"solve", "--order", "2", "--rtol", "1e-12", "--preconditioner", preconditioner});
  Json alone = report_of(1, problem);
  const Json expected = alone.flatten();
  for (const int ranks : counts) {
    Json found = report_of(ranks, problem).flatten();
    EXPECT_EQ(found.size(), expected.size());
    EXPECT_EQ(found["/ranks"], ranks);
    for (const auto& [key, value] : expected.items()) {
      const auto is = [name = key](const char* start) { return name.starts_with(start); };
      if (is("/dofs") || is("/elements") || is("/volume") || is("/u_") || is("/flux/") ||
          is("/probes/") || is("/l2_error")) {
        const double number = value.get<double>();
        EXPECT_NEAR(found.value(key, 1e300), number, 1e-8 * (1 + std::abs(number)))
            << key << " on " << ranks << " ranks";
      }
    }
  }
  return alone;
}

TEST(SolveOnRanks, AgreesWithOneRankOnAMixedMesh) {
  KILN_SKIP_WITHOUT_MPI();
  expect_ranks_agree({"tests/mesh/data/house_2.msh", "--diffusivity", "cube=45", "--source", "1",
                      "--dirichlet", "floor=1", "--dirichlet", "left=3", "--robin", "top=2,5",
                      "--probe", "0.4,0.3,0.6", "--probe", "1,0.5,0.5"},
                     {2, 3, 7}, "multigrid");
}

TEST(SolveOnRanks, JoinsPeriodicFaces) {
  KILN_SKIP_WITHOUT_MPI();
  expect_ranks_agree({"tests/mesh/data/tile_solid.msh", "--refine", "1", "--reaction", "1",
                      "--source", "x", "--probe", "1,0.3,0.6"},
                     {3});
}

TEST(SolveOnRanks, AgreesWhereRanksHaveNoElements) {
  KILN_SKIP_WITHOUT_MPI();
  // Four elements. u = x + 1 has the flux 1 through xmax.
  const Json alone = expect_ranks_agree(
      {"box:2x1x2", "--dirichlet", "xmin=1", "--robin", "xmax=1,3", "--probe", "0.5,0.5,0.5"}, {7});
  EXPECT_NEAR(alone.at("probes").at(0).at("u").get<double>(), 1.5, 1e-10);
  EXPECT_NEAR(alone.at("flux").at("xmax").get<double>(), 1, 1e-10);
}

TEST(SolveOnRanks, GivesAPureNeumannProblemAMeanOfZero) {
  KILN_SKIP_WITHOUT_MPI();
  // u = x^2 - 1/3
  const Json alone = expect_ranks_agree(
      {"box:3x1x1", "--refine", "1", "--source", "-2", "--neumann", "xmax=2"}, {3});
  EXPECT_NEAR(alone.at("u_min").get<double>(), -1.0 / 3, 1e-10);
}

TEST(SolveOnRanks, WritesAPieceForEachRankThatHasElements) {
  KILN_SKIP_WITHOUT_MPI();
  const ScratchFolder folder;
  const Outcome outcome =
      run_kiln_on_ranks(3, {"solve", "box:2x1x1", "--preconditioner", "jacobi", "--order", "2",
                            "--source", "1", "-o", folder.path() + "/a&b.vtu"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_NE(outcome.out.find("a&b.pvtu"), std::string::npos);
  const std::string index = content_of(folder.path() + "/a&b.pvtu");
  int pieces = 0;
  for (int rank = 0; rank < 3; ++rank) {
    const std::string piece = content_of(fmt::format("{}/a&b_{}.vtu", folder.path(), rank));
    const bool is_listed =
        index.find(fmt::format("<Piece Source=\"a&#38;b_{}.vtu\"/>", rank)) != std::string::npos;
    EXPECT_EQ(piece.find(R"(NumberOfPoints="27" NumberOfCells="1")") != std::string::npos,
              is_listed);
    pieces += is_listed ? 1 : 0;
  }
  EXPECT_EQ(pieces, 2);
}

TEST(SolveOnRanks, EndsWithTheMessageOfTheOneRankThatFails) {
  KILN_SKIP_WITHOUT_MPI();
  const Outcome outcome =
      run_kiln_on_ranks(3, {"solve", "box:3x1x1", "--order", "2", "--dirichlet", "xmax=log(y-2)"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_NE(outcome.err.find("in element 3"), std::string::npos) << outcome.err;
}

/// The command checks each result against plain loops, and fails if one is wrong.
TEST(BenchOnRanks, CountsEachUnknownOnce) {
  const int ranks = can_launch() ? 7 : 1;
  const Json report = report_of(ranks, {"bench", "bp4,nekbone", "--order", "2", "--mesh", "box:3x2",
                                        "--trials", "1", "--iterations", "4"});
  ASSERT_EQ(report.value("ranks", 0), ranks);
  const Json& runs = report.at("runs");
  ASSERT_EQ(runs.size(), 4);
  EXPECT_EQ(runs[0].at("dofs"), 3 * 7 * 5);
  EXPECT_EQ(runs[1].at("name"), "nekbone/axhelm/p2/e6/2d");
  EXPECT_EQ(runs[2].at("dofs"), 6 * 9);
  EXPECT_EQ(runs[3].at("unique_dofs"), 7 * 5);
  EXPECT_EQ(runs[3].at("iterations"), 4);
}

}  // namespace
}  // namespace kiln::test
