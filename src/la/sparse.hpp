#pragma once
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kiln/la/sparse.hpp"

namespace kiln {

/// Collects rows one after another, and sums what is added to one place.
class RowWriter {
 public:
  explicit RowWriter(std::int32_t column_count) : places_(column_count, -1) {
    matrix_.column_count = column_count;
  }

  void add(std::int32_t column, double value) {
    if (places_[column] >= first_) {
      matrix_.values[places_[column]] += value;
      return;
    }
    places_[column] = std::ssize(matrix_.columns);
    matrix_.columns.push_back(column);
    matrix_.values.push_back(value);
  }
  void end_row() {
    first_ = std::ssize(matrix_.columns);
    matrix_.starts.push_back(first_);
  }
  [[nodiscard]] Sparse take() { return std::move(matrix_); }

 private:
  Sparse matrix_;
  std::vector<std::int64_t> places_;
  std::int64_t first_ = 0;
};

/// Makes sparse matrices on several threads. The result does not depend on their number.
class SparseAlgebra {
 public:
  explicit SparseAlgebra(int threads) : threads_(threads) {}

  /// The matrix whose rows `write(row, writer)` adds to the writer.
  [[nodiscard]] Sparse by_rows(std::int32_t row_count, std::int32_t column_count,
                               const std::function<void(std::int32_t, RowWriter&)>& write) const;

  /// The square matrix that sums these entries, but those in a row or column that is not `kept`.
  [[nodiscard]] Sparse assemble(std::span<const std::int32_t> rows,
                                std::span<const std::int32_t> columns,
                                std::span<const double> values,
                                std::span<const unsigned char> kept) const;

  [[nodiscard]] Sparse product(const Sparse& a, const Sparse& b) const;

 private:
  int threads_;
};

[[nodiscard]] Sparse transposed(const Sparse& a);
[[nodiscard]] std::vector<double> diagonal_of(const Sparse& a);
[[nodiscard]] std::vector<double> row_sums_of(const Sparse& a);

}  // namespace kiln
