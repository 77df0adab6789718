#include "fem/assembly/position_names.hpp"

#include "kiln/fem/function.hpp"
#include "kiln/form/algebra.hpp"

namespace kiln {

fe::Names fem::position_names(const fe::Expr& coordinates, const Position& offset) {
  const int count = coordinates.shape()[0];
  fe::Names names;
  for (int axis = 0; axis < 3; ++axis) {
    names.emplace_back(std::string(1, "xyz"[axis]),
                       axis < count ? coordinates[axis] : offset.at(axis));
  }
  return names;
}

fe::Expr fe::parse(std::string_view text, const Mesh& mesh, Names others,
                   const ParseOptions& options) {
  const Names position = fem::position_names(spatial_coordinate(mesh), mesh.offset());
  others.insert(others.begin(), position.begin(), position.end());
  return parse(text, others, options);
}

}  // namespace kiln
