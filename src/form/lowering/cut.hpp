#pragma once
#include <cstdint>
#include <functional>

#include "form/lowering/port.hpp"

namespace kiln::form {

/// What an application pays for each cell, in flops.
struct Prices {
  static constexpr std::int64_t forbidden = std::int64_t{1} << 40;

  int points = 1;
  int load = 10;  ///< For a number that comes from memory.
  /// For gathering a port and taking it to the points.
  std::function<std::int64_t(const Port&)> read;

  /// A cell's number comes from memory once, and from a cache at each point.
  [[nodiscard]] std::int64_t stored(Level level) const {
    return level == Level::cell ? load + points - 1 : std::int64_t{load} * points;
  }
};

/// The nodes to store, so that loading them and recomputing what lies between them and the
/// arguments costs least. It is a minimum cut of the graph.
[[nodiscard]] std::vector<int> cheapest_cut(const Graph& graph, const std::vector<Level>& levels,
                                            const Ports& ports, const Prices& prices);

}  // namespace kiln::form
