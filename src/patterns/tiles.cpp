#include "patterns/tiles.hpp"

#include <algorithm>
#include <utility>

#include "support/fail.hpp"

namespace kiln::patterns {
namespace {

using detail::Call;
using detail::Pattern;

/// How a body moves through memory as its indices change.
struct Traffic {
  int fastest = -1;  ///< The index to make the fastest.
  int rival = -1;    ///< One that another view would have as the fastest.
  unsigned shifted = 0;
};

Traffic traffic_of(const Call& call, const Usage& usage) {
  const int rank = call.space.rank;
  std::array<int, max_rank> votes{};
  Traffic traffic;
  for (const Access& access : usage.accesses) {
    const detail::ViewState* view = call.captures[access.capture].view;
    if (view == nullptr || view->unit_dimension < 0) continue;
    traffic.shifted |= access.shifted;
    const unsigned along = access.parameters[view->unit_dimension] & ((1U << rank) - 1);
    // A cache gathers scattered reads better than it does scattered writes.
    const int weight = view->rank == 1 ? 1 : access.is_write ? 256 : 64;
    if (std::has_single_bit(along)) votes[std::countr_zero(along)] += weight;
  }
  const auto take_best = [&](int least) {
    auto* const best = std::max_element(votes.begin(), votes.end());
    return std::exchange(*best, 0) >= least ? static_cast<int>(best - votes.begin()) : -1;
  };
  traffic.fastest = take_best(1);
  traffic.rival = take_best(64);
  for (const detail::Capture& capture : call.captures) {
    if (traffic.fastest < 0 && capture.view != nullptr && capture.view->rank == rank) {
      traffic.fastest = capture.view->unit_dimension;
    }
  }
  return traffic;
}

class Tiler {
 public:
  Tiler(const Call& call, const Usage& usage, Index cpu_parts, Shape& shape, Numbers& numbers)
      : call_(call),
        space_(call.space),
        usage_(usage),
        cpu_parts_(cpu_parts),
        shape_(shape),
        numbers_(numbers) {}

  void arrange() {
    Traffic traffic = traffic_of(call_, usage_);
    const int rank = space_.rank;
    if (space_.layout != Layout::automatic || traffic.fastest < 0) {
      const bool is_by_columns = space_.layout == Layout::column_major;
      const int wanted = std::exchange(traffic.fastest, is_by_columns ? 0 : rank - 1);
      if (wanted != traffic.fastest) traffic.rival = wanted;
    }
    const bool is_ascending = traffic.fastest == 0;
    auto* const order = shape_.order.begin();
    for (int i = 0; i < rank; ++i) order[i] = is_ascending ? i : rank - 1 - i;
    const auto move_to = [&](int place, int dimension) {
      auto* const found = std::find(order, order + rank, dimension);
      std::rotate(order + place, found, found + 1);
    };
    move_to(0, traffic.fastest);
    if (numbers_.points == 0) return;
    if (space_.has_tiles) return given_tiles();
    if (traffic.rival >= 0 && std::min(extent(order[0]), extent(traffic.rival)) >= 8) {
      if (space_.layout == Layout::automatic) move_to(1, traffic.rival);
      transposing_tiles(order[0], traffic.rival);
    } else if ((traffic.shifted & ~(1U << order[0])) != 0 && extent(order[0]) >= 24) {
      stencil_tiles(traffic.shifted);
    }
  }

 private:
  [[nodiscard]] Index extent(int dimension) const {
    return numbers_.dimensions[dimension].last - numbers_.dimensions[dimension].first;
  }

  void given_tiles() {
    std::array<Index, max_rank> tile{};
    Index places = 1;
    for (int k = 0; k < space_.rank; ++k) {
      const int i = shape_.order[k];
      tile[i] = std::min(space_.dimensions[i].tile, power_above(extent(i)));
      if (!shape_.is_gpu) continue;
      require(tile[i] <= narrow_limit / places,
              "{}:{}: a GPU's tile cannot have more than 2^30 points", usage_.origin.file,
              usage_.origin.line);
      places *= tile[i];
      add_level(i, static_cast<int>(tile[i]));
    }
    if (!shape_.is_gpu) return cpu_tiles(tile);
    shape_.block =
        static_cast<int>(std::min<Index>(shape_.block, std::max<Index>(power_above(places), 32)));
    add_steps(shape_.order[space_.rank - 1], 1);
    gpu_tiles(false);
  }

