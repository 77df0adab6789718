#pragma once
#include "bench/measure/results.hpp"
#include "bench/options.hpp"
#include "kiln/device.hpp"

namespace kiln::bench {

/// An iteration of `kiln transport` with about `size` unknowns, or a default number if that is 0.
/// The baseline does its matrix products in the vendor's BLAS, where there is one.
[[nodiscard]] Run measure_transport(const Device& device, std::int64_t size,
                                    const Options& options);

}  // namespace kiln::bench
