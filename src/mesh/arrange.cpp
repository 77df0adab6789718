#include "mesh/arrange.hpp"

#include <bit>

namespace kiln::meshing {
namespace {

constexpr int curve_bits = 20;  // Along each axis, so that three and a shape fit in 64.
constexpr std::size_t lanes = 16;

/// Cells of a grid, side by side so that the loops over them are vectorised.
using Batch = std::array<std::array<std::uint32_t, lanes>, 3>;

/// J. Skilling's method. From coarse to fine, it undoes the reflection or exchange of axes that
/// each level applies to the next. The interleaved bits are then the Gray code of the distance.
void untwist(Batch& cells, int dimension) {
  std::array<std::uint32_t, lanes> first = cells[0];
  for (int level = curve_bits - 1; level > 0; --level) {
    const std::uint32_t below = (1U << level) - 1;
    for (std::uint32_t& x : first) x ^= (0 - (x >> level & 1U)) & below;
    for (int axis = 1; axis < dimension; ++axis) {
      for (std::size_t i = 0; i < lanes; ++i) {
        const std::uint32_t reflected = (0 - (cells[axis][i] >> level & 1U)) & below;
        const std::uint32_t differing = (first[i] ^ cells[axis][i]) & below & ~reflected;
        first[i] ^= reflected | differing;
        cells[axis][i] ^= differing;
      }
    }
  }
  cells[0] = first;
}

/// Puts two zeros between each two bits.
std::uint64_t spread(std::uint64_t bits) {
  bits = (bits | bits << 32U) & 0x001F00000000FFFFU;
  bits = (bits | bits << 16U) & 0x001F0000FF0000FFU;
  bits = (bits | bits << 8U) & 0x100F00F00F00F00FU;
  bits = (bits | bits << 4U) & 0x10C30C30C30C30C3U;
  return (bits | bits << 2U) & 0x1249249249249249U;
}

/// An axis that the grid lacks only repeats a bit of the distance, which keeps its order.
std::uint64_t hilbert_distance(const Batch& cells, std::size_t i) {
  std::uint64_t code = spread(cells[0][i]) << 2U | spread(cells[1][i]) << 1U | spread(cells[2][i]);
  for (unsigned shift = 1; shift < 64; shift *= 2) code ^= code >> shift;
  return code;
}

class Sorter {
 public:
  Sorter(const CellMesh& mesh, std::span<const Position> places, int space_dimension,
         const Bounds& bounds)
      : mesh_(mesh), axes_(space_dimension), grid_(places.size()) {
    const int dimension = dimension_of(mesh);
    for (const CellBlock& block : mesh.blocks) {
      const fe::ReferenceCell& cell = fe::reference_cell(block.shape);
      corners_.push_back(cell.vertices.size());
      firsts_.push_back(firsts_.back() +
                        (cell.dimension == dimension ? std::ssize(block.tags) : 0));
    }
    const double extent = std::max(extent_of(bounds), 1e-290);
    each_index(std::ssize(places), [&](std::int64_t node) {
      for (int axis = 0; axis < 3; ++axis) {
        const double share = (places[node][axis] - bounds.low[axis]) / extent;
        grid_[node][axis] = share > 0 && share <= 1
                                ? static_cast<std::uint32_t>(share * ((1 << curve_bits) - 1))
                                : 0;
      }
    });
  }

