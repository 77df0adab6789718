#include "engine/vertices.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/restriction_state.hpp"

namespace kiln::engine {
namespace {

/// Whether one coordinate of the corners is a sum of steps along the axes, but for its rounding.
bool is_linear(std::span<const double> corners, double origin) {
  double largest = std::abs(origin);
  for (const double corner : corners) largest = std::max(largest, std::abs(origin + corner));
  for (std::size_t k = 3; k < corners.size(); ++k) {
    const std::size_t lower = k & (k - 1);
    const double defect = corners[k] - corners[lower] - corners[k - lower];
    if (std::abs(defect) > 4 * std::numeric_limits<double>::epsilon() * largest) return false;
  }
  return true;
}

}  // namespace

Vertices element_vertices(const Function& geometry, Precision precision) {
  const Restriction& from = geometry.space.restriction();
  const Basis& basis = geometry.space.basis();
  const std::vector<double> coordinates = Buffer<double>(geometry.values).download();
  const int corners = basis.nodes_per_element();
  std::vector<double> relative;
  relative.reserve(std::size_t{1} * from.element_count() * from.components() * corners);
  bool is_affine = true;
  const RestrictionState& map = from.state();
  for (std::int32_t e = 0; e < map.elements; ++e) {
    for (int c = 0; c < map.components; ++c) {
      const double origin = coordinates[map.position(e, 0, c)];
      for (int k = 0; k < corners; ++k)
        relative.push_back(coordinates[map.position(e, k, c)] - origin);
      is_affine = is_affine && is_linear(std::span(relative).last(corners), origin);
    }
  }
  const Device& device = from.device();
  const Space space(
      Restriction::element_local(device, basis, from.element_count(), from.components()), basis);
  return {{space, upload_reals(device, relative, precision)}, is_affine};
}

}  // namespace kiln::engine
