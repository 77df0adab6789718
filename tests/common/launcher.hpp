#pragma once
#include <string>
#include <vector>

#include "common/command.hpp"

namespace kiln::test {

/// Whether `mpirun` is installed and Kiln's MPI plug-in was built.
[[nodiscard]] bool can_launch();

/// `run_program` on several ranks of this machine, over shared memory and loopback. `variables` are
/// such as "NAME=value". A run that hangs is ended, with the status 124.
[[nodiscard]] Outcome run_on_ranks(int ranks, const std::string& name,
                                   const std::vector<std::string>& arguments,
                                   const std::vector<std::string>& variables = {});

[[nodiscard]] inline Outcome run_kiln_on_ranks(int ranks,
                                               const std::vector<std::string>& arguments) {
  return run_on_ranks(ranks, "kiln", arguments);
}

}  // namespace kiln::test

#define KILN_SKIP_WITHOUT_MPI() \
  if (!kiln::test::can_launch()) GTEST_SKIP() << "needs MPI (openmpi-bin and libopenmpi-dev)"
