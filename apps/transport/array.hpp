#pragma once
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "kiln/device.hpp"

namespace kiln::transport {

/// The indices of a flux. Its moments take the place of its directions.
enum Axis : std::uint8_t { direction_axis, group_axis, zone_axis };

/// The order of storage, from the slowest axis to the fastest.
using Layout = std::array<Axis, 3>;

/// From a permutation of "DGZ".
[[nodiscard]] Layout layout_of(std::string_view letters);
[[nodiscard]] std::string letters_of(const Layout& layout);

/// A flux on the device. It starts as zeros.
struct Array {
  Array(const Device& device, const Layout& order, const std::array<int, 3>& sizes);

  /// The values from an offset to the end.
  [[nodiscard]] Buffer<double> from(std::int64_t offset) const {
    return values.slice(offset, values.size() - offset);
  }

  Layout layout;
  std::array<int, 3> extents;  ///< By axis, as are the strides.
  std::array<std::int64_t, 3> strides{};
  Buffer<double> values;
};

}  // namespace kiln::transport
