#pragma once
#include "kiln/dense_matrix.hpp"
#include "la/entries.hpp"

namespace kiln::solvers {

/// Products of blocks of an operator's vectors, which are the columns of tall matrices.
class Columns {
 public:
  Columns(const LinearOperator& a, std::span<const std::int32_t> fixed);

  /// A block of zeros.
  [[nodiscard]] Buffer<double> allocate(int count) const;
  [[nodiscard]] Buffer<double> column(const Buffer<double>& block, int index) const {
    return block.slice(index * stride_, size_);
  }

  /// x' y for the first columns of each, over the free unknowns of all ranks. It must be symmetric.
  [[nodiscard]] DenseMatrix products(const Buffer<double>& x, const Buffer<double>& y, int count);
  /// Sets the first columns of y to x times the factors.
  void mix(const Buffer<double>& x, const DenseMatrix& factors, const Buffer<double>& y);

 private:
  /// At least so many entries.
  Buffer<double> grown(Buffer<double>& scratch, std::size_t size) const;

  Device device_;
  Comm comm_;
  std::size_t size_, stride_;
  int groups_;
  Buffer<unsigned char> roles_;
  Buffer<double> parts_, small_;
  Kernel products_, sum_groups_, mix_;
};

}  // namespace kiln::solvers
