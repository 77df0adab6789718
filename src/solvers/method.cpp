#include "solvers/method.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/plan.hpp"
#include "engine/restriction_state.hpp"
#include "kiln/vectors.hpp"
#include "support/fail.hpp"

namespace kiln::solvers {
namespace {

void check_call(const LinearOperator& a, const Memory& b, const Memory& x,
                const SolveOptions& options) {
  require(options.rtol >= 0 && options.atol >= 0,
          "the tolerances must not be negative, but are {} and {}", options.rtol, options.atol);
  require(options.max_iterations >= 0, "the iteration limit must not be negative, but is {}",
          options.max_iterations);
  check_vector("the right-hand side", b, a);
  check_vector("the solution", x, a);
  require(!x.overlaps(b), "the solution overlaps the right-hand side");
}

/// For one run of a method that follows those in `before`. Progress counts from the start of the
/// solve, and does not say `converged`, which is not known yet.
SolveOptions for_run(const SolveOptions& options, double rtol, const SolveResult* before) {
  SolveOptions run = options;
  run.rtol = rtol;
  if (before != nullptr) run.max_iterations -= before->iterations;
  if (!options.progress) return run;
  run.progress = [&options, before](SolveResult state) {
    if (state.converged() || (before != nullptr && state.iterations == 0)) return;
    if (before != nullptr) {
      state.iterations += before->iterations;
      state.initial_residual = before->initial_residual;
    }
    options.progress(state);
  };
  return run;
}

}  // namespace

Method::Method(LinearOperator a, std::span<const std::int32_t> fixed)
    : a_(std::move(a)), fixed_(fixed.begin(), fixed.end()) {
  require(a_.input_size() == a_.size(),
          "a solver needs a square operator, but this one maps {} entries to {}", a_.input_size(),
          a_.size());
}

la::Unknowns& Method::unknowns() {
  if (!unknowns_) unknowns_.emplace(a_, std::exchange(fixed_, {}));
  return *unknowns_;
}

SolveResult Method::solve(const Memory& b, const Memory& x, const SolveOptions& options) {
  check_call(a_, b, x, options);
  const auto turn = turns_.take(a_.device());
  const SolveResult plain = solve_accurately(b, x, options);
  // A residual whose squares underflow is magnified. All ranks must decide alike, even one whose
  // vectors are empty and have no device or type.
  const bool is_float = a_.precision() == Precision::fp32;
  if (!(plain.initial_residual < (is_float ? 0x1p-40 : 0x1p-450))) return plain;

  const double factor = is_float ? 0x1p70 : 0x1p600;
  const VectorKernels vectors(a_.device());
  const auto magnified = [&](const Memory& vector) {
    Memory copy = a_.allocate_vector();
    copy.copy_from(vector);
    vectors.scale(factor, copy);
    return copy;
  };
  const Memory large_x = magnified(x);
  SolveResult result = solve_accurately(
      magnified(b), large_x, {options.rtol, options.max_iterations, {}, factor * options.atol});
  // The start was the solution.
  if (result.iterations == 0 || result.status == SolveStatus::not_finite) return plain;
  vectors.scale(1 / factor, large_x);
  x.copy_from(large_x);
  result.initial_residual /= factor;
  result.residual /= factor;
  result.iterations += plain.iterations;
  return result;
}

SolveResult Method::solve_accurately(const Memory& b, const Memory& x,
                                     const SolveOptions& options) {
  // The residual of a good guess is largely rounding error, which has no solution if the operator
  // is singular.
  const bool is_guess = options.rtol > 0 && options.atol == 0 && unknowns().norm(x) > 0;
  if (is_guess) measure_rows();
  least_residual_ = is_guess ? gauge_.value().least_residual(x) : 0;
  SolveOptions first = for_run(options, options.rtol, nullptr);
  first.atol = std::max(options.atol, least_residual_);
  SolveResult result = iterate(b, x, first);

  const bool is_settled = result.initial_residual == 0 || result.residual < options.atol;
  const bool has_stagnated = result.status == SolveStatus::stagnated && options.rtol > 0;
  if ((result.converged() && !is_settled) || has_stagnated) {
    if (!is_guess) measure_rows();
    if (has_stagnated) resume(b, x, options, result);
    if (result.converged() && !refine(b, x, options, result) && is_guess) {
      // The guess dwarfed the solution, so zero is a better one.
      change_.copy_from(x);
      unknowns().add(std::vector{-1.0}, {&change_, 1}, x);
      least_residual_ = 0;
      find_residual(b, x);
      if (correct(options.rtol, options, result)) {
        unknowns().add(std::vector{1.0}, {&change_, 1}, x);
        refine(b, x, options, result);
      }
    }
  }
  if (result.converged() && options.progress) options.progress(result);
  return result;
}

void Method::measure_rows() {
  if (!gauge_) {
    r_ = a_.allocate_vector();
    change_ = a_.allocate_vector();
    gauge_.emplace(a_, unknowns());
  }
  gauge_.value().measure_rows(r_, change_);
}

void Method::find_residual(const Memory& b, const Memory& x) {
  a_.apply(x, r_);
  unknowns().combine(1, b, -1, r_, r_);
}

/// A method that restarts from the true residual stagnates at the rounding errors of `x`. Solving
/// for a correction is free of those, and stagnates again if the cause lies elsewhere.
void Method::resume(const Memory& b, const Memory& x, const SolveOptions& options,
                    SolveResult& result) {
  find_residual(b, x);
  const double target = std::max(options.rtol * result.initial_residual, least_residual_);
  const double reduction =
      std::clamp(target / result.residual, gauge_.value().least_reduction(), 0.1);
  result.status = SolveStatus::converged;
  if (correct(reduction, options, result)) unknowns().add(std::vector{1.0}, {&change_, 1}, x);
}

/// Iterative refinement, if the gauge calls for it. In large rows the true residual is mostly
/// rounding error, which comes back whenever it is computed. So once a correction is negligible,
/// the residual is carried along instead. Returns false if the iterate shrank to nothing.
bool Method::refine(const Memory& b, const Memory& x, const SolveOptions& options,
                    SolveResult& result) {
  Gauge& gauge = gauge_.value();
  Memory product;
  bool is_carried = false;
  for (double first_magnitude = 0, last_change = HUGE_VAL;;) {
    if (is_carried) {
      if (product.empty()) product = a_.allocate_vector();
      a_.apply(change_, product);
      unknowns().combine(1, r_, -1, product, r_);
    } else {
      find_residual(b, x);
    }
    const double residual = unknowns().norm(r_);
    const Gauge::Verdict verdict = gauge.judge(x, r_, residual, options.rtol, first_magnitude);
    if (verdict.is_accurate || residual <= options.atol) return !verdict.is_void;

    const double target =
        std::min(verdict.target, std::max(options.rtol * result.initial_residual, least_residual_));
    const double reduction = std::clamp(0.5 * target / residual, gauge.least_reduction(), 0.1);
    if (!correct(reduction, options, result)) return true;
    unknowns().add(std::vector{1.0}, {&change_, 1}, x);
    const double change = gauge.mean_magnitude(change_);
    is_carried = change <= verdict.negligible;
    if (!is_carried && change > 0.5 * last_change) {
      // The operator's own rounding errors move the solution by this much.
      constexpr double bearable = 1e-4;
      if (change > bearable * verdict.spread) {
        result.status = SolveStatus::stagnated;
        return true;
      }
      is_carried = true;
    }
    if (!is_carried) last_change = change;
  }
}

/// Solves for `change_` from `r_`, and returns whether that is of use.
bool Method::correct(double reduction, const SolveOptions& options, SolveResult& result) {
  change_.zero();
  const SolveResult run = iterate(r_, change_, for_run(options, reduction, &result));
  result.iterations += run.iterations;
  result.residual = run.residual;
  const bool has_gained =
      run.status == SolveStatus::stagnated && run.residual < 0.1 * run.initial_residual;
  if (!has_gained) result.status = run.status;
  return result.converged();
}

void check_vector(const char* what, const Memory& vector, const LinearOperator& a) {
  engine::check_vector(what, vector, a.size(), engine::type_of(a.precision()), a.device());
}

void check_preconditioner(const LinearOperator& a, const LinearOperator& preconditioner) {
  const auto describe = [](const LinearOperator& map) {
    return fmt::format("{} entries of {} on {}", map.size(),
                       to_string(engine::type_of(map.precision())), map.device().name());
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
  } else if (result.residual < options.atol ||
             result.residual <= attainable_tolerance(a, options) * result.initial_residual) {
    result.status = SolveStatus::converged;
  }
  if (options.progress) options.progress(result);
  return result.status != SolveStatus::iteration_limit ||
         result.iterations >= options.max_iterations;
}

}  // namespace kiln::solvers
