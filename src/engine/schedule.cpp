#include "engine/schedule.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "support/fail.hpp"

namespace kiln::engine {
namespace {

/// The values that a thread can hold in registers and still leave room for work.
constexpr int values_in_registers = 96;
/// A thread's gathers are not coalesced with its neighbours', which outweighs all else past this.
constexpr int most_nodes_for_a_thread = 9;
/// Shared memory that is kept free for group reductions.
constexpr std::size_t reduction_bytes = 2048;

/// More shared memory for dealing outputs would cost `threads` its occupancy.
constexpr std::size_t most_dealt_bytes = std::size_t{48} << 10;

/// The arrays of a CPU thread's batch must stay well inside its stack, and a GPU thread's near its
/// caches.
constexpr std::size_t most_stack_bytes = std::size_t{3} << 20;
constexpr std::size_t most_thread_bytes = std::size_t{64} << 10;

int simd_lanes(const DeviceInfo& device, Precision precision) {
  return std::clamp(device.vector_bytes / static_cast<int>(bytes_of(precision)), 2, 16);
}

void check_lanes(int batch) {
  require(batch >= 1 && batch <= 16 && std::has_single_bit(static_cast<unsigned>(batch)),
          "the lanes schedule takes a batch of 1, 2, 4, 8 or 16 elements, not {}", batch);
}

/// Whether every field has a node at each end, and the rule a point near each, alike on both sides.
bool suits_points(const Plan& plan) {
  if (plan.is_dense() || plan.q() != 2) return false;
  const Quadrature& rule = plan.basis.rule();
  const auto suits = [&](const Channel& channel) {
    return !channel.basis || (channel.route != Route::squared && channel.basis->rule() == rule &&
                              channel.basis->nodes() == std::vector{-1.0, 1.0});
  };
  return rule.points[0] < 0 && rule.points[0] == -rule.points[1] && rule.weights.size() == 2 &&
         rule.weights[0] == rule.weights[1] && std::ranges::all_of(plan.in.channels, suits) &&
         std::ranges::all_of(plan.out.channels, suits);
}

void map_points(const Plan& plan, Tuning& tuning) {
  const int width = plan.basis.points_per_element();
  settle(tuning.batch, std::max(32, plan.device.info().sub_group_size) / width);
  settle(tuning.resident, 384);
  settle(tuning.prefetch, 1);
  tuning.batch = std::min(tuning.batch, plan.device.info().max_group_size / width);
  tuning.padding = 0;
}

/// Stored data is laid out for one schedule, and is most of the traffic: follow it where possible.
Schedule choose_schedule(const Plan& plan) {
  const int cubes = std::max(plan.in.cubes(), plan.out.cubes());
  const auto is_direct = [](const Channel& input) {
    return input.route == Route::direct && input.has_gradient;
  };
  const int direct = std::ranges::any_of(plan.in.channels, is_direct) ? 4 : 0;
  const Schedule preferred = default_schedule(plan.device.info(), plan.basis, cubes + direct);
  if (plan.is_dense()) return preferred == Schedule::lanes ? preferred : dense_schedule(plan);
  const int stored = plan.largest_stored_input();
  if (preferred == Schedule::lines && suits_points(plan)) return Schedule::points;
  if (preferred != Schedule::threads || stored < 0) return preferred;
  return plan.in.channels[stored].map().layout.lanes > 1 ? Schedule::threads : Schedule::lines;
}

/// How many components can each have a thread of their own; or 1. A form's function that treats
/// every component alike and alone says so by defining `kiln_componentwise` as their number.
int spread_of(const Plan& plan) {
  const Defines& defines = plan.function().options.defines;
  const auto promise = defines.find("kiln_componentwise");
  if (promise == defines.end() || plan.is_diagonal()) return 1;
  const auto is_spread = [&](const Channel& channel) {
    return channel.is_active() && channel.needs_cubes() &&
           std::to_string(channel.components()) == promise->second.text();
  };
  const auto is_loaded = [](const Channel& input) {
    return !input.is_active() && (input.route == Route::stored || input.route == Route::constant);
  };
  const auto suits = [&](const Channel& input) { return is_spread(input) || is_loaded(input); };
  const bool can_spread = plan.out.channels.size() == 1 && is_spread(plan.out.channels[0]) &&
                          std::ranges::all_of(plan.in.channels, suits);
  return can_spread ? plan.out.channels[0].components() : 1;
}

/// What was measured to bear on the best settings of `lines`.
struct Weight {
  Weight(const Plan& plan, int most_threads)
      : q(plan.q()),
        cubes(std::max(plan.in.cubes(), plan.out.cubes())),
        interpolates(!plan.basis.is_collocated()),
        is_square(plan.basis.order() + 1 == q),
        is_single(plan.precision == Precision::fp32),
        takes_gradient(std::ranges::any_of(plan.in.channels, &Channel::has_gradient)) {
    for (const Channel& output : plan.out.channels) {
      if (!output.needs_cubes()) continue;
      components += output.components();
      has_gradient |= output.has_gradient;
    }
    if (plan.dimension() < 3) return;
    // Each component's thread works out the indices again. That pays where lines are long, or where
    // a slab alone fills its warps badly.
    bool spreads = interpolates && q >= 7;
    if (has_gradient) spreads = interpolates ? q >= 6 && q != 8 && q != 10 : q >= 3 && q <= 7;
    if (spreads && plan.slab() * components <= most_threads) spread = spread_of(plan);
    if (!interpolates) return;
    // Branches halve the barriers and save a quarter of the passes or more, but take registers.
    branches = has_gradient
                   ? (plan.basis.order() == 1 && cubes <= 6) || (cubes <= 2 && q >= 8 && q <= 10)
                   : spread > 1 && is_single;
  }

