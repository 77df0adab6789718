#include "kiln/mesh.hpp"

#include "mesh/cell_map.hpp"
#include "mesh/links.hpp"
#include "mesh/sharing.hpp"
#include "mesh/validate.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace meshing {
namespace {

Mesh wrap(Arrays arrays, std::optional<History> history) {
  const auto state = std::make_shared<const MeshState>(std::move(arrays), std::move(history));
  // On a part that takes messages, so it cannot wait until one rank asks.
  if (state->topology->part) static_cast<void>(state->tied());
  return Mesh(state);
}

}  // namespace

Arrays Arrays::with(Skeleton skeleton) const {
  return {.topology = std::make_shared<Topology::State>(std::move(skeleton)),
          .space_dimension = space_dimension,
          .order = order,
          .offset = offset,
          .notes = notes};
}

const std::shared_ptr<const Topology::State>& MeshState::tied() const {
  return periodic.get([&] { return periodic_pairs.empty() ? topology : tie_faces(*this); });
}

Mesh finish(Arrays arrays, std::optional<History> history) {
  sort_distinct(arrays.topology->boundary);
  for (std::vector<FaceGroup>& groups : arrays.groups) {
    for (FaceGroup& group : groups) sort_distinct(group.faces);
  }
  for (ElementGroup& group : arrays.element_groups) sort_distinct(group.elements);
  if (arrays.topology->part) share(arrays);
  return wrap(std::move(arrays), std::move(history));
}

Mesh reshaped(Arrays arrays) { return wrap(std::move(arrays), {}); }

}  // namespace meshing

int Mesh::dimension() const noexcept { return state_->dimension(); }
int Mesh::space_dimension() const noexcept { return state_->space_dimension; }
int Mesh::geometry_order() const noexcept { return state_->order; }
std::int32_t Mesh::element_count() const noexcept { return state_->topology->own_count(); }

std::int32_t Mesh::ghost_count() const noexcept {
  return meshing::count_of(state_->topology->blocks) - element_count();
}

std::int32_t Mesh::node_count() const noexcept {
  return static_cast<std::int32_t>(coordinates().size() / space_dimension());
}

int Mesh::nodes_per_element() const noexcept {
  return meshing::cell_map(blocks()[0].shape, geometry_order()).element.dof_count();
}

std::span<const ElementBlock> Mesh::blocks() const noexcept {
  return state_->topology->own_blocks();
}

Shape Mesh::shape(std::int32_t element) const {
  meshing::check_element(*this, element);
  const meshing::Blocks all = state_->topology->blocks;
  return all[meshing::block_of(all, element)].shape;
}

std::span<const std::int32_t> Mesh::nodes_of(std::int32_t element) const {
  meshing::check_element(*this, element);
  return state_->nodes[element];
}

std::span<const std::int32_t> Mesh::element_nodes() const noexcept {
  const std::span<const std::int32_t> all = state_->nodes.all();
  return ghost_count() == 0 ? all : all.first(state_->nodes[element_count()].data() - all.data());
}

std::span<const double> Mesh::coordinates() const noexcept { return state_->coordinates; }
const Position& Mesh::offset() const noexcept { return state_->offset; }

std::int64_t Mesh::element_tag(std::int32_t element) const {
  meshing::check_element(*this, element);
  return state_->tag(element);
}

Position Mesh::position(std::int32_t element, const Position& reference) const {
  meshing::check_element(*this, element);
  return state_->to_space(meshing::ElementMap(*state_, element).at(reference).position);
}

std::array<Position, 3> Mesh::tangents(std::int32_t element, const Position& reference) const {
  meshing::check_element(*this, element);
  return meshing::ElementMap(*state_, element).at(reference).tangents;
}

const Topology& Mesh::topology() const { return state_->view; }

const Topology& Mesh::periodic_topology() const {
  if (periodic_pairs().empty()) return topology();
  require(state_->tied()->ties.fault.empty(), "{}", state_->tied()->ties.fault);
  return state_->periodic_view.get([&] { return Topology(state_->tied()); });
}

std::span<const Face> Mesh::boundary_faces() const noexcept { return state_->topology->boundary; }
std::span<const PeriodicPair> Mesh::periodic_pairs() const noexcept {
  return state_->periodic_pairs;
}
std::span<const std::string> Mesh::notes() const noexcept { return state_->notes; }
const Comm& Mesh::comm() const noexcept { return meshing::comm_of(*state_->topology); }

const meshing::Part* Mesh::part() const noexcept {
  const std::optional<meshing::Part>& own = state_->topology->part;
  return own ? &*own : nullptr;
}

std::int64_t Mesh::whole_element_count() const noexcept {
  if (part() == nullptr) return element_count();
  return std::reduce(part()->whole_counts.begin(), part()->whole_counts.end());
}

std::int64_t Mesh::whole_element(std::int32_t element) const {
  meshing::check_element(*this, element);
  return state_->topology->whole(element);
}

}  // namespace kiln
