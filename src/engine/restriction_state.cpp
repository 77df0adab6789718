#include "engine/restriction_state.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "support/pages.hpp"
#include "support/parallel.hpp"

namespace kiln::engine {
namespace {

bool is_on_surface(const RestrictionState& map, int node) {
  for (int d = 0; d < map.dimension; ++d, node /= map.n) {
    if (node % map.n == 0 || node % map.n == map.n - 1) return true;
  }
  return false;
}

std::vector<std::int32_t> find_row_starts(const RestrictionState& map) {
  std::vector<std::int32_t> starts;
  for (auto row = map.indices.begin(); row != map.indices.end(); row += map.n) {
    for (int x = 1; x < map.n; ++x) {
      if (row[x] - x != *row) return {};
    }
    starts.push_back(*row);
  }
  return starts;
}

/// Sets `ranks` and `stored_per_element`, with or without the interior among the stored nodes.
void rank_nodes(RestrictionState& state, bool store_interior) {
  state.ranks.clear();
  state.stored_per_element = 0;
  int interior = 0;
  for (int node = 0; node < state.nodes_per_element(); ++node) {
    const bool stored = store_interior || is_on_surface(state, node);
    state.ranks.push_back(stored ? state.stored_per_element++ : ~interior++);
  }
}

/// Keeps only the surfaces' indices, if the interiors are numbered after them and in order.
bool try_compact(RestrictionState& state, std::span<const std::int32_t> indices) {
  if (state.dimension < 2 || state.n < 3) return false;
  rank_nodes(state, false);
  const std::int64_t interior = state.nodes_per_element() - state.stored_per_element;
  std::int64_t first_interior = state.node_count - interior * state.elements;
  // Other elements' interiors may follow, where they are one stretch at the end of the vector.
  if (state.node_stride == state.components && state.elements > 0) {
    first_interior = indices[std::ranges::find(state.ranks, ~0) - state.ranks.begin()];
  }
  const auto scan = [&](std::int64_t first, std::int64_t end, std::int32_t* stored) {
    const std::int32_t* index = indices.data() + first * state.nodes_per_element();
    std::int64_t next_interior = first_interior + first * interior;
    for (std::int64_t e = first; e < end; ++e) {
      for (const int rank : state.ranks) {
        if (rank < 0 ? *index != next_interior++ : *index >= first_interior) return false;
        if (rank >= 0) *stored++ = *index;
        ++index;
      }
    }
    return true;
  };
  std::vector<std::int32_t> trial(state.stored_per_element);
  if (!scan(0, std::min(1, state.elements), trial.data())) return false;
  state.indices =
      filled_vector<std::int32_t>(std::size_t{1} * state.elements * state.stored_per_element);
  std::atomic<bool> is_compact = true;
  in_parallel(state.elements, 4096, [&](std::int64_t first, std::int64_t end) {
    if (!scan(first, end, state.indices.data() + first * state.stored_per_element)) {
      is_compact = false;
    }
  });
  if (!is_compact) return false;
  state.kind = RestrictionKind::compact;
  state.first_interior = static_cast<std::int32_t>(first_interior);
  return true;
}

void store_every_index(RestrictionState& state, std::span<const std::int32_t> indices) {
  rank_nodes(state, true);
  state.kind = RestrictionKind::indexed;
  state.first_interior = state.node_count;
  state.indices = copied_vector<std::int32_t>(indices);
}

template <class T, class Make>
T remembered(Derived& derived, std::optional<T>& slot, const Make& make) {
  const std::lock_guard lock(derived.mutex);
  if (!slot) slot = make();
  return *slot;
}

}  // namespace

LocalLayout LocalLayout::by_slabs(int dimension, int n, int components, Axis slowest, int lanes) {
  const int slab = power(n, dimension - 1);
  if (slowest == axis_s) return {lanes, {1, n, slab * components}, slab};
  return {lanes, {slab * components, 1, extent(axis_m, n, dimension)}, slab};
}

LocalLayout LocalLayout::by_nodes(int dimension, int n, int node_stride, int component_stride) {
  return {
      1, {node_stride, n * node_stride, power(n, dimension - 1) * node_stride}, component_stride};
}

int RestrictionState::place_of(int local) const noexcept {
  int place = 0;
  for (int d = 0; d < dimension; ++d, local /= n) {
    place += local % n * layout.strides[axis_of(d, dimension)];
  }
  return place;
}

std::size_t RestrictionState::local_position(std::int32_t element, int local,
                                             int component) const noexcept {
  const std::size_t slot = std::size_t{1} * component * layout.component_stride + place_of(local);
  const int lane = element % layout.lanes;
  const std::size_t first = element - lane;
  const std::size_t width = std::min<std::size_t>(layout.lanes, elements - first);
  return first * element_stride + slot * width + lane;
}

Memory RestrictionState::part_of(const Memory& vector) const {
  if (is_whole() || vector.empty()) return vector;
  const std::size_t bytes = size_of(vector.element_type());
  return vector.slice_bytes(offset * bytes, part_size() * bytes)
      .with_element_type(vector.element_type());
}

void store_indices(RestrictionState& state, std::span<const std::int32_t> indices) {
  state.indices.clear();
  if (!try_compact(state, indices)) store_every_index(state, indices);
}

Restriction fully_indexed(const Restriction& restriction) {
  const RestrictionState& map = restriction.state();
  if (map.kind != RestrictionKind::compact) return restriction;
  auto state = std::make_shared<RestrictionState>(map);
  store_every_index(*state, map.slot_nodes());
  return Restriction(std::move(state));
}

bool overlap(const RestrictionState& a, const RestrictionState& b) {
  return a.offset < b.size - b.rest && b.offset < a.size - a.rest;
}

bool have_same_nodes(const RestrictionState& a, const RestrictionState& b) {
  return !a.is_local() && !b.is_local() && a.is_exact && b.is_exact && a.offset == b.offset &&
         a.node_count == b.node_count && a.components == b.components && a.order() == b.order();
}

bool may_meet(const RestrictionState& a, const RestrictionState& b) {
  if (!overlap(a, b)) return false;
  if (!have_same_nodes(a, b)) return true;
  std::vector<std::int32_t> last_element(a.node_count, -1);
  for (std::int32_t e = 0; e < a.elements; ++e) {
    for (int local = 0; local < a.nodes_of(e); ++local) last_element[a.node(e, local)] = e;
    for (int local = 0; local < b.nodes_of(e); ++local) {
      if (last_element[b.node(e, local)] == e) return true;
    }
  }
  return false;
}

std::optional<Restriction> with_shape(const Restriction& restriction, int dimension, int n) {
  const RestrictionState& map = restriction.state();
  if (!map.starts.empty() || map.nodes_per_element() != power(n, dimension)) return std::nullopt;
  if (map.dimension == dimension) return restriction;
  const int node_stride = map.is_local() && n > 1 ? map.place_of(1) : 1;
  for (int node = 0; node < map.nodes_per_element() && map.is_local(); ++node) {
    if (map.place_of(node) != node * node_stride) return std::nullopt;
  }
  return remembered(map.derived, map.derived.shaped[dimension - 1], [&] {
    auto state = std::make_shared<RestrictionState>(map);
    state->dimension = dimension;
    state->n = n;
    if (map.is_local()) {
      state->layout.strides = LocalLayout::by_nodes(dimension, n, node_stride, 0).strides;
    } else {
      store_indices(*state, map.slot_nodes());
    }
    return Restriction(std::move(state));
  });
}

std::vector<std::int32_t> RestrictionState::slot_nodes() const {
  if (kind != RestrictionKind::compact) return indices;
  std::vector<std::int32_t> nodes;
  nodes.reserve(slots());
  for (std::int32_t e = 0; e < elements; ++e) {
    for (int local = 0; local < std::ssize(ranks); ++local) nodes.push_back(node(e, local));
  }
  return nodes;
}

Buffer<std::int32_t> RestrictionState::indices_on_device() const {
  return remembered(derived, derived.stored_indices, [&] { return device.upload(indices); });
}

Buffer<std::int32_t> RestrictionState::slot_nodes_on_device() const {
  if (kind != RestrictionKind::compact) return indices_on_device();
  return remembered(derived, derived.all_indices, [&] { return device.upload(slot_nodes()); });
}

NodeSlots sort_slots(const RestrictionState& map, const std::vector<std::int32_t>& slot_nodes,
                     bool every_node) {
  // A counting sort, which keeps each node's slots in order.
  std::vector<std::int32_t> next(map.node_count);
  for (const std::int32_t node : slot_nodes) ++next[node];
  std::vector<std::int32_t> nodes;
  std::vector<std::int32_t> starts{0};
  for (std::int32_t node = 0; node < std::ssize(next); ++node) {
    if (next[node] == 0 && !every_node) continue;
    nodes.push_back(node);
    starts.push_back(starts.back() + std::exchange(next[node], starts.back()));
  }
  std::vector<std::int32_t> slots(slot_nodes.size());
  for (std::int32_t slot = 0; slot < std::ssize(slots); ++slot) {
    slots[next[slot_nodes[slot]]++] = slot;
  }
  return {map.device.upload(nodes), map.device.upload(starts), map.device.upload(slots)};
}

NodeSlots RestrictionState::node_slots() const {
  return remembered(derived, derived.node_slots,
                    [&] { return sort_slots(*this, slot_nodes(), false); });
}

Patches RestrictionState::patches(int elements_in_patch) const {
  const std::lock_guard lock(derived.mutex);
  if (!derived.patches.contains(elements_in_patch)) {
    derived.patches[elements_in_patch] = make_patches(*this, elements_in_patch);
  }
  return derived.patches[elements_in_patch];
}

Buffer<std::int32_t> RestrictionState::row_starts() const {
  if (kind != RestrictionKind::indexed || dimension < 2) return {};
  return remembered(derived, derived.row_starts,
                    [&] { return device.upload(find_row_starts(*this)); });
}

bool RestrictionState::repeats_nodes() const {
  return !is_local() && remembered(derived, derived.repeats_nodes, [&] {
    auto last_element = filled_vector<std::int32_t>(first_interior, -1);
    auto index = indices.begin();
    for (std::int32_t e = 0; e < elements; ++e) {
      for (const auto end = index + (starts.empty() ? stored_per_element : nodes_of(e));
           index != end; ++index) {
        if (std::exchange(last_element[*index], e) == e) return true;
      }
    }
    return false;
  });
}

}  // namespace kiln::engine
