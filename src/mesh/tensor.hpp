#pragma once
#include <array>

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

}  // namespace kiln::meshing