  SortedCells run() {
    const std::int64_t count = firsts_.back();
    keys_.resize(count);
    in_parallel(count, loop_grain, [&](std::int64_t first, std::int64_t end) {
      for (; first < end; first += lanes) measure(first, std::min<std::size_t>(lanes, end - first));
    });
    const int bits = std::min(static_cast<int>(std::bit_width(std::size_t(count))), 20);
    const Buckets buckets(std::size_t{1} << bits, [&](const auto& add) {
      each_index(count, [&](std::int64_t i) { add(keys_[i] >> (63 - bits), i); });
    });
    SortedCells sorted{Array<Cell>(count)};
    Array<std::uint8_t> is_repeat(count);
    buckets.each_range([&](std::int64_t first, std::int64_t end) {
      std::vector<Entry> entries;
      for (std::int64_t bucket = first; bucket < end; ++bucket) {
        entries.clear();
        for (const std::uint32_t i : buckets[bucket]) entries.emplace_back(keys_[i], i);
        std::sort(entries.begin(), entries.end(), [&](const Entry& a, const Entry& b) {
          if (a.first != b.first) return a.first < b.first;
          return std::pair(corners_of(a), a.second) < std::pair(corners_of(b), b.second);
        });
        for (std::size_t i = 0; i < entries.size(); ++i) {
          sorted.cells[buckets.start(bucket) + i] = cell_at(entries[i].second);
          is_repeat[buckets.start(bucket) + i] =
              i > 0 && entries[i].first == entries[i - 1].first &&
              corners_of(entries[i]) == corners_of(entries[i - 1]);
        }
      }
    });
    auto kept = static_cast<std::int32_t>(std::ranges::find(is_repeat, 1) - is_repeat.begin());
    for (std::int64_t i = kept; i < count; ++i) {
      if (is_repeat[i] != 0) sorted.repeats.emplace_back(sorted.cells[i], kept - 1);
      if (is_repeat[i] == 0) sorted.cells[kept++] = sorted.cells[i];
    }
    sorted.cells.resize(kept);
    return sorted;
  }

 private:
  using Entry = std::pair<std::uint64_t, std::uint32_t>;  // A key, and the cell's index among all.

  [[nodiscard]] Cell cell_at(std::int64_t index) const {
    const auto block = std::ranges::upper_bound(firsts_, index) - firsts_.begin() - 1;
    return {static_cast<std::int32_t>(block), static_cast<std::int32_t>(index - firsts_[block])};
  }

  [[nodiscard]] std::span<const std::int32_t> corners_of(Cell cell) const {
    return nodes_of(mesh_.blocks[cell.block], cell.index).first(corners_[cell.block]);
  }

  [[nodiscard]] std::array<std::int32_t, 8> corners_of(const Entry& entry) const {
    std::array<std::int32_t, 8> corners{};
    std::ranges::copy(corners_of(cell_at(entry.second)), corners.begin());
    std::ranges::sort(corners);
    return corners;
  }

  /// A sum of integers gives a repeated cell the very same centre.
  void measure(std::int64_t first, std::size_t count) {
    Batch centres{};
    for (std::size_t i = 0; i < count; ++i) {
      const Cell cell = cell_at(first + static_cast<std::int64_t>(i));
      std::array<std::uint32_t, 3> sum{};
      for (const std::int32_t node : corners_of(cell)) {
        for (int axis = 0; axis < 3; ++axis) sum[axis] += grid_[node][axis];
      }
      for (int axis = 0; axis < axes_; ++axis) centres[axis][i] = sum[axis] / corners_[cell.block];
      keys_[first + i] = static_cast<std::uint64_t>(mesh_.blocks[cell.block].shape)
                         << 3 * curve_bits;
    }
    untwist(centres, axes_);
    for (std::size_t i = 0; i < count; ++i) keys_[first + i] |= hilbert_distance(centres, i);
  }

  const CellMesh& mesh_;
  int axes_;
  Array<std::array<std::uint32_t, 3>> grid_;  // Each node's place.
  std::vector<std::uint32_t> corners_;        // By block, as are the firsts.
  std::vector<std::int64_t> firsts_{0};
  Array<std::uint64_t> keys_;
};

}  // namespace

int dimension_of(const CellMesh& mesh) {
  int dimension = 0;
  for (const CellBlock& block : mesh.blocks) {
    if (!block.tags.empty())
      dimension = std::max(dimension, fe::reference_cell(block.shape).dimension);
  }
  return dimension;
}

SortedCells sort_cells(const CellMesh& mesh, std::span<const Position> places, int space_dimension,
                       const Bounds& bounds) {
  return Sorter(mesh, places, space_dimension, bounds).run();
}

}  // namespace kiln::meshing
