#pragma once
#include "la/unknowns.hpp"

namespace kiln::solvers {

/// Judges an iterate by what its residual says of its error, in the iterate's own units.
///
/// A small residual norm says little: one large row, as of a penalty or a good conductor, dominates
/// it, and so does an offset in the boundary values. So each row is divided by its size, and the
/// result is set against the spread of the iterate, which no offset changes. All calls are
/// collective.
class Gauge {
 public:
  struct Verdict {
    bool is_void = true;  ///< The iterate or the operator is zero, so there is nothing to go by.
    /// Over the sizes of their rows, the residuals are within the tolerance of the spread.
    bool is_near = true;
    /// Besides, the weakest rows could carry the whole residual with little change. That is what a
    /// region of large rows needs if it is held through small ones alone.
    bool is_accurate = true;
    double target = 0;      ///< A 2-norm of the residual that would meet both.
    double spread = 0;      ///< About the iterate's range.
    double magnitude = 0;   ///< Its mean absolute value.
    double negligible = 0;  ///< A mean change that would not matter.
  };

  /// `unknowns` are those of `a`, and must outlive the gauge.
  Gauge(const LinearOperator& a, la::Unknowns& unknowns);

  /// Estimates the sizes of the rows as they are now, from two products with random vectors. That
  /// needs no diagonal, and suits a matrix with zeros on it. Overwrites both arguments.
  void measure_rows(const Memory& scratch, const Memory& other_scratch);

  /// `residual` is the 2-norm of `r`. A solution of zero has no spread to be near to, so an iterate
  /// also passes once it is a billionth of the first one. `first_magnitude` keeps that, and starts
  /// at 0.
  [[nodiscard]] Verdict judge(const Memory& x, const Memory& r, double residual, double rtol,
                              double& first_magnitude);

  /// The root mean square of the residuals over their rows' sizes, in units of what rounding leaves
  /// in an iterate of this `magnitude`.
  [[nodiscard]] double roundings(const Memory& r, double magnitude);

  /// A 2-norm of the residual that moves `x` by no more than its rounding errors do.
  [[nodiscard]] double least_residual(const Memory& x);

  [[nodiscard]] double mean_magnitude(const Memory& x);

  /// The most that one run of a Krylov method should be asked to shrink a residual by.
  [[nodiscard]] double least_reduction() const { return epsilon_ < 1e-10 ? 1e-12 : 1e-5; }

 private:
  [[nodiscard]] double rounding(double magnitude) const { return 64 * epsilon_ * magnitude; }

  LinearOperator a_;
  la::Unknowns& unknowns_;
  Memory sizes_;
  double epsilon_;
};

}  // namespace kiln::solvers
