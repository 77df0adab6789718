#pragma once
#include <string>
#include <vector>

#include "bench/bakeoff/problem.hpp"
#include "bench/measure/results.hpp"
#include "bench/options.hpp"
#include "kiln/device.hpp"

namespace kiln::bench {

/// A benchmark other than the bake-off's problems.
struct Benchmark {
  std::string name;
  Job (*plan)(const Device&, const Options&) = nullptr;
  std::vector<std::string> options;  ///< What it takes, beyond those that all benchmarks do.
  bool has_fp32 = false;
  bool runs_on_ranks = false;
};

/// What the command's first argument names.
struct Selection {
  std::vector<Problem> problems;
  std::vector<Benchmark> others;
};

/// Throws at an option that none of the benchmarks takes, since the figures would seem to follow
/// it, and at one that any of them rules out.
[[nodiscard]] Selection select_benchmarks(const Options& options, int ranks);

}  // namespace kiln::bench
