#pragma once
#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace kiln::meshing {

constexpr int power(int base, int exponent) {
  int result = 1;
  for (int i = 0; i < exponent; ++i) result *= base;
  return result;
}

/// The (i, j, k) of `index` in a grid with `side` points along each axis and x fastest.
constexpr std::array<int, 3> grid_place(int index, int side) {
  return {index % side, index / side % side, index / (side * side)};
}

constexpr int grid_index(const std::array<int, 3>& place, int side) {
  return place[0] + side * (place[1] + side * place[2]);
}

/// The place, among the nodes of an element of the given order, of a corner. Bit a of `corner` is
/// its side along axis a.
constexpr int corner_node(int corner, int order) {
  return order * grid_index(grid_place(corner, 2), order + 1);
}

/// order + 1 equispaced points from -1 to 1.
[[nodiscard]] std::vector<double> equispaced_points(int order);

/// The value at `point` of the Lagrange polynomial of each of `nodes`.
[[nodiscard]] std::vector<double> lagrange_values(std::span<const double> nodes, double point);

/// Evaluates tensor-product polynomials, given by their values on one grid, on another grid.
class Resampler {
 public:
  /// `from` and `to` are the points of the two grids along each axis.
  Resampler(int dimension, std::span<const double> from, std::span<const double> to);

  /// Resamples one element, whose value at its node i is the `components` entries of `values` from
  /// `nodes[i] * components` on. The result is point by point, and lasts until the next call.
  std::span<const double> operator()(std::span<const double> values, int components,
                                     const std::int32_t* nodes);

 private:
  int dimension_;
  int from_count_;
  int to_count_;
  std::vector<double> matrix_;  // to_count_ rows of from_count_.
  std::vector<double> current_, next_;
};

}  // namespace kiln::meshing
