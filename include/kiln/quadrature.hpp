#pragma once
#include <vector>

namespace kiln {

/// A rule for integrals over [-1, 1]. Elements use its tensor product.
struct Quadrature {
  static constexpr int max_points = 32;

  std::vector<double> points;  ///< In increasing order.
  std::vector<double> weights;

  /// Gauss-Legendre: exact to degree 2 * count - 1.
  [[nodiscard]] static Quadrature gauss(int count);
  /// Gauss-Lobatto, which includes both ends: exact to degree 2 * count - 3.
  [[nodiscard]] static Quadrature lobatto(int count);

  [[nodiscard]] int size() const noexcept { return static_cast<int>(points.size()); }
  bool operator==(const Quadrature&) const = default;
};

}  // namespace kiln