  /// Interpolation makes many short phases, which need many threads to hide their latency. Long
  /// lines need registers more.
  [[nodiscard]] int resident() const {
    if (spread > 1 && (takes_gradient || has_gradient)) {
      return is_single ? 1536 : (q <= (interpolates ? 7 : 5) ? 1024 : 768);
    }
    if (spread > 1) return q <= 9 ? 1600 : 1280;
    const int values = cubes * q / (is_single ? 2 : 1);
    if (values <= 14 && interpolates) return branches ? 640 : 1024;
    if (values <= (interpolates ? 36 : 24) && components > 1 && has_gradient) return 640;
    if (values <= 44) return 512;
    return values <= 64 ? 384 : 256;
  }

  /// Few threads cannot hide the wait for point data; but the L2 cache must hold all that they ask
  /// for.
  [[nodiscard]] bool prefetches() const {
    if (spread > 1) return takes_gradient || has_gradient || q >= 9;
    return components > 1 && has_gradient && (q <= (interpolates ? 8 : 4) || q == 8);
  }

  /// Groups of three elements leave fewer threads idle where two would fill a warp badly. Small
  /// groups wait less at barriers, where they fill their warps.
  [[nodiscard]] int batch(int slab) const {
    if (spread > 1) return std::max(1, 96 / (slab * spread));
    int threads = 128;
    if (components > 1 && interpolates && slab >= 49 && slab <= 64) threads = 192;
    const bool suits_two_warps =
        slab == 64 || (slab == 16 && is_square) || (slab == 9 && !branches);
    if (components > 1 && has_gradient && suits_two_warps) threads = 64;
    return std::max(1, threads / slab);
  }

