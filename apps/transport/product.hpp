#pragma once
#include <array>
#include <functional>
#include <vector>

#include "transport/array.hpp"
#include "transport/tiles.hpp"

namespace kiln::transport {

/// Indices along one axis that share a matrix.
struct Range {
  int first = 0;
  int count = 0;
  int matrix = 0;
};

/// Multiplies each line of `in` along one axis by a matrix, and stores it as a line of `out`. The
/// two moment transforms and the scattering are all of this form.
struct Product {
  Array in;
  Array out;
  Axis summed;
  /// [matrix][index in `in`][index in `out`]
  std::vector<double> matrices;
  /// If not empty, they cover their axis. A line's matrix is the sum of those of its two ranges.
  std::array<std::vector<Range>, 3> ranges{};

  /// The two axes that are not summed, the slower first.
  [[nodiscard]] std::array<Axis, 2> other_axes() const;
};

/// Queues work on the device.
using Step = std::function<void()>;

/// One launch of product.okl. Ranges of zones must start at multiples of `Zones::block`.
[[nodiscard]] Step with_kernel(const Product& product, const Tiles& tiles, const ProductTile& tile);

/// A batched product in the vendor's BLAS for each matrix.
[[nodiscard]] Step with_blas(const Product& product);

}  // namespace kiln::transport
