#include "wave/grid.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "cli/values.hpp"

namespace kiln::wave {
namespace {

constexpr int line = 32;  ///< Values in a GPU's cache line, or in two of a CPU's.

constexpr Tiles gpu_tiles{.run = 4, .group = {16, 16, 96}, .climb = 0, .unroll = 1, .groups = 2};

Tiles cpu_tiles(int lanes) {
  return {
      .run = lanes, .group = {512 / lanes, 16, 96}, .climb = 2, .unroll = 2, .is_aligned = false};
}

int parts(int whole, int part) { return (whole + part - 1) / part; }

/// The least multiple of `step` that covers `whole` in no more parts than `most` does.
int even_tile(int whole, int most, int step) {
  return step * parts(parts(whole, parts(whole, most)), step);
}

}  // namespace

Tiles choose_tiles(const DeviceInfo& device, const std::string& tuning) {
  const bool asks_for_gpu = tuning.starts_with("gpu");
  // A CPU behind OpenCL or SYCL has a GPU's limits on groups and on alignment.
  const bool is_like_gpu = device.is_gpu || device.max_group_size < std::numeric_limits<int>::max();
  Tiles tiles =
      is_like_gpu || asks_for_gpu ? gpu_tiles : cpu_tiles(std::max(4, device.vector_bytes / 4));
  cli::read_settings("--tuning", tuning.substr(asks_for_gpu ? 3 : 0),
                     {{"run", &tiles.run},
                      {"x", &tiles.group[0]},
                      {"y", &tiles.group[1]},
                      {"z", &tiles.group[2]},
                      {"climb", &tiles.climb},
                      {"unroll", &tiles.unroll},
                      {"groups", &tiles.groups}},
                     1024);
  if (tiles.run < 2 || tiles.run > 16 || !std::has_single_bit<unsigned>(tiles.run)) {
    cli::refuse("--tuning: run is 2, 4, 8 or 16");
  }
  if (std::min({std::ranges::min(tiles.group), tiles.unroll, tiles.groups}) == 0 ||
      tiles.unroll > 32) {
    cli::refuse("--tuning: only climb may be 0, and unroll is at most 32");
  }
  return tiles;
}

Grid::Grid(const Point& extents, const Tiles& wanted) : tiles(wanted) {
  const int runs = parts(extents[0], tiles.run);
  tiles.group = {even_tile(runs, wanted.group[0], line / tiles.run),
                 even_tile(extents[1], wanted.group[1], 1),
                 even_tile(extents[2], wanted.group[2], std::max(tiles.climb, 1))};
  if (tiles.climb == 0) tiles.climb = tiles.group[2];
  for (int axis = 0; axis < 3; ++axis) {
    const int tile = tiles.group[axis] * (axis == 0 ? tiles.run : 1);
    padded[axis] = tile * parts(extents[axis], tile);
  }
  // Odd numbers of lines and rows spread the stencil's rows and planes over the sets of a cache.
  // The zeros before one row are also those after the last.
  pitch = line * (parts(padded[0] + radius, line) | 1);
  plane = pitch * ((padded[1] + radius) | 1);
  origin = radius * plane;
  size = plane * (padded[2] + 2 * radius);
}

Defines Grid::defines() const {
  return {{"ALIGNED", tiles.is_aligned ? 1 : 0},
          {"RUN", tiles.run},
          {"NX", padded[0]},
          {"NY", padded[1]},
          {"NZ", padded[2]},
          {"PITCH", pitch},
          {"PLANE", plane},
          {"ORIGIN", origin},
          {"BX", tiles.group[0]},
          {"BY", tiles.group[1]},
          {"BZ", tiles.group[2]},
          {"CLIMB", tiles.climb},
          {"UNROLL", tiles.unroll},
          {"GROUPS", tiles.groups}};
}

}  // namespace kiln::wave
