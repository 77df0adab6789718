#pragma once
#include "bench/measure/results.hpp"
#include "bench/options.hpp"
#include "kiln/device.hpp"

namespace kiln::bench {

/// Checks and times the vector kernels, beside the vendor's BLAS if that is installed.
[[nodiscard]] Job plan_blas1(const Device& device, const Options& options);

}  // namespace kiln::bench
