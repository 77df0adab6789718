#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kiln/element/cell.hpp"
#include "kiln/quadrature.hpp"

namespace kiln {

/// What is taken of a field at a point. Derivatives are along the reference element's axes.
enum class Evaluation : std::uint8_t { value, gradient, stored, weight, divergence, curl };

/// The derivative that a basis has: a gradient, a divergence or a curl. The functions of the last
/// two are vectors.
enum class Conformity : std::uint8_t { h1, hdiv, hcurl };

/// Any element's basis functions at its points. A matrix is [quantity][point][node].
struct Tabulation {
  int dimension = 0;
  Conformity conformity = Conformity::h1;
  int nodes = 0;
  int points = 0;
  /// One quantity for `h1`, and else `dimension`.
  std::vector<double> values;
  /// `dimension` quantities for a gradient, 3 for a curl in three dimensions, and else one.
  std::vector<double> derivatives;
  std::vector<double> weights;  ///< May be empty, if no operator asks for the weight.

  bool operator==(const Tabulation&) const = default;
};

/// The functions on a reference element, with the points at which operators evaluate them. Copies
/// are cheap. A tensor basis is a product of one-dimensional ones on [-1, 1]^dimension, and numbers
/// its nodes and points with x fastest.
class Basis {
 public:
  /// Lagrange polynomials of degree `order` in each direction, with nodes at the Lobatto points.
  /// Order 0 has one node, at the centre. `dimension` is 1, 2 or 3.
  Basis(int dimension, int order, const Quadrature& rule);
  /// The same for any distinct `nodes`.
  Basis(int dimension, std::vector<double> nodes, const Quadrature& rule);

  /// A tensor basis from its one-dimensional matrices, which have a row for each point of `rule`
  /// and a column for each node. Points that are not known may all be 0.
  [[nodiscard]] static Basis from_matrices(int dimension, Quadrature rule,
                                           std::vector<double> interpolation,
                                           std::vector<double> derivative);

  /// A basis that is no tensor product.
  explicit Basis(Tabulation table);

  /// Lagrange polynomials of total degree `order` on the triangle or tetrahedron with corners at
  /// the origin and the unit vectors. The nodes are the multiples of 1 / order, with x fastest.
  /// `points` is [point][axis].
  [[nodiscard]] static Basis simplex(int dimension, int order, std::span<const double> points,
                                     std::vector<double> weights);

  /// Lagrange polynomials on a tensor cell or a simplex, with `nodes` along each edge. On a
  /// triangle or tetrahedron these are Lobatto's or equispaced, a rule of n points stands for the
  /// cell's of degree 2n - 1, and `order`, `nodes` and `rule` give back what it was made from.
  [[nodiscard]] static Basis on_cell(Shape cell, std::vector<double> nodes, const Quadrature& rule);

  /// The functions of `from`, with the nodes of `to` as points: the best fit at the points that the
  /// two share, which is exact where `to` can represent them.
  [[nodiscard]] static Basis projection(const Basis& from, const Basis& to);

  [[nodiscard]] int dimension() const noexcept { return dimension_; }
  [[nodiscard]] bool is_tensor() const noexcept { return is_tensor_; }
  [[nodiscard]] Conformity conformity() const noexcept { return table_->conformity; }
  [[nodiscard]] int nodes_per_element() const noexcept;
  [[nodiscard]] int points_per_element() const noexcept;

  /// The numbers that an evaluation gives for each component at a point; 0 if the basis lacks it.
  [[nodiscard]] int quantities(Evaluation evaluation) const noexcept;
  /// A whole element's matrix, as [quantity][point][node], and its weights.
  [[nodiscard]] std::vector<double> matrix(Evaluation evaluation) const;
  [[nodiscard]] std::vector<double> weights() const;

  /// Whether the points are the nodes, so that there is nothing to interpolate.
  [[nodiscard]] bool is_collocated() const noexcept { return is_collocated_; }

  /// Of a tensor basis: one less than its nodes along a direction.
  [[nodiscard]] int order() const noexcept {
    return (nodes_.empty() ? table_->nodes : static_cast<int>(nodes_.size())) - 1;
  }
  /// Of a tensor basis, or of one that has `nodes`.
  [[nodiscard]] Shape cell() const noexcept;
  /// The nodes along one direction; empty unless the basis was made from an order or from nodes.
  [[nodiscard]] const std::vector<double>& nodes() const noexcept { return nodes_; }
  /// Of a tensor basis: its one-dimensional rule, and matrices with a row for each point.
  [[nodiscard]] const Quadrature& rule() const noexcept { return rule_; }
  [[nodiscard]] std::vector<double> interpolation() const { return table_->values; }
  [[nodiscard]] std::vector<double> derivative() const { return table_->derivatives; }

  bool operator==(const Basis& other) const;

 private:
  Basis(int dimension, Quadrature rule, Tabulation line);

  int dimension_;
  bool is_tensor_ = true;
  bool is_collocated_ = false;
  std::vector<double> nodes_;
  Quadrature rule_;
  std::shared_ptr<const Tabulation> table_;  ///< One-dimensional, for a tensor basis.
};

}  // namespace kiln
