#include "engine/schedule.hpp"

#include <algorithm>
#include <bit>

#include "engine/bank_conflicts.hpp"
#include "engine/dense_tables.hpp"
#include "support/fail.hpp"

namespace kiln::engine {
namespace {

/// The values that a thread can hold in registers and still leave room for work.
constexpr int values_in_registers = 96;
/// A thread's gathers are not coalesced with its neighbours', which outweighs all else past this.
constexpr int most_nodes_for_a_thread = 9;
/// Shared memory that is kept free for group reductions.
constexpr std::size_t reduction_bytes = 2048;

/// For a group of dense elements: the most threads for each, the numbers at points that each of
/// them should have in shared memory, and the most of that memory.
constexpr int most_dense_width = 6;
constexpr int numbers_for_a_thread = 64;
constexpr std::size_t most_dense_shared_bytes = std::size_t{96} << 10;

/// The arrays of a CPU thread's batch must stay well inside its stack, and a GPU thread's near its
/// caches.
constexpr std::size_t most_stack_bytes = std::size_t{3} << 20;
constexpr std::size_t most_thread_bytes = std::size_t{64} << 10;

void settle(int& setting, int preferred) {
  if (setting < 0) setting = preferred;
}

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
  settle(tuning.batch, 128 / width);
  settle(tuning.resident, 384);
  settle(tuning.prefetch, 1);
  tuning.batch = std::min(tuning.batch, plan.device.info().max_group_size / width);
  tuning.padding = 0;
}

/// Calls `visit(is_output, channel, stack)` for each dense channel that differs between points.
template <class Visit>
void for_each_varying(const Plan& plan, const Visit& visit) {
  for (const bool is_output : {false, true}) {
    const std::vector<Channel>& channels = (is_output ? plan.out : plan.in).channels;
    for (std::size_t i = 0; i < channels.size(); ++i) {
      const Stack& stack = plan.tables->stacks[is_output][i];
      if (channels[i].basis && !stack.is_uniform) visit(is_output, channels[i], stack);
    }
  }
}

/// A thread for each component, if they are few.
int dense_width(const Plan& plan) {
  int components = 1;
  for_each_varying(plan, [&](bool, const Channel& channel, const Stack&) {
    components = std::max(components, channel.components());
  });
  const int turns = (components + most_dense_width - 1) / most_dense_width;
  return (components + turns - 1) / turns;
}

void map_dense_group(const Plan& plan, std::size_t limit, Mapping& mapping) {
  Tuning& tuning = mapping.tuning;
  DenseGroup& group = mapping.group;
  const DenseTables& tables = *plan.tables;
  std::array<int, 2> numbers{};
  int values = 0;
  int nodes = 0;
  for_each_varying(plan, [&](bool is_output, const Channel& channel, const Stack& stack) {
    numbers[is_output] += channel.components() * stack.quantities;
    nodes = std::max(nodes, stack.nodes);
    if (channel.adds_to_shared_nodes())
      values = std::max(values, channel.components() * stack.nodes);
  });
  group.numbers = std::max({numbers[0], numbers[1], 1});
  const auto room =
      static_cast<int>(std::min(limit - std::min(limit, reduction_bytes), most_dense_shared_bytes) /
                       bytes_of(plan.precision));
  if (tuning.schedule == Schedule::lines) group.width = dense_width(plan);
  if (tables.has_steps) {
    group.round = tables.points;
  } else if (group.width > 1) {
    const int turns = std::max(1, numbers_for_a_thread / group.numbers);
    group.round = std::min(tables.points, turns * group.width);
  }
  int exchanged = group.width > 1 ? group.round * group.numbers : 0;
  if (exchanged > room) {
    group = {1, tables.has_steps ? tables.points : 1, group.numbers};
    exchanged = 0;
  }
  if (group.width == 1) tuning.schedule = Schedule::threads;

  settle(tuning.padding, 1);
  settle(tuning.prefetch, 1);
  settle(tuning.resident, nodes <= 10 ? 768 : (nodes <= 20 ? 512 : 256));
  if (tuning.batch < 0) {
    tuning.batch = group.width > 2 ? 64 : 128;
    const int each = std::max(exchanged, tuning.padding > 0 ? values + 1 : 0);
    while (tuning.batch > thread_lanes && tuning.batch * each > room / 2) tuning.batch /= 2;
  }
  tuning.batch = std::min({tuning.batch, plan.device.info().max_group_size / group.width,
                           exchanged > 0 ? room / exchanged : tuning.batch});
  if (tuning.padding > 0) group.most_staged = std::min(values, room / tuning.batch - 1);
  group.shared_entries =
      tuning.batch * std::max(exchanged, group.most_staged > 0 ? group.most_staged | 1 : 0);
}

/// Stored data is laid out for one schedule, and is most of the traffic: follow it where possible.
Schedule choose_schedule(const Plan& plan) {
  const int cubes = std::max(plan.in.cubes(), plan.out.cubes());
  const auto is_direct = [](const Channel& input) {
    return input.route == Route::direct && input.has_gradient;
  };
  const int direct = std::ranges::any_of(plan.in.channels, is_direct) ? 4 : 0;
  const Schedule preferred = default_schedule(plan.device.info(), plan.basis, cubes + direct);
  if (plan.is_dense()) return preferred == Schedule::lanes ? preferred : Schedule::lines;
  const int stored = plan.largest_stored_input();
  if (preferred == Schedule::lines && suits_points(plan)) return Schedule::points;
  if (preferred != Schedule::threads || stored < 0) return preferred;
  return plan.in.channels[stored].map().layout.lanes > 1 ? Schedule::threads : Schedule::lines;
}

int cubes_of(const Side& side, int dimension) {
  int count = 0;
  for (const Channel& channel : side.channels) {
    count += channel.components() * line_cubes(channel, dimension);
  }
  return count;
}

/// Interpolation makes many short phases, which need many threads to hide their latency. Long
/// lines need registers more.
int resident_threads(const Plan& plan) {
  const int values = std::max(plan.in.cubes(), plan.out.cubes()) * plan.q();
  if (values <= 14 && !plan.basis.is_collocated()) return 1024;
  if (values <= 44) return 512;
  return values <= 64 ? 384 : 256;
}

void map_lines(const Plan& plan, std::size_t limit, Mapping& mapping) {
  const DeviceInfo& device = plan.device.info();
  Tuning& tuning = mapping.tuning;
  const int slab = plan.slab();
  require(slab <= device.max_group_size,
          "elements of {} points a side need groups of {} threads, and device {} allows {}",
          plan.q(), slab, plan.device.name(), device.max_group_size);
  mapping.cubes =
      std::max(cubes_of(plan.in, plan.dimension()), cubes_of(plan.out, plan.dimension()));

  settle(tuning.batch, std::max(1, 128 / slab));
  settle(tuning.resident, resident_threads(plan));
  settle(tuning.padding, 1);
  settle(tuning.prefetch, 0);
  tuning.batch = std::min(tuning.batch, device.max_group_size / slab);

  const std::size_t entry = bytes_of(plan.precision);
  const std::size_t room = limit - std::min(limit, reduction_bytes);
  const CubeShape shape{plan.dimension(), plan.q(), mapping.cubes, static_cast<int>(entry)};
  const auto fits = [&] { return entry * tuning.batch * mapping.pitches.element <= room; };
  mapping.pitches = packed_pitches(shape);
  while (tuning.batch > 1 && !fits()) --tuning.batch;
  mapping.scratch_is_global = !fits();
  if (tuning.padding == 1 && !mapping.scratch_is_global) {
    mapping.pitches = padded_pitches(shape, tuning.batch);
    if (fits()) return;
  }
  mapping.pitches = packed_pitches(shape);
  tuning.padding = 0;
}

void map_batches(const Plan& plan, Mapping& mapping) {
  const DeviceInfo& device = plan.device.info();
  Tuning& tuning = mapping.tuning;
  const int stored = plan.largest_stored_input();
  if (tuning.schedule == Schedule::threads) {
    settle(tuning.batch, 128);
    settle(tuning.resident, 256);
    tuning.batch = std::min(tuning.batch, device.max_group_size);
    tuning.padding = 0;
    tuning.prefetch = 0;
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
  const int pitch = plan.slab() + 2 * tuning.padding;
  mapping.pitches = {plan.q(), pitch, pitch * plan.q(), 0};
}

}  // namespace

int line_cubes(const Channel& channel, int dimension) {
  if (!channel.needs_cubes()) return 0;
  if (channel.has_gradient) return dimension - 1;
  return channel.route == Route::collocated ? 0 : 1;
}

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
  int lanes = thread_lanes;
  if (schedule == Schedule::lanes) {
    lanes = options.tuning.batch;
    settle(lanes, simd_lanes(device, options.precision));
    check_lanes(lanes);
  }
  return LocalLayout::by_slabs(dimension, q, components, axis_s, lanes);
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
      wanted.batch != 0 && wanted.padding <= 2 && wanted.prefetch <= 1 && wanted.tensor_cores <= 1,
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
  const std::size_t limit =
      shared_memory_bytes > 0 ? std::min(shared_memory_bytes, available) : available;
  if (plan.is_dense() && tuning.schedule != Schedule::lanes) {
    map_dense_group(plan, limit, mapping);
  } else if (tuning.schedule == Schedule::lines) {
    map_lines(plan, limit, mapping);
  } else if (tuning.schedule == Schedule::points) {
    map_points(plan, tuning);
  } else {
    map_batches(plan, mapping);
  }
  if (tuning.schedule != Schedule::lines || plan.precision != Precision::fp64 ||
      mapping.scratch_is_global || plan.is_dense()) {
    tuning.tensor_cores = 0;
  }
  settle(tuning.tensor_cores, 0);
  return mapping;
}

}  // namespace kiln::engine
