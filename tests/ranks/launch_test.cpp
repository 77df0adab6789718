#include <gtest/gtest.h>

#include "common/launcher.hpp"
#include "common/scratch.hpp"

namespace kiln::test {
namespace {

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

void expect_collective_tests_pass(int ranks, const std::vector<std::string>& variables,
                                  const std::string& filter = "*") {
  // With GTEST_OUTPUT inherited, the ranks would write over each other's reports.
  const Outcome outcome =
      run_on_ranks(ranks, "collective_tests",
                   {"--gtest_brief=1", "--gtest_output=", "--gtest_filter=" + filter}, variables);
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_EQ(occurrences(outcome.out, "[  PASSED  ]"), ranks);
  EXPECT_EQ(occurrences(outcome.out, "[  PASSED  ] 0"), 0);
}

TEST(Collective, PassWithNoLauncher) {
  const Outcome outcome =
      run_program("collective_tests", {"--gtest_brief=1", "--gtest_filter=OnRanks.*:Parts.*"});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST(Collective, PassOnTwoThreeAndSevenRanks) {
  KILN_SKIP_WITHOUT_MPI();
  expect_collective_tests_pass(2, {}, "-Multigrid*");
  expect_collective_tests_pass(3, {"KILN_PARTITIONER=bisection"});
  expect_collective_tests_pass(7, {}, "-Multigrid*");  // The command's tests run that on 2 and 7.
}

/// This device has memory of its own and runs its queue late, as a GPU does, and it reports races.
TEST(Collective, PassWithMessagesThroughTheHost) {
  KILN_SKIP_WITHOUT_MPI();
  expect_collective_tests_pass(3, {"KILN_DEVICE=check"}, "OnRanks.*");
}

TEST(Launch, CompilesEachKernelOnce) {
  KILN_SKIP_WITHOUT_MPI();
  const ScratchFolder cache;
  const std::vector<std::string> variables{"KILN_CACHE_DIR=" + cache.path()};
  EXPECT_EQ(run_on_ranks(4, "rank_scenarios", {"kernels"}, variables).out,
            "sum 314, compilations 3\n");
  EXPECT_EQ(run_on_ranks(4, "rank_scenarios", {"kernels"}, variables).out,
            "sum 314, compilations 0\n");
}

TEST(Launch, NoRankWaitsForAKernelThatWillNotCome) {
  KILN_SKIP_WITHOUT_MPI();
  const ScratchFolder cache;
  const std::vector<std::string> variables{"KILN_CACHE_DIR=" + cache.path()};
  EXPECT_EQ(run_on_ranks(3, "rank_scenarios", {"bad-kernel"}, variables).out, "failures 3\n");
  EXPECT_EQ(run_on_ranks(2, "rank_scenarios", {"unanswered"}, variables).out, "result 7\n");
}

TEST(Launch, AFailureOnAnyRankEndsThemAll) {
  KILN_SKIP_WITHOUT_MPI();
  const Outcome one = run_on_ranks(3, "rank_scenarios", {"one-aborts"});
  EXPECT_EQ(one.status, 3);
  EXPECT_EQ(occurrences(one.err, "the last rank gives up"), 1) << one.err;
  const Outcome all = run_on_ranks(3, "rank_scenarios", {"all-abort"});
  EXPECT_EQ(all.status, 4);
  EXPECT_EQ(occurrences(all.err, "every rank gives up"), 1) << all.err;
  EXPECT_EQ(run_on_ranks(3, "rank_scenarios", {"one-returns"}).status, 5);
}

TEST(Launch, WrapsTheCallersCommunicator) {
  KILN_SKIP_WITHOUT_MPI();
  const Outcome outcome = run_on_ranks(3, "mpi_client", {});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  for (const char* line :
       {"0 of 3: sum 2, elements 6", "1 of 3: sum 1, elements 12", "2 of 3: sum 2, elements 6"}) {
    EXPECT_EQ(occurrences(outcome.out, line), 1) << outcome.out;
  }
}

TEST(Launch, NeedsThePlugInOnlyUnderALauncher) {
  const ScopedVariable missing("KILN_MPI_PLUGIN", "/nowhere/libkiln_mpi.so");
  EXPECT_EQ(run_kiln({"--version"}).status, 0);
  const ScopedVariable launcher("PMI_SIZE", "4");
  const Outcome refused = run_kiln({"--version"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_EQ(occurrences(refused.err, "a launcher has started this process"), 1) << refused.err;
  const ScopedVariable alone("KILN_MPI", "0");
  EXPECT_EQ(run_kiln({"--version"}).status, 0);
}

TEST(Launch, OneRankPrintsAndSerialCommandsRefuse) {
  KILN_SKIP_WITHOUT_MPI();
  EXPECT_EQ(run_kiln_on_ranks(3, {"--help"}).out, run_kiln({"--help"}).out);
  const Outcome refused = run_kiln_on_ranks(3, {"info"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_EQ(occurrences(refused.err, "'info' runs as one process"), 1) << refused.err;
}

}  // namespace
}  // namespace kiln::test
