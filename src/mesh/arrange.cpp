#include "mesh/arrange.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "mesh/entities.hpp"
#include "mesh/jacobian.hpp"
#include "mesh/shapes.hpp"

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
  Position centre{};
  Cell cell;

  [[nodiscard]] auto rank() const { return std::tie(distance, vertices, cell.block, cell.index); }
};

SortKey key_of(const CellMesh& mesh, Cell cell) {
  SortKey key{.cell = cell};
  const int corners = reference_cell(cell.block->shape).corner_count();
  key.vertices.fill(-1);
  std::copy_n(cell.nodes(), corners, key.vertices.begin());
  // Summing in sorted order gives a repeated cell the very same centre.
  std::sort(key.vertices.begin(), key.vertices.end(), std::greater());
  for (const std::int32_t vertex : std::span(key.vertices).first(corners)) {
    for (int axis = 0; axis < 3; ++axis) key.centre[axis] += mesh.nodes[vertex][axis] / corners;
  }
  return key;
}

void measure_along_curve(std::vector<SortKey>& keys, int dimension) {
  Position low;
  low.fill(std::numeric_limits<double>::max());
  for (const SortKey& key : keys) {
    for (int axis = 0; axis < dimension; ++axis) low[axis] = std::min(low[axis], key.centre[axis]);
  }
  double extent = std::numeric_limits<double>::min();
  for (const SortKey& key : keys) {
    for (int axis = 0; axis < dimension; ++axis) {
      extent = std::max(extent, key.centre[axis] - low[axis]);
    }
  }
  for (SortKey& key : keys) {
    std::array<std::uint32_t, 3> cell{};
    for (int axis = 0; axis < dimension; ++axis) {
      const double fraction = (key.centre[axis] - low[axis]) / extent;
      cell[axis] = static_cast<std::uint32_t>(fraction * ((1 << curve_bits) - 1));
    }
    key.distance = hilbert_distance(cell, dimension);
  }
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

std::vector<Cell> sort_cells(const CellMesh& mesh, int dimension) {
  std::vector<SortKey> keys;
  for (const CellBlock& block : mesh.blocks) {
    if (reference_cell(block.shape).dimension != dimension) continue;
    check_index_range(static_cast<double>(block.tags.size()), dimension, 1);
    for (std::int32_t index = 0; index < std::ssize(block.tags); ++index) {
      keys.push_back(key_of(mesh, {&block, index}));
    }
  }
  measure_along_curve(keys, dimension);
  std::sort(keys.begin(), keys.end(),
            [](const SortKey& a, const SortKey& b) { return a.rank() < b.rank(); });
  std::vector<Cell> cells(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    cells[i] = keys[i].cell;
    cells[i].repeats = i > 0 && keys[i].vertices == keys[i - 1].vertices;
  }
  return cells;
}

}  // namespace kiln::meshing
