#include "fem/assembly/zone.hpp"

#include <algorithm>

#include <cmath>
#include <limits>

#include "engine/restriction_state.hpp"
#include "support/pages.hpp"
#include "support/parallel.hpp"

namespace kiln::fem {

std::vector<char> which_are_affine(const Restriction& geometry, std::span<const double> coordinates,
                                   const fe::Element& element) {
  const fe::ReferenceCell& cell = element.cell();

  // A corner and the ends of its edges fix the affine map, of which each node must be the image.
  const std::vector<fe::Point>& nodes = element.interpolation_points();
  const int origin = element.entity_dofs(0, 0)[0];
  std::vector<int> ends;
  for (const fe::Entity& edge : cell.entities[1]) {
    if (edge.vertices[0] == 0) ends.push_back(element.entity_dofs(0, edge.vertices[1])[0]);
  }
  std::ranges::sort(ends);
  std::vector<std::array<double, 3>> steps(nodes.size());
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    for (int axis = cell.dimension - 1; axis >= 0; --axis) {
      double way = nodes[node][axis] - nodes[origin][axis];
      for (int later = axis + 1; later < cell.dimension; ++later) {
        way -= steps[node][later] * (nodes[ends[later]][axis] - nodes[origin][axis]);
      }
      steps[node][axis] = way / (nodes[ends[axis]][axis] - nodes[origin][axis]);
    }
  }

  const engine::RestrictionState& map = geometry.state();
  std::vector<char> holds(map.elements, 1);
  in_parallel(map.elements, 4096, [&](std::int32_t first, std::int32_t end) {
    std::vector<double> x(nodes.size());
    for (std::int32_t e = first; e < end; ++e) {
      for (int c = 0; c < map.components && holds[e] != 0; ++c) {
        double largest = 0;
        for (int node = 0; node < std::ssize(x); ++node) {
          x[node] = coordinates[map.position(e, node, c)];
          largest = std::max(largest, std::abs(x[node]));
        }
        for (std::size_t node = 0; node < x.size(); ++node) {
          double defect = x[node] - x[origin];
          for (int axis = 0; axis < cell.dimension; ++axis)
            defect -= steps[node][axis] * (x[ends[axis]] - x[origin]);
          if (std::abs(defect) > 8 * std::numeric_limits<double>::epsilon() * largest) holds[e] = 0;
        }
      }
    }
  });
  return holds;
}

bool is_affine(const Restriction& geometry, std::span<const double> coordinates,
               const fe::Element& element) {
  return (element.cell().is_simplex() && element.order() == 1) ||
         std::ranges::count(which_are_affine(geometry, coordinates, element), 0) == 0;
}

Function relative_nodes(const Space& geometry, std::span<const double> coordinates,
                        Precision precision) {
  const engine::RestrictionState& map = geometry.restriction().state();
  const int nodes = map.nodes_per_element();
  auto relative = filled_vector<double>(geometry.restriction().size_by_element());
  in_parallel(map.elements, 4096, [&](std::int32_t first, std::int32_t end) {
    std::size_t next = std::size_t{1} * first * map.components * nodes;
    for (std::int32_t e = first; e < end; ++e) {
      for (int c = 0; c < map.components; ++c) {
        const double origin = coordinates[map.position(e, 0, c)];
        for (int node = 0; node < nodes; ++node)
          relative[next++] = coordinates[map.position(e, node, c)] - origin;
      }
    }
  });
  const Restriction own =
      Restriction::element_local(map.device, geometry.basis(), map.elements, map.components);
  return {Space(own, geometry.basis()), engine::upload_reals(map.device, relative, precision)};
}

}  // namespace kiln::fem
