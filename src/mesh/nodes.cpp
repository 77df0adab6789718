#include "mesh/cell_map.hpp"
#include "mesh/dof_map.hpp"
#include "support/fail.hpp"
#include "support/least.hpp"

namespace kiln::meshing {

void check_size(double elements, double element_nodes) {
  require(element_nodes <= INT32_MAX,
          "{:.0f} elements have {:.0f} element nodes, but indices have 32 bits and the limit is "
          "2147483647; use fewer elements or more ranks",
          elements, element_nodes);
  require(elements < most_elements, "the mesh has {:.0f} elements, and the limit on a rank is 2^28",
          elements);
}

void place_nodes(Arrays& mesh, const NodePlacer& place) {
  const Topology::State& topology = *mesh.topology;
  std::size_t count = topology.vertex_count;
  mesh.nodes = topology.vertices;
  if (mesh.order > 1) {
    const Mesh bare(std::make_shared<const MeshState>(Arrays{mesh.topology}, std::nullopt));
    const DofMap map(bare,
                     {.order = mesh.order, .spacing = fe::Spacing::equispaced, .has_ghosts = true});
    count = map.node_count();
    mesh.nodes = node_rows(topology.blocks, mesh.order);
    each_element(topology.blocks, [&](std::int32_t element, const auto&) {
      std::ranges::copy(map.nodes(element), mesh.nodes[element].begin());
    });
  }
  std::vector<std::int64_t> firsts(count, INT32_MAX);
  each_element(topology.blocks, [&](std::int32_t element, const auto&) {
    for (const std::int32_t node : mesh.nodes[element]) lower_to(firsts[node], element);
  });
  const std::size_t width = mesh.space_dimension;
  mesh.coordinates = Array<double>(count * width);
  each_element(topology.blocks, [&](std::int32_t element, const auto&) {
    const std::span<const std::int32_t> nodes = mesh.nodes[element];
    for (int i = 0; i < std::ssize(nodes); ++i) {
      if (firsts[nodes[i]] != element) continue;
      std::copy_n(place(element, i).begin(), width, &mesh.coordinates[nodes[i] * width]);
    }
  });
}

}  // namespace kiln::meshing
