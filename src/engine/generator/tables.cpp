#include "engine/generator/tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace kiln::engine {
namespace {

/// +1 or -1 if turning the matrix by 180 degrees multiplies it by that, else 0.
int symmetry_of(const Matrix& matrix) {
  double largest = 0;
  for (const double entry : matrix.entries) largest = std::max(largest, std::abs(entry));
  for (const int sign : {1, -1}) {
    const auto mirrors = [&](double a, double b) {
      return std::abs(a - sign * b) <= 1e-15 * largest;
    };
    if (std::equal(matrix.entries.begin(), matrix.entries.end(), matrix.entries.rbegin(),
                   mirrors)) {
      return sign;
    }
  }
  return 0;
}

/// Whether the matrix takes constants to zero, as a derivative does.
bool rows_sum_to_zero(const Matrix& matrix) {
  for (int row = 0; row < matrix.rows; ++row) {
    double sum = 0;
    double size = 0;
    for (int i = 0; i < matrix.columns; ++i) {
      sum += matrix(row, i);
      size += std::abs(matrix(row, i));
    }
    if (std::abs(sum) > 2e-15 * size) return false;
  }
  return true;
}

/// For each row of the upper half: the coefficients of the even parts, then of the odd parts.
std::vector<double> even_and_odd_parts(const Matrix& matrix) {
  std::vector<double> parts;
  const int last = matrix.columns - 1;
  for (int row = 0; 2 * row < matrix.rows; ++row) {
    for (int i = 0; 2 * i <= last; ++i)
      parts.push_back((matrix(row, i) + matrix(row, last - i)) / 2);
    for (int i = 0; 2 * i < last; ++i)
      parts.push_back((matrix(row, i) - matrix(row, last - i)) / 2);
  }
  return parts;
}

}  // namespace

int Tables::add(const std::vector<double>& values) {
  const auto offset =
      std::search(values_.begin(), values_.end(), values.begin(), values.end()) - values_.begin();
  if (offset == std::ssize(values_)) values_.insert(values_.end(), values.begin(), values.end());
  return static_cast<int>(offset);
}

std::string Tables::add_matrix(const Matrix& matrix) {
  const bool is_worth_splitting =
      matrix.rows > 1 && matrix.columns > 1 && matrix.entries.size() > 4;
  const int symmetry = is_worth_splitting ? symmetry_of(matrix) : 0;
  const int offset = add(symmetry == 0 ? matrix.entries : even_and_odd_parts(matrix));
  const bool is_odd = symmetry < 0 && std::min(matrix.rows, matrix.columns) > 2;
  return fmt::format("{{{}, {}, {}, {}, {:d}, {:d}}}", offset, matrix.columns, matrix.rows,
                     symmetry, is_odd && rows_sum_to_zero(matrix),
                     is_odd && rows_sum_to_zero(matrix.transposed()));
}

std::string Tables::definition() const {
  std::string text = "const real kiln_tables[] = {";
  for (std::size_t i = 0; i < values_.size(); ++i) {
    text += fmt::format("{}{:.17g},", i % 4 == 0 ? "\n    " : " ", values_[i]);
  }
  return text + (values_.empty() ? "0};\n" : "};\n");
}

}  // namespace kiln::engine
