#include "fem/space_state.hpp"

#include <algorithm>

#include "engine/domain.hpp"
#include "form/tensor.hpp"
#include "support/fail.hpp"
#include "support/parallel.hpp"

namespace kiln::fem {
namespace {

/// Collective.
bool has_rotated_pair(const Mesh& mesh) {
  bool is_rotated = false;
  for (const PeriodicPair& pair : mesh.periodic_pairs()) {
    for (const PeriodicFace& tied : pair.faces) {
      is_rotated |= mesh.periodic_topology().turn(tied.face.element, mesh.dimension() - 1,
                                                  tied.face.local) != nullptr;
    }
  }
  return !mesh.periodic_pairs().empty() && mesh.comm().total(is_rotated ? 1 : 0) > 0;
}

bool holds_tensors(const fe::ElementKind& kind, int space_dimension) {
  return kind.family == fe::Family::lagrange && !kind.shape.empty() &&
         std::ranges::count(kind.shape, space_dimension) == std::ssize(kind.shape);
}

/// Calls `visit(element, piece, node, other)` for the nodes of two maps on each element's surface.
template <class Visit>
void for_surface_nodes(const meshing::DofMap& plain, const meshing::DofMap& periodic, Visit visit) {
  for (std::int32_t e = 0; e < plain.element_count(); ++e) {
    for (const meshing::CellLayout::Piece& piece : plain.layout(plain.mesh().shape(e)).pieces) {
      for (const int dof : piece.dofs) visit(e, piece, plain.nodes(e)[dof], periodic.nodes(e)[dof]);
    }
  }
}

/// Also gives each tied or shared node a label that all those tied to it have. Collective.
Ties find_ties(const meshing::DofMap& plain, const meshing::DofMap& periodic,
               std::vector<std::int64_t>& labels) {
  const Topology& topology = periodic.topology();
  const std::int32_t count = plain.node_count();
  Ties ties{std::vector<std::int32_t>(count), std::vector<const fe::Frame*>(count),
            std::vector<const fe::Frame*>(count)};
  std::vector<std::int32_t> classes(count, -1);
  for_surface_nodes(plain, periodic, [&](std::int32_t e, const auto& piece, int node, int joined) {
    classes[node] = joined;
    ties.turns[node] = topology.turn(e, piece.dimension, piece.index);
    ties.own_turns[node] =
        topology.own_turn(piece.dimension, topology.entities(e, piece.dimension)[piece.index]);
  });
  // Interior nodes keep the labels of ghosts; the others are 1 or 2 modulo 3.
  const std::vector<std::int64_t> shared = periodic.labels();
  const std::int64_t before = plain.mesh().comm().total_before(count);
  std::vector<std::int32_t> firsts(periodic.node_count(), -1);
  for (std::int32_t node = 0; node < count; ++node) {
    const std::int32_t joined = classes[node];
    if (joined >= 0 && firsts[joined] < 0) firsts[joined] = node;
    const std::int32_t first = ties.firsts[node] = joined < 0 ? node : firsts[joined];
    labels[node] = labels[node] < 0 ? -1 : 3 * labels[node];
    if (joined >= 0 && shared[joined] >= 0) {
      labels[node] = 3 * shared[joined] + 1;
    } else if (first != node) {
      labels[node] = labels[first] = 3 * (before + first) + 2;
    }
  }
  return ties;
}

/// The labelled entries of a vector, field by field.
class EntryLabels {
 public:
  void add(const FieldLayout& field, int value_size, std::span<const std::int64_t> of_nodes) {
    for (std::int32_t node = 0; node < std::ssize(of_nodes); ++node) {
      for (int c = 0; c < field.components && of_nodes[node] >= 0; ++c) {
        entries_.push_back(field.entry(node, c));
        labels_.push_back(of_nodes[node] * value_size + field.first_value + c);
      }
    }
  }

  [[nodiscard]] GatherScatter joined(const SpaceState& space) const {
    return {space.device, space.mesh().comm(), space.vector_size, entries_, labels_};
  }

