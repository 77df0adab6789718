#pragma once
// The map from a reference cell onto an element.
#include "kiln/element/element.hpp"
#include "mesh/state.hpp"
#include "mesh/vector3.hpp"

namespace kiln::meshing {

/// A value as a sum over a cell's nodes.
struct Weight {
  int node = 0;
  double value = 0;
};
using Stencil = std::vector<Weight>;

/// `node(i)` is the position of node i. A sum of differences is exact for a coordinate that all the
/// nodes share.
template <class Node>
Position evaluate(const Stencil& stencil, const Node& node) {
  const Position origin = node(stencil[0].node);
  Position offset{};
  for (const auto [index, weight] : std::span(stencil).subspan(1)) {
    offset = offset + weight * (node(index) - origin);
  }
  return origin + offset;
}

struct MappedPoint {
  Position position{};
  Frame tangents{};  ///< Made up to three by unit normals.
};

/// What the elements of one shape and order have in common.
struct CellMap {
  /// A facet, on the side `dot(normal, point) <= height` of which the cell lies.
  struct Wall {
    fe::Point normal;
    double height;
    double thickness;  ///< Of the cell, across it.
  };

  CellMap(Shape shape, int order);

  [[nodiscard]] const fe::ReferenceCell& cell() const { return element.cell(); }
  [[nodiscard]] std::vector<Stencil> stencils(std::span<const fe::Point> points) const;
  /// How far a point lies beyond the farthest wall; negative inside.
  [[nodiscard]] double excess(const fe::Point& point) const;

  /// At the point `point` of `table`, for an element with these nodes.
  [[nodiscard]] MappedPoint map(std::span<const Position> nodes, int space_dimension,
                                const fe::Table& table, int point = 0) const;

  fe::Element element;
  bool is_affine;
  std::vector<int> corners;  ///< The node at each vertex.
  std::vector<int> mirror;   ///< The nodes in an order of the other orientation.
  std::vector<Wall> walls;
  fe::Point centre;
  fe::Table at_centre;
};

[[nodiscard]] const CellMap& cell_map(Shape shape, int order);

/// A row for each element's nodes.
inline Rows<std::int32_t> node_rows(Blocks blocks, int order) {
  return {blocks, [&](const auto& cell) { return cell_map(cell.type, order).element.dof_count(); }};
}

/// The mean of the vertices whose bits are set.
[[nodiscard]] fe::Point centre_of(const fe::ReferenceCell& cell, unsigned vertices);
[[nodiscard]] unsigned bits_of(const fe::Entity& entity);

inline constexpr int most_nodes = 125;

/// One element of a mesh, in the mesh's own coordinates.
class ElementMap {
 public:
  ElementMap(const Arrays& mesh, std::int32_t element);

  [[nodiscard]] std::span<const Position> nodes() const { return {nodes_.data(), count_}; }
  [[nodiscard]] MappedPoint centre() const { return at(kind.at_centre, 0); }
  [[nodiscard]] MappedPoint at(const fe::Table& table, int point) const {
    return kind.map(nodes(), space_dimension, table, point);
  }
  [[nodiscard]] MappedPoint at(const fe::Point& reference) const;

  const CellMap& kind;
  const int space_dimension;

 private:
  std::size_t count_ = 0;
  std::array<Position, most_nodes> nodes_;
};

}  // namespace kiln::meshing
