#include "patterns/plan.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::patterns {
namespace {

using detail::Call;
using detail::Pattern;

int knob(const char* name, int usual) {
  static const bool on = std::getenv("KNOBS") != nullptr;
  const char* value = on ? std::getenv(name) : nullptr;
  return value != nullptr ? std::atoi(value) : usual;
}

constexpr Index narrow_limit = Index{1} << 30;
constexpr Index most_points = Index{1} << 62;
/// What a group's values may take of any GPU's shared memory.
constexpr std::size_t shared_budget = 32 << 10;
constexpr Index most_gpu_parts = 8192;
/// With fewer points, a GPU is better filled by one point for each thread.
constexpr Index many_points = 1 << 20;

Index divide_up(Index a, Index b) { return b == 1 ? a : (a + b - 1) / b; }

Index power_above(Index n) { return static_cast<Index>(std::bit_ceil<std::uint64_t>(n)); }

Index power_below(Index n) { return static_cast<Index>(std::bit_floor<std::uint64_t>(n)); }

bool takes_gpu_schedules(const DeviceInfo& device) {
  static const bool is_forced = environment_variable("KILN_PATTERN_SCHEDULE") == "gpu";
  return device.is_gpu || is_forced;
}

/// Whether a group may wait for one before it. NVIDIA's GPUs start groups in order, as does
/// `check`.
bool starts_groups_in_order(const DeviceInfo& device) {
  return device.architecture.starts_with("sm_") || device.architecture == "interpreter";
}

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

class Planner {
 public:
  Planner(const Call& call, const Usage& usage, const DeviceInfo& device, Plan& plan)
      : call_(call),
        space_(call.space),
        usage_(usage),
        device_(device),
        shape_(plan.shape),
        numbers_(plan.numbers) {}

  void plan() {
    shape_.is_gpu = takes_gpu_schedules(device_);
    measure();
    if (shape_.is_gpu) {
      const auto fitting =
          static_cast<Index>(shared_budget / std::max<std::size_t>(value_bytes(call_), 1));
      shape_.block = static_cast<int>(power_below(
          std::clamp<Index>(fitting, 1, std::min(knob("BLOCK", 256), device_.max_group_size))));
    }
    if (!shape_.is_gpu) shape_.steps = knob("LANES", 32);
    if (!shape_.is_gpu && (call_.pattern != Pattern::loop || space_.is_league))
      shape_.ahead = knob("AHEAD", 256);
    if (space_.is_league) return league();
    if (call_.pattern == Pattern::scan) return shape_.is_gpu ? gpu_scan() : cpu_scan();
    if (space_.rank > 1 || space_.has_tiles) box();
    if (!shape_.is_tiled) shape_.is_gpu ? gpu_flat() : cpu_flat();
    if (shape_.is_gpu) {
      const bool is_loop = call_.pattern == Pattern::loop;
      numbers_.chunk =
          is_loop ? 1
                  : std::max<Index>(divide_up(numbers_.tiles, knob("PARTS", most_gpu_parts)), 1);
      numbers_.groups = divide_up(numbers_.tiles, numbers_.chunk);
    }
    if (space_.rank > 1) set_divisors();
  }

 private:
  [[noreturn]] void refuse(const std::string& message) const {
    fail(ErrorKind::invalid_argument, "{}:{}: {}", usage_.origin.file, usage_.origin.line, message);
  }

  [[nodiscard]] Index extent(int dimension) const {
    return numbers_.dimensions[dimension].last - numbers_.dimensions[dimension].first;
  }

  void measure() {
    numbers_.points = 1;
    bool is_too_large = false;
    for (int i = 0; i < space_.rank; ++i) {
      const auto [first, given_last, tile] = space_.dimensions[i];
      const Index last = std::max(first, given_last);
      if (first <= -most_points / 2 || last >= most_points / 2) refuse("an index is past 2^61");
      if (space_.has_tiles && tile < 1)
        refuse(fmt::format("a tile cannot have the extent {}", tile));
      numbers_.dimensions[i] = {first, last, 0, last - first, 0, 0};
      is_too_large |= __builtin_mul_overflow(numbers_.points, last - first, &numbers_.points);
      shape_.is_wide |= first < -narrow_limit || last > narrow_limit;
    }
    if (is_too_large || numbers_.points > most_points) refuse("a box has more than 2^62 points");
    numbers_.tiles = numbers_.chunk = numbers_.round = 0;
    shape_.is_wide |= numbers_.points > narrow_limit;
    for (const detail::Capture& capture : call_.captures) {
      shape_.is_wide |= shape_.is_gpu && capture.view != nullptr && capture.view->is_wide;
    }
  }

