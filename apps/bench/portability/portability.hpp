#pragma once
#include "bench/measure/results.hpp"
#include "bench/options.hpp"
#include "kiln/device.hpp"

namespace kiln::bench {

/// Checks and times kernels that have one OKL source, beside versions written for the device.
[[nodiscard]] Job plan_portability(const Device& device, const Options& options);

}  // namespace kiln::bench
