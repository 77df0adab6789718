#pragma once
#include <array>
#include <string_view>
#include <vector>

#include "kiln/cells.hpp"
#include "kiln/element/element.hpp"

// The reference cells, with corners, edges, faces and nodes in Gmsh's order.
namespace kiln::meshing {

using LatticePoint = std::array<int, 3>;

struct ReferenceCell {
  std::string_view plural;
  int dimension = 0;
  /// The cell is a product of simplices, and these are their dimensions: {2, 1} is a prism.
  std::vector<int> factors;
  std::vector<LatticePoint> corners;
  /// The corners of each edge, then of each face, and then of the cell, going round each face.
  std::vector<std::vector<int>> entities;

  [[nodiscard]] int corner_count() const { return static_cast<int>(corners.size()); }
  [[nodiscard]] bool is_tensor() const { return corner_count() == 1 << dimension; }
};

/// Of a pyramid, this knows only the name and the dimension.
[[nodiscard]] const ReferenceCell& reference_cell(Shape shape);

/// A value as a sum over a cell's nodes.
struct Weight {
  int node = 0;
  double value = 0;
};
using Stencil = std::vector<Weight>;

/// The polynomials that map a reference cell into space.
class CellBasis {
 public:
  /// Throws if no cell of this shape has `nodes` nodes.
  CellBasis(Shape shape, int nodes);

  [[nodiscard]] int order() const { return element_.order(); }

  /// The nodes whose polynomials are not zero at `point`. The cell's edges have length 1.
  [[nodiscard]] Stencil at(const Position& point) const;

 private:
  const ReferenceCell* cell_;
  int nodes_;
  fe::Element element_;
  std::vector<int> dofs_;  // The element's DoF for each node of the complete cell.
};

}  // namespace kiln::meshing
