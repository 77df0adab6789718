#include "solvers/equations/scaling.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/equations/terms.hpp"

namespace kiln::solvers {
namespace {

/// Sets `result` to one field of x, and zero in the others.
void isolate(const System& system, const Memory& x, int field, const Memory& result) {
  result.zero();
  system.slice(result, field).copy_from(system.slice(x, field));
}

}  // namespace

Survey::Survey(const System& system) {
  const int count = system.field_count();
  sizes = energies = std::vector(count, std::vector<double>(count));
  const Memory random = system.zeros(), x = system.zeros(), y = system.zeros();
  system.draw(1, random);
  for (int trial = 0; trial < count; ++trial) {
    isolate(system, random, trial, x);
    system.a().apply(x, y);
    for (int test = 0; test < count; ++test) {
      isolate(system, y, test, x);
      const std::vector<double> sums = system.unknowns().dots(x, std::vector{x, random});
      const std::int64_t rows = system.layout(test).unknown_nodes * system.layout(test).components;
      sizes[test][trial] = std::sqrt(sums[0] / static_cast<double>(rows));
      energies[test][trial] = sums[1];
    }
  }
}

std::vector<int> velocities_of(const System& system, const Survey& survey) {
  std::vector<int> velocities(system.field_count(), -1);
  for (int p = 0; p < system.field_count(); ++p) {
    for (int u = 0; u < system.field_count() && velocities[p] < 0; ++u) {
      // A plate's deflection meets its rotations in the same way, but makes no saddle with them.
      const bool is_saddle = survey.schur_sign(u, p) == survey.sign(p) ||
                             survey.sizes[p][p] < 0.1 * survey.schur_size(u, p);
      if (u != p && is_saddle && !is_zero(coupling_of(system, u, p))) velocities[p] = u;
    }
  }
  return velocities;
}

Scaling::Scaling(System system) : system_(std::move(system)) {
  if (system_.field_count() == 1) return;
  units_ = system_.zeros();
  inverse_units_ = system_.zeros();
}

void Scaling::measure() const {
  if (system_.field_count() == 1) return;
  const Survey survey(system_);
  const std::vector<int> velocities = velocities_of(system_, survey);
  std::vector<double> units, inverse_units;
  for (int f = 0; f < system_.field_count(); ++f) {
    double size = survey.sizes[f][f];
    for (int other = 0; other < system_.field_count(); ++other) {
      if (survey.sizes[f][f] == 0 || other == velocities[f]) size += survey.schur_size(other, f);
    }
    // A power of two scales without rounding.
    const double unit = std::isnormal(size) ? std::ldexp(1, -std::ilogb(size) / 2) : 1;
    units.resize(units.size() + system_.slice(units_, f).size(), unit);
    inverse_units.resize(units.size(), 1 / unit);
  }
  units_.write(units);
  inverse_units_.write(inverse_units);
}

void Scaling::scale(const Memory& values, const Memory& result) const {
  if (system_.field_count() == 1) return system_.unknowns().scale(1, values, result);
  system_.unknowns().divide(values, units_, result);
}

void Scaling::unscale(const Memory& values, const Memory& result) const {
  if (system_.field_count() == 1) return system_.unknowns().scale(1, values, result);
  system_.unknowns().divide(values, inverse_units_, result);
}

LinearOperator Scaling::between(const LinearOperator& a, const Memory& divisors) const {
  if (system_.field_count() == 1) return a;
  const auto apply = [a, divisors, system = system_, image = a.allocate_vector()](const Memory& x,
                                                                                  const Memory& y) {
    system.unknowns().divide(x, divisors, y);
    a.apply(y, image);
    system.unknowns().divide(image, divisors, y);
  };
  return LinearOperator(a.device(), a.size(), apply)
      .with_gather_scatter(system_.a().gather_scatter());
}

LinearOperator Scaling::of_operator(const LinearOperator& a) const {
  return between(a, inverse_units_);
}

LinearOperator Scaling::of_inverse(const LinearOperator& inverse) const {
  return between(inverse, units_);
}

double Scaling::further_reduction(const Memory& scaled, double deepest) const {
  if (system_.field_count() == 1) return 1;
  la::Unknowns& unknowns = system_.unknowns();
  const Memory x = system_.zeros(), uniform = system_.zeros();
  const double whole = unknowns.norm(scaled) / std::sqrt(unknowns.count());
  double least = whole;
  for (int f = 0; f < system_.field_count(); ++f) {
    isolate(system_, units_, f, x);
    unknowns.divide(x, units_, uniform);
    isolate(system_, scaled, f, x);
    const std::vector<double> sums = unknowns.dots(uniform, std::vector{uniform, x});
    if (sums[0] == 0) continue;
    unknowns.combine(1, x, -sums[1] / sums[0], uniform, x);
    least = std::min(least, unknowns.norm(x) / std::sqrt(sums[0]));
  }
  // The test of the whole has a margin, and a field that is zero can only reach rounding.
  return whole > 0 ? std::clamp(10 * least / whole, deepest, 1.0) : 1;
}

}  // namespace kiln::solvers
