#pragma once
#include "bench/measure/results.hpp"
#include "bench/options.hpp"

namespace kiln::bench {

/// Checks and times parallel patterns beside hand-written kernels, and a launch beside a plain one.
[[nodiscard]] Job plan_patterns(const Device& device, const Options& options);

}  // namespace kiln::bench
