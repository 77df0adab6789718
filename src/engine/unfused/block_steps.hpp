#pragma once
// The steps of an operator on a block of elements, on the host. A row holds one value of each
// element of the block, so every loop runs along the vector lanes.
#include <algorithm>
#include <utility>
#include <vector>

#include "engine/restriction_state.hpp"

namespace kiln::engine {

/// A row's length is a multiple of this.
constexpr int row_multiple = 8;

/// Rows of `width` values, of which the first `count` are those of the elements from `first` on.
struct Block {
  double* rows = nullptr;
  std::size_t width = 0;
  std::int32_t first = 0;
  int count = 0;

  [[nodiscard]] double* row(std::size_t index) const noexcept { return rows + index * width; }
};

/// Row `to` + (a * outputs + o) * inner + b becomes the sum over k of matrix[o][k] times row `from`
/// + (a * inputs + k) * inner + b.
struct Product {
  std::vector<double> matrix;
  int inputs = 0;
  int outputs = 0;
  int outer = 1;
  int inner = 1;
  std::size_t from = 0;
  std::size_t to = 0;
  bool adds = false;
};

/// A basis that is no tensor product has one axis, with all its nodes and points.
inline int axes_of(const Basis& basis) { return basis.is_tensor() ? basis.dimension() : 1; }
/// The most rows that a component has on its way between the nodes and the points.
inline std::size_t longest(const Basis& basis) {
  return std::max(basis.nodes_per_element(), basis.points_per_element());
}
/// The matrix along `axis` of one quantity.
[[nodiscard]] std::vector<double> factor_of(const Basis& basis, Evaluation evaluation, int quantity,
                                            int axis);
/// The product along `axis`, once the axes before it are at the points.
[[nodiscard]] Product along(const Basis& basis, int axis, std::vector<double> matrix,
                            std::size_t from, std::size_t to);

void multiply(const std::vector<Product>& products, const Block& block);

/// The products that undo the order of `forward`, each with its matrix transposed.
[[nodiscard]] std::vector<Product> transposed(const std::vector<Product>& forward);

/// Calls `use` with the address of a vector's floats or doubles.
template <class Use>
void with_reals(const Memory& vector, const Use& use) {
  if (vector.element_type() == ElementType::float32) {
    return use(static_cast<float*>(vector.address()));
  }
  use(static_cast<double*>(vector.address()));
}

/// The same shape as [component][element][node], which `ElementMap` takes.
[[nodiscard]] Restriction by_element_like(const RestrictionState& map);

/// Moves values between a restriction's vector and rows [component][node] of a block.
class BlockMap {
 public:
  explicit BlockMap(Restriction restriction);

  [[nodiscard]] const RestrictionState& map() const noexcept { return restriction_.state(); }
  void gather(const Memory& vector, const Block& block, std::size_t row) const;
  /// The transpose, for a restriction with no orientation. Only an exact local one can overwrite.
  void scatter(const Block& block, std::size_t row, const Memory& vector, bool adds) const;

 private:
  template <class Real, class Move>
  void visit(Real* vector, const Block& block, std::size_t row, const Move& move) const;

  Restriction restriction_;
  Buffer<std::int32_t> nodes_;  ///< At each slot, if there are indices.
  /// If there are none, each place in an element and its row, in the order of memory.
  std::vector<std::pair<std::size_t, std::size_t>> places_;
};

}  // namespace kiln::engine
