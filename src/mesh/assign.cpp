// Choosing the part of each element.
#include <algorithm>
#include <numeric>

#include "comm/partitioner.hpp"
#include "comm/plugin.hpp"
#include "kiln/partition.hpp"
#include "mesh/cell_map.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

using Assignment = std::vector<std::int32_t>;

struct Centre {
  Position position;
  std::int32_t element;
};

/// Cuts across the longest side of the bounding box, in proportion to the parts on either side.
void bisect(std::span<Centre> centres, int first_part, int parts, Assignment& assignment) {
  if (parts == 1 || centres.empty()) {
    for (const Centre& centre : centres) assignment[centre.element] = first_part;
    return;
  }
  Position extent{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto [low, high] = std::minmax_element(
        centres.begin(), centres.end(),
        [axis](const Centre& a, const Centre& b) { return a.position[axis] < b.position[axis]; });
    extent[axis] = high->position[axis] - low->position[axis];
  }
  const auto axis = std::max_element(extent.begin(), extent.end()) - extent.begin();
  const int low_parts = parts / 2;
  const std::size_t low_count = centres.size() * low_parts / parts;
  std::nth_element(centres.begin(), centres.begin() + low_count, centres.end(),
                   [axis](const Centre& a, const Centre& b) {
                     return std::pair(a.position[axis], a.element) <
                            std::pair(b.position[axis], b.element);
                   });
  bisect(centres.first(low_count), first_part, low_parts, assignment);
  bisect(centres.subspan(low_count), first_part + low_parts, parts - low_parts, assignment);
}

Assignment by_position(const Mesh& mesh, int parts) {
  std::vector<Centre> centres(mesh.element_count());
  meshing::each_element(mesh.blocks(), [&](std::int32_t element, const auto&) {
    centres[element] = {meshing::ElementMap(mesh.state(), element).centre().position, element};
  });
  Assignment assignment(centres.size());
  bisect(centres, 0, parts, assignment);
  return assignment;
}

/// Null if METIS is absent or not wanted.
const comm::MetisPlugin* find_metis() {
  const std::string choice = environment_variable("KILN_PARTITIONER");
  require(choice.empty() || choice == "metis" || choice == "bisection",
          "KILN_PARTITIONER is metis or bisection, not '{}'", choice);
  if (choice == "bisection") return nullptr;
  try {
    return &comm::plugin<comm::MetisPlugin>("metis");
  } catch (const Error&) {
    if (choice == "metis") throw;
    return nullptr;
  }
}

/// Elements that share a face are neighbours in the graph that METIS cuts.
Assignment by_faces(const comm::MetisPlugin& metis, const Mesh& mesh, int parts) {
  const auto& across = mesh.state().topology->entities(mesh.dimension() - 1).across;
  std::vector<std::int32_t> starts{0}, neighbours, row;
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    row.clear();
    for (const meshing::Slot slot : across[element]) {
      const std::int32_t other = meshing::face_of(slot).element;
      if (other != element && other < mesh.element_count()) row.push_back(other);
    }
    meshing::sort_distinct(row);
    neighbours.insert(neighbours.end(), row.begin(), row.end());
    starts.push_back(static_cast<std::int32_t>(neighbours.size()));
  }
  return metis.partition(starts, neighbours, parts);
}

}  // namespace

Assignment assign_elements(const Mesh& mesh, int parts) {
  require(parts >= 1, "a mesh is cut into 1 part or more, not {}", parts);
  // With fewer, METIS leaves parts empty and complains on standard output.
  constexpr std::int64_t least_elements_in_part = 16;
  const comm::MetisPlugin* metis = find_metis();
  if (metis != nullptr && parts > 1 && mesh.element_count() >= least_elements_in_part * parts) {
    Assignment assignment = by_faces(*metis, mesh, parts);
    if (!assignment.empty()) return assignment;
  }
  return by_position(mesh, parts);
}

}  // namespace kiln
