#include <utility>

#include "kiln/partition.hpp"
#include "mesh/dof_map.hpp"
#include "mesh/validate.hpp"

namespace kiln {

SharedNodes find_shared_nodes(const Mesh& mesh, const Numbering& numbering) {
  meshing::check_numbering(mesh, numbering);
  meshing::check_nodes(numbering, numbering.element_nodes);
  if (mesh.part() == nullptr) return {};
  const meshing::DofMap map{mesh, {.order = numbering.order, .spacing = fe::Spacing::equispaced}};
  std::vector<std::int64_t> labels = map.labels();
  const std::span<const std::int32_t> nodes = map.nodes(0, mesh.element_count());
  SharedNodes shared;
  for (std::size_t slot = 0; slot < nodes.size(); ++slot) {
    if (labels[nodes[slot]] < 0) continue;
    shared.nodes.push_back(numbering.element_nodes[slot]);
    shared.labels.push_back(std::exchange(labels[nodes[slot]], -1));
  }
  return shared;
}

}  // namespace kiln
