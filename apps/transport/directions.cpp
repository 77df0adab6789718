#include <cmath>
#include <numbers>

#include "kiln/quadrature.hpp"
#include "transport/problem.hpp"

namespace kiln::transport {
namespace {

using std::numbers::pi;

std::vector<Direction> mirrored(const std::vector<Direction>& positive_octant) {
  std::vector<Direction> directions;
  for (int octant = 0; octant < 8; ++octant) {
    for (Direction direction : positive_octant) {
      for (int axis = 0; axis < 3; ++axis) {
        if ((octant >> axis & 1) == 0) direction.cosines[axis] *= -1;
      }
      directions.push_back(direction);
    }
  }
  return directions;
}

}  // namespace

std::vector<Direction> repeated_directions(int count) {
  return mirrored(std::vector(count / 8, Direction{{std::cos(pi / 4), 0.5, 0.5}, 4 * pi / count}));
}

std::vector<Direction> gauss_directions(int polar, int azimuthal) {
  const Quadrature rule = Quadrature::gauss(polar);
  const double step = 2 * pi / azimuthal;
  std::vector<Direction> octant;
  for (int i = polar / 2; i < polar; ++i) {
    const double cosine = rule.points[i];
    const double sine = std::sqrt(1 - cosine * cosine);
    for (int j = 0; j < azimuthal / 4; ++j) {
      const double angle = (j + 0.5) * step;
      octant.push_back(
          {{sine * std::cos(angle), sine * std::sin(angle), cosine}, rule.weights[i] * step});
    }
  }
  return mirrored(octant);
}

std::vector<double> harmonics(const Direction& direction, int order) {
  const double polar = std::acos(direction.cosines[2]);
  const double azimuth = std::atan2(direction.cosines[1], direction.cosines[0]);
  std::vector<double> values;
  for (int n = 0; n <= order; ++n) {
    for (int m = -n; m <= n; ++m) {
      const double around = m < 0 ? std::sin(-m * azimuth) : std::cos(m * azimuth);
      values.push_back(std::sqrt((m == 0 ? 4 : 8) * pi) * std::sph_legendre(n, std::abs(m), polar) *
                       around);
    }
  }
  return values;
}

}  // namespace kiln::transport
