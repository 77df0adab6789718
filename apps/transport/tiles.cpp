#include "transport/tiles.hpp"

#include <algorithm>
#include <bit>

#include "cli/values.hpp"

namespace kiln::transport {
namespace {

/// The fastest that were tried on an H100.
constexpr Tiles gpu_tiles{
    .run = 2,
    .threads = 256,
    .to_moments = {.rows = 5, .runs = 2, .unroll = 4, .blocks = 1, .copies = 2},
    .scattering = {.rows = 8, .runs = 3, .unroll = 4, .blocks = 1, .copies = 2},
    .to_directions = {.rows = 10, .runs = 3, .unroll = 5, .blocks = 2, .copies = 2},
    .sweep_run = 1,
    .brick = {8, 4, 4}};

/// The sums fill three quarters of the vector registers, of which AVX-512 has twice as many.
Tiles cpu_tiles(int lanes) {
  const ProductTile tile{.rows = 6, .runs = lanes >= 8 ? 4 : 2, .unroll = 1, .ahead = 1};
  return {lanes, 1, tile, tile, tile, lanes, {2, 2, 2}, 0, 1};
}

}  // namespace

Tiles choose_tiles(const DeviceInfo& device, const std::string& tuning) {
  const bool asks_for_gpu = tuning.starts_with("gpu");
  Tiles tiles =
      device.is_gpu || asks_for_gpu ? gpu_tiles : cpu_tiles(std::max(2, device.vector_bytes / 8));
  // Under OpenMP, a GPU's threads have no shared memory and do not run in step.
  if (device.is_gpu && device.sub_group_size == 1) {
    tiles.to_moments.copies = tiles.scattering.copies = tiles.to_directions.copies = 0;
  }
  std::map<std::string, int*> settings{{"run", &tiles.run},
                                       {"threads", &tiles.threads},
                                       {"sweep.run", &tiles.sweep_run},
                                       {"sweep.ahead", &tiles.sweep_ahead},
                                       {"sweep.octants", &tiles.octants},
                                       {"sweep.x", &tiles.brick[0]},
                                       {"sweep.y", &tiles.brick[1]},
                                       {"sweep.z", &tiles.brick[2]}};
  for (const auto& [name, tile] :
       std::map<std::string, ProductTile*>{{"ltimes", &tiles.to_moments},
                                           {"scattering", &tiles.scattering},
                                           {"lplustimes", &tiles.to_directions}}) {
    settings[name + ".rows"] = &tile->rows;
    settings[name + ".runs"] = &tile->runs;
    settings[name + ".unroll"] = &tile->unroll;
    settings[name + ".ahead"] = &tile->ahead;
    settings[name + ".blocks"] = &tile->blocks;
    settings[name + ".copies"] = &tile->copies;
  }
  cli::read_settings("--tuning", tuning.substr(asks_for_gpu ? 3 : 0), settings, 8192);
  for (const auto& [name, value] : settings) {
    if (*value == 0 && !name.ends_with("ahead") && !name.ends_with("copies"))
      cli::refuse("--tuning: {} must not be 0", name);
  }
  if (tiles.brick[1] * tiles.brick[2] > 64) cli::refuse("--tuning: sweep.y x sweep.z is above 64");
  for (const ProductTile& tile : {tiles.to_moments, tiles.scattering, tiles.to_directions}) {
    if (1.0 * tile.rows * tile.runs * tile.unroll > 2048) {
      cli::refuse("--tuning: a product's rows x runs x unroll is above 2048");
    }
  }
  return tiles;
}

int divisor_of(int whole, int most) {
  int divisor = std::clamp(most, 1, whole);
  while (whole % divisor != 0) --divisor;
  return divisor;
}

int run_in(int whole, int most) {
  return std::min<int>(std::bit_floor<unsigned>(std::clamp(most, 1, 8)), whole & -whole);
}

std::string run_type(int length) {
  return length == 1 ? "double" : "double" + std::to_string(length);
}

}  // namespace kiln::transport
