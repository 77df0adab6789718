// Heat spreads through a plate. Ten patterns set it up, step it, and measure the result.
#include <cmath>
#include <cstdio>
#include <kiln/patterns.hpp>
#include <numbers>

// clang-format off
KILN_DECLARE(
  inline double mode(int i, int n) { return std::sin(std::numbers::pi * i / (n - 1)); }
)
// clang-format on

int main() try {
  const kiln::Device device;
  const int n = 65, steps = 100;
  const double rate = 0.2;
  kiln::View<double, 2> u(device, "u", n, n), next(device, "next", n, n);
  const kiln::Box plate(n, n), inside({1, 1}, {n - 1, n - 1});

  kiln::parallel_for(inside,
                     KILN_LAMBDA((u, n), (int i, int j) { u(i, j) = mode(i, n) * mode(j, n); }));
  for (int step = 0; step < steps; ++step) {
    kiln::parallel_for(inside, KILN_LAMBDA((u, next, rate), (int i, int j) {
                         const double around =
                             u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1);
                         next(i, j) = u(i, j) + rate * (around - 4 * u(i, j));
                       }));
    std::swap(u, next);
  }

  // The first mode keeps its shape, and decays by a known factor at each step.
  const double decay = std::pow(1 - 4 * rate * (1 - std::cos(std::numbers::pi / (n - 1))), steps);
  const double error = kiln::parallel_reduce(
      plate, kiln::Max<double>(), KILN_LAMBDA((u, n, decay), (int i, int j, double& worst) {
        worst = std::max(worst, std::abs(u(i, j) - decay * mode(i, n) * mode(j, n)));
      }));
  const double heat =
      kiln::parallel_reduce(plate, kiln::Sum<double>(),
                            KILN_LAMBDA((u), (int i, int j, double& sum) { sum += u(i, j); }));

  kiln::parallel_for(plate, KILN_LAMBDA((u, next), (int i, int j) { next(j, i) = u(i, j); }));
  const bool is_symmetric = kiln::parallel_reduce(
      plate, kiln::LogicalAnd(), KILN_LAMBDA((u, next), (int i, int j, bool& same) {
        same = same && std::abs(u(i, j) - next(i, j)) < 1e-13;
      }));

  // A team sums each row.
  const kiln::View<double> rows(device, "rows", n);
  kiln::parallel_for(kiln::Teams(n), KILN_LAMBDA((u, rows, n), (const kiln::Team& team) {
                       const int i = team.league_rank();
                       const double total = kiln::parallel_reduce(
                           kiln::TeamThreadRange(team, n), kiln::Sum<double>(),
                           [&](int j, double& sum) { sum += u(i, j); });
                       kiln::single(kiln::PerTeam(team), [&] { rows(i) = total; });
                     }));
  const auto hottest = kiln::parallel_reduce(
      n, kiln::MaxLoc<double>(), KILN_LAMBDA((rows), (int i, kiln::Located<double>& best) {
        if (rows(i) > best.value) best = {rows(i), i};
      }));
  const double scanned = kiln::parallel_scan(
      n, kiln::Sum<double>(), KILN_LAMBDA((rows), (int i, double& so_far, bool is_final) {
        so_far += rows(i);
        if (is_final) rows(i) = so_far;
      }));

  const kiln::View<int> histogram(device, "histogram", 4);
  kiln::parallel_for(plate, KILN_LAMBDA((u, histogram), (int i, int j) {
                       kiln::atomic_add(&histogram(static_cast<int>(4 * u(i, j))), 1);
                     }));
  const auto counts = kiln::create_mirror_view(histogram);
  kiln::deep_copy(counts, histogram);

  std::printf("on %s: heat %.6f, error %.1e, hottest row %ld, histogram %d %d %d %d\n",
              device.name().c_str(), heat, error, hottest.index, counts(0), counts(1), counts(2),
              counts(3));
  const bool is_right = error < 1e-12 && is_symmetric && hottest.index == n / 2 &&
                        std::abs(scanned - heat) < 1e-9 &&
                        counts(0) + counts(1) + counts(2) + counts(3) == n * n;
  return is_right ? 0 : 1;
} catch (const kiln::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
