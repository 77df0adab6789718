#pragma once
#include <span>
#include <vector>

#include "kiln/quadrature.hpp"

namespace kiln {

/// A tensor-product Lagrange basis on [-1, 1]^dimension, with the points at which operators
/// evaluate it. Nodes and points are numbered with x fastest.
class Basis {
 public:
  /// Polynomials of degree `order` in each direction, with nodes at the Lobatto points. Order 0 has
  /// one node, at the centre. `dimension` is 1, 2 or 3.
  Basis(int dimension, int order, Quadrature rule);
  /// The same for any distinct `nodes`.
  Basis(int dimension, std::vector<double> nodes, Quadrature rule);

  [[nodiscard]] int dimension() const noexcept { return dimension_; }
  [[nodiscard]] int order() const noexcept { return static_cast<int>(nodes_.size()) - 1; }
  /// The nodes along one direction.
  [[nodiscard]] const std::vector<double>& nodes() const noexcept { return nodes_; }
  [[nodiscard]] const Quadrature& rule() const noexcept { return rule_; }

  [[nodiscard]] int nodes_per_element() const noexcept;
  [[nodiscard]] int points_per_element() const noexcept;

  /// Whether the points are the nodes, so that there is nothing to interpolate.
  [[nodiscard]] bool is_collocated() const noexcept { return nodes_ == rule_.points; }

  /// The one-dimensional matrices: a row for each point, a column for each node.
  [[nodiscard]] std::vector<double> interpolation() const;
  [[nodiscard]] std::vector<double> derivative() const;

  bool operator==(const Basis&) const = default;

 private:
  int dimension_;
  std::vector<double> nodes_;
  Quadrature rule_;
};

}  // namespace kiln
