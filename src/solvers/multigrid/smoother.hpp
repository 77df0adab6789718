#pragma once
#include <optional>
#include <span>

#include "la/entries.hpp"

namespace kiln::solvers {

/// The kernels of smoother.okl in one precision.
struct SmootherKernels {
  SmootherKernels(const Device& device, Precision precision);

  Kernel make_scale, draw_vector, sum_products, lanczos_step, begin, advance, residual, clear_fixed,
      narrow, widen;
};

/// The approximate inverse that Chebyshev's iteration runs on: one of the two, or their sum.
struct Relaxation {
  bool has_jacobi = true;
  std::optional<LinearOperator> more;
  /// Whether it is a cycle itself, so that it brings the operator's eigenvalues close below 1.
  bool is_cycle = false;
  /// Whether `more`, or a coarse correction, may put something in the fixed entries.
  bool touches_fixed = false;
};

/// Chebyshev's iteration, and the V-cycle around it. It holds three vectors.
class Smoother {
 public:
  /// Takes the diagonal, and estimates the largest eigenvalue. Collective.
  Smoother(const LinearOperator& a, std::span<const std::int32_t> fixed,
           Relaxation relaxation = {});

  /// Whether every free entry has a positive diagonal, well within the range of the precision.
  [[nodiscard]] bool is_in_range() const { return is_in_range_; }
  [[nodiscard]] double largest_eigenvalue() const { return largest_eigenvalue_; }

  /// `degree` steps from zero.
  [[nodiscard]] LinearOperator steps(int degree) const;
  /// Those, a correction by `below`, and as many again. `from_below` has a transpose.
  [[nodiscard]] LinearOperator cycle(int degree, const LinearOperator& from_below,
                                     const LinearOperator& below) const;

 private:
  [[nodiscard]] double total(const Buffer<double>& parts) const;
  [[nodiscard]] double run_lanczos(const Buffer<double>& parts) const;
  [[nodiscard]] LinearOperator as_operator(LinearOperator::Apply apply) const;
  void add_more(const Memory& r, const Memory& x) const;
  /// The iterate starts in `now`, and each step after one from zero exchanges the two.
  void smooth(int degree, bool is_from_zero, const Memory& b, Memory& now, Memory& other) const;

  SmootherKernels kernels_;
  LinearOperator a_;
  Relaxation relaxation_;
  std::int64_t size_;
  int groups_;
  Memory scale_, ax_, other_;
  bool is_in_range_ = true;
  double largest_eigenvalue_ = 1;
};

}  // namespace kiln::solvers
