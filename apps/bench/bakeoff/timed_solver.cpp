#include "bench/bakeoff/timed_solver.hpp"

#include <algorithm>

#include "bench/measure/check.hpp"
#include "bench/measure/real_vectors.hpp"

namespace kiln::bench {

TimedSolver::TimedSolver(const Operator& a, Memory b, std::span<const std::int32_t> fixed,
                         Preconditioner preconditioner)
    : a_(a),
      b_(std::move(b)),
      x_(allocate_reals(a.device(), a.input_size(), a.options().precision)),
      fixed_(fixed.begin(), fixed.end()),
      solver_(a, fixed, preconditioner) {
  x_.zero();
  solver_.solve(b_, x_, {.max_iterations = 1});
}

void TimedSolver::measure(const Options& options, Run& run) const {
  constexpr double solve_seconds = 0.02;
  const Precision precision = options.precision();
  const auto affordable = static_cast<std::int64_t>(solve_seconds / run.time.median);
  // The tolerance only keeps a small problem from iterating on until its residual underflows.
  const SolveOptions limits{.rtol = precision == Precision::fp32 ? 1e-10 : 1e-50,
                            .max_iterations = options.iterations > 0
                                                  ? options.iterations
                                                  : std::clamp<std::int64_t>(affordable, 20, 500)};
  SolveResult result;
  std::int64_t iterations = 0;
  std::int64_t solves = 0;
  const Action solve = [&] {
    x_.zero();
    result = solver_.solve(b_, x_, limits);
    iterations += result.iterations;
    ++solves;
  };
  const Statistics time = time_calls(device_stopwatch(a_.device()), solve, options.trials);
  if (iterations == 0) return;  // Every node is fixed.
  run.iteration = time.divided_by(static_cast<double>(iterations) / static_cast<double>(solves));
  run.facts.add("iterations", result.iterations);

  const double residual = true_relative_residual();
  require_rounding_error(
      std::abs(residual - result.residual / result.initial_residual) / std::max(1.0, residual),
      scalar_bytes(precision), run.name + ", conjugate gradients");
}

double TimedSolver::true_relative_residual() const {
  const Memory y = allocate_reals(a_.device(), a_.output_size(), a_.options().precision);
  a_.apply(x_, y);
  std::vector<double> product = download_reals(y);
  std::vector<double> b = download_reals(b_);
  for (const std::int32_t entry : fixed_) product[entry] = 0;
  for (const std::int32_t copy : a_.gather_scatter().copies()) product[copy] = b[copy] = 0;
  return relative_error(product, b, a_.gather_scatter().comm());
}

}  // namespace kiln::bench
