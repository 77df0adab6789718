#pragma once
#include <string_view>

namespace kiln::okl {

/// J or Y of a whole order, for dialects whose library has neither. It is C and C++ alike.
inline constexpr std::string_view bessel_functions =
    R"(static inline double kiln_bessel(int second, int order, double argument) {
  const int n = order < 0 ? -order : order;
  const double pi = 3.141592653589793, x = second ? argument : fabs(argument);
  const double sign = n % 2 == 1 && (order < 0) != (argument < 0) ? -1 : 1;
  if (x == 0) return second ? sign * log(x) : n == 0;
  if (!(x > 0)) return sqrt(x);
  double low[2]; /* orders 0 and 1 */
  if (x > 25 && (second || n < x)) { /* Hankel's expansion */
    if (x > 1e300) return 0;
    for (int m = 0; m < 2; ++m) {
      double term = 1, p = 1, q = 0;
      for (int k = 1; k <= 24; ++k) {
        term *= (4 * m - (2.0 * k - 1) * (2 * k - 1)) / (8 * k * x) * (k % 2 == 0 ? -1 : 1);
        if (k % 2 == 0) p += term; else q += term;
      }
      const double c = m == 0 ? sin(x) + cos(x) : sin(x) - cos(x);
      const double s = m == 0 ? sin(x) - cos(x) : -sin(x) - cos(x);
      low[m] = (second ? p * s + q * c : p * c - q * s) / sqrt(pi * x);
    }
  } else { /* Miller's recurrence, and Neumann's series for Y */
    const double most = second || x > n ? x : n, y = x > 1e-150 ? x : 1e-150;
    double above = 0, here = 1e-100, wanted = 0, total = 0, even = 0, odd = 0;
    for (int k = (int)(most + 20 + sqrt(60 * most)); k > 0; --k) {
      const double below = 2 * k / y * here - above, share = (k % 4 == 0 ? 2.0 : -2.0) / k;
      if (k == n) wanted = here;
      if (k % 2 == 0) total += 2 * here, even += share * here, odd += share * (below - above);
      const double scale = fabs(below) > 1 ? 1 / fabs(below) : 1;
      above = here * scale, here = below * scale;
      wanted *= scale, total *= scale, even *= scale, odd *= scale;
    }
    total += here;
    if (!second) return sign * (n == 0 ? here : wanted) / total;
    const double level = log(x / 2) + 0.5772156649015329;
    low[0] = 2 / pi * (level * here - 2 * even) / total;
    low[1] = 2 / pi * (level * above - here / x + odd) / total;
  }
  for (int k = 1; k < n && fabs(low[1]) < 1e308; ++k) {
    const double next = 2 * k / x * low[1] - low[0];
    low[0] = low[1], low[1] = next;
  }
  return sign * low[n == 0 ? 0 : 1];
}
)";

}  // namespace kiln::okl
