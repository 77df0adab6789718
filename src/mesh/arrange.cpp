#include "mesh/arrange.hpp"

#include <algorithm>
#include <limits>

#include "mesh/entities.hpp"
#include "mesh/jacobian.hpp"
#include "mesh/tensor.hpp"

namespace kiln::meshing {
namespace {

constexpr int curve_bits = 21;  // Along each axis, so that three fit in 64.

/// The distance along a Hilbert curve of a cell of a grid (J. Skilling's method).
std::uint64_t hilbert_distance(std::array<std::uint32_t, 3> cell, int dimension) {
  // From coarse to fine, undo the reflection or exchange of axes that each level applies to the
  // next.
  for (std::uint32_t bit = 1U << (curve_bits - 1); bit > 1; bit >>= 1U) {
    for (int axis = 0; axis < dimension; ++axis) {
      const bool reflect = (cell[axis] & bit) != 0;
      const std::uint32_t differing = reflect ? 0 : (cell[0] ^ cell[axis]) & (bit - 1);
      cell[0] ^= reflect ? bit - 1 : differing;
      cell[axis] ^= differing;
    }
  }
  // The interleaved bits are now the distance's Gray code.
  std::uint64_t distance = 0;
  for (int level = curve_bits - 1; level >= 0; --level) {
    for (int axis = 0; axis < dimension; ++axis) {
      distance = (distance << 1U) | ((distance ^ (cell[axis] >> level)) & 1U);
    }
  }
  return distance;
}

struct SortKey {
  std::uint64_t distance = 0;
  std::array<std::int32_t, 8> vertices{};  // In decreasing order.
  std::int32_t element = 0;

  friend auto operator<=>(const SortKey&, const SortKey&) = default;
};

std::vector<SortKey> sort_keys(const MeshData& data) {
  const Topology topology(data);
  const std::size_t stride = topology.nodes_per_element();
  const int corners = 1 << data.dimension;
  std::vector<SortKey> keys(topology.element_count());
  std::vector<Position> centres(keys.size());
  Position low;
  low.fill(std::numeric_limits<double>::max());
  for (std::size_t element = 0; element < keys.size(); ++element) {
    SortKey& key = keys[element];
    key.element = static_cast<std::int32_t>(element);
    for (int corner = 0; corner < corners; ++corner) {
      key.vertices[corner] =
          data.element_nodes[element * stride + corner_node(corner, data.geometry_order)];
    }
    // Summing in sorted order gives a repeated element the very same centre.
    std::sort(key.vertices.begin(), key.vertices.end(), std::greater());
    for (int axis = 0; axis < data.dimension; ++axis) {
      for (const std::size_t vertex : std::span(key.vertices).first(corners)) {
        centres[element][axis] += data.coordinates[vertex * data.dimension + axis] / corners;
      }
      low[axis] = std::min(low[axis], centres[element][axis]);
    }
  }

  double extent = 0;
  for (const Position& centre : centres) {
    for (int axis = 0; axis < data.dimension; ++axis) {
      extent = std::max(extent, centre[axis] - low[axis]);
    }
  }
  for (SortKey& key : keys) {
    std::array<std::uint32_t, 3> cell{};
    for (int axis = 0; axis < data.dimension; ++axis) {
      const double fraction = (centres[key.element][axis] - low[axis]) / extent;
      if (fraction > 0) cell[axis] = static_cast<std::uint32_t>(fraction * ((1 << curve_bits) - 1));
    }
    key.distance = hilbert_distance(cell, data.dimension);
  }
  return keys;
}

}  // namespace

void orient_elements(MeshData& data) {
  const Topology topology(data);
  const std::ptrdiff_t stride = topology.nodes_per_element();
  const int side = data.geometry_order + 1;
  for (std::int32_t element = topology.element_count(); element-- > 0;) {
    if (central_determinant(data, element) >= 0) continue;
    const auto nodes = data.element_nodes.begin() + element * stride;
    for (auto line = nodes; line != nodes + stride; line += side) std::reverse(line, line + side);
  }
}

void sort_elements(MeshData& data) {
  std::vector<SortKey> keys = sort_keys(data);
  std::sort(keys.begin(), keys.end());
  const auto same = [](const SortKey& a, const SortKey& b) { return a.vertices == b.vertices; };
  keys.erase(std::unique(keys.begin(), keys.end(), same), keys.end());

  const std::ptrdiff_t stride = Topology(data).nodes_per_element();
  std::vector<std::int32_t> element_nodes;
  std::vector<std::int64_t> tags;
  element_nodes.reserve(keys.size() * stride);
  for (const SortKey& key : keys) {
    const auto nodes = data.element_nodes.begin() + key.element * stride;
    element_nodes.insert(element_nodes.end(), nodes, nodes + stride);
    tags.push_back(data.element_tags[key.element]);
  }
  data.element_nodes = std::move(element_nodes);
  data.element_tags = std::move(tags);
}

std::vector<std::int32_t> renumber_nodes(MeshData& data) {
  std::vector<std::int32_t> renumbered(Topology(data).node_count, -1);
  std::vector<double> coordinates;
  std::int32_t count = 0;
  for (std::int32_t& node : data.element_nodes) {
    if (renumbered[node] < 0) {
      renumbered[node] = count++;
      const auto first = data.coordinates.begin() + std::ptrdiff_t{node} * data.dimension;
      coordinates.insert(coordinates.end(), first, first + data.dimension);
    }
    node = renumbered[node];
  }
  data.coordinates = std::move(coordinates);
  return renumbered;
}

}  // namespace kiln::meshing
