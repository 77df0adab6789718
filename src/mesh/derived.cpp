// Meshes made from other meshes.
#include "kiln/cells.hpp"
#include "mesh/pattern.hpp"
#include "mesh/pieces.hpp"
#include "mesh/validate.hpp"
#include "support/fail.hpp"

namespace kiln {

Mesh Mesh::moved(const std::function<Position(const Position&)>& map) const {
  meshing::Arrays arrays = *state_;
  const std::size_t width = space_dimension();
  for (std::int32_t node = 0; node < node_count(); ++node) {
    const Position place = map(arrays.to_space(arrays.node(node)));
    std::copy_n(place.begin(), width, &arrays.coordinates[node * width]);
  }
  meshing::check_geometry(arrays, "the map must neither fold nor mirror the mesh");
  return meshing::reshaped(std::move(arrays));
}

Mesh Mesh::quadratic() const {
  if (geometry_order() >= 2) return *this;
  std::vector<std::vector<meshing::Stencil>> stencils;
  const meshing::Blocks all = state_->topology->blocks;
  for (const ElementBlock& block : all) {
    const fe::Element& element = meshing::cell_map(block.shape, 2).element;
    stencils.push_back(meshing::cell_map(block.shape, 1).stencils(element.interpolation_points()));
  }
  meshing::Arrays arrays = *state_;
  arrays.order = 2;
  meshing::place_nodes(arrays, [&](std::int32_t element, int node) {
    return meshing::evaluate(stencils[meshing::block_of(all, element)][node],
                             [&](int i) { return state_->node(state_->nodes[element][i]); });
  });
  return meshing::reshaped(std::move(arrays));
}

Mesh Mesh::refined() const {
  const auto parents = std::make_shared<meshing::Array<Parent>>();
  meshing::Arrays arrays = meshing::subdivide(*state_, meshing::Cut::halves, *parents);
  if (state_->topology->has_ghosts()) {
    arrays = meshing::add_ghosts(meshing::finish(std::move(arrays)).state());
  }
  return meshing::finish(std::move(arrays), meshing::History{*this, parents});
}

const Mesh* Mesh::coarser() const noexcept {
  return state_->history ? &state_->history->coarser : nullptr;
}

Parent Mesh::parent(std::int32_t element) const {
  const std::optional<meshing::History>& history = state_->history;
  if (!history) fail(ErrorKind::invalid_argument, "this mesh was not refined from another");
  require(element >= 0 && element < element_count(), "a mesh of {} elements has none at index {}",
          element_count(), element);
  return (*history->parents)[element];
}

Mesh Mesh::split() const {
  const auto is_tensor = [](const auto& block) {
    return fe::reference_cell(block.shape).is_tensor();
  };
  if (std::ranges::all_of(blocks(), is_tensor)) return *this;
  const ElementBlock last = blocks().back();
  require(last.shape != Shape::pyramid,
          "pyramids cannot be split into hexahedra{}; Gmsh makes them where tetrahedra meet "
          "quadrilaterals, so mesh those surfaces without Recombine",
          last.count > 0 ? fmt::format(" (the first is element {})", element_tag(last.first)) : "");
  meshing::Array<Parent> parents;
  const Mesh pieces = meshing::finish(meshing::subdivide(*state_, meshing::Cut::corners, parents));
  return state_->topology->has_ghosts() ? pieces.with_ghosts() : pieces;
}

Mesh split_cells(const CellMesh& cells) {
  const Mesh mesh(cells);
  require(mesh.dimension() >= 2,
          "the mesh has no surface or volume elements; once a physical group exists Gmsh saves "
          "only the elements in groups, so add a Physical Surface or Physical Volume");
  require(mesh.space_dimension() == mesh.dimension(),
          "the mesh is a surface in three dimensions, and split_cells needs one that lies in a "
          "plane of constant z. For a solid, mesh with gmsh -3 and define a Physical Volume");
  return mesh.split();
}

}  // namespace kiln
