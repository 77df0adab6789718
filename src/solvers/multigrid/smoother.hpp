#pragma once
#include <span>

#include "la/entries.hpp"

namespace kiln::solvers {

/// The kernels of smoother.okl in one precision.
struct SmootherKernels {
  SmootherKernels(const Device& device, Precision precision);

  Kernel make_scale, draw_vector, sum_products, lanczos_step, begin, advance, residual, narrow,
      widen;
};

/// Chebyshev's iteration on an operator over its diagonal, before and after a coarse correction.
/// It holds three vectors.
class Smoother {
 public:
  /// Takes the diagonal, and estimates the largest eigenvalue. Collective.
  Smoother(const SmootherKernels& kernels, const LinearOperator& a,
           std::span<const std::int32_t> fixed);

  /// Whether every free entry has a positive diagonal, well within the range of the precision.
  [[nodiscard]] bool is_in_range() const { return is_in_range_; }
  [[nodiscard]] double largest_eigenvalue() const { return largest_eigenvalue_; }

  /// Overwrites x with the result of a two-level cycle from zero, which applies the operator twice
  /// `degree` times. `correct(r, y)` adds to y a correction for the residual r, and may overwrite
  /// r.
  void cycle(int degree, const Memory& b, const Memory& x,
             const LinearOperator::Apply& correct) const;

 private:
  [[nodiscard]] double total(const Buffer<double>& parts) const;
  [[nodiscard]] double run_lanczos(const Buffer<double>& parts) const;

  SmootherKernels kernels_;
  LinearOperator a_;
  std::int64_t size_;
  int groups_;
  Memory scale_, ax_, other_;
  bool is_in_range_ = true;
  double largest_eigenvalue_ = 0;
};

}  // namespace kiln::solvers
