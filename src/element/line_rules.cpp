#include "kiln/quadrature.hpp"

#include <cmath>
#include <numbers>

#include "support/fail.hpp"

namespace kiln {
namespace {

struct Legendre {
  long double value;
  long double previous;  ///< The value of the polynomial one degree lower.
};

Legendre legendre(int degree, long double x) {
  Legendre p{x, 1};
  for (int k = 2; k <= degree; ++k)
    p = {((2 * k - 1) * x * p.value - (k - 1) * p.previous) / k, p.value};
  return p;
}

/// Finds the lower half of the points by Newton's method and mirrors it, so that the rule is
/// exactly symmetric.
template <class Guess, class Step, class Weight>
Quadrature symmetric_rule(int count, Guess guess, Step step, Weight weight) {
  Quadrature rule{std::vector<double>(count), std::vector<double>(count)};
  for (int i = 0; 2 * i < count; ++i) {
    long double x = 2 * i + 1 == count ? 0 : guess(i);
    for (int iteration = 0; iteration < 12 && x != 0; ++iteration) x -= step(x);
    rule.points[count - 1 - i] = static_cast<double>(-x);
    rule.points[i] = static_cast<double>(x);
    rule.weights[i] = rule.weights[count - 1 - i] = static_cast<double>(weight(x));
  }
  return rule;
}

void check_count(const char* rule, int count, int least) {
  require(count >= least && count <= Quadrature::max_points,
          "a {} rule has {} to {} points, not {}", rule, least, Quadrature::max_points, count);
}

}  // namespace

Quadrature Quadrature::gauss(int count) {
  check_count("Gauss", count, 1);
  const auto slope = [count](long double x) {
    const Legendre p = legendre(count, x);
    return count * (p.previous - x * p.value) / (1 - x * x);
  };
  return symmetric_rule(
      count, [&](int i) { return -std::cos(std::numbers::pi * (i + 0.75) / (count + 0.5)); },
      [&](long double x) { return legendre(count, x).value / slope(x); },
      [&](long double x) { return 2 / ((1 - x * x) * slope(x) * slope(x)); });
}

Quadrature Quadrature::lobatto(int count) {
  check_count("Lobatto", count, 2);
  const int degree = count - 1;
  // The points are the roots of x P_n - P_(n-1), whose derivative is (n + 1) P_n.
  return symmetric_rule(
      count, [&](int i) { return -std::cos(std::numbers::pi * i / degree); },
      [&](long double x) {
        const Legendre p = legendre(degree, x);
        return (x * p.value - p.previous) / (count * p.value);
      },
      [&](long double x) {
        const long double p = legendre(degree, x).value;
        return 2 / (degree * count * p * p);
      });
}

}  // namespace kiln
