#pragma once
#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace kiln {

/// Lines, quadrilaterals and hexahedra are [-1, 1]^dimension, and triangles and tetrahedra have
/// corners at the origin and the unit vectors. A prism is that triangle times [-1, 1]. A pyramid is
/// that quadrilateral with an apex at (0, 0, 1).
enum class Shape : std::uint8_t {
  point,
  line,
  triangle,
  quadrilateral,
  tetrahedron,
  hexahedron,
  prism,
  pyramid,
};

}  // namespace kiln

namespace kiln::fe {

using kiln::Shape;

/// A place or a vector. Axes that a cell lacks hold 0.
using Point = std::array<double, 3>;
/// The columns of a Jacobian: the tangent along each reference axis.
using Frame = std::array<Point, 3>;

/// A vertex, an edge or a face of a cell, or the cell itself.
struct Entity {
  Shape type = Shape::point;
  std::vector<int> vertices;  ///< The cell's, in the order of those of `type`.
};

/// The affine map from an entity's own reference cell onto its place in a cell.
struct Embedding {
  Point origin{};
  Frame tangents{};

  [[nodiscard]] Point operator()(const Point& point) const noexcept;
};

struct ReferenceCell {
  Shape type = Shape::point;
  std::string_view name;
  int dimension = 0;
  double volume = 1;
  std::vector<Point> vertices;  ///< With x fastest, so not round a quadrilateral.
  /// By dimension. Facet i of a triangle or tetrahedron is opposite vertex i, and facet
  /// 2 * axis + side of a tensor cell is at the low or the high end of that axis.
  std::array<std::vector<Entity>, 4> entities;

  [[nodiscard]] bool is_simplex() const noexcept { return std::ssize(vertices) == dimension + 1; }
  [[nodiscard]] bool is_tensor() const noexcept { return std::ssize(vertices) == 1 << dimension; }

  /// Throws if the cell has no such entity.
  [[nodiscard]] const Entity& entity(int entity_dimension, int index) const;
  /// With the `orientation_of` an edge or face, all cells that share it map a point to one place.
  [[nodiscard]] Embedding embedding(int entity_dimension, int index, int orientation = 0) const;
  /// Of length 1.
  [[nodiscard]] Point outward_normal(int facet) const;
};

[[nodiscard]] const ReferenceCell& reference_cell(Shape type);

/// The orientations of a point, an interval, a triangle or a quadrilateral: 1, 2, 6 or 8. In
/// orientation o, vertex j of the shared entity is vertex `[o][j]` of the entity as a cell lists
/// it. Orientation 0 is the identity.
[[nodiscard]] const std::vector<std::vector<int>>& orientations(Shape entity);

/// The orientation that starts at the least of `vertex_numbers` and goes on to its lesser
/// neighbour. These are the mesh's numbers, distinct and in the order of `Entity::vertices`.
[[nodiscard]] int orientation_of(Shape entity, std::span<const std::int64_t> vertex_numbers);

}  // namespace kiln::fe
