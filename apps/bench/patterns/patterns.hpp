#pragma once
#include <vector>

#include "bench/measure/results.hpp"
#include "bench/options.hpp"

namespace kiln::bench {

/// Checks and times parallel patterns beside hand-written kernels, and a launch beside a plain one.
[[nodiscard]] std::vector<Run> run_patterns(const Device& device, const Options& options);

}  // namespace kiln::bench
