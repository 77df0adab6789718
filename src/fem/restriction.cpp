#include <algorithm>

#include "fem/restriction_state.hpp"
#include "fem/schedule.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace fem {

LocalLayout LocalLayout::by_slabs(int dimension, int n, int components, Axis slowest, int lanes) {
  const int slab = power(n, dimension - 1);
  if (slowest == axis_s) return {lanes, {1, n, slab * components}, slab};
  return {lanes, {slab * components, 1, extent(axis_m, n, dimension)}, slab};
}

LocalLayout LocalLayout::by_nodes(int dimension, int n, int node_stride, int component_stride) {
  return {
      1, {node_stride, n * node_stride, power(n, dimension - 1) * node_stride}, component_stride};
}

std::size_t RestrictionState::local_position(std::int32_t element, int local,
                                             int component) const noexcept {
  std::size_t slot = std::size_t{1} * component * layout.component_stride;
  for (int d = 0; d < dimension; ++d, local /= n)
    slot += local % n * layout.strides[axis_of(d, dimension)];
  const int lane = element % layout.lanes;
  const std::size_t first = element - lane;
  const std::size_t width = std::min<std::size_t>(layout.lanes, elements - first);
  return first * nodes_per_element() * components + slot * width + lane;
}

Memory allocate_reals(const Device& device, std::size_t count, Precision precision) {
  if (precision == Precision::fp64) return device.allocate<double>(count);
  return device.allocate<float>(count);
}

}  // namespace fem

namespace {

using fem::RestrictionState;

constexpr int max_components = 1024;

std::shared_ptr<RestrictionState> make_state(const Device& device, int dimension, int n,
                                             std::int64_t elements, int components) {
  require(components >= 1 && components <= max_components,
          "a restriction has 1 to {} components, not {}", max_components, components);
  require(elements >= 0, "a restriction cannot have {} elements", elements);
  return std::make_shared<RestrictionState>(
      RestrictionState{.device = device,
                       .dimension = dimension,
                       .n = n,
                       .components = components,
                       .elements = static_cast<std::int32_t>(elements)});
}

/// Sets `ranks` and `stored_per_element`, with or without the interior among the stored nodes.
void rank_nodes(RestrictionState& state, bool store_interior) {
  state.ranks.clear();
  state.stored_per_element = 0;
  int interior = 0;
  for (int node = 0; node < state.nodes_per_element(); ++node) {
    bool stored = store_interior;
    for (int rest = node, d = 0; d < state.dimension; ++d, rest /= state.n) {
      stored = stored || rest % state.n == 0 || rest % state.n == state.n - 1;
    }
    state.ranks.push_back(stored ? state.stored_per_element++ : ~interior++);
  }
}

/// Keeps only the surfaces' indices, if the interiors are numbered last and in order.
bool try_compact(RestrictionState& state, std::span<const std::int32_t> indices) {
  if (state.dimension < 2 || state.n < 3) return false;
  rank_nodes(state, false);
  const std::int64_t interior = state.nodes_per_element() - state.stored_per_element;
  const std::int64_t first_interior = state.node_count - interior * state.elements;
  std::int64_t next_interior = first_interior;
  state.indices.reserve(std::size_t{1} * state.elements * state.stored_per_element);
  for (auto index = indices.begin(); index != indices.end();) {
    for (const int rank : state.ranks) {
      if (rank < 0 ? *index != next_interior++ : *index >= first_interior) return false;
      if (rank >= 0) state.indices.push_back(*index);
      ++index;
    }
  }
  state.kind = fem::RestrictionKind::compact;
  state.first_interior = static_cast<std::int32_t>(first_interior);
  return true;
}

}  // namespace

Restriction Restriction::indexed(const Device& device, const Basis& basis,
                                 std::span<const std::int32_t> indices, std::int32_t node_count,
                                 int components, ComponentOrder order) {
  const std::size_t nodes = basis.nodes_per_element();
  require(indices.size() % nodes == 0, "{} indices are not a whole number of elements of {} nodes",
          indices.size(), nodes);
  require(indices.size() <= INT32_MAX, "a restriction holds fewer than 2^31 indices, not {}",
          indices.size());
  require(node_count >= 0, "a restriction cannot have {} nodes", node_count);
  const auto stray =
      std::ranges::find_if(indices, [&](std::int32_t i) { return i < 0 || i >= node_count; });
  if (stray != indices.end()) {
    const std::size_t at = stray - indices.begin();
    fail(ErrorKind::invalid_argument, "node {} of element {} has index {}, but there are {} nodes",
         at % nodes, at / nodes, *stray, node_count);
  }

  auto state = make_state(device, basis.dimension(), basis.order() + 1,
                          static_cast<std::int64_t>(indices.size() / nodes), components);
  state->order = order;
  state->node_count = node_count;
  if (!try_compact(*state, indices)) {
    rank_nodes(*state, true);
    state->kind = fem::RestrictionKind::indexed;
    state->first_interior = node_count;
    state->indices.assign(indices.begin(), indices.end());
  }
  state->device_indices = device.upload(state->indices);
  return Restriction(std::move(state));
}

Restriction Restriction::element_local(const Device& device, const Basis& basis,
                                       std::int32_t elements, int components) {
  auto state = make_state(device, basis.dimension(), basis.order() + 1, elements, components);
  state->layout =
      fem::LocalLayout::by_nodes(state->dimension, state->n, 1, basis.nodes_per_element());
  return Restriction(std::move(state));
}

Restriction Restriction::at_points(const Device& device, const Basis& basis, std::int32_t elements,
                                   int components, const OperatorOptions& options) {
  auto state = make_state(device, basis.dimension(), basis.rule().size(), elements, components);
  state->layout = fem::point_layout(device.info(), basis, components, options);
  return Restriction(std::move(state));
}

const Device& Restriction::device() const noexcept { return state_->device; }
std::int32_t Restriction::element_count() const noexcept { return state_->elements; }
int Restriction::nodes_per_element() const noexcept { return state_->nodes_per_element(); }
int Restriction::components() const noexcept { return state_->components; }

std::size_t Restriction::size() const noexcept {
  const std::size_t nodes = state_->is_local()
                                ? std::size_t{1} * state_->elements * nodes_per_element()
                                : state_->node_count;
  return nodes * components();
}

std::size_t Restriction::position(std::int32_t element, int node, int component) const {
  const RestrictionState& state = *state_;
  require(element >= 0 && element < state.elements && node >= 0 && node < nodes_per_element() &&
              component >= 0 && component < state.components,
          "there is no element {}, node {}, component {} in a restriction of {} elements, {} nodes "
          "each and {} components",
          element, node, component, state.elements, nodes_per_element(), state.components);
  return state.position(element, node, component);
}

}  // namespace kiln
