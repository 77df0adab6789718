#pragma once
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kiln/la/sparse.hpp"

// Sparse matrices on the host. They are made on all cores, and do not depend on their number.
namespace kiln {

/// Throws unless the arrays fit each other.
void check_sparse(const Sparse& a);

/// Collects rows one after another, and sums what is added to one place.
class RowWriter {
 public:
  /// Each place holds `depth` numbers.
  explicit RowWriter(std::int32_t column_count, int depth = 1)
      : places_(column_count, -1), depth_(depth) {
    matrix_.column_count = column_count;
  }

  /// The numbers of a place, which start at zero. The next call may move them.
  [[nodiscard]] double* at(std::int32_t column) {
    std::int64_t& place = places_[column];
    if (place < first_) {
      place = used_;
      used_ += depth_;
      matrix_.columns.push_back(column);
      if (used_ > std::ssize(matrix_.values)) matrix_.values.resize(used_ + 1024);
    }
    return matrix_.values.data() + place;
  }
  void add(std::int32_t column, double value) { *at(column) += value; }
  void end_row() {
    first_ = used_;
    matrix_.starts.push_back(std::ssize(matrix_.columns));
  }
  [[nodiscard]] Sparse take() {
    matrix_.values.resize(used_);
    return std::move(matrix_);
  }

 private:
  Sparse matrix_;
  std::vector<std::int64_t> places_;
  int depth_;
  std::int64_t first_ = 0, used_ = 0;
};

/// The matrix whose rows `write(row, writer)` adds to the writer.
[[nodiscard]] Sparse by_rows(std::int32_t row_count, std::int32_t column_count,
                             const std::function<void(std::int32_t, RowWriter&)>& write,
                             int depth = 1);

/// The indices of `keys` in order of key, and where those of each key start.
struct Buckets {
  Buckets(std::span<const std::int32_t> keys, std::size_t key_count);

  [[nodiscard]] std::span<const std::int64_t> of(std::int32_t key) const {
    return std::span(indices).subspan(starts[key], starts[key + 1] - starts[key]);
  }

  std::vector<std::int64_t> starts, indices;
};

/// The matrix that sums these entries.
[[nodiscard]] Sparse from_entries(std::int32_t row_count, std::int32_t column_count,
                                  std::span<const std::int32_t> rows,
                                  std::span<const std::int32_t> columns,
                                  std::span<const double> values);

[[nodiscard]] Sparse product(const Sparse& a, const Sparse& b);
[[nodiscard]] Sparse transposed(const Sparse& a);
[[nodiscard]] std::vector<double> diagonal_of(const Sparse& a);
[[nodiscard]] std::vector<double> row_sums_of(const Sparse& a);

/// A sparse matrix of dense blocks, each by rows.
struct BlockSparse {
  Sparse nodes;  ///< With `height * width` values for each entry.
  int height = 1;
  int width = 1;

  [[nodiscard]] int depth() const { return height * width; }

  /// Calls `visit(column, block)` for each block of a row.
  template <class Visit>
  void for_row(std::int32_t row, Visit visit) const {
    for (std::int64_t k = nodes.starts[row]; k < nodes.starts[row + 1]; ++k) {
      visit(nodes.columns[k], nodes.values.data() + k * depth());
    }
  }
};

/// Between a matrix and its square blocks of `size`.
[[nodiscard]] BlockSparse blocked(const Sparse& a, int size);
[[nodiscard]] Sparse unblocked(const BlockSparse& a);

[[nodiscard]] BlockSparse product(const BlockSparse& a, const BlockSparse& b);
[[nodiscard]] BlockSparse transposed(const BlockSparse& a);
[[nodiscard]] std::vector<double> diagonal_of(const BlockSparse& a);

}  // namespace kiln