  /// One view is contiguous along `fastest` and another along `rival`. On a GPU each sub-group
  /// takes a patch that fills whole sectors of both.
  void transposing_tiles(int fastest, int rival) {
    if (!shape_.is_gpu) {
      std::array<Index, max_rank> tile{};
      tile.fill(1);
      tile[fastest] = 64;
      tile[rival] = even_part(rival, 128);
      shape_.prefetches = true;
      return cpu_tiles(tile);
    }
    add_level(fastest, 8);
    add_level(rival, 32);
    add_steps(rival, usage_.is_light ? 2 : 1);
    gpu_tiles(true);
  }

  /// Neighbours are read. A GPU's thread walks along the slowest such dimension, keeping them in
  /// registers, and a CPU's tile keeps a few of its planes in the cache.
  void stencil_tiles(unsigned shifted) {
    const auto& order = shape_.order;
    int walked = order[1];
    for (int k = 2; k < space_.rank; ++k) {
      if ((shifted >> order[k] & 1U) != 0) walked = order[k];
    }
    if (!shape_.is_gpu) {
      if (walked == order[1]) return;

      std::array<Index, max_rank> tile{};
      tile.fill(1);
      tile[order[0]] = even_part(order[0], 2048);
      tile[order[1]] = even_part(order[1], std::max<Index>(32768 / tile[order[0]], 4));
      const Index columns =
          divide_up(extent(order[0]), tile[order[0]]) * divide_up(extent(order[1]), tile[order[1]]);
      const Index cuts =
          divide_up(call_.pattern == Pattern::loop ? 4 * cpu_parts_ : cpu_parts_, columns);
      tile[walked] = divide_up(extent(walked), cuts);
      return cpu_tiles(tile);
    }
    const int width = extent(order[0]) > 96 ? 64 : 32;
    const bool has_steps = usage_.is_light && numbers_.points >= many_points;
    add_level(order[0], width);
    add_steps(walked,
              has_steps ? static_cast<int>(power_below(std::min<Index>(2, extent(walked)))) : 1);
    add_level(order[1], 256 / width);
    gpu_tiles(true);
  }

  /// The size, at most `most`, of the fewest equal parts of a dimension.
  [[nodiscard]] Index even_part(int dimension, Index most) const {
    return divide_up(extent(dimension), divide_up(extent(dimension), most));
  }

  void cpu_tiles(const std::array<Index, max_rank>& tile) {
    shape_.is_tiled = true;
    numbers_.tiles = 1;
    for (int i = 0; i < space_.rank; ++i) {
      numbers_.dimensions[i].tile = tile[i];
      numbers_.tiles *= numbers_.dimensions[i].radix = divide_up(extent(i), tile[i]);
    }
    numbers_.chunk = call_.pattern == Pattern::loop ? 1 : divide_up(numbers_.tiles, 1024);
    numbers_.groups = divide_up(numbers_.tiles, numbers_.chunk);
  }

  void add_level(int dimension, int size) {
    shape_.levels[shape_.level_count++] = {dimension, size};
  }

  void add_steps(int dimension, int steps) {
    shape_.step_level = shape_.level_count;
    shape_.steps = steps;
    add_level(dimension, steps);
  }

  /// Kiln's own tiles start at multiples of their width, which keeps rows aligned, and give way to
  /// a flat walk if too much of them would lie outside the box.
  void gpu_tiles(bool are_own) {
    std::array<Index, max_rank> tile{};
    tile.fill(1);
    for (int k = 0; k < shape_.level_count; ++k)
      tile[shape_.levels[k].dimension] *= shape_.levels[k].size;
    auto dimensions = numbers_.dimensions;
    Index tiles = 1;
    double filled = 1;
    for (int i = 0; i < space_.rank; ++i) {
      Numbers::Dimension& each = dimensions[i];
      const bool is_aligned =
          are_own && i == shape_.order[0] && i != shape_.levels[shape_.step_level].dimension;
      each.tile = is_aligned ? each.first & -tile[i] : each.first;
      tiles *= each.radix = divide_up(each.last - each.tile, tile[i]);
      filled *= static_cast<double>(extent(i)) / static_cast<double>(each.radix * tile[i]);
    }
    if (are_own && filled < 0.4) {
      shape_.level_count = shape_.step_level = 0;
      shape_.steps = 1;
      return;
    }
    shape_.is_tiled = true;
    numbers_.dimensions = dimensions;
    numbers_.tiles = tiles;
  }

  const Call& call_;
  const detail::IndexSpace& space_;
  const Usage& usage_;
  Index cpu_parts_;
  Shape& shape_;
  Numbers& numbers_;
};

}  // namespace

void arrange_box(const Call& call, const Usage& usage, Index cpu_parts, Shape& shape,
                 Numbers& numbers) {
  Tiler(call, usage, cpu_parts, shape, numbers).arrange();
}

}  // namespace kiln::patterns
