#pragma once
#include "solvers/method.hpp"

namespace kiln::solvers {

/// Conjugate gradients with any preconditioner. Each direction is made conjugate to the one before
/// it explicitly (Notay's FCG(1)), so the preconditioner may be inexact, rounded or an iteration.
class FlexibleCg final : public Method {
 public:
  FlexibleCg(const LinearOperator& a, std::span<const std::int32_t> fixed,
             const LinearOperator& preconditioner);

  SolveResult iterate(const Memory& b, const Memory& x, const SolveOptions& options) override;

  /// Overwrites x by so many iterations from zero. It never waits, so it can be captured.
  void approximate(const Memory& b, const Memory& x, int iterations);

 private:
  void step(const Memory& x, bool is_first);

  LinearOperator preconditioner_;
  la::Unknowns& unknowns_ = unknowns();
  Memory r_, z_, p_, ap_;
  Buffer<double> scalars_;
};

}  // namespace kiln::solvers
