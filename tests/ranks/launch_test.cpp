#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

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
  if (occurrences(outcome.out, "[  SKIPPED ]") > 0) GTEST_SKIP() << "on ranks: " << outcome.out;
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

/// `kiln --version` after the shell's `assignments`, in a session with no terminal.
Outcome version_with(const std::string& assignments) {
  const std::string kiln = std::filesystem::read_symlink("/proc/self/exe").replace_filename("kiln");
  return run_program("/usr/bin/env", {"setsid", "-w", "sh", "-c",
                                      "exec env " + assignments + " \"$0\" --version", kiln});
}

TEST(Launch, RefusesAJobThatMpiDoesNotSee) {
  KILN_SKIP_WITHOUT_MPI();
  for (const char* launcher :
       {"PALS_RANKID=2", "PALS_RANKID=0 PALS_LOCAL_SIZE=3", "PMIX_RANK=2", "PMI_SIZE=3"}) {
    const Outcome refused = version_with(launcher);
    EXPECT_EQ(refused.status, 2) << launcher;
    EXPECT_EQ(occurrences(refused.err, "at least 3 processes"), 1) << launcher << refused.err;
  }
  EXPECT_EQ(version_with("PALS_RANKID=0 PALS_LOCAL_SIZE=1").status, 0);
}

TEST(Launch, TellsATaskOfSlurmFromWhatInheritsItsVariables) {
  const ScopedVariable missing("KILN_MPI_PLUGIN", "/nowhere/libkiln_mpi.so");
  const ScopedVariable tasks("SLURM_STEP_NUM_TASKS", "4");
  const auto is_launched = [](const std::string& assignments) {
    return occurrences(version_with(assignments).err, "a launcher has started this process") == 1;
  };
  EXPECT_EQ(version_with("").status, 0);
  EXPECT_TRUE(is_launched("SLURM_PROCID=1"));
  EXPECT_TRUE(is_launched("SLURM_PROCID=0 SLURM_TASK_PID=$$"));
  EXPECT_TRUE(is_launched("SLURM_PROCID=0 SLURM_TASK_PID=$PPID")) << "through a script";

  // A session's leader takes the first terminal that it opens, as the shell of `srun --pty` has
  // one.
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_EQ(unlockpt(terminal), 0);
  const std::string shell =
      std::string("<") + ptsname(terminal) + " SLURM_PROCID=0 SLURM_TASK_PID=$PPID";
  const std::string pmi = " SLURM_JOB_ID=81 PMI_JOBID=81.0 PMI_SIZE=4";
  EXPECT_EQ(version_with(shell).status, 0);
  EXPECT_EQ(version_with(shell + pmi).status, 0);
  EXPECT_EQ(version_with(shell + " PMIX_NAMESPACE=slurm.pmix.81.0 PMIX_RANK=0").status, 0);
  EXPECT_TRUE(is_launched(shell + " OMPI_COMM_WORLD_SIZE=2"));
  EXPECT_TRUE(is_launched(shell + pmi + " MPI_LOCALNRANKS=4"));
  close(terminal);
}

TEST(Launch, AChildOfARankIsRefusedMpiAndLeavesItsParentWhole) {
  KILN_SKIP_WITHOUT_MPI();
  const Outcome outcome = run_on_ranks(2, "rank_scenarios", {"fork"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(occurrences(outcome.out, "child computes 7"), 2) << outcome.out;
  EXPECT_EQ(occurrences(outcome.out, "MPI cannot be used in a child of fork()"), 2);
  EXPECT_EQ(occurrences(outcome.out, "statuses 0"), 1);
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
