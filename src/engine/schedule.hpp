#pragma once
#include <cstddef>

#include "engine/plan.hpp"

namespace kiln::engine {

/// Point data of the `threads` schedule interleaves this many elements, as does data by element.
constexpr int thread_lanes = 32;

/// The strides of an element's scratch memory, in entries; the stride along X is 1.
struct Pitches {
  int m = 0;
  int s = 0;
  int cube = 0;
  int element = 0;
};

/// How a group of threads works on elements that are no tensor product.
struct DenseGroup {
  int width = 1;    ///< Threads for each element.
  int round = 1;    ///< The points that are worked on together.
  int numbers = 0;  ///< Room for the inputs or the outputs at one of them.
  int shared_entries = 0;
  int most_staged = 0;  ///< The values of an element for which shared memory has room.

  /// Whether a channel's nodes pass through shared memory.
  [[nodiscard]] bool stages(const Channel& channel) const {
    return channel.adds_to_shared_nodes() && channel.map().n * channel.components() <= most_staged;
  }
};

/// How a plan is run: its settings, with none left open, and what follows from them.
struct Mapping {
  Tuning tuning;
  Pitches pitches;
  int cubes = 0;  ///< `lines`: cubes of scratch memory for each element.
  /// `lines`: the cubes do not fit in shared memory, and lie in a buffer instead.
  bool scratch_is_global = false;
  DenseGroup group;
};

/// The axis along which a thread of the `lines` schedule holds its points. Nodes are gathered along
/// S, so that neighbouring threads read neighbouring nodes, and interpolation ends along X.
[[nodiscard]] inline Axis own_axis(const Basis& basis) {
  return basis.is_collocated() ? axis_s : axis_x;
}

/// The cubes of scratch memory that `lines` needs for each component of a channel.
[[nodiscard]] int line_cubes(const Channel& channel, int dimension);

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
