#include "solvers/flexible_cg.hpp"

#include <array>
#include <cmath>

namespace kiln::solvers {
namespace {

/// The scalars of unknowns.okl, and one more.
enum Scalar : std::uint8_t { p_ap, p_r, z_ap, r_r, scalar_count };

}  // namespace

FlexibleCg::FlexibleCg(const LinearOperator& a, std::span<const std::int32_t> fixed,
                       const LinearOperator& preconditioner)
    : Method(a, fixed),
      preconditioner_(preconditioner),
      scalars_(a.device().allocate<double>(scalar_count)) {
  check_preconditioner(a, preconditioner);
  for (Memory* vector : {&r_, &z_, &p_, &ap_}) *vector = a.allocate_vector();
  scalars_.zero();
}

void FlexibleCg::step(const Memory& x, bool is_first) {
  preconditioner_.apply(r_, z_);
  if (is_first) {
    unknowns_.scale(1, z_, p_);
  } else {
    unknowns_.dots(z_, {&ap_, 1}, scalars_.slice(z_ap, 1));
    unknowns_.conjugate(scalars_, z_, p_);
  }
  matrix().apply(p_, ap_);
  unknowns_.dots(p_, std::array{ap_, r_}, scalars_);
  unknowns_.descend(scalars_, p_, ap_, x, r_);
}

SolveResult FlexibleCg::iterate(const Memory& b, const Memory& x, const SolveOptions& options) {
  matrix().apply(x, ap_);
  unknowns_.combine(1, b, -1, ap_, r_);
  SolveResult result;
  result.residual = result.initial_residual = unknowns_.norm(r_);
  while (!is_finished(result, matrix(), options)) {
    step(x, result.iterations == 0);
    unknowns_.sum_descent(scalars_.slice(r_r, 1));
    const std::vector<double> scalars = scalars_.download();
    if (!std::isfinite(scalars[p_ap]) || scalars[p_ap] <= 0) {
      result.status = std::isfinite(scalars[p_ap]) ? SolveStatus::not_positive_definite
                                                   : SolveStatus::not_finite;
      break;
    }
    ++result.iterations;
    result.residual = std::sqrt(scalars[r_r]);
  }
  return result;
}

void FlexibleCg::approximate(const Memory& b, const Memory& x, int iterations) {
  unknowns_.scale(1, b, r_);
  x.zero();
  for (int i = 0; i < iterations; ++i) step(x, i == 0);
}

}  // namespace kiln::solvers
