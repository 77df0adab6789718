#pragma once
#include <cstdint>
#include <optional>

#include "mesh/hull.hpp"

namespace kiln::meshing {

/// The shapes of the elements of a mesh, or of arrays that are to become one.
struct MeshView {
  MeshView(const MeshData& data)
      : dimension(data.dimension),
        geometry_order(data.geometry_order),
        coordinates(data.coordinates),
        element_nodes(data.element_nodes) {}
  MeshView(const Mesh& mesh)
      : dimension(mesh.dimension()),
        geometry_order(mesh.geometry_order()),
        coordinates(mesh.coordinates()),
        element_nodes(mesh.element_nodes()) {}

  int dimension;
  int geometry_order;
  std::span<const double> coordinates;
  std::span<const std::int32_t> element_nodes;
};

/// A box that holds the whole element, however it bulges between its nodes.
[[nodiscard]] Bounds element_bounds(const MeshView& data, std::int32_t element);
[[nodiscard]] Hull element_hull(const MeshView& data, std::int32_t element);

/// The determinant of the element's Jacobian at its centre.
[[nodiscard]] double central_determinant(const MeshView& data, std::int32_t element);

/// A place where the element is flat or folded over, if it has one. A determinant that only
/// touches zero on the element's surface, as at a straight angle, is accepted: quadrature points
/// lie inside.
///
/// The test bounds the Jacobian by the element's Bezier control net. Where that proves nothing it
/// halves the element along every axis, up to four times, and looks at the corners of the pieces.
[[nodiscard]] std::optional<Position> find_tangle(const MeshView& data, std::int32_t element);

}  // namespace kiln::meshing
