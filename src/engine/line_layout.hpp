// Where the `lines` schedule keeps its values in shared memory. Its speed is bound by the passes
// over that memory, so no two threads that are served together may meet in a bank. One layout
// cannot give that along three axes; so each array is read along two alone, and has its own.
#pragma once
#include <array>
#include <vector>

#include "engine/plan.hpp"

namespace kiln::engine {

/// The axis along which a thread holds its points. Nodes are gathered along S, so that neighbouring
/// threads read neighbouring nodes, and interpolation ends along X.
[[nodiscard]] inline Axis own_axis(const Basis& basis) {
  return basis.is_collocated() ? axis_s : axis_x;
}

/// Whether neighbouring threads should take the components of one node, which lie side by side.
[[nodiscard]] inline bool is_dealt(const Channel& channel) {
  return channel.adds_to_shared_nodes() && channel.components() > 1 &&
         channel.map().node_stride == channel.components();
}

/// Arrays in which thread t has entry k of its own line at t + k * pitch. Those of pool 0 are also
/// read along the axis that is fastest among the threads, and those of pool 1 along the other.
struct Pool {
  int first = 0;
  int pitch = 0;
  int size = 0;  ///< Of an array.
};

struct ChannelLayout {
  /// Whether derivatives branch off on the way to the points, and are not taken there.
  bool branches = false;
  /// In each pool, its first array and how many each component has: [which][component].
  std::array<int, 2> first_array{};
  std::array<int, 2> arrays{};

  // In three dimensions, the lines that have points along the first axis and nodes along the
  // others. Point k of an element's line i lies at first + slot * element_pitch + i + k * pitch,
  // and a derivative Q * pitch further on. They take the place of pool 1.
  int first = 0;
  int pitch = 0;
  int element_pitch = 0;
  /// Where the line along M that each thread contracts starts among those, or -1; and then where it
  /// starts in an array of pool 0.
  std::vector<std::int32_t> middle_lines;
};

struct LineLayout {
  std::array<Pool, 2> pools;
  std::array<std::vector<ChannelLayout>, 2> channels;  ///< Of the inputs, and of the outputs.
  int size = 0;                                        ///< The entries of a group.
  /// The threads of a line. If more than one, each has one component, and an entry of the arrays
  /// above is that many numbers.
  int spread = 1;

  /// The components of a channel that one thread holds.
  [[nodiscard]] int held(const Channel& channel) const { return channel.components() / spread; }
  [[nodiscard]] bool deals(const Channel& channel) const {
    return is_dealt(channel) && held(channel) > 1;
  }
};

[[nodiscard]] LineLayout lay_out_lines(const Plan& plan, int batch, int spread, bool branches,
                                       bool is_padded);

}  // namespace kiln::engine
