#pragma once
#include <cstdint>

#include "kiln/buffer.hpp"

namespace kiln::engine {

struct RestrictionState;

/// A restriction as groups of threads see it. Each has a patch of consecutive elements, reads each
/// of their nodes once, and sums in shared memory what they have for it before it adds that.
struct Patches {
  /// The most values that one thread sums; a node with more is listed again.
  static constexpr int longest_run = 8;

  Buffer<std::int32_t> firsts;  ///< Where each patch starts in the next two, and the end.
  Buffer<std::int32_t> nodes;   ///< In increasing order.
  Buffer<std::uint32_t> runs;  ///< The first place of a node's values, plus 2^16 times their count.
  /// [patch][node][element]: the node's number in its patch, plus 2^16 times its value's place.
  Buffer<std::uint32_t> slots;
};

/// For a restriction with an index for every node, of which a patch has fewer than 2^16.
[[nodiscard]] Patches make_patches(const RestrictionState& map, int elements_in_patch);

}  // namespace kiln::engine
