#pragma once
#include "bench/measure/real_vectors.hpp"
#include "bench/measure/results.hpp"

namespace kiln::bench {

/// The best of several trials. The bandwidth is measured in FP64, the arithmetic in `precision`.
[[nodiscard]] Ceilings measure_ceilings(const Device& device, Precision precision);

}  // namespace kiln::bench
