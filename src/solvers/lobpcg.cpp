#include "solvers/lobpcg.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "la/unknowns.hpp"
#include "solvers/columns.hpp"

namespace kiln::solvers {
namespace {

DenseMatrix tabulated(int rows, int columns, const std::function<double(int, int)>& entry) {
  DenseMatrix result{{}, rows, columns};
  for (int k = 0; k < rows * columns; ++k)
    result.entries.push_back(entry(k / columns, k % columns));
  return result;
}

Modes modes_of(const DenseMatrix& symmetric) {
  return kiln::modes_of(symmetric, DenseMatrix::identity(symmetric.rows));
}

/// Columns that combine vectors with these products into orthonormal ones, without the directions
/// that rounding blurs. There are none if the products are not those of a definite operator.
std::optional<DenseMatrix> orthonormalising(const DenseMatrix& products) {
  constexpr double blurred = 1e-10, negative = -1e-5;
  const int size = products.rows;
  std::vector<double> scales(size);
  for (int i = 0; i < size; ++i) {
    if (!(products(i, i) >= 0)) return std::nullopt;
    scales[i] = products(i, i) > 0 ? 1 / std::sqrt(products(i, i)) : 0;
  }
  const Modes modes = modes_of(
      tabulated(size, size, [&](int i, int j) { return scales[i] * products(i, j) * scales[j]; }));
  if (!(modes.values.front() > negative)) return std::nullopt;
  const double least = std::max(blurred, -10 * modes.values.front());
  const auto first =
      static_cast<int>(std::ranges::upper_bound(modes.values, least) - modes.values.begin());
  return tabulated(size, size - first, [&](int i, int k) {
    return scales[i] * modes.vectors(first + k, i) / std::sqrt(modes.values[first + k]);
  });
}

/// The basis holds the iterates, then the last steps of those that are active, and then their
/// preconditioned residuals. Its images under both operators follow by the same combinations.
class Lobpcg {
 public:
  Lobpcg(const Pencil& pencil, int count)
      : pencil_(pencil),
        unknowns_(pencil.a, pencil.fixed),
        columns_(pencil.a, pencil.fixed),
        count_(count),
        // Spare iterates keep the last wanted one apart from the rest of the spectrum.
        width_(count + std::max(2, count / 4)),
        r_(pencil.a.allocate_vector()) {
    for (Buffer<double>* block : {&basis_, &a_basis_, &m_basis_, &spare_}) {
      *block = columns_.allocate(3 * width_);
    }
  }

  RitzPairs run(const SolveOptions& options) {
    RitzPairs pairs;
    SolveResult& result = pairs.result;
    for (int k = 0; k < width_; ++k) {
      unknowns_.draw(0x9e3779b9U * (k + 1), next_column());
      pencil_.a.gather_scatter().sum(next_column());
      append();
    }
    // An estimate falls short of the error by the relative gap to the values that are not sought.
    const double tolerance = 0.1 * std::max(options.rtol, 1e-14);
    for (result.status = SolveStatus::iteration_limit;; ++result.iterations) {
      if (!select()) {
        result.status = SolveStatus::not_positive_definite;
        return pairs;
      }
      result.residual = extend(tolerance);
      if (result.iterations == 0) result.initial_residual = result.residual;
      if (!std::isfinite(result.residual)) result.status = SolveStatus::not_finite;
      if (result.residual <= tolerance) result.status = SolveStatus::converged;
      if (options.progress) options.progress(result);
      if (result.status != SolveStatus::iteration_limit) break;
      if (result.iterations >= options.max_iterations) break;
    }
    for (int k = 0; k < std::min<int>(count_, std::ssize(values_)); ++k) {
      pairs.values.push_back(values_[k]);
      pairs.vectors.push_back(pencil_.a.allocate_vector());
      pairs.vectors.back().copy_from(columns_.column(basis_, k));
    }
    return pairs;
  }

 private:
  [[nodiscard]] Memory next_column() const { return columns_.column(basis_, size_); }

