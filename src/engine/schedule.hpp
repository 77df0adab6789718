#pragma once
#include <cstddef>

#include "engine/dense_mapping.hpp"
#include "engine/line_layout.hpp"

namespace kiln::engine {

/// Point data of the `threads` schedule interleaves this many elements, as does data by element.
constexpr int thread_lanes = 32;

inline void settle(int& setting, int preferred) {
  if (setting < 0) setting = preferred;
}

/// How a plan is run: its settings, with none left open, and what follows from them.
struct Mapping {
  Tuning tuning;
  int slab_pitch = 0;  ///< `lanes`, `threads`: the distance between the slabs of a cube.
  LineLayout lines;
  /// `lines`: its arrays do not fit in shared memory, and lie in a buffer instead.
  bool scratch_is_global = false;
  DenseGroup group;
  /// `threads`: the entries of shared memory through which an interleaved output is dealt.
  int dealt_entries = 0;
};

/// The schedule for elements of which a thread would have to hold `cubes` cubes (`Side::cubes`).
[[nodiscard]] Schedule default_schedule(const DeviceInfo& device, const Basis& basis, int cubes);

/// The order in which the schedule of `options` reads point data.
[[nodiscard]] LocalLayout point_layout(const DeviceInfo& device, const Basis& basis, int components,
                                       const OperatorOptions& options);

/// Whether the default schedule has the threads and the stack that the plan's elements need.
[[nodiscard]] bool fits_device(const Plan& plan);

/// Fills in the settings that `wanted` leaves open. Throws if one is out of range.
[[nodiscard]] Mapping map_to_device(const Plan& plan, const Tuning& wanted,
                                    std::size_t shared_memory_bytes);

}  // namespace kiln::engine
