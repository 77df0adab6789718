#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "bench/measure/results.hpp"
#include "bench/options.hpp"
#include "kiln/cg.hpp"

namespace kiln::bench {

/// Conjugate gradients from zero, for a fixed number of iterations.
class TimedSolver {
 public:
  /// `b` is zero at the `fixed` entries. The solver's kernels are built here.
  TimedSolver(const Operator& a, Memory b, std::span<const std::int32_t> fixed,
              Preconditioner preconditioner);

  /// Adds the time of an iteration to `run`, which has that of an apply. Throws unless the residual
  /// that the solver reports is the true one.
  void measure(const Options& options, Run& run) const;

 private:
  [[nodiscard]] double true_relative_residual() const;

  Operator a_;
  Memory b_;
  Memory x_;
  std::vector<std::int32_t> fixed_;
  ConjugateGradient solver_;
};

}  // namespace kiln::bench
