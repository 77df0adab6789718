#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "bench/portability/workloads.hpp"
#include "wave/grid.hpp"

namespace kiln::bench::workloads {
namespace {

constexpr int radius = 8;
constexpr int tile = 64;

enum Seed : std::uint8_t { field_seed = 1, now_seed, speed_seed, damping_seed };

/// The weight of the two values at distance r, from Lagrange's polynomials.
double weight(int r) {
  double product = 1.0 / (r * r);
  for (int other = 1; other <= radius; ++other) {
    if (other != r) product *= other * other / static_cast<double>(other * other - r * r);
  }
  return product;
}

double plain_step(const wave::Grid& grid, const wave::Point& point) {
  const std::int64_t at = grid.index(point);
  const double centre = value_at(at, now_seed);
  const std::array<std::int64_t, 3> strides{1, grid.pitch, grid.plane};
  double laplacian = 0;
  double keep = 1;
  for (int axis = 0; axis < 3; ++axis) {
    keep *= value_at(axis * grid.padded[0] + point[axis], damping_seed);
    for (int r = 1; r <= radius; ++r) {
      laplacian += weight(r) * (value_at(at - r * strides[axis], now_seed) - 2 * centre +
                                value_at(at + r * strides[axis], now_seed));
    }
  }
  return keep *
         (2 * centre + value_at(at, speed_seed) * laplacian - keep * value_at(at, field_seed));
}

}  // namespace

Workload wave(const Device& device, std::int64_t size) {
  const int n = nearest_multiple(std::cbrt(size), tile);
  const wave::Grid grid({n, n, n}, {.run = 4, .group = {8, 1, 1}});
  const auto array = [&](std::int64_t count, unsigned seed) {
    Buffer<float> values = device.allocate<float>(count);
    fill(values, seed);
    return values;
  };
  const Buffer<float> field = array(grid.size, field_seed);
  const std::int64_t points = std::int64_t{n} * n * n;
  Workload work{points, 16.0 * points, 64.0 * points, {{field, field_seed}}};
  for (const std::int64_t i : spread_over(points, 2000)) {
    const wave::Point point{static_cast<int>(i % n), static_cast<int>(i / n % n),
                            static_cast<int>(i / n / n)};
    work.expected.add(grid.index(point), plain_step(grid, point));
  }
  work.constants = fmt::format("NX={0} NY={0} NZ={0} PITCH={1} PLANE={2} ORIGIN={3}", n, grid.pitch,
                               grid.plane, grid.origin);
  work.bind = [n, field, now = array(grid.size, now_seed), speed = array(grid.size, speed_seed),
               damping = array(3 * n, damping_seed)](Implementation& code) {
    const std::size_t width = std::min<std::size_t>(n, code["BX"] * code["RUN"]);
    code.quotient(n, code["RUN"]);
    code.quotient(code["BZ"], code["CLIMB"] * code["PLANES"]);
    return code.bind(
        "wave_step",
        {{code.quotient(n, width), code.quotient(n, code["BY"]), code.quotient(n, code["BZ"])},
         {code["BX"], code["BY"], 1}},
        {now, speed, damping, field});
  };
  return work;
}

}  // namespace kiln::bench::workloads
