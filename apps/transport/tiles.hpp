#pragma once
#include <array>
#include <string>

#include "kiln/device.hpp"

namespace kiln::transport {

/// The most that a thread of product.okl takes on. Each is lowered until it divides the problem.
struct ProductTile {
  int rows = 1;
  int runs = 1;
  int unroll = 1;
  int blocks = 1;  ///< That a group takes.
  int copies = 0;  ///< To shared memory: 1 for the matrix, 2 for the flux as well.

  int ahead = 0;  ///< How many blocks ahead to prefetch; 0 for none.
};

/// All that differs between devices.
struct Tiles {
  int run = 1;      ///< The most doubles in one vector of a product.
  int threads = 1;  ///< The most in a product's group.
  ProductTile to_moments;
  ProductTile scattering;
  ProductTile to_directions;
  int sweep_run = 1;
  std::array<int, 3> brick{};  ///< The zones that a thread of the sweep takes.
  int sweep_ahead = 0;
  int octants = 8;  ///< How many are swept at once.
};

/// The tiles that suit `device`, changed by the settings of `--tuning`.
[[nodiscard]] Tiles choose_tiles(const DeviceInfo& device, const std::string& tuning);

/// The largest divisor of `whole` up to `most`.
[[nodiscard]] int divisor_of(int whole, int most);

/// The longest vector, up to `most` doubles, whose length divides `whole`.
[[nodiscard]] int run_in(int whole, int most);

/// OKL's name for a vector of doubles.
[[nodiscard]] std::string run_type(int length);

}  // namespace kiln::transport
