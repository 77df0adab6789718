#pragma once
#include <cstddef>

#include "bench/measure/results.hpp"
#include "cli/progress.hpp"

namespace kiln::bench {

/// Reports finished runs on standard error: as a bar on a terminal, and elsewhere as a line each,
/// so that a job that is cut short still leaves its figures.
class Progress {
 public:
  explicit Progress(std::size_t total) : total_(total) {}

  void done(const Run& run);

 private:
  cli::Progress bar_{"bench"};
  std::size_t total_;
  std::size_t done_ = 0;
};

}  // namespace kiln::bench
