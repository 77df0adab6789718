#pragma once
#include "bench/measure/results.hpp"
#include "bench/options.hpp"
#include "kiln/device.hpp"

namespace kiln::bench {

/// The Jacobian of implicit Navier-Stokes: three of its steps apart, and then fused.
[[nodiscard]] Job plan_flow(const Device& device, const Options& options);

}  // namespace kiln::bench
