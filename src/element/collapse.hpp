#pragma once
#include <array>
#include <vector>

#include "element/algebra.hpp"

namespace kiln::fe {

/// A place in a lattice of nodes, or a polynomial's degree along each axis.
using Index = std::array<int, 3>;

/// t^degree P(x / t), where P is the Jacobi polynomial for the weight (1 - x)^alpha.
[[nodiscard]] Jet jacobi(int degree, int alpha, const Jet& x, const Jet& t);

/// A cell as a cube whose width along some axes falls to nothing along later ones. Lattices,
/// orthogonal functions and product rules follow from this alone.
class Collapse {
 public:
  explicit Collapse(Shape type);

  /// Whether the cell reaches from -width to width along `axis`, and not from 0.
  [[nodiscard]] bool is_centred(int axis) const { return cell_->vertices[0][axis] < 0; }
  /// The width along `axis`, which depends only on the later coordinates of `point`.
  [[nodiscard]] Jet width(int axis, const Point& point) const;
  /// The number of axes whose widths fall along `axis`.
  [[nodiscard]] int narrowed_by(int axis) const;

  /// The indices that lie in the cell with `steps` along each axis, with x fastest. They number
  /// both the nodes and the orthogonal functions of that order.
  [[nodiscard]] std::vector<Index> lattice(const Index& steps) const;
  [[nodiscard]] std::vector<Index> lattice(int order) const {
    return lattice({order, order, order});
  }

  /// Legendre's, Dubiner's or, on a pyramid, Bergot's function, with a mean square of 1.
  [[nodiscard]] Jet orthogonal(const Index& degrees, const Point& point) const;

 private:
  const ReferenceCell* cell_;
  std::array<Index, 3> falls_{};  // [a][b] is 1 if the width along a falls along b.
};

}  // namespace kiln::fe
