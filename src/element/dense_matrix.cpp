#include "kiln/dense_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "support/fail.hpp"

namespace kiln {
namespace {

void check_entries(const DenseMatrix& a) {
  require(
      a.rows >= 0 && a.columns >= 0 && std::ssize(a.entries) == std::int64_t{a.rows} * a.columns,
      "a matrix of {} rows and {} columns cannot have {} entries", a.rows, a.columns,
      a.entries.size());
}

}  // namespace

DenseMatrix DenseMatrix::identity(int size) {
  require(size >= 0, "a matrix cannot have {} rows", size);
  DenseMatrix result{std::vector<double>(std::size_t{1} * size * size), size, size};
  for (std::size_t i = 0; i < result.entries.size(); i += size + 1) result.entries[i] = 1;
  return result;
}

DenseMatrix DenseMatrix::transposed() const {
  check_entries(*this);
  DenseMatrix result{{}, columns, rows};
  for (int column = 0; column < columns; ++column) {
    for (int row = 0; row < rows; ++row) result.entries.push_back((*this)(row, column));
  }
  return result;
}

DenseMatrix DenseMatrix::operator*(const DenseMatrix& right) const {
  check_entries(*this);
  check_entries(right);
  require(columns == right.rows, "a matrix of {} columns cannot multiply one of {} rows", columns,
          right.rows);
  const std::size_t width = right.columns;
  DenseMatrix result{std::vector<double>(rows * width), rows, right.columns};
  for (int row = 0; row < rows; ++row) {
    double* sums = result.entries.data() + row * width;
    for (int k = 0; k < columns; ++k) {
      const double factor = (*this)(row, k);
      const double* terms = right.entries.data() + k * width;
      for (std::size_t column = 0; column < width; ++column) sums[column] += factor * terms[column];
    }
  }
  return result;
}

bool DenseMatrix::is_near(const DenseMatrix& other, double tolerance) const {
  double largest = 0;
  for (const double entry : other.entries) largest = std::max(largest, std::abs(entry));
  return rows == other.rows && std::ranges::equal(entries, other.entries, [&](double a, double b) {
           return std::abs(a - b) <= tolerance * largest;
         });
}

}  // namespace kiln
