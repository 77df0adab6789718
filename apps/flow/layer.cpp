#include "flow/layer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/chart.hpp"

namespace kiln::flow {
namespace {

constexpr double last_eta = 8;

/// f' against eta, where 2 f''' + f f'' = 0. If g solves that equation, so does a g(a eta); so one
/// integration from g''(0) = 1 is enough, scaled afterwards to make f' tend to 1.
std::vector<cli::Point> blasius_profile() {
  using State = std::array<double, 3>;
  constexpr double step = 0.02;
  const auto ahead = [](const State& from, const State& at, double distance) {
    return State{from[0] + distance * at[1], from[1] + distance * at[2],
                 from[2] - distance * at[0] * at[2] / 2};
  };
  std::vector<cli::Point> points;
  State g{0, 0, 1};
  for (int i = 0; i * step <= last_eta; ++i) {
    points.push_back({i * step, g[1]});
    g = ahead(g, ahead(g, g, step / 2), step);
  }
  const double limit = g[1];
  for (cli::Point& point : points) point = {point.x * std::sqrt(limit), point.y / limit};
  std::erase_if(points, [](const cli::Point& point) { return point.x > last_eta; });
  return points;
}

double along(const Lattice& lattice, std::span<const double> vector, std::size_t i, std::size_t j,
             std::size_t k) {
  return vector[lattice.node(i, j, k) * unknowns + velocity];
}

}  // namespace

double WallPoint::expected() const { return 0.664 / std::sqrt(reynolds_x); }

std::vector<WallPoint> wall_friction(const Plate& plate, const Lattice& lattice,
                                     std::span<const double> solution) {
  const std::vector<double> slopes = Basis(1, plate.order, Quadrature::lobatto(2)).derivative();
  const double half_height = lattice.planes[1][plate.order] / 2;
  std::vector<WallPoint> wall;
  for (std::size_t i = 0; i < lattice.planes[0].size(); ++i) {
    const double x = lattice.planes[0][i];
    if (x <= 0) continue;
    double slope = 0;
    for (int j = 0; j <= plate.order; ++j) {
      slope += slopes[j] * along(lattice, solution, i, j, 0) / half_height;
    }
    wall.push_back({x, plate.reynolds * x, 2 * slope / plate.reynolds});
  }
  return wall;
}

double friction_error(const std::vector<WallPoint>& wall) {
  double largest = 0;
  for (const WallPoint& point : wall) {
    if (point.x < 0.25 || point.x > 0.75) continue;
    largest = std::max(largest, std::abs(point.skin_friction / point.expected() - 1));
  }
  return largest;
}

double drag_coefficient(const Lattice& lattice, std::span<const double> residual) {
  double force = 0;
  for (std::size_t k = 0; k < lattice.planes[2].size(); ++k) {
    for (std::size_t i = 0; i < lattice.planes[0].size(); ++i) {
      if (lattice.planes[0][i] >= 0) force -= along(lattice, residual, i, 0, k);
    }
  }
  return 2 * force / lattice.planes[2].back();
}

std::string profile_plot(const Plate& plate, const Lattice& lattice,
                         std::span<const double> solution) {
  cli::Chart chart{.title = fmt::format("Velocity over a flat plate, Re = {:g}, Mach {:g}",
                                        plate.reynolds, plate.mach),
                   .x_label = "y sqrt(Re_x) / x",
                   .y_label = "u / U",
                   .curves = {{"Blasius", 7, cli::Stroke::solid, blasius_profile()}},
                   .is_x_logarithmic = false};
  const std::vector<double>& xs = lattice.planes[0];
  for (const double station : {0.25, 0.5, 0.75}) {
    const std::size_t i = std::ranges::lower_bound(xs, station) - xs.begin();
    cli::Curve curve{fmt::format("x = {:.2f}", xs[i]), static_cast<int>(chart.curves.size()) - 1,
                     cli::Stroke::none};
    for (std::size_t j = 0; j < lattice.planes[1].size(); ++j) {
      const double eta = lattice.planes[1][j] * std::sqrt(plate.reynolds / xs[i]);
      const double u = along(lattice, solution, i, j, 0);
      if (eta <= last_eta) curve.points.push_back({eta, u, fmt::format("{:.3f}, {:.4f}", eta, u)});
    }
    chart.curves.push_back(std::move(curve));
  }
  return cli::to_svg_file(chart);
}

}  // namespace kiln::flow
