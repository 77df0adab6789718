#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>

#include "engine/restriction_state.hpp"
#include "engine/schedule.hpp"
#include "support/fail.hpp"
#include "support/parallel.hpp"

namespace kiln {
namespace {

using engine::RestrictionState;
using State = std::shared_ptr<RestrictionState>;

constexpr int max_components = 1024;

State make_state(const Device& device, int dimension, int n, std::int64_t elements,
                 int components) {
  require(components >= 1 && components <= max_components,
          "a restriction has 1 to {} components, not {}", max_components, components);
  require(elements >= 0, "a restriction cannot have {} elements", elements);
  require(n >= 1, "a restriction's elements cannot have {} nodes", n);
  require(std::int64_t{engine::power(n, dimension)} * components <= INT32_MAX,
          "an element has fewer than 2^31 values");
  return std::make_shared<RestrictionState>(
      RestrictionState{.device = device,
                       .dimension = dimension,
                       .n = n,
                       .components = components,
                       .elements = static_cast<std::int32_t>(elements)});
}

/// For elements with `n` values along each axis of `basis`, or `count` in all if it has no axes.
State make_state(const Device& device, const Basis& basis, int n, int count, std::int64_t elements,
                 int components) {
  return basis.is_tensor() ? make_state(device, basis.dimension(), n, elements, components)
                           : make_state(device, 1, count, elements, components);
}

Restriction local(State state, const engine::LocalLayout& layout) {
  state->layout = layout;
  state->element_stride = std::int64_t{state->nodes_per_element()} * state->components;
  state->size = state->element_stride * state->elements;
  return Restriction(std::move(state));
}

std::int64_t count_elements(std::size_t indices, int nodes) {
  require(nodes >= 1 && indices % nodes == 0,
          "{} indices are not a whole number of elements of {} nodes", indices, nodes);
  require(indices <= INT32_MAX, "a restriction holds fewer than 2^31 indices, not {}", indices);
  return static_cast<std::int64_t>(indices / nodes);
}

/// The place of the first index that is not in [0, limit), or the number of indices.
std::size_t find_stray(std::span<const std::int32_t> indices, std::int64_t limit) {
  std::atomic<bool> has_stray = false;
  in_parallel(std::ssize(indices), 1 << 20, [&](std::int64_t first, std::int64_t end) {
    std::uint32_t most = 0;
    for (auto i = first; i < end; ++i)
      most = std::max(most, static_cast<std::uint32_t>(indices[i]));
    if (first < end && most >= limit) has_stray = true;
  });
  if (!has_stray) return indices.size();
  return std::ranges::find_if(indices, [&](std::int32_t i) { return i < 0 || i >= limit; }) -
         indices.begin();
}

void set_nodes(RestrictionState& state, std::int64_t node_count, ComponentOrder order) {
  state.node_count = static_cast<std::int32_t>(node_count);
  state.node_stride = order == ComponentOrder::blocked ? 1 : state.components;
  state.component_stride = order == ComponentOrder::blocked ? node_count : 1;
  state.size = node_count * state.components;
}

bool has_aliases(const RestrictionState& state) {
  std::vector<bool> is_node(state.node_count);
  for (const std::int32_t node : state.indices) is_node[node] = true;
  for (std::int64_t node = 0; node < state.node_count; ++node) {
    for (int c = 1; c < state.components && is_node[node]; ++c) {
      const std::int64_t other = node + c * state.component_stride;
      if (other < state.node_count && is_node[other]) return true;
    }
  }
  return false;
}

/// Whether the three axes fill a vector of `size` entries, with no gap and no overlap.
bool tiles(std::array<std::pair<std::int64_t, std::int64_t>, 3> strides_and_counts,
           std::size_t size) {
  std::ranges::sort(strides_and_counts);
  std::int64_t filled = 1;
  for (const auto& [stride, count] : strides_and_counts) {
    if (count > 1 && stride != filled) return false;
    filled *= count;
  }
  return std::cmp_equal(filled, size);
}

}  // namespace

Restriction Restriction::indexed(const Device& device, const Basis& basis,
                                 std::span<const std::int32_t> indices, std::int32_t node_count,
                                 int components, ComponentOrder order) {
  const int nodes = basis.nodes_per_element();
  const std::int64_t elements = count_elements(indices.size(), nodes);
  require(node_count >= 0, "a restriction cannot have {} nodes", node_count);
  if (const std::size_t at = find_stray(indices, node_count); at < indices.size()) {
    fail(ErrorKind::invalid_argument, "node {} of element {} has index {}, but there are {} nodes",
         at % nodes, at / nodes, indices[at], node_count);
  }
  State state = make_state(device, basis, basis.order() + 1, nodes, elements, components);
  set_nodes(*state, node_count, order);
  store_indices(*state, indices);
  return Restriction(std::move(state));
}

Restriction Restriction::from_offsets(const Device& device, int nodes,
                                      std::span<const std::int32_t> offsets, int components,
                                      std::int64_t component_stride, std::size_t size) {
  State state = make_state(device, 1, nodes, count_elements(offsets.size(), nodes), components);
  if (components == 1) component_stride = 0;
  require(component_stride >= 0 && component_stride <= INT64_MAX / max_components,
          "a component stride cannot be {}", component_stride);
  const std::int64_t limit = std::min<std::int64_t>(
      static_cast<std::int64_t>(size) - (components - 1) * component_stride, INT32_MAX);
  if (const std::size_t at = find_stray(offsets, limit); at < offsets.size()) {
    fail(ErrorKind::invalid_argument,
         "node {} of element {} has offset {}, so its {} components do not lie in a vector of {} "
         "entries",
         at % nodes, at / nodes, offsets[at], components, size);
  }
  const auto starts_node = [&](std::int32_t offset) { return offset % components == 0; };
  if (component_stride == 1 && size % components == 0 && size <= INT32_MAX &&
      std::ranges::all_of(offsets, starts_node)) {
    set_nodes(*state, static_cast<std::int64_t>(size) / components, ComponentOrder::interleaved);
    std::vector<std::int32_t> indices(offsets.begin(), offsets.end());
    for (std::int32_t& index : indices) index /= components;
    store_indices(*state, indices);
    return Restriction(std::move(state));
  }
  set_nodes(*state, std::max<std::int64_t>(limit, 0), ComponentOrder::blocked);
  store_indices(*state, offsets);
  state->is_exact = state->size == size && (components == 1 || component_stride == limit);
  if (!state->is_exact) {
    state->size = size;
    state->component_stride = component_stride;
    state->has_aliases = has_aliases(*state);
  }
  return Restriction(std::move(state));
}

Restriction Restriction::strided(const Device& device, std::int32_t elements, int nodes,
                                 int components, const Strides& strides, std::size_t size) {
  State state = make_state(device, 1, nodes, elements, components);
  const auto [least, most] = std::minmax({strides.node, strides.component, strides.element});
  require(least >= 0 && most <= INT32_MAX, "strides lie in [0, 2^31), but are {}, {} and {}",
          strides.node, strides.component, strides.element);
  const std::int64_t last_in_element =
      (nodes - 1) * strides.node + (components - 1) * strides.component;
  const std::int64_t last = last_in_element + (elements - 1) * strides.element;
  require(elements == 0 || std::cmp_less(last, size),
          "the strides {}, {} and {} reach entry {} of a vector of {} entries", strides.node,
          strides.component, strides.element, last, size);
  if (last_in_element <= INT32_MAX &&
      tiles({{{strides.node, nodes}, {strides.component, components}, {strides.element, elements}}},
            size)) {
    state->layout = engine::LocalLayout::by_nodes(1, nodes, static_cast<int>(strides.node),
                                                  static_cast<int>(strides.component));
    state->element_stride = strides.element;
    state->size = size;
    return Restriction(std::move(state));
  }
  require(last <= INT32_MAX && std::int64_t{elements} * nodes <= INT32_MAX,
          "strides with gaps or overlaps serve fewer than 2^31 entries and nodes");
  std::vector<std::int32_t> offsets;
  offsets.reserve(std::size_t{1} * elements * nodes);
  for (std::int32_t e = 0; e < elements; ++e) {
    for (int node = 0; node < nodes; ++node) {
      offsets.push_back(static_cast<std::int32_t>(node * strides.node + e * strides.element));
    }
  }
  return from_offsets(device, nodes, offsets, components, strides.component, size);
}

Restriction Restriction::point_lists(const Device& device, std::span<const std::int32_t> starts,
                                     std::span<const std::int32_t> points, int components,
                                     std::size_t size) {
  require(!starts.empty() && starts.front() == 0 && std::ranges::is_sorted(starts) &&
              starts.back() == std::ssize(points),
          "the starts of point lists must rise from 0 to the number of points, {}", points.size());
  int longest = 1;
  for (std::size_t e = 1; e < starts.size(); ++e) {
    longest = std::max(longest, starts[e] - starts[e - 1]);
  }
  State state = make_state(device, 1, longest, std::ssize(starts) - 1, components);
  set_nodes(*state, static_cast<std::int64_t>(std::min<std::size_t>(size / components, INT32_MAX)),
            ComponentOrder::interleaved);
  if (const std::size_t at = find_stray(points, state->node_count); at < points.size()) {
    fail(ErrorKind::invalid_argument, "entry {} of the point lists is {}, but there are {} points",
         at, points[at], state->node_count);
  }
  state->kind = engine::RestrictionKind::indexed;
  state->first_interior = state->node_count;
  state->is_exact = std::exchange(state->size, size) == size;
  state->indices.assign(points.begin(), points.end());
  state->starts.assign(starts.begin(), starts.end());
  return Restriction(std::move(state));
}

Restriction Restriction::element_local(const Device& device, const Basis& basis,
                                       std::int32_t elements, int components) {
  const int nodes = basis.nodes_per_element();
  const State state = make_state(device, basis, basis.order() + 1, nodes, elements, components);
  return local(state, engine::LocalLayout::by_nodes(state->dimension, state->n, 1, nodes));
}

Restriction Restriction::at_points(const Device& device, const Basis& basis, std::int32_t elements,
                                   int components, const OperatorOptions& options) {
  State state = make_state(device, basis, basis.rule().size(), basis.points_per_element(), elements,
                           components);
  return local(std::move(state), engine::point_layout(device.info(), basis, components, options));
}

Restriction Restriction::per_element(const Device& device, std::int32_t elements, int components) {
  return local(
      make_state(device, 1, 1, elements, components),
      engine::LocalLayout::by_slabs(1, 1, components, engine::axis_s, engine::thread_lanes));
}

Restriction Restriction::within(std::size_t offset, std::size_t size) const {
  require(offset <= size && state_->size <= size - offset,
          "{} entries from entry {} on do not lie in a vector of {}", state_->size, offset, size);
  if (size == state_->size && !state_->joined) return *this;
  auto state = std::make_shared<RestrictionState>(*state_);
  state->offset += offset;
  state->rest += size - offset - state->size;
  state->size = size;
  state->joined = {};
  state->border_elements = 0;
  return Restriction(std::move(state));
}

Restriction Restriction::transformed(std::span<const std::int8_t> rows) const {
  require(state_->starts.empty(), "point lists have no orientation");
  require(rows.size() == 3 * state_->slots(),
          "the elements' {} nodes need three factors each, but there are {}", state_->slots(),
          rows.size());
  auto state = std::make_shared<RestrictionState>(*state_);
  state->factors.assign(rows.begin(), rows.end());
  state->mixes_nodes = false;
  const std::size_t nodes = nodes_per_element();
  for (std::size_t slot = 0; slot < state->slots(); ++slot) {
    std::int8_t* row = &state->factors[3 * slot];
    if (slot % nodes == 0) row[0] = 0;
    if (slot % nodes == nodes - 1) row[2] = 0;
    state->mixes_nodes |= row[0] != 0 || row[2] != 0 || std::abs(row[1]) != 1;
  }
  state->device_factors = device().upload(state->factors);
  return Restriction(std::move(state));
}

Restriction Restriction::oriented(std::span<const std::uint8_t> flips) const {
  require(flips.size() == state_->slots(), "the elements have {} nodes, but there are {} flips",
          state_->slots(), flips.size());
  std::vector<std::int8_t> rows(3 * flips.size());
  for (std::size_t i = 0; i < flips.size(); ++i) rows[3 * i + 1] = flips[i] != 0 ? -1 : 1;
  return transformed(rows);
}

Restriction Restriction::without_signs() const {
  if (state_->factors.empty()) return *this;
  std::vector<std::int8_t> rows = state_->factors;
  for (std::int8_t& factor : rows) factor = static_cast<std::int8_t>(std::abs(factor));
  return transformed(rows);
}

const Device& Restriction::device() const noexcept { return state_->device; }
std::int32_t Restriction::element_count() const noexcept { return state_->elements; }
int Restriction::nodes_per_element() const noexcept { return state_->nodes_per_element(); }
int Restriction::components() const noexcept { return state_->components; }
std::size_t Restriction::size() const noexcept { return state_->size; }
std::size_t Restriction::size_by_element() const noexcept { return state_->slots() * components(); }

std::size_t Restriction::nodes_before(std::int32_t element) const {
  require(element >= 0 && element <= state_->elements, "there is no element {} among {}", element,
          state_->elements);
  return state_->first_slot(element);
}

std::size_t Restriction::position(std::int32_t element, int node, int component) const {
  const RestrictionState& state = *state_;
  require(element >= 0 && element < state.elements && node >= 0 && node < state.nodes_of(element) &&
              component >= 0 && component < state.components,
          "there is no element {}, node {}, component {} in a restriction of {} elements, {} nodes "
          "each and {} components",
          element, node, component, state.elements, nodes_per_element(), state.components);
  return state.position(element, node, component);
}

}  // namespace kiln
