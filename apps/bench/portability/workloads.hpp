#pragma once
#include "bench/measure/workload.hpp"

// The workloads of the portability benchmark, each as near as it can be to `size` entries in its
// largest array. The sources in bench/portability say what they compute.
namespace kiln::bench::workloads {

[[nodiscard]] Workload stream(const Device& device, std::int64_t size);
[[nodiscard]] Workload reduction(const Device& device, std::int64_t size);
[[nodiscard]] Workload transpose(const Device& device, std::int64_t size);
[[nodiscard]] Workload matmul(const Device& device, std::int64_t size);
/// At order 7.
[[nodiscard]] Workload bk5(const Device& device, std::int64_t size);
/// For 25 moments, 96 directions and 32 groups.
[[nodiscard]] Workload moments(const Device& device, std::int64_t size);
/// For 96 directions.
[[nodiscard]] Workload sweep(const Device& device, std::int64_t size, int groups);

/// One step of `kiln wave` on a cube.
[[nodiscard]] Workload wave(const Device& device, std::int64_t size);

}  // namespace kiln::bench::workloads
