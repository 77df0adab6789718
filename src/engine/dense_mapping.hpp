#pragma once
#include "engine/plan.hpp"

namespace kiln::engine {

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

/// On a GPU: `threads` if one can hold a whole element, and else `lines`.
[[nodiscard]] Schedule dense_schedule(const Plan& plan);

/// Fills in the settings that are open, for a group with that much shared memory.
[[nodiscard]] DenseGroup map_dense_group(const Plan& plan, std::size_t shared_bytes,
                                         Tuning& tuning);

}  // namespace kiln::engine
