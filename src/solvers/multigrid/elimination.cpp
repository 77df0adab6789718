#include "solvers/multigrid/elimination.hpp"

#include <numeric>

#include "kiln/la/algebra.hpp"
#include "la/device_sparse.hpp"

namespace kiln::solvers {
namespace {

using Rows = std::vector<std::vector<double>>;

void subtract(double factor, const std::vector<double>& from, std::size_t first, std::size_t end,
              std::vector<double>& row) {
  if (factor == 0) return;
  const double* __restrict const source = from.data();
  double* __restrict const target = row.data();
  for (std::size_t j = first; j < end; ++j) target[j] -= factor * source[j];
}

/// The factors L D U of a matrix, in place and with the pivots in order. A scalar matrix has its
/// row sums carried along, as by Grassmann, Taksar and Heyman, so that a pivot is never the small
/// difference of large numbers.
struct Factors {
  Factors(const Assembled& a, Pivots& pivots) : sums(a.row_sums) {
    std::vector<std::int32_t> places(a.size(), -1);
    for (std::int32_t i = 0; i < a.size(); ++i) {
      if (!(a.magnitudes[i] > 0)) continue;
      places[i] = static_cast<std::int32_t>(entries.size());
      entries.push_back(i);
    }
    const std::size_t n = entries.size();
    rows.assign(n, std::vector<double>(n));
    const Sparse matrix = unblocked(a.part);
    for (std::size_t i = 0; i < n; ++i) {
      matrix.for_row(entries[i], [&](std::int32_t column, double value) {
        if (places[column] >= 0) rows[i][places[column]] = value;
      });
    }
    for (std::size_t k = 0; k < n; ++k) {
      bring_up(a, k);
      double pivot = rows[k][k];
      if (a.is_scalar()) {
        pivot = sums[entries[k]] - std::accumulate(&rows[k][k] + 1, rows[k].data() + n, 0.0);
      }
      const bool is_kept = pivots.keep(pivot, a.magnitudes[entries[k]], a.rounding);
      eliminate(k, is_kept ? 1 / pivot : 0);
    }
  }

  /// Takes the largest of the diagonal entries that are left as the next pivot.
  void bring_up(const Assembled& a, std::size_t k) {
    const auto size = [&](std::size_t i) { return rows[i][i] / a.magnitudes[entries[i]]; };
    std::size_t best = k;
    for (std::size_t i = k; i < rows.size(); ++i) best = size(i) > size(best) ? i : best;
    std::swap(entries[k], entries[best]);
    std::swap(rows[k], rows[best]);
    for (std::vector<double>& row : rows) std::swap(row[k], row[best]);
  }

  /// A `reciprocal` of 0 holds the entry at zero.
  void eliminate(std::size_t k, double reciprocal) {
    for (std::size_t i = k + 1; i < rows.size(); ++i) {
      const double factor = rows[i][k] * reciprocal;
      subtract(factor, rows[k], k + 1, rows.size(), rows[i]);
      if (!sums.empty())
        sums[entries[i]] -= reciprocal != 0 ? factor * sums[entries[k]] : rows[i][k];
      rows[i][k] = factor;
    }
    for (std::size_t j = k + 1; j < rows.size(); ++j) rows[k][j] *= reciprocal;
    rows[k][k] = reciprocal;
  }

  std::vector<std::int32_t> entries;
  Rows rows;
  std::vector<double> sums;
};

/// The inverse of a lower triangle with ones on its diagonal.
template <class Entry>
Rows inverse_triangle(std::size_t n, const Entry& entry) {
  Rows inverse(n);
  for (std::size_t i = 0; i < n; ++i) {
    inverse[i].resize(i + 1);
    inverse[i][i] = 1;
    for (std::size_t k = 0; k < i; ++k) subtract(entry(i, k), inverse[k], 0, k + 1, inverse[i]);
  }
  return inverse;
}

}  // namespace

LinearOperator dense_inverse(const Assembled& a, Pivots& pivots) {
  const Factors factors(a, pivots);
  const Rows& rows = factors.rows;
  const auto as_sparse = [&](const Rows& triangle, bool divides) {
    return by_rows(static_cast<std::int32_t>(rows.size()), a.size(),
                   [&](std::int32_t i, RowWriter& writer) {
                     for (std::int32_t j = 0; j <= i; ++j) {
                       const double value = triangle[i][j] * (divides ? rows[i][i] : 1);
                       if (value != 0) writer.add(factors.entries[j], value);
                     }
                   });
  };
  const Rows lower = inverse_triangle(rows.size(), [&](auto i, auto k) { return rows[i][k]; });
  const Rows upper = inverse_triangle(rows.size(), [&](auto i, auto k) { return rows[k][i]; });
  return la::on_device(a.device, transposed(as_sparse(upper, false))) *
         la::on_device(a.device, as_sparse(lower, true));
}

}  // namespace kiln::solvers
