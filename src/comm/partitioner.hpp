#pragma once
#include <cstdint>
#include <span>
#include <vector>

namespace kiln::comm {

/// The plug-in "metis".
struct MetisPlugin {
  static constexpr int current_version = 1;
  int version = current_version;
  /// For each vertex of a graph, which of `parts` balanced parts it is in; nothing on failure. The
  /// neighbours of vertex v start at `neighbours[starts[v]]`.
  std::vector<std::int32_t> (*partition)(std::span<const std::int32_t> starts,
                                         std::span<const std::int32_t> neighbours, int parts);
};

}  // namespace kiln::comm
