#include "engine/unfused/element_map.hpp"

#include "support/fail.hpp"

namespace kiln {
namespace engine {

ElementMap::ElementMap(Restriction restriction, Precision precision, Precision held)
    : restriction_(std::move(restriction)),
      count_(restriction_.size_by_element()),
      steps_(restriction_.device(), precision, held) {
  const RestrictionState& map = restriction_.state();
  if (!map.is_local()) return;
  std::vector<std::int32_t> places(map.nodes_per_element());
  for (int node = 0; node < std::ssize(places); ++node) places[node] = map.place_of(node);
  places_ = map.device.upload(places);
}

void ElementMap::move_local(bool transposed, const Memory& vector, const Memory& by_element) {
  const RestrictionState& map = restriction_.state();
  steps_.run(
      Step::move_local, map.slots(),
      {map.components, map.elements, map.nodes_per_element(), places_, map.layout.component_stride,
       map.element_stride, map.layout.lanes, transposed, map.part_of(vector), by_element});
}

void ElementMap::gather(const Memory& vector, const Memory& by_element) {
  const RestrictionState& map = restriction_.state();
  const Memory plain = map.factors.empty() ? by_element : steps_.reserve(scratch_, count_);
  if (map.is_local()) {
    move_local(false, vector, plain);
  } else {
    steps_.run(Step::gather_indexed, map.slots(),
               {map.components, map.slot_nodes_on_device(), map.node_stride, map.component_stride,
                map.part_of(vector), plain});
  }
  if (map.factors.empty()) return;
  steps_.run(Step::orient, count_, {map.slots(), map.device_factors, false, plain, by_element});
}

void ElementMap::scatter_unoriented(const Memory& by_element, const Memory& vector) {
  const RestrictionState& map = restriction_.state();
  if (map.is_local()) return move_local(true, vector, by_element);
  const NodeSlots sorted = map.node_slots();
  const int together = map.has_aliases ? 1 : map.components;
  for (int first = 0; first < map.components; first += together) {
    steps_.run(Step::scatter_indexed, sorted.nodes.size(),
               {sorted.nodes, sorted.starts, sorted.slots, map.slots(), map.node_stride,
                map.component_stride, first, first + together, by_element, map.part_of(vector)});
  }
}

void ElementMap::scatter_add(const Memory& by_element, const Memory& vector) {
  const RestrictionState& map = restriction_.state();
  if (map.factors.empty()) return scatter_unoriented(by_element, vector);
  const Memory plain = steps_.reserve(scratch_, count_);
  steps_.run(Step::orient, count_, {map.slots(), map.device_factors, true, by_element, plain});
  scatter_unoriented(plain, vector);
}

void ElementMap::multiplicity(const Memory& vector) {
  const Memory ones = steps_.reserve(scratch_, count_);
  steps_.set_to_one(ones);
  vector.zero();
  scatter_unoriented(ones, vector);
}

}  // namespace engine

namespace {

/// Checks the vectors, and calls `use` with steps that the restriction keeps for its next call.
template <class Use>
void with_steps(const Restriction& restriction, const Memory& vector, const Memory* by_element,
                const Use& use) {
  const Precision precision = engine::precision_of("the restriction's vector", vector);
  const ElementType type = engine::type_of(precision);
  engine::check_vector("the restriction's vector", vector, restriction.size(), type,
                       restriction.device());
  if (by_element != nullptr) {
    engine::check_vector("the vector by element", *by_element, restriction.size_by_element(), type,
                         restriction.device());
    require(!vector.overlaps(*by_element), "the two vectors of a restriction overlap");
  }
  engine::Derived& derived = restriction.state().derived;
  std::shared_ptr<engine::ElementMap>& kept = derived.steps[static_cast<int>(precision)];
  std::unique_lock lock(derived.mutex);
  std::shared_ptr<engine::ElementMap> steps = std::move(kept);
  lock.unlock();
  if (!steps) {
    // What the restriction keeps must not keep it.
    const Restriction unowned({std::shared_ptr<void>(), &restriction.state()});
    steps = std::make_shared<engine::ElementMap>(unowned, precision, precision);
  }
  use(*steps);
  steps->release_scratch();
  lock.lock();
  kept = std::move(steps);
}

}  // namespace

void Restriction::gather(const Memory& vector, const Memory& by_element) const {
  with_steps(*this, vector, &by_element, [&](auto& steps) { steps.gather(vector, by_element); });
}

void Restriction::scatter_add(const Memory& by_element, const Memory& vector) const {
  with_steps(*this, vector, &by_element,
             [&](auto& steps) { steps.scatter_add(by_element, vector); });
}

void Restriction::multiplicity(const Memory& vector) const {
  with_steps(*this, vector, nullptr, [&](auto& steps) { steps.multiplicity(vector); });
}

}  // namespace kiln
