#pragma once
#include <cstddef>
#include <vector>

#include "bench/measure/results.hpp"
#include "cli/progress.hpp"

namespace kiln::bench {

/// Collects a benchmark's runs, and announces each on standard error, so that a job that is cut
/// short still leaves its figures.
class RunLog {
 public:
  explicit RunLog(std::size_t expected) : expected_(expected) {}

  /// Of runs with one name, as when two sizes round to the same, the first is kept.
  void add(Run run);

  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }

 private:
  cli::Progress progress_{"bench"};
  std::size_t expected_;
  std::size_t done_ = 0;
  std::vector<Run> runs_;
};

/// Sets the time of a run, and that of its baseline if it has one, from alternating trials.
void time_both(Run& run, const Stopwatch& stopwatch, const Action& ours, const Action& theirs,
               int trials);

}  // namespace kiln::bench
