#include "engine/scatter.hpp"

#include <algorithm>
#include <numeric>

#include "embedded/engine.hpp"

namespace kiln::engine {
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
      node_stride_(restriction.state().node_stride),
      component_stride_(restriction.state().component_stride) {
  if (nodes.empty() && !every_node) return;
  const Device& device = restriction.device();
  kernel_ = build_scatter_kernel(device, precision, "sum_slots");
  values_ = allocate_reals(device, nodes.size() * components_, precision);
  sorted_ = sort_slots(restriction.state(), nodes, every_node);
}

void SlotSum::run(const Memory& y, bool add) const {
  if (sorted_.nodes.empty()) return;
  kernel_(sorted_.nodes.size(), sorted_.nodes, sorted_.starts, sorted_.slots, values_, components_,
          node_stride_, component_stride_, add ? 1 : 0, y);
}

SlotSum element_sum(const Restriction& restriction, Precision precision) {
  // In a vector with gaps, a node that no element has may be another node's second component.
  return {restriction, precision, restriction.state().slot_nodes(), restriction.state().is_exact};
}

ScatterRanges plan_ranges(const Restriction& restriction, const std::vector<Restriction>& sharers,
                          Precision precision, int lanes, const Stretch& stretch) {
  const RestrictionState& map = restriction.state();
  const std::int64_t batches = (std::int64_t{stretch.count} + lanes - 1) / lanes;
  std::vector<std::int32_t> marks;
  std::vector<std::int32_t> spilled;
  std::int32_t reached = 0;
  const auto reach = [&](std::int64_t first, std::int64_t end) {
    for (const Restriction& sharer : sharers) {
      const RestrictionState& other = sharer.state();
      for (auto i = first * other.stored_per_element; i < end * other.stored_per_element; ++i) {
        reached = std::max(reached, other.indices[i] + 1);
      }
    }
  };
  reach(0, stretch.first);
  for (int range = 0; range < stretch.ranges; ++range) {
    const std::int32_t owned = range == 0 ? 0 : reached;
    for (auto batch = batches * range / stretch.ranges;
         batch < batches * (range + 1) / stretch.ranges; ++batch) {
      marks.insert(marks.end(), {reached, static_cast<std::int32_t>(spilled.size())});
      const std::int64_t first = stretch.first + batch * lanes;
      const std::int64_t end = std::min<std::int64_t>(first + lanes, map.elements);
      reach(first, end);
      // In the kernel's order: node by node, with the lanes fastest.
      for (int rank = 0; rank < map.stored_per_element && owned > 0; ++rank) {
        for (std::int64_t e = first; e < end; ++e) {
          const std::int32_t node = map.indices[e * map.stored_per_element + rank];
          if (node < owned) spilled.push_back(node);
        }
      }
    }
  }
  // The last batch of all also zeroes the nodes above those that any element reaches.
  if (stretch.first + stretch.count == map.elements) reached = map.first_interior;
  marks.insert(marks.end(), {reached, static_cast<std::int32_t>(spilled.size())});
  return {map.device.upload(marks), SlotSum(restriction, precision, spilled, false)};
}

SharedEntries shared_entries(const Restriction& restriction) {
  const RestrictionState& map = restriction.state();
  if (map.order() == ComponentOrder::blocked)
    return {map.first_interior, map.components, map.node_count};
  return {std::int64_t{map.first_interior} * map.components, 1,
          static_cast<std::int64_t>(map.part_size())};
}

Kernel build_zero_blocks(const Device& device, Precision precision) {
  return build_scatter_kernel(device, precision, "zero_blocks");
}

}  // namespace kiln::engine
