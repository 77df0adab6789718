#pragma once
#include <vector>

namespace kiln {

/// A small dense matrix, by rows.
struct DenseMatrix {
  std::vector<double> entries;
  int rows = 0;
  int columns = 0;

  [[nodiscard]] static DenseMatrix identity(int size);

  [[nodiscard]] double operator()(int row, int column) const {
    return entries[std::size_t{1} * row * columns + column];
  }
  [[nodiscard]] DenseMatrix transposed() const;
  [[nodiscard]] DenseMatrix operator*(const DenseMatrix& right) const;
  /// Whether no entry is further from the other's than `tolerance` times the largest.
  [[nodiscard]] bool is_near(const DenseMatrix& other, double tolerance) const;
};

/// The X that makes `a` X closest to `b`. Throws, naming `what`, if there is more than one.
[[nodiscard]] DenseMatrix least_squares(const DenseMatrix& a, const DenseMatrix& b,
                                        const char* what);

/// The solutions of K x = value M x, for symmetric K and positive definite M.
struct Modes {
  std::vector<double> values;  ///< In increasing order.
  DenseMatrix vectors;         ///< A row for each, with x' M x = 1.
};

[[nodiscard]] Modes modes_of(const DenseMatrix& stiffness, const DenseMatrix& mass);

}  // namespace kiln
