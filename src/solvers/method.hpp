#pragma once
#include <optional>

#include "kiln/krylov.hpp"
#include "runtime/turns.hpp"
#include "solvers/gauge.hpp"

namespace kiln::solvers {

/// What is behind the handle of a Krylov solver. A method brings the iteration, which knows only
/// the residual's norm; this class runs it until the solution is accurate.
class Method {
 public:
  Method(LinearOperator a, std::span<const std::int32_t> fixed);
  virtual ~Method() = default;

  /// Threads take turns.
  SolveResult solve(const Memory& b, const Memory& x, const SolveOptions& options);

  /// Goes on until the residual that it carries has shrunk by `options.rtol`. Checks nothing.
  virtual SolveResult iterate(const Memory& b, const Memory& x, const SolveOptions& options) = 0;

 protected:
  [[nodiscard]] const LinearOperator& matrix() const { return a_; }
  /// Its kernels are built at the first call.
  la::Unknowns& unknowns();

 private:
  SolveResult solve_accurately(const Memory& b, const Memory& x, const SolveOptions& options);
  void measure_rows();
  void find_residual(const Memory& b, const Memory& x);
  void resume(const Memory& b, const Memory& x, const SolveOptions& options, SolveResult& result);
  bool refine(const Memory& b, const Memory& x, const SolveOptions& options, SolveResult& result);
  bool correct(double reduction, const SolveOptions& options, SolveResult& result);

  LinearOperator a_;
  std::vector<std::int32_t> fixed_;
  detail::Turns turns_;
  std::optional<la::Unknowns> unknowns_;
  std::optional<Gauge> gauge_;
  Memory r_, change_;
  double least_residual_ = 0;  ///< No run of the present solve aims below it.
};

/// Throws unless `vector` is one that `a` acts on. `what` names it.
void check_vector(const char* what, const Memory& vector, const LinearOperator& a);

/// Throws unless the two act on the same vectors.
void check_preconditioner(const LinearOperator& a, const LinearOperator& preconditioner);

/// The tolerance, but not so small that the residual's square would soon underflow.
[[nodiscard]] double attainable_tolerance(const LinearOperator& a, const SolveOptions& options);

/// Sets the status that the residual and the count of `result` call for, and reports progress.
/// Returns whether to stop.
[[nodiscard]] bool is_finished(SolveResult& result, const LinearOperator& a,
                               const SolveOptions& options);

}  // namespace kiln::solvers
