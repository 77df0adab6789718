#pragma once
#include "bench/measure/results.hpp"
#include "bench/options.hpp"
#include "kiln/device.hpp"

namespace kiln::bench {

/// Checks and times the three parts of NekBench's mini-application, on vectors in which each
/// element has its own copy of a node: the Helmholtz kernel, the gather-scatter, and conjugate
/// gradients.
[[nodiscard]] Job plan_nekbone(const Device& device, const Options& options);

}  // namespace kiln::bench
