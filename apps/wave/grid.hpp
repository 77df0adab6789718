#pragma once
#include <array>
#include <cstdint>
#include <string>

#include "kiln/device.hpp"

namespace kiln::wave {

using Point = std::array<int, 3>;

/// Of the stencil, in points.
constexpr int radius = 8;

/// All that differs between devices; wave.okl has the meanings.
struct Tiles {
  int run = 1;
  Point group{};  ///< BX, BY and BZ.
  int climb = 1;  ///< 0 for all of a group's planes.
  int unroll = 1;
  int groups = 1;
  bool is_aligned = true;
};

/// The tiles that suit `device`, changed by the settings of `--tuning`.
[[nodiscard]] Tiles choose_tiles(const DeviceInfo& device, const std::string& tuning);

/// How a grid is stored. It is padded to whole tiles, so that the kernel needs no guards, and
/// beyond that by the stencil's reach. Padding has no velocity, and so stays zero.
struct Grid {
  Grid(const Point& extents, const Tiles& wanted);

  [[nodiscard]] std::int64_t index(const Point& at) const {
    return origin + at[2] * plane + at[1] * pitch + at[0];
  }

  /// The macros of wave.okl.
  [[nodiscard]] Defines defines() const;

  Tiles tiles;  ///< No larger than those wanted, and fitted to leave the least padding.
  Point padded{};
  std::int64_t pitch = 0;
  std::int64_t plane = 0;
  std::int64_t origin = 0;
  std::int64_t size = 0;
};

}  // namespace kiln::wave
