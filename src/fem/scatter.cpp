#include "fem/scatter.hpp"

#include <algorithm>
#include <numeric>

#include "embedded/fem.hpp"

namespace kiln::fem {
namespace {

Kernel build_scatter_kernel(const Device& device, Precision precision, std::string_view name) {
  const bool is_gpu = device.info().is_gpu;
  return device.build(Source("kiln/scatter.okl", embedded::scatter_okl), name,
                      {.defines = {{"real", to_string(type_of(precision))},
                                   {"THREADS", is_gpu ? 256 : 1},
                                   {"EACH", is_gpu ? 4 : 4096}}});
}

}  // namespace

SlotSum::SlotSum(const Restriction& restriction, Precision precision,
                 const std::vector<std::int32_t>& nodes, bool every_node)
    : components_(restriction.components()),
      node_stride_(restriction.state().node_stride()),
      component_stride_(restriction.state().component_stride()) {
  if (nodes.empty() && !every_node) return;
  // A counting sort, which keeps each node's values in order.
  std::vector<std::int32_t> next(restriction.state().node_count);
  for (const std::int32_t node : nodes) ++next[node];
  std::vector<std::int32_t> targets;
  std::vector<std::int32_t> starts{0};
  for (std::int32_t node = 0; node < std::ssize(next); ++node) {
    if (next[node] == 0 && !every_node) continue;
    targets.push_back(node);
    starts.push_back(starts.back() + std::exchange(next[node], starts.back()));
  }
  std::vector<std::int32_t> slots(nodes.size());
  for (std::int32_t slot = 0; slot < std::ssize(nodes); ++slot) slots[next[nodes[slot]]++] = slot;

  const Device& device = restriction.device();
  kernel_ = build_scatter_kernel(device, precision, "sum_slots");
  values_ = allocate_reals(device, nodes.size() * components_, precision);
  targets_ = device.upload(targets);
  starts_ = device.upload(starts);
  slots_ = device.upload(slots);
}

void SlotSum::run(const Memory& y, bool add) const {
  if (targets_.empty()) return;
  kernel_(targets_.size(), targets_, starts_, slots_, values_, components_, node_stride_,
          component_stride_, add ? 1 : 0, y);
}

SlotSum element_sum(const Restriction& restriction, Precision precision) {
  const RestrictionState& map = restriction.state();
  const int nodes_per_element = map.nodes_per_element();
  std::vector<std::int32_t> nodes;
  nodes.reserve(std::size_t{1} * map.elements * nodes_per_element);
  for (std::int32_t e = 0; e < map.elements; ++e) {
    for (int local = 0; local < nodes_per_element; ++local) nodes.push_back(map.node(e, local));
  }
  return {restriction, precision, nodes, true};
}

ScatterRanges plan_ranges(const Restriction& restriction, Precision precision, int lanes,
                          int ranges) {
  const RestrictionState& map = restriction.state();
  const std::int64_t batches = (std::int64_t{map.elements} + lanes - 1) / lanes;
  const std::int64_t batch_size = std::int64_t{lanes} * map.stored_per_element;
  std::vector<std::int32_t> marks;
  std::vector<std::int32_t> spilled;
  std::int32_t reached = 0;
  for (int range = 0; range < ranges; ++range) {
    const std::int32_t owned = reached;
    for (auto batch = batches * range / ranges; batch < batches * (range + 1) / ranges; ++batch) {
      marks.insert(marks.end(), {reached, static_cast<std::int32_t>(spilled.size())});
      const std::int64_t end = std::min((batch + 1) * batch_size, std::ssize(map.indices));
      // In the kernel's order: node by node, with the lanes fastest.
      for (int rank = 0; rank < map.stored_per_element; ++rank) {
        for (auto i = batch * batch_size + rank; i < end; i += map.stored_per_element) {
          if (map.indices[i] < owned) spilled.push_back(map.indices[i]);
          reached = std::max(reached, map.indices[i] + 1);
        }
      }
    }
  }
  // The last batch also zeroes the nodes above all that any element reaches.
  marks.insert(marks.end(), {map.first_interior, static_cast<std::int32_t>(spilled.size())});
  return {map.device.upload(marks), SlotSum(restriction, precision, spilled, false)};
}

SharedEntries shared_entries(const Restriction& restriction) {
  const RestrictionState& map = restriction.state();
  if (map.order == ComponentOrder::blocked)
    return {map.first_interior, map.components, map.node_count};
  return {std::int64_t{map.first_interior} * map.components, 1,
          static_cast<std::int64_t>(restriction.size())};
}

Kernel build_zero_blocks(const Device& device, Precision precision) {
  return build_scatter_kernel(device, precision, "zero_blocks");
}

}  // namespace kiln::fem
