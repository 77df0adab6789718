#include "patterns/plan.hpp"

#include <algorithm>
#include <bit>

#include "patterns/tiles.hpp"
#include "runtime/state.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::patterns {
namespace {

using detail::Call;
using detail::Pattern;

constexpr Index most_points = Index{1} << 62;
/// What a group's values may take of any GPU's shared memory.
constexpr std::size_t shared_budget = 32 << 10;
constexpr Index most_gpu_parts = 8192;
/// What a CPU's thread scans at a time, so that it stays in its own cache.
constexpr Index cached_points = 65536;

bool takes_gpu_schedules(const DeviceInfo& device) {
  static const bool is_forced = environment_variable("KILN_PATTERN_SCHEDULE") == "gpu";
  return device.is_gpu || is_forced;
}

class Planner {
 public:
  Planner(const Call& call, const Usage& usage, const detail::Hardware& hardware, Plan& plan)
      : call_(call),
        space_(call.space),
        usage_(usage),
        device_(hardware.info),
        backend_(*hardware.backend),
        shape_(plan.shape),
        numbers_(plan.numbers) {}

  void plan() {
    shape_.is_gpu = takes_gpu_schedules(device_);
    measure();
    if (shape_.is_gpu) {
      const auto fitting =
          static_cast<Index>(shared_budget / std::max<std::size_t>(value_bytes(call_), 1));
      shape_.block = static_cast<int>(
          power_below(std::clamp<Index>(fitting, 1, std::min(256, device_.max_group_size))));
    }

    if (space_.is_league) return league();
    if (call_.pattern == Pattern::scan) return shape_.is_gpu ? gpu_scan() : cpu_scan();
    if (space_.rank > 1 || space_.has_tiles) {
      arrange_box(call_, usage_, cpu_parts(), shape_, numbers_);
    }
    if (!shape_.is_tiled) shape_.is_gpu ? gpu_flat() : cpu_flat();
    if (shape_.is_gpu) {
      const bool is_loop = call_.pattern == Pattern::loop;
      numbers_.chunk = is_loop ? 1 : std::max<Index>(divide_up(numbers_.tiles, most_gpu_parts), 1);
      numbers_.groups = divide_up(numbers_.tiles, numbers_.chunk);
    }
    if (space_.rank > 1) set_divisors();
  }

 private:
  [[noreturn]] void refuse(const std::string& message) const {
    fail(ErrorKind::invalid_argument, "{}:{}: {}", usage_.origin.file, usage_.origin.line, message);
  }

  void measure() {
    Index points = 1;
    bool is_wide = false;
    bool is_too_large = false;
    for (int i = 0; i < space_.rank; ++i) {
      const auto [first, given_last, tile] = space_.dimensions[i];
      const Index last = std::max(first, given_last);
      if (first <= -most_points / 2 || last >= most_points / 2) refuse("an index is past 2^61");
      if (space_.has_tiles && tile < 1)
        refuse(fmt::format("a tile cannot have the extent {}", tile));
      numbers_.dimensions[i] = {first, last, 0, last - first, 0, 0};
      is_too_large |= __builtin_mul_overflow(points, last - first, &points);
      is_wide |= first < -narrow_limit || last > narrow_limit;
    }
    if (is_too_large || points > most_points) refuse("a box has more than 2^62 points");
    numbers_.tiles = numbers_.chunk = numbers_.round = 0;
    is_wide |= points > narrow_limit;
    for (const detail::Capture& capture : call_.captures) {
      if (!shape_.is_gpu) break;  // A CPU's offsets always have 64 bits.
      is_wide |= capture.view != nullptr && capture.view->is_wide;
    }
    numbers_.points = points;
    shape_.is_wide = is_wide;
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
    numbers_.chunk = parts == 1 ? numbers_.points : divide_up(numbers_.points, parts);
    if (numbers_.chunk > 512) numbers_.chunk = (numbers_.chunk + 31) & -32;
    numbers_.groups = parts == 1 || numbers_.points == 0
                          ? std::min<Index>(numbers_.points, 1)
                          : divide_up(numbers_.points, numbers_.chunk);
  }

  void gpu_flat() {
    if (usage_.is_light && numbers_.points >= many_points) {
      shape_.steps = call_.pattern == Pattern::loop ? 2 : 8;
    }
    numbers_.tiles = divide_up(numbers_.points, Index{shape_.block} * shape_.steps);
  }

  void gpu_scan() {
    shape_.block = std::min(shape_.block, 128);
    // An odd number of steps keeps the threads' runs in different banks of shared memory.
    const auto fitting = static_cast<int>(shared_budget / shape_.block / value_bytes(call_));
    shape_.steps = std::clamp((fitting - 1) | 1, 1,
                              usage_.is_light && numbers_.points >= many_points ? 31 : 7);
    shape_.is_single_pass = backend_.starts_groups_in_order;
    numbers_.groups =
        std::max<Index>(divide_up(numbers_.points, Index{shape_.block} * shape_.steps), 1);
  }

  /// Each round's entries are read twice, the second time from the cache.
  void cpu_scan() {
    const bool is_alone = device_.compute_units == 1 || is_too_small_to_share();
    numbers_.chunk = is_alone ? std::max<Index>(numbers_.points, 1)
                              : std::clamp<Index>(divide_up(numbers_.points, 64), 1, cached_points);
    numbers_.groups = std::max<Index>(divide_up(numbers_.points, numbers_.chunk), 1);
    numbers_.round =
        std::min(divide_up(cached_points, numbers_.chunk) * device_.compute_units, numbers_.groups);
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
      const int block = std::min(shape_.block, usage_.uses_lanes ? 256 : 128);
      if (asked == 0 && usage_.uses_threads) threads = std::max(block / shape_.vector_length, 1);
    }
    shape_.block = threads * shape_.vector_length;
    numbers_.groups = numbers_.points;
  }

  const Call& call_;
  const detail::IndexSpace& space_;
  const Usage& usage_;
  const DeviceInfo& device_;
  const backend::Backend& backend_;
  Shape& shape_;
  Numbers& numbers_;
};

}  // namespace

bool Shape::operator==(const Shape& other) const {
  const auto fields = [](const Shape& s) {
    return std::tie(s.is_gpu, s.is_wide, s.is_tiled, s.is_single_pass, s.level_count, s.step_level,
                    s.order, s.block, s.steps, s.vector_length, s.prefetches);
  };
  return fields(*this) == fields(other) &&
         std::equal(levels.begin(), levels.begin() + level_count, other.levels.begin());
}

Plan::Plan(const Call& call, const Usage& usage, const detail::Hardware& hardware) {
  Planner(call, usage, hardware, *this).plan();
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
