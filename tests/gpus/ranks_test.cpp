#include <fmt/core.h>

#include <filesystem>

#include "common/launcher.hpp"
#include "gpus/stand_in_test.hpp"

namespace kiln::test {
namespace {

class RanksOnGpus : public StandInTest {
 protected:
  void SetUp() override { KILN_SKIP_WITHOUT_MPI(); }

  static void expect_lines(const std::vector<std::string>& arguments,
                           const std::vector<std::string>& variables,
                           const std::vector<std::string>& by_rank) {
    const Outcome outcome =
        run_on_ranks(static_cast<int>(by_rank.size()), "gpu_rank", arguments, variables);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    for (std::size_t rank = 0; rank < by_rank.size(); ++rank) {
      const std::string line = fmt::format("rank {} has {}.", rank, by_rank[rank]);
      EXPECT_NE(outcome.out.find(line), std::string::npos) << line << '\n' << outcome.out;
    }
  }

 private:
  ScopedVariable sycl_{"KILN_SYCL_PLUGIN", stand_in_path("sycl/libkiln_sycl.so")};
};

TEST_F(RanksOnGpus, HoldAContextOnTheirOwnGpuAloneAndSendFromIt) {
  std::vector<std::string> lines;
  for (const int gpu : {0, 1, 2, 3, 0}) {
    lines.push_back(fmt::format("Stand-in {0}, reached, contexts {0}, sends from {0}", gpu));
  }
  expect_lines({"", "MPICH"}, {}, lines);
  lines.resize(2);
  expect_lines({"cuda", "MPICH"}, {}, lines);
}

TEST_F(RanksOnGpus, AreDealtEachOfIntelsGpusThatHasDoublesOnce) {
  expect_lines({"sycl", "MPICH"}, {}, {"first, reached", "second, reached", "first, reached"});
}

TEST_F(RanksOnGpus, HeedTheSwitchOfTheirOwnMpiAlone) {
  const std::vector<std::string> reached(2, "first, reached");
  const std::vector<std::string> staged(2, "first, staged");
  expect_lines({"sycl:1", "Intel(R) MPI Library 2021"}, {"I_MPI_OFFLOAD=1"}, reached);
  expect_lines({"sycl:1", "Intel(R) MPI Library 2021"}, {"MPICH_GPU_SUPPORT_ENABLED=1"}, staged);
  expect_lines({"sycl:1", "MPI VERSION : CRAY MPICH 8"}, {"MPICH_GPU_SUPPORT_ENABLED=1"}, reached);
  expect_lines({"sycl:3", "MPICH"}, {}, {2, "processor, staged"});
}

TEST(Hypre, IsToldThatKilnsArraysAreOnTheHost) {
  if (!std::filesystem::exists(stand_in_path("../bin/hypre_client"))) {
    GTEST_SKIP() << "needs hypre (libhypre-dev)";
  }
  const Outcome outcome = run_on_ranks(1, "hypre_client", {});
  EXPECT_EQ(outcome.out, "set-up: host\ncycle: host\nafterwards: device\nx = 0.5\n") << outcome.err;
}

}  // namespace
}  // namespace kiln::test
