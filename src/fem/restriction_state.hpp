#pragma once
#include <array>
#include <cstdint>
#include <vector>

#include "fem/tensor.hpp"
#include "kiln/restriction.hpp"

namespace kiln::fem {

/// In the order of the enumerators in kernels/element.okl.
enum class RestrictionKind : std::uint8_t {
  local,    ///< No indices: each element has a block of its own.
  indexed,  ///< An index for every node of every element.
  compact,  ///< Indices for the elements' surfaces; interiors follow `first_interior` in order.
};

/// How a local restriction orders an element's values. `lanes` elements are interleaved, value by
/// value; the last batch is only as wide as the elements that are left, so there is no padding.
struct LocalLayout {
  int lanes = 1;
  std::array<int, 3> strides{};  ///< By `Axis`.
  int component_stride = 0;

  /// [lines along `slowest`][component][the other axes][lane]. `slowest` is X or S.
  static LocalLayout by_slabs(int dimension, int n, int components, Axis slowest, int lanes);
  /// The nodes in order, `node_stride` apart.
  static LocalLayout by_nodes(int dimension, int n, int node_stride, int component_stride);
  bool operator==(const LocalLayout&) const = default;
};

struct RestrictionState {
  Device device;
  RestrictionKind kind = RestrictionKind::local;
  int dimension = 0;
  int n = 0;  ///< Nodes along an axis.
  int components = 1;
  std::int32_t elements = 0;

  LocalLayout layout;  ///< For `local`; the rest is for the other kinds.

  ComponentOrder order = ComponentOrder::blocked;
  std::int32_t node_count = 0;
  std::int32_t first_interior = 0;  ///< `node_count` unless compact.
  std::vector<std::int32_t> indices;
  Buffer<std::int32_t> device_indices;
  /// For each node of an element: its place among the stored indices, or the one's complement of
  /// its place in the interior.
  std::vector<int> ranks;
  int stored_per_element = 0;

  [[nodiscard]] bool is_local() const noexcept { return kind == RestrictionKind::local; }
  [[nodiscard]] int nodes_per_element() const noexcept { return power(n, dimension); }
  [[nodiscard]] int node_stride() const noexcept {
    return order == ComponentOrder::blocked ? 1 : components;
  }
  [[nodiscard]] std::int64_t component_stride() const noexcept {
    return order == ComponentOrder::blocked ? node_count : 1;
  }
  [[nodiscard]] std::int32_t node(std::int32_t element, int local) const noexcept {
    const int rank = ranks[local];
    if (rank >= 0) return indices[std::size_t{1} * element * stored_per_element + rank];
    return first_interior + element * (static_cast<int>(ranks.size()) - stored_per_element) + ~rank;
  }
  /// `Restriction::position`, unchecked.
  [[nodiscard]] std::size_t position(std::int32_t element, int local,
                                     int component) const noexcept {
    if (is_local()) return local_position(element, local, component);
    return std::size_t{1} * node(element, local) * node_stride() + component * component_stride();
  }
  [[nodiscard]] std::size_t local_position(std::int32_t element, int local,
                                           int component) const noexcept;
};

constexpr std::size_t bytes_of(Precision precision) {
  return precision == Precision::fp64 ? sizeof(double) : sizeof(float);
}

constexpr ElementType type_of(Precision precision) {
  return precision == Precision::fp64 ? ElementType::float64 : ElementType::float32;
}

/// Uninitialised entries of the given precision.
[[nodiscard]] Memory allocate_reals(const Device& device, std::size_t count, Precision precision);

}  // namespace kiln::fem
