#include "solvers/method.hpp"

#include <algorithm>
#include <cmath>

#include "fem/plan.hpp"
#include "fem/restriction_state.hpp"
#include "kiln/vectors.hpp"
#include "support/fail.hpp"

namespace kiln::solvers {

SolveResult solve_at_any_scale(Method& method, const Memory& b, const Memory& x,
                               const SolveOptions& options) {
  const SolveResult plain = method.solve(b, x, options);
  // All ranks must decide alike, even one whose vectors are empty and have no device or type.
  const LinearOperator& a = method.matrix();
  const bool is_float = a.precision() == Precision::fp32;
  if (!(plain.initial_residual < (is_float ? 0x1p-40 : 0x1p-450))) return plain;

  const double factor = is_float ? 0x1p70 : 0x1p600;
  const VectorKernels vectors(a.device());
  const auto magnified = [&](const Memory& vector) {
    Memory copy = a.allocate_vector();
    copy.copy_from(vector);
    vectors.scale(factor, copy);
    return copy;
  };
  const Memory large_x = magnified(x);
  SolveResult result = method.solve(magnified(b), large_x, {options.rtol, options.max_iterations});
  // The start was the solution.
  if (result.iterations == 0 || result.status == SolveStatus::not_finite) return plain;
  vectors.scale(1 / factor, large_x);
  x.copy_from(large_x);
  result.initial_residual /= factor;
  result.residual /= factor;
  result.iterations += plain.iterations;
  return result;
}

void check_vector(const char* what, const Memory& vector, const LinearOperator& a) {
  fem::check_vector(what, vector, a.size(), fem::type_of(a.precision()), a.device());
}

void check_call(const LinearOperator& a, const Memory& b, const Memory& x,
                const SolveOptions& options) {
  require(options.rtol >= 0, "the tolerance must not be negative, but is {}", options.rtol);
  require(options.max_iterations >= 0, "the iteration limit must not be negative, but is {}",
          options.max_iterations);
  check_vector("the right-hand side", b, a);
  check_vector("the solution", x, a);
  require(!x.overlaps(b), "the solution overlaps the right-hand side");
}

void check_preconditioner(const LinearOperator& a, const LinearOperator& preconditioner) {
  const auto describe = [](const LinearOperator& map) {
    return fmt::format("{} entries of {} on {}", map.size(),
                       to_string(fem::type_of(map.precision())), map.device().name());
  };
  require(a.size() == preconditioner.size() && a.precision() == preconditioner.precision() &&
              a.device() == preconditioner.device(),
          "the operator acts on {}, but the preconditioner on {}", describe(a),
          describe(preconditioner));
}

double attainable_tolerance(const LinearOperator& a, const SolveOptions& options) {
  return std::max(options.rtol, a.precision() == Precision::fp64 ? 1e-100 : 1e-12);
}

bool is_finished(SolveResult& result, const LinearOperator& a, const SolveOptions& options) {
  result.status = SolveStatus::iteration_limit;
  if (!std::isfinite(result.residual)) {
    result.status = SolveStatus::not_finite;
  } else if (result.residual <= attainable_tolerance(a, options) * result.initial_residual) {
    result.status = SolveStatus::converged;
  }
  if (options.progress) options.progress(result);
  return result.status != SolveStatus::iteration_limit ||
         result.iterations >= options.max_iterations;
}

}  // namespace kiln::solvers