  void append() {
    const Memory w = next_column();
    pencil_.project(w);
    pencil_.a.apply(w, columns_.column(a_basis_, size_));
    pencil_.m.apply(w, columns_.column(m_basis_, size_));
    ++size_;
  }

  /// Preconditions an iterate's residual into the next column, and estimates its value's error.
  double examine(int k) {
    const Memory w = next_column();
    const double unit = std::max(std::abs(values_[k]), 1e-10 * std::abs(values_[0]));
    unknowns_.combine(1 / unit, columns_.column(m_basis_, k), -values_[k] / unit,
                      columns_.column(a_basis_, k), r_);
    pencil_.preconditioner.apply(r_, w);
    unknowns_.scale(1, w, w);
    return std::abs(unknowns_.dots(w, {&r_, 1})[0]);
  }

  /// Adds the residuals of the iterates that are not accurate, and gives the worst wanted error.
  /// An accurate one rests until all seem so, and is then examined again.
  double extend(double tolerance) {
    const std::vector<int> resting = std::exchange(resting_, {});
    active_.clear();
    double worst = 0;
    const auto visit = [&](int k) {
      const double error = examine(k);
      if (k < count_ && (error > worst || std::isnan(error))) worst = error;
      (error <= tolerance ? resting_ : active_).push_back(k);
      if (error > tolerance) append();
    };
    for (int k = 0; k < std::ssize(values_); ++k) {
      if (k == count_ && worst <= tolerance) break;
      if (std::ranges::find(resting, k) == resting.end()) visit(k);
    }
    const bool seems_done = worst <= tolerance;
    for (const int k : resting) {
      if (k >= std::ssize(values_)) continue;
      seems_done ? visit(k) : resting_.push_back(k);
    }
    return worst;
  }

  /// Rayleigh and Ritz's choice of the next iterates, and of steps that are orthogonal to them.
  bool select() {
    const DenseMatrix energies = columns_.products(basis_, a_basis_, size_);
    const std::optional<DenseMatrix> frame = orthonormalising(energies);
    if (!frame) return false;
    const int before = static_cast<int>(values_.size()), rank = frame->columns;
    values_.clear();
    if (rank == 0) return true;
    const Modes modes =
        modes_of(frame->transposed() * columns_.products(basis_, m_basis_, size_) * *frame);
    const DenseMatrix ritz = *frame * modes.vectors.transposed();
    const int kept = std::min(width_, rank), rest = rank - kept;
    values_.assign(modes.values.rbegin(), modes.values.rbegin() + kept);

    std::erase_if(active_, [&](int k) { return k >= kept || rest == 0; });
    const auto steps = static_cast<int>(active_.size());
    const DenseMatrix others = tabulated(size_, rest, ritz);
    const DenseMatrix moves = tabulated(size_, steps, [&](int i, int k) {
      return i < before ? 0 : ritz(i, rank - 1 - active_[k]);
    });
    const DenseMatrix orthogonal =
        steps > 0 ? others * (others.transposed() * (energies * moves)) : moves;
    const DenseMatrix factors = tabulated(size_, kept + steps, [&](int i, int k) {
      return k < kept ? ritz(i, rank - 1 - k) : orthogonal(i, k - kept);
    });
    for (Buffer<double>* block : {&basis_, &a_basis_, &m_basis_}) {
      columns_.mix(*block, factors, spare_);
      std::swap(*block, spare_);
    }
    size_ = factors.columns;
    return true;
  }

  const Pencil& pencil_;
  la::Unknowns unknowns_;
  Columns columns_;
  int count_, width_;
  int size_ = 0;  ///< Of the basis.
  Memory r_;
  Buffer<double> basis_, a_basis_, m_basis_, spare_;
  std::vector<double> values_;
  std::vector<int> active_, resting_;
};

}  // namespace

RitzPairs lobpcg(const Pencil& pencil, int count, const SolveOptions& options) {
  return Lobpcg(pencil, count).run(options);
}

}  // namespace kiln::solvers
