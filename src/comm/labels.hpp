#pragma once
// Finding out which ranks hold the same thing. Each key goes to a rank chosen by its hash, which
// tells all its holders of one another, so no rank sees more than its share.
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kiln/comm.hpp"

namespace kiln::comm {

using Key = std::array<std::int64_t, 4>;

/// That another rank holds the key at `index` too.
struct Holder {
  /// The same on all ranks that hold the key, different for other keys, and not negative.
  std::int64_t label = 0;
  std::int32_t index = 0;
  std::int32_t rank = 0;
};

/// This rank's `keys` are distinct. The result is in order of rank, then of label. Collective.
[[nodiscard]] std::vector<Holder> find_holders(const Comm& comm, std::span<const Key> keys);

}  // namespace kiln::comm
