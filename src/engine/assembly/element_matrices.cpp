#include "engine/assembly/element_matrices.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace kiln::engine {
namespace {

/// A restriction with the shape and orientation of `map`, and no indices.
Restriction local_like(const RestrictionState& map, const LocalLayout& layout,
                       std::int64_t element_stride, std::size_t size) {
  return Restriction(
      std::make_shared<RestrictionState>(RestrictionState{.device = map.device,
                                                          .dimension = map.dimension,
                                                          .n = map.n,
                                                          .components = map.components,
                                                          .elements = map.elements,
                                                          .size = size,
                                                          .factors = map.factors,
                                                          .device_factors = map.device_factors,
                                                          .mixes_nodes = map.mixes_nodes,
                                                          .layout = layout,
                                                          .element_stride = element_stride}));
}

/// Every element reads the same short vector.
Restriction shared_by_all(const RestrictionState& map) {
  const std::size_t size = std::size_t{1} * map.nodes_per_element() * map.components;
  if (map.starts.empty()) {
    return local_like(map, LocalLayout::by_nodes(map.dimension, map.n, map.components, 1), 0, size);
  }
  std::vector<std::int32_t> points;
  for (std::int32_t e = 0; e < map.elements; ++e) {
    for (int point = 0; point < map.nodes_of(e); ++point) points.push_back(point);
  }
  return Restriction::point_lists(map.device, map.starts, points, map.components, size);
}

Restriction owned_by_each(const RestrictionState& map, int lanes) {
  const int nodes = map.nodes_per_element();
  const std::size_t size = map.slots() * map.components;
  LocalLayout layout = LocalLayout::by_nodes(map.dimension, map.n, 1, nodes);
  layout.lanes = lanes;
  if (map.starts.empty()) return local_like(map, layout, nodes * map.components, size);
  std::vector<std::int32_t> points(map.slots());
  std::iota(points.begin(), points.end(), 0);
  return Restriction::point_lists(map.device, map.starts, points, map.components, size);
}

/// Where a thread has an element, neighbouring threads should write neighbouring values. The order
/// of the entries does not follow a tuning, as the pattern outlives that.
int interleaved_elements(const Definition& all) {
  const bool has_threads =
      all.basis && default_schedule(all.device.info(), *all.basis, 1) == Schedule::threads;
  return has_threads && all.device.info().is_gpu ? 32 : 1;
}

std::vector<Restriction> active_restrictions(const FieldList& side) {
  std::vector<Restriction> found;
  for (const Field& field : side.fields) {
    if (field.is_active() && std::ranges::find(found, field.restriction) == found.end()) {
      found.push_back(field.restriction.value());
    }
  }
  return found;
}

/// The restrictions as parts of one vector, one after another.
std::vector<Restriction> end_to_end(std::vector<Restriction> parts) {
  std::size_t size = 0;
  for (const Restriction& part : parts) size += part.size();
  std::size_t offset = 0;
  for (Restriction& part : parts) {
    part = part.within(std::exchange(offset, offset + part.size()), size);
  }
  return parts;
}

FieldList replaced(FieldList side, const std::vector<Restriction>& old,
                   const std::vector<Restriction>& with, bool is_output) {
  for (std::size_t i = 0; i < side.fields.size(); ++i) {
    Field& field = side.fields[i];
    side.is_skipped[i] = is_output && !field.is_active();
    if (!field.is_active()) continue;
    field.restriction = with[std::ranges::find(old, field.restriction) - old.begin()];
  }
  return side;
}

}  // namespace

ElementMatrices::ElementMatrices(OperatorState& owner)
    : owner_(owner),
      inputs_(active_restrictions(owner.definition().in)),
      outputs_(active_restrictions(owner.definition().out)) {
  for (const Restriction& input : inputs_) {
    columns_ += input.nodes_per_element() * input.components();
  }
  for (const Restriction& output : outputs_) {
    own_outputs_.push_back(owned_by_each(output.state(), interleaved_elements(owner.definition())));
    column_size_ += output.size_by_element();
  }
  own_outputs_ = end_to_end(own_outputs_);
}

void ElementMatrices::refresh() {
  const Definition& all = owner_.definition();
  if (!probe_) {
    std::vector<Restriction> shared;
    for (const Restriction& input : inputs_) shared.push_back(shared_by_all(input.state()));
    probe_ = std::make_unique<OperatorState>(
        define(all.function, replaced(all.in, inputs_, end_to_end(shared), false),
               replaced(all.out, outputs_, own_outputs_, true), all.points, all.precision),
        owner_.options());
    std::vector<double> units(std::size_t{2} * columns() - 1);
    units[columns() - 1] = 1;
    units_ = upload_reals(all.device, units, all.precision);
  }
  probe_->bind_context(owner_.context());
  if (all.points) probe_->bind_points(all.points->coordinates);
  for (std::size_t i = 0; i < all.in.fields.size(); ++i) {
    if (const auto& values = all.in.fields[i].values) probe_->bind_field(false, i, *values);
  }
}

void ElementMatrices::compute(int column, const Memory& values) {
  probe_->run(slice_reals(units_, columns() - 1 - column, columns(), owner_.options().precision),
              values, Update::overwrite);
}

}  // namespace kiln::engine