 private:
  std::vector<std::int32_t> entries_;
  std::vector<std::int64_t> labels_;
};

}  // namespace

std::vector<GatherScatter::Neighbour> FieldLayout::neighbours(const GatherScatter& joined) const {
  std::vector<GatherScatter::Neighbour> found;
  for (const GatherScatter::Neighbour& neighbour : joined.neighbours()) {
    found.push_back({neighbour.rank});
    for (const std::int32_t place : neighbour.entries) {
      if (node_at(place) >= 0) found.back().entries.push_back(node_at(place));
    }
  }
  return found;
}

SpaceState::SpaceState(const Mesh& mesh, std::vector<fe::ElementKind> elements,
                       const fe::SpaceOptions& options)
    : domain(MeshDomain::of(mesh)),
      device(options.device ? *options.device : mesh.comm().device()),
      is_periodic(options.is_periodic),
      kinds(std::move(elements)) {
  require(!kinds.empty(), "a space has at least one field");
  const bool is_rotated = is_periodic && has_rotated_pair(mesh);
  int value_size = 0;
  for (const fe::ElementKind& kind : kinds) {
    const bool is_turned = is_rotated && holds_tensors(kind, mesh.space_dimension());
    FieldLayout field{domain->map(kind.family, kind.order, is_periodic && !is_turned)};
    require(!field.map->has_rows() || kind.shape.empty(),
            "a Nedelec or Raviart-Thomas element is a vector already, and takes no shape");
    field.stride = field.components = form::entry_count(kind.shape);
    field.offset = static_cast<std::int32_t>(vector_size);
    field.shape = field.map->has_rows() ? fe::Extents{mesh.space_dimension()} : kind.shape;
    field.value_size = form::entry_count(field.shape);
    field.first_value = std::exchange(value_size, value_size + field.value_size);
    if (is_turned) field.ties = std::make_shared<const Ties>();
    vector_size += std::size_t{1} * field.map->node_count() * field.components;
    require(vector_size <= INT32_MAX,
            "a rank's vector has fewer than 2^31 entries, not {}; use more ranks", vector_size);
    fields.push_back(std::move(field));
  }
  shape = fields.size() == 1 ? fields[0].shape : fe::Extents{value_size};
  join();
}

void SpaceState::join() {
  const bool is_part = mesh().part() != nullptr;
  const bool has_ties = std::ranges::any_of(fields, [](auto& field) { return !!field.ties; });
  const int value_size = form::entry_count(shape);
  EntryLabels copies;
  EntryLabels all;
  for (FieldLayout& field : fields) {
    if (!is_part && !field.ties) continue;
    std::vector<std::int64_t> labels = field.map->labels();
    copies.add(field, value_size, labels);
    if (field.ties) {
      const auto periodic = domain->map(fe::Family::lagrange, field.map->options().order, true);
      field.ties = std::make_shared<const Ties>(find_ties(*field.map, *periodic, labels));
    }
    if (has_ties) all.add(field, value_size, labels);
  }
  if (is_part) joined = copies.joined(*this);
  tied = has_ties ? all.joined(*this) : joined;
  for (FieldLayout& field : fields) {
    const auto is_in_field = [&](std::int32_t entry) { return field.node_at(entry) >= 0; };
    field.unknown_nodes = mesh().comm().total(field.map->node_count() -
                                              std::ranges::count_if(tied.copies(), is_in_field));
  }
}

SpaceState::SpaceState(const std::shared_ptr<const SpaceState>& parent, int index)
    : domain(parent->domain),
      device(parent->device),
      is_periodic(parent->is_periodic),
      vector_size(parent->vector_size),
      joined(parent->joined),
      tied(parent->tied),
      whole(parent->whole ? parent->whole : parent),
      whole_field(parent->whole_field) {
  const bool is_mixed = parent->fields.size() > 1;
  require(is_mixed || !parent->kinds[0].shape.empty(),
          "a {} field has no components with values of their own, and so no sub-space",
          parent->fields[0].map->has_rows() ? "Nedelec or Raviart-Thomas" : "scalar");
  const int count = is_mixed ? static_cast<int>(parent->fields.size()) : parent->fields[0].stride;
  require(index >= 0 && index < count, "the space has {} {}, so there is no sub-space {}", count,
          is_mixed ? "fields" : "components", index);
  kinds = {parent->kinds[is_mixed ? index : 0]};
  FieldLayout& field = fields.emplace_back(parent->fields[is_mixed ? index : 0]);
  if (is_mixed) {
    whole_field = index;
  } else {
    kinds[0].shape = field.shape = {};
    field.components = field.value_size = 1;
    field.offset += index;
    field.first_value += index;
  }
  shape = field.shape;
}

fe::FunctionSpace SpaceState::part(int first_value, int value_size,
                                   const std::function<fe::FunctionSpace()>& make) const {
  const std::lock_guard lock(mutex_);
  const std::pair key(first_value, value_size);
  return parts_.contains(key) ? parts_.at(key) : parts_.emplace(key, make()).first->second;
}

Restriction SpaceState::restriction(int field, int block) const {
  if (whole && fields[0].components == fields[0].stride) {
    return whole->restriction(whole_field, block);
  }
  const std::lock_guard lock(mutex_);
  if (const auto known = restrictions_.find({field, block}); known != restrictions_.end()) {
    return known->second;
  }
  const meshing::DofMap& map = *fields.at(field).map;
  const ElementBlock& cells = mesh().blocks()[block];
  const Restriction made =
      map.has_rows()
          ? restriction(field, cells.shape, elements_of(cells))
          : restriction_of_nodes(field, cells.shape, map.nodes(cells.first, cells.count));
  return restrictions_.emplace(std::pair(field, block), made).first->second;
}

Restriction SpaceState::restriction(int field, Shape cell,
                                    std::span<const std::int32_t> elements) const {
  const meshing::DofMap& map = *fields.at(field).map;
  const std::size_t dofs = map.element(cell).dof_count();
  std::vector<std::int32_t> nodes(elements.size() * dofs);
  std::vector<std::int8_t> rows(map.has_rows() ? 3 * nodes.size() : 0);
  in_parallel(std::ssize(elements), 4096, [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      std::ranges::copy(map.nodes(elements[i]), &nodes[i * dofs]);
      if (map.has_rows()) map.rows(elements[i], std::span(rows).subspan(3 * i * dofs, 3 * dofs));
    }
  });
  return restriction_of_nodes(field, cell, nodes, rows);
}

Restriction SpaceState::restriction_of_nodes(int field, Shape cell,
                                             std::span<const std::int32_t> nodes,
                                             std::span<const std::int8_t> rows) const {
  const FieldLayout& layout = fields.at(field);
  require(layout.components == layout.stride,
          "an operator takes whole fields; collapse the component's space first");
  Restriction result =
      interleaved(device, element(field, cell), nodes, layout.map->node_count(), layout.components);
  if (result.size() != vector_size) result = result.within(layout.offset, vector_size);
  if (!rows.empty()) result = result.transformed(rows);
  return engine::placed_on({mesh()}, result.joined_by(joined));
}

}  // namespace kiln::fem