  void set_divisors() {
    for (int i = 0; i < space_.rank && !shape_.is_wide; ++i) {
      Numbers::Dimension& dimension = numbers_.dimensions[i];
      const Index radix = std::max<Index>(dimension.radix, 1);
      dimension.shift = 31 + static_cast<Index>(std::bit_width<std::uint64_t>(radix - 1));
      dimension.factor = divide_up(Index{1} << dimension.shift, radix);
    }
  }

  /// Whether waking a CPU's threads would take longer than the work.
  [[nodiscard]] bool is_too_small_to_share() const {
    return usage_.is_cheap && numbers_.points <= 2048;
  }

  /// A reduction's parts depend on its size alone, so that its result does too.
  [[nodiscard]] Index cpu_parts() const {
    if (is_too_small_to_share()) return 1;
    if (call_.pattern == Pattern::loop) return device_.compute_units;
    return numbers_.points < 1 << 18 ? 64 : numbers_.points < 1 << 22 ? 256 : 1024;
  }

  void cpu_flat() {
    const Index parts = cpu_parts();
    numbers_.chunk = divide_up(numbers_.points, parts);
    if (numbers_.chunk > 512) numbers_.chunk = (numbers_.chunk + 31) & -32;
    numbers_.groups = parts == 1 || numbers_.points == 0
                          ? std::min<Index>(numbers_.points, 1)
                          : divide_up(numbers_.points, numbers_.chunk);
  }

  void gpu_flat() {
    if (usage_.is_light && numbers_.points >= many_points) {
      shape_.steps = knob("STEPS", call_.pattern == Pattern::loop ? 2 : 8);
    }
    numbers_.tiles = divide_up(numbers_.points, Index{shape_.block} * shape_.steps);
  }