  int q;
  int cubes;
  bool interpolates;
  bool is_square;  ///< Whether a line has as many nodes as points.
  bool is_single;
  bool takes_gradient;
  int components = 0;
  bool has_gradient = false;  ///< Among the outputs.
  int spread = 1;
  bool branches = false;
};

void map_lines(const Plan& plan, std::size_t limit, Mapping& mapping) {
  const DeviceInfo& device = plan.device.info();
  Tuning& tuning = mapping.tuning;
  const int slab = plan.slab();
  require(slab <= device.max_group_size,
          "elements of {} points a side need groups of {} threads, and device {} allows {}",
          plan.q(), slab, plan.device.name(), device.max_group_size);
  // The matrix units take lines that lie alone in their arrays.
  const Weight weight(plan, tuning.tensor_cores == 1 ? slab : device.max_group_size);
  settle(tuning.batch, weight.batch(slab));
  settle(tuning.resident, weight.resident());
  settle(tuning.padding, 1);
  settle(tuning.prefetch, weight.prefetches() ? 1 : 0);
  tuning.batch = std::min(tuning.batch, device.max_group_size / (slab * weight.spread));

  const std::size_t room = limit / bytes_of(plan.precision);
  bool branches = weight.branches && tuning.tensor_cores != 1;
  const auto fits = [&](bool is_padded) {
    mapping.lines = lay_out_lines(plan, tuning.batch, weight.spread, branches, is_padded);
    return std::cmp_less_equal(mapping.lines.size, room);
  };
  branches = branches && fits(false);
  while (tuning.batch > 1 && !fits(false)) --tuning.batch;
  if (tuning.padding == 1 && fits(true)) return;
  mapping.scratch_is_global = !fits(false);
  tuning.padding = 0;
}

void map_batches(const Plan& plan, std::size_t limit, Mapping& mapping) {
  const DeviceInfo& device = plan.device.info();
  Tuning& tuning = mapping.tuning;
  const int stored = plan.largest_stored_input();
  if (tuning.schedule == Schedule::threads) {
    // A group of one warp does not wait at the barrier before it deals.
    const bool deals = plan.out.channels.size() == 1 && is_dealt(plan.out.channels[0]);
    settle(tuning.batch, deals ? std::max(32, device.sub_group_size) : 128);
    settle(tuning.resident, deals && plan.in.cubes() <= 3 ? 384 : 256);
    tuning.batch = std::min(tuning.batch, device.max_group_size);
    tuning.padding = 0;
    tuning.prefetch = 0;
    if (deals) {
      const RestrictionState& map = plan.out.channels[0].map();
      const int entries = tuning.batch * map.nodes_per_element() * map.components;
      const std::size_t bytes =
          entries * bytes_of(plan.precision) + entries / map.components * sizeof(std::int32_t);
      const bool fits = bytes <= std::min(limit, most_dealt_bytes);
      mapping.dealt_entries = fits ? entries : 0;
    }
  } else {
    const int lanes = stored < 0 ? 1 : plan.in.channels[stored].map().layout.lanes;
    settle(tuning.batch, lanes > 1 && lanes <= 16 ? lanes : simd_lanes(device, plan.precision));
    check_lanes(tuning.batch);
    // Slabs that are a multiple of 512 bytes apart would share a few sets of the first-level cache.
    const std::size_t slab_bytes = bytes_of(plan.precision) * plan.slab() * tuning.batch;
    settle(tuning.padding, slab_bytes % 512 == 0 ? 1 : 0);
    settle(tuning.prefetch, 1);
    tuning.resident = 0;
  }
  if (plan.is_dense()) tuning.padding = 0;
  mapping.slab_pitch = plan.slab() + 2 * tuning.padding;
}

}  // namespace

Schedule default_schedule(const DeviceInfo& device, const Basis& basis, int cubes) {
  if (!device.is_gpu) return Schedule::lanes;
  if (!basis.is_tensor()) return Schedule::threads;
  const bool is_small = cubes * basis.points_per_element() <= values_in_registers &&
                        basis.nodes_per_element() <= most_nodes_for_a_thread;
  return is_small ? Schedule::threads : Schedule::lines;
}

LocalLayout point_layout(const DeviceInfo& device, const Basis& basis, int components,
                         const OperatorOptions& options) {
  Schedule schedule = options.tuning.schedule;
  if (schedule == Schedule::automatic || schedule == Schedule::unfused) {
    schedule = default_schedule(device, basis, 2);
  }
  const int dimension = basis.is_tensor() ? basis.dimension() : 1;
  const int q = basis.is_tensor() ? basis.rule().size() : basis.points_per_element();
  if (schedule == Schedule::points && q == 2) {
    return LocalLayout::by_slabs(dimension, q, components, axis_s, thread_lanes >> dimension);
  }
  if ((schedule == Schedule::lines || schedule == Schedule::points) && dimension > 1) {
    return LocalLayout::by_slabs(dimension, q, components, own_axis(basis), 1);
  }
  if (schedule != Schedule::lanes) {
    return LocalLayout::by_slabs(dimension, q, components, axis_s, thread_lanes);
  }
  int lanes = options.tuning.batch;
  settle(lanes, simd_lanes(device, options.precision));
  check_lanes(lanes);
  // A point's components lie together, so that a CPU reads one stream.
  return {lanes, LocalLayout::by_nodes(dimension, q, components, 1).strides, 1};
}

bool fits_device(const Plan& plan) {
  const DeviceInfo& device = plan.device.info();
  const Schedule schedule = choose_schedule(plan);
  if (schedule == Schedule::lines && plan.dimension() > 1)
    return plan.slab() <= device.max_group_size;
  if (schedule != Schedule::lanes && !plan.is_dense()) return true;
  std::size_t values = 0;
  for (const Side* side : {&plan.in, &plan.out}) {
    // A thread goes through a dense element point by point.
    const bool holds_points = schedule == Schedule::lanes || !plan.is_dense();
    std::size_t own = holds_points ? std::size_t{1} * side->cubes() * plan.q() * plan.slab() : 0;
    for (const Channel& channel : side->channels) {
      own +=
          channel.components() * (channel.basis ? channel.map().nodes_per_element() : plan.slab());
    }
    values = plan.is_dense() ? values + 2 * own : std::max(values, own);
  }
  const std::size_t bytes = values * bytes_of(plan.precision);
  if (schedule == Schedule::lanes)
    return bytes * simd_lanes(device, plan.precision) <= most_stack_bytes;
  return bytes <= most_thread_bytes;
}

Mapping map_to_device(const Plan& plan, const Tuning& wanted, std::size_t shared_memory_bytes) {
  require(
      wanted.batch != 0 && wanted.padding <= 1 && wanted.prefetch <= 1 && wanted.tensor_cores <= 1,
      "in the settings '{}', batch must be positive and a switch 0 or 1", wanted.to_string());
  Mapping mapping{wanted};
  Tuning& tuning = mapping.tuning;
  if (tuning.schedule == Schedule::automatic) tuning.schedule = choose_schedule(plan);
  if (tuning.schedule == Schedule::points && !suits_points(plan)) tuning = {Schedule::lines};
  // In one dimension an element is a single line.
  if (tuning.schedule == Schedule::lines && plan.dimension() == 1 && !plan.is_dense()) {
    tuning.schedule = Schedule::threads;
  }

  const std::size_t available = plan.device.info().shared_memory_bytes;
  std::size_t limit =
      shared_memory_bytes > 0 ? std::min(shared_memory_bytes, available) : available;
  limit -= std::min(limit, reduction_bytes);
  if (plan.is_dense() && tuning.schedule != Schedule::lanes) {
    mapping.group = map_dense_group(plan, limit, tuning);
  } else if (tuning.schedule == Schedule::lines) {
    map_lines(plan, limit, mapping);
  } else if (tuning.schedule == Schedule::points) {
    map_points(plan, tuning);
  } else {
    map_batches(plan, limit, mapping);
  }
  if (tuning.schedule != Schedule::lines || plan.precision != Precision::fp64 ||
      mapping.scratch_is_global || plan.is_dense()) {
    tuning.tensor_cores = 0;
  }
  settle(tuning.tensor_cores, 0);
  return mapping;
}

}  // namespace kiln::engine
