#include "solvers/gauge.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace kiln::solvers {

Gauge::Gauge(const LinearOperator& a, la::Unknowns& unknowns)
    : a_(a),
      unknowns_(unknowns),
      sizes_(a.allocate_vector()),
      epsilon_(a.precision() == Precision::fp64 ? DBL_EPSILON : FLT_EPSILON) {}

void Gauge::measure_rows(const Memory& scratch, const Memory& other_scratch) {
  const auto probe = [&](unsigned seed, const Memory& product) {
    unknowns_.draw(seed, scratch);
    a_.gather_scatter().sum(scratch);
    a_.apply(scratch, product);
  };
  probe(1, sizes_);
  probe(0x9e3779b9, other_scratch);
  unknowns_.average_magnitudes(other_scratch, sizes_);
}

double Gauge::mean_magnitude(const Memory& x) { return unknowns_.means(x, sizes_).magnitude; }

double Gauge::least_residual(const Memory& x) {
  const la::Unknowns::Means means = unknowns_.means(x, sizes_);
  return means.weight >= DBL_MIN ? 4 * epsilon_ * means.magnitude / means.weight : 0;
}

double Gauge::roundings(const Memory& r, double magnitude) {
  return std::sqrt(unknowns_.moments(r, r, sizes_, 0, rounding(magnitude), 1).scaled_square);
}

Gauge::Verdict Gauge::judge(const Memory& x, const Memory& r, double residual, double rtol,
                            double& first_magnitude) {
  const la::Unknowns::Means means = unknowns_.means(x, sizes_);
  if (first_magnitude == 0) first_magnitude = means.magnitude;
  if (!(means.magnitude >= DBL_MIN + 1e-9 * first_magnitude && means.weight >= DBL_MIN)) return {};
  const la::Unknowns::Moments moments =
      unknowns_.moments(x, r, sizes_, means.value, means.magnitude, means.weight);
  const double spread = 4 * moments.deviation;
  const double weight = means.weight * std::sqrt(moments.weight_square);
  const double tolerance = std::max(rtol, 16 * epsilon_);
  // The second test assumes the worst, so it can be looser.
  const double loose = std::max(tolerance, 0.1 * std::sqrt(tolerance));
  const double near = tolerance * spread + rounding(means.magnitude);

  Verdict verdict{.is_void = false,
                  .target = (loose * spread + rounding(means.magnitude)) / weight,
                  .spread = spread,
                  .magnitude = means.magnitude,
                  .negligible = loose * spread + std::pow(epsilon_, 0.6) * means.magnitude};
  verdict.is_near = means.magnitude * std::sqrt(moments.scaled_square) <= near;
  verdict.is_accurate = verdict.is_near && residual <= verdict.target;
  if (!verdict.is_near) {
    verdict.target = std::min(verdict.target, near * std::sqrt(unknowns_.count()) / weight);
  }
  return verdict;
}

}  // namespace kiln::solvers