  void box() {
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

  void given_tiles() {
    shape_.ahead = 0;
    std::array<Index, max_rank> tile{};
    Index places = 1;
    for (int k = 0; k < space_.rank; ++k) {
      const int i = shape_.order[k];
      tile[i] = std::min(space_.dimensions[i].tile, power_above(extent(i)));
      if (!shape_.is_gpu) continue;
      if (tile[i] > narrow_limit / places) refuse("a GPU's tile cannot have more than 2^30 points");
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
      tile[fastest] = knob("TF", 32);
      tile[rival] = knob("TG", 32);
      shape_.ahead = knob("AHEAD", 32);
      return cpu_tiles(tile);
    }
    const int a = knob("A", 8), b = knob("B", 1);
    add_level(fastest, a);
    add_level(rival, 32 / a);
    add_level(fastest, b);
    add_level(rival, shape_.block / 32 / b);
    add_steps(knob("SF", 0) ? fastest : rival, usage_.is_light ? knob("STEPS", 2) : 1);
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
      shape_.ahead = 0;
      std::array<Index, max_rank> tile{};
      tile.fill(1);
      tile[order[0]] = even_part(order[0], 2048);
      tile[order[1]] =
          even_part(order[1], std::max<Index>(knob("PLANE", 32768) / tile[order[0]], 4));
      const Index columns =
          divide_up(extent(order[0]), tile[order[0]]) * divide_up(extent(order[1]), tile[order[1]]);
      const Index cuts = divide_up(
          call_.pattern == Pattern::loop ? knob("CUTS", 4) * cpu_parts() : cpu_parts(), columns);
      tile[walked] = divide_up(extent(walked), cuts);
      return cpu_tiles(tile);
    }
    const int width = std::min(extent(order[0]) > 96 ? knob("A", 64) : 32, shape_.block);
    const bool has_steps = usage_.is_light && numbers_.points >= many_points;
    add_level(order[0], width);
    add_steps(walked,
              has_steps
                  ? static_cast<int>(power_below(std::min<Index>(knob("STEPS", 2), extent(walked))))
                  : 1);
    add_level(order[1], shape_.block / width);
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

  void gpu_scan() {
    shape_.block = std::min(shape_.block, knob("SB", 128));
    // An odd number of steps keeps the threads' runs in different banks of shared memory.
    const auto fitting = static_cast<int>(shared_budget / shape_.block / value_bytes(call_));
    shape_.steps =
        knob("STEPS", std::clamp((fitting - 1) | 1, 1,
                                 usage_.is_light && numbers_.points >= many_points ? 31 : 7));
    shape_.is_single_pass = starts_groups_in_order(device_);
    numbers_.groups =
        std::max<Index>(divide_up(numbers_.points, Index{shape_.block} * shape_.steps), 1);
  }

  /// Each round's entries are read twice, the second time from the cache.
  void cpu_scan() {
    const bool is_alone = device_.compute_units == 1 || is_too_small_to_share();
    numbers_.chunk =
        is_alone ? std::max<Index>(numbers_.points, 1)
                 : std::clamp<Index>(divide_up(numbers_.points, 64), 1, knob("CHUNK", 16384));
    numbers_.groups = std::max<Index>(divide_up(numbers_.points, numbers_.chunk), 1);
    numbers_.round = std::max<Index>(Index{knob("ROUND", 4)} * device_.compute_units,
                                     numbers_.chunk < 1024 ? 64 : 1);
  }

  void league() {
    const int lanes = space_.vector_length;
    if (numbers_.points > INT32_MAX) refuse("a league cannot have more than 2^31 - 1 teams");
    if (lanes < 0 || lanes > 32 || (lanes & (lanes - 1)) != 0) {
      refuse(fmt::format("a vector length is 1, 2, 4, 8, 16 or 32, not {}", lanes));
    }
    const int most = std::min(1024, device_.max_group_size);
    const int asked = space_.team_size;
    if (asked < 0 || asked > most / (shape_.is_gpu ? std::max(lanes, 1) : 1)) {
      refuse(fmt::format("a team cannot have {} threads of {} lanes; the most in all is {}", asked,
                         std::max(lanes, 1), most));
    }
    int threads = std::max(asked, 1);
    if (shape_.is_gpu) {
      const int usual =
          usage_.uses_lanes ? static_cast<int>(power_below(std::min(32, most / threads))) : 1;
      shape_.vector_length = lanes > 0 ? lanes : usual;
      const int block = std::min(shape_.block, usage_.uses_lanes ? 256 : knob("TEAM", 128));
      if (asked == 0 && usage_.uses_threads) threads = std::max(block / shape_.vector_length, 1);
    }
    shape_.block = threads * shape_.vector_length;
    numbers_.groups = numbers_.points;
  }

  const Call& call_;
  const detail::Space& space_;
  const Usage& usage_;
  const DeviceInfo& device_;
  Shape& shape_;
  Numbers& numbers_;
};

}  // namespace

bool Shape::operator==(const Shape& other) const {
  const auto fields = [](const Shape& s) {
    return std::tie(s.is_gpu, s.is_wide, s.is_tiled, s.is_single_pass, s.level_count, s.step_level,
                    s.order, s.block, s.steps, s.vector_length, s.ahead);
  };
  return fields(*this) == fields(other) &&
         std::equal(levels.begin(), levels.begin() + level_count, other.levels.begin());
}

Plan::Plan(const Call& call, const Usage& usage, const DeviceInfo& device) {
  Planner(call, usage, device, *this).plan();
}

std::size_t value_bytes(const Call& call) {
  std::size_t alignment = 1;
  std::size_t bytes = 0;
  for (const detail::Reduction& each : call.reductions)
    alignment = std::max(alignment, each.type->alignment);
  for (const detail::Reduction& each : call.reductions)
    bytes += (each.type->size + alignment - 1) & -alignment;
  return bytes;
}

Index scratch_capacity(const detail::ViewState& scratch) {
  const Index entries = std::max<Index>(scratch.size, 1);
  if (entries * scratch.type->size > 8 << 10) return entries;
  const Index step = std::max<Index>(power_below(entries) / 4, 1);
  return divide_up(entries, step) * step;
}

}  // namespace kiln::patterns
