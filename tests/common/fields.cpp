#include "common/fields.hpp"

#include <cmath>
#include <random>

#include "common/meshes.hpp"

namespace kiln::test {

fe::Expr smooth_field(const Mesh& mesh, const fe::Extents& shape) {
  const fe::Expr x = fe::spatial_coordinate(mesh);
  std::vector<fe::Expr> entries;
  for (int i = 0; i < (shape.empty() ? 1 : shape[0]); ++i) {
    fe::Expr phase = 0.3 + i;
    for (int axis = 0; axis < mesh.space_dimension(); ++axis) {
      phase = phase + (0.6 + 0.5 * ((axis + i) % 3)) * x[axis];
    }
    entries.push_back(sin(phase));
  }
  return shape.empty() ? entries[0] : fe::as_vector(entries);
}

fe::Function random_function(const fe::FunctionSpace& space) {
  std::mt19937 random(5);
  std::vector<double> values(space.vector_size());
  for (double& value : values) value = 0x1p-31 * static_cast<double>(random()) - 1;
  return {space, space.device().upload(values)};
}

double largest(std::span<const double> values) {
  double most = 0;
  for (const double value : values) {
    if (std::isnan(value)) return value;
    most = std::max(most, std::abs(value));
  }
  return most;
}

double largest(const fe::Expr& value, int dimension) {
  return largest(fe::probe(value, scattered_points(dimension, 40)));
}

}  // namespace kiln::test
