#include "engine/dense_mapping.hpp"

#include <algorithm>

#include "engine/dense_tables.hpp"
#include "engine/schedule.hpp"

namespace kiln::engine {
namespace {

/// An element with no more values than this is quickest in one thread.
constexpr int most_values_for_a_thread = 12;
constexpr int most_width = 6;
/// The numbers at points that a thread should have in shared memory, and the most for a group.
constexpr int numbers_for_a_thread = 40;
constexpr std::size_t most_shared_bytes = std::size_t{96} << 10;

/// The largest of the channels that differ between points.
struct Sizes {
  explicit Sizes(const Plan& plan) {
    for (const bool is_output : {false, true}) {
      const std::vector<Channel>& channels = (is_output ? plan.out : plan.in).channels;
      int own_numbers = 0;
      for (std::size_t i = 0; i < channels.size(); ++i) {
        const Stack& stack = plan.tables->stacks[is_output][i];
        if (!channels[i].basis || stack.is_uniform) continue;
        const int own = channels[i].components();
        own_numbers += own * stack.quantities;
        components = std::max(components, own);
        nodes = std::max(nodes, stack.nodes);
        values = std::max(values, own * stack.nodes);
        if (channels[i].adds_to_shared_nodes()) shared = std::max(shared, own * stack.nodes);
      }
      numbers = std::max(numbers, own_numbers);
    }
  }

  int components = 1;
  int nodes = 0;
  int values = 0;   ///< Of one element.
  int shared = 0;   ///< The same, where elements share nodes.
  int numbers = 1;  ///< Of all of a side's channels at one point.
};

int divided_up(int count, int each) { return (count + each - 1) / each; }

/// The kernel waits for memory most of the time, so it pays to spill a little for more threads.
int resident_threads(int nodes, bool has_steps) {
  if (nodes <= 10) return has_steps ? 1024 : 512;
  if (nodes <= 20) return has_steps ? 640 : 384;
  return has_steps && nodes <= 35 ? 384 : 256;
}

}  // namespace

Schedule dense_schedule(const Plan& plan) {
  return Sizes(plan).values <= most_values_for_a_thread ? Schedule::threads : Schedule::lines;
}

DenseGroup map_dense_group(const Plan& plan, std::size_t shared_bytes, Tuning& tuning) {
  const DenseTables& tables = *plan.tables;
  const Sizes sizes(plan);
  const auto room =
      static_cast<int>(std::min(shared_bytes, most_shared_bytes) / bytes_of(plan.precision));
  DenseGroup group{.round = tables.has_steps ? tables.points : 1, .numbers = sizes.numbers};
  if (tuning.schedule == Schedule::lines && sizes.components > 1) {
    const int width = divided_up(sizes.components, divided_up(sizes.components, most_width));
    const int rounds =
        divided_up(tables.points, std::max(1, numbers_for_a_thread / sizes.numbers) * width);
    const int round = std::max(
        group.round, std::min(tables.points, divided_up(tables.points, rounds * width) * width));
    if (round * sizes.numbers <= room) group = {width, round, sizes.numbers};
  }
  if (group.width == 1) tuning.schedule = Schedule::threads;
  const int exchanged = group.width > 1 ? group.round * group.numbers : 0;

  // Patches take the host longer to find than they save in one application.
  const Definition& all = *plan.definition;
  settle(tuning.padding, all.in.active_size > 0 && all.out.active_size > 0 && !plan.is_diagonal());
  tuning.prefetch = 0;
  const int held = sizes.nodes * divided_up(sizes.components, group.width);
  settle(tuning.resident, resident_threads(held, tables.has_steps));
  const int staged = tuning.padding == 1 ? sizes.shared : 0;
  if (tuning.batch < 0) {
    tuning.batch = std::max(1, 128 / group.width / thread_lanes) * thread_lanes;
    while (tuning.batch > thread_lanes && tuning.batch * std::max(exchanged, staged) > room / 2) {
      tuning.batch /= 2;
    }
  }
  tuning.batch = std::min({tuning.batch, plan.device.info().max_group_size / group.width,
                           exchanged > 0 ? room / exchanged : tuning.batch});
  group.most_staged = std::min(staged, room / tuning.batch);
  group.shared_entries = tuning.batch * std::max(exchanged, group.most_staged);
  return group;
}

}  // namespace kiln::engine
