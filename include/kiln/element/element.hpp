#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kiln/dense_matrix.hpp"
#include "kiln/element/cell.hpp"
#include "kiln/element/line.hpp"

namespace kiln::fe {

/// Nedelec's elements are of the first kind. They and Raviart-Thomas's start at order 1.
enum class Family : std::uint8_t { lagrange, discontinuous_lagrange, nedelec, raviart_thomas };

/// How a value U on the reference cell becomes one on the mesh, where J is the Jacobian.
enum class Mapping : std::uint8_t {
  identity,
  covariant,      ///< J^-T U, which keeps tangential parts continuous.
  contravariant,  ///< J U / det J, which keeps normal parts continuous.
};

/// The value on the mesh of one on the reference cell, and the reverse. The third tangent of a cell
/// of two dimensions is the unit normal of its surface: (0, 0, 1) for all cells of a flat mesh.
[[nodiscard]] Point push_forward(Mapping mapping, const Frame& tangents, const Point& value);
[[nodiscard]] Point pull_back(Mapping mapping, const Frame& tangents, const Point& value);

/// Basis functions at some points of the reference cell, with a column for each DoF.
struct Table {
  DenseMatrix values;       ///< Rows are [component][point].
  DenseMatrix derivatives;  ///< Rows are [component][axis][point].
};

/// How a cell gets its DoFs on an edge or face from those that all cells there share. It gathers
/// g[i] = shared[order[i]], and its DoF i is then the sum over k of rows[3 i + k] g[i + k - 1], as
/// in `Restriction::transformed`. Lagrange elements need the order alone, and only Nedelec's on
/// triangular faces need more than a sign.
struct DofTransformation {
  std::vector<int> order;
  std::vector<std::int8_t> rows;
};

/// A finite element on a reference cell. Copies are cheap, and threads may share one.
///
/// A Lagrange element's DoFs are its values at a lattice of nodes, with x fastest. The others' are
/// moments, entity by entity: at order 1, circulations along edges or fluxes through facets.
/// Elements of one family, order and spacing agree on every face that their cells can share.
class Element {
 public:
  static constexpr int max_lagrange_order = 15;
  static constexpr int max_vector_order = 6;

  /// `spacing` places a Lagrange element's nodes; Gauss's suits only a discontinuous one. Vector
  /// families exist on triangles, quadrilaterals, tetrahedra and hexahedra.
  Element(Family family, Shape cell, int order, Spacing spacing = Spacing::lobatto);

  [[nodiscard]] Family family() const noexcept;
  [[nodiscard]] const ReferenceCell& cell() const noexcept;
  [[nodiscard]] int order() const noexcept;
  [[nodiscard]] Spacing spacing() const noexcept;
  [[nodiscard]] Mapping mapping() const noexcept;
  [[nodiscard]] int components() const noexcept;
  [[nodiscard]] int dof_count() const noexcept;

  /// The DoFs that belong to an entity and to none of its edges or vertices. All those of a
  /// discontinuous element belong to the cell.
  [[nodiscard]] const std::vector<int>& entity_dofs(int dimension, int index) const;
  /// The DoFs of an entity and of its edges and vertices, in increasing order.
  [[nodiscard]] std::vector<int> closure_dofs(int dimension, int index) const;
  /// For the `entity_dofs` of any edge or face of this type. Compute each once, not for each cell.
  [[nodiscard]] DofTransformation transformation(Shape entity, int orientation) const;

  /// A pyramid's functions are rational. At its apex, derivatives are limits along its axis.
  [[nodiscard]] Table tabulate(std::span<const Point> points) const;

  /// A function's DoFs are the matrix times its pulled-back values at the points, as
  /// [component][point]. For a Lagrange element, these are the identity and the nodes.
  [[nodiscard]] const std::vector<Point>& interpolation_points() const noexcept;
  [[nodiscard]] DenseMatrix interpolation_matrix() const;

  bool operator==(const Element& other) const noexcept;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace kiln::fe
