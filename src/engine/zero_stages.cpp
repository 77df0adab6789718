#include "engine/zero_stages.hpp"

#include <algorithm>
#include <numeric>

#include "engine/scatter.hpp"
#include "runtime/capture.hpp"
#include "support/parallel.hpp"

namespace kiln::engine {
namespace {

/// What a stage moves for each multiprocessor. With four times this, zeros leave the L2 cache
/// unused.
constexpr std::size_t bytes_in_stage = std::size_t{64} << 10;
constexpr int least_stages = 4;
constexpr int most_stages = 64;
/// Each group that zeroes stalls its multiprocessor once; but with more entries it would be late.
constexpr std::int64_t entries_for_a_group = 8192;

}  // namespace

int groups_in_stage(const Plan& plan, const Mapping& mapping) {
  const backend::Backend& backend = *detail::Access::state(plan.device)->hardware->backend;
  const Tuning& tuning = mapping.tuning;
  const bool is_lines = tuning.schedule == Schedule::lines && !mapping.scratch_is_global;
  // The other schedules are bound by arithmetic, and were measured to gain nothing.
  if (!backend.starts_groups_in_order || backend.checks_accesses || plan.is_dense() ||
      (!is_lines && tuning.schedule != Schedule::threads) || plan.purpose != Purpose::apply ||
      plan.out.channels.size() != 1) {
    return 0;
  }
  const Channel& output = plan.out.channels.front();
  if (!output.adds_to_shared_nodes() || !output.map().is_exact ||
      shared_entries(output.restriction).blocks > 1) {
    return 0;
  }

  std::size_t entries = output.map().part_size() + output.map().indices.size() / 2;
  for (const Channel& input : plan.in.channels) entries += input.map().part_size();
  const int units = plan.device.info().compute_units;
  const std::size_t stages = entries * bytes_of(plan.precision) / (bytes_in_stage * units);
  const int groups = (plan.elements + tuning.batch - 1) / tuning.batch;
  const int threads = tuning.batch * (is_lines ? plan.slab() * mapping.lines.spread : 1);
  // A stage of fewer groups than run at once would wait for its zeros.
  const int working =
      std::max(units * std::max(1, tuning.resident / threads),
               groups / static_cast<int>(std::clamp<std::size_t>(stages, 1, most_stages)));
  return groups / working >= least_stages ? working : 0;
}

bool can_count_stages(const Device& device) {
  detail::DeviceState& state = *detail::Access::state(device);
  return detail::recording(*state.hardware) == nullptr &&
         !state.current_stream()->queue().is_captured_elsewhere();
}

ZeroStages plan_zero_stages(const Plan& plan, const Mapping& mapping) {
  ZeroStages zeros{.working = groups_in_stage(plan, mapping)};
  if (zeros.working == 0) return zeros;
  const Restriction& restriction = plan.out.channels.front().restriction;
  const RestrictionState& map = restriction.state();
  const std::int64_t count = shared_entries(restriction).count;
  const int elements = zeros.working * mapping.tuning.batch;
  zeros.stages = (plan.elements - 1) / elements + 1;
  const std::int64_t own =
      std::int64_t{mapping.tuning.batch} * map.nodes_per_element() * map.components;
  zeros.zeroing =
      static_cast<int>(count / zeros.stages / std::max(entries_for_a_group, 10 * own) + 1);

  std::vector<std::int64_t> marks(zeros.stages + 1, count);
  marks.front() = 0;
  const std::size_t each = std::size_t{1} * elements * map.stored_per_element;
  in_parallel(zeros.stages - 1, 1, [&](std::size_t first, std::size_t end) {
    for (std::size_t stage = first; stage < end; ++stage) {
      const std::int64_t last =
          std::ranges::max(std::span(map.indices).subspan(stage * each, each));
      marks[stage + 1] = (last + 1) * map.components;
    }
  });
  std::partial_sum(marks.begin(), marks.end(), marks.begin(), std::ranges::max);
  const auto is_too_much = [&](std::int64_t from, std::int64_t to) {
    return (to - from) * zeros.stages > 3 * count;
  };
  if (std::ranges::adjacent_find(marks, is_too_much) != marks.end()) return {};
  zeros.marks = plan.device.upload(marks);
  zeros.counters =
      plan.device.upload(std::vector<std::int32_t>(marks.size() * ZeroStages::counter_pitch));
  return zeros;
}

}  // namespace kiln::engine
