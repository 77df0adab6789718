#include "wave/matched_layer.hpp"

#include <algorithm>
#include <cmath>

#include "embedded/apps.hpp"
#include "wave/propagator.hpp"

namespace kiln::wave {
namespace {

/// A thinner layer is too abrupt to be stable, and the sponge alone absorbs.
constexpr int least_points = 4;

/// A layer's terms reach a stencil's radius into the grid, but fade within half of it. Along x it
/// fills a CPU's vectors.
int thickness(const Point& extents, int axis, int points) {
  const int step = axis == 0 ? 16 : 1;
  return std::min((points + radius / 2 + step - 1) / step * step, extents[axis]);
}

}  // namespace

double MatchedLayers::bytes(const Point& extents, int points) {
  double values = 0;
  for (int axis = 0; axis < 3 && points >= least_points; ++axis) {
    values += 4.0 * (thickness(extents, axis, points) + radius) * extents[(axis + 1) % 3] *
              extents[(axis + 2) % 3];
  }
  return sizeof(float) * values;
}

MatchedLayers::MatchedLayers(const Model& model, const Shot& shot, const Grid& grid,
                             const Buffer<float>& courant_squared, const Buffer<float>& damping)
    : courant_squared_(courant_squared) {
  const int points = shot.absorbing_points;
  if (points < least_points) return;
  const Device device = damping.device();
  const auto zeros = [&](const Point& extents) {
    auto buffer = device.allocate<float>(std::size_t{1} * extents[0] * extents[1] * extents[2]);
    buffer.zero();
    return buffer;
  };
  // The fastest wave loses a factor of e for each two points that it crosses, on average.
  const double peak_rate = 1.5 * model.fastest / model.spacing;
  const double shift = shot.frequency;  // Without it, a constant pressure would grow.
  const Source source("matched_layer.okl", embedded::matched_layer_okl);
  for (int side = 0; side < 6; ++side) {
    const int axis = side / 2;
    const bool is_far = side % 2 == 1;
    Point extents = model.extents, corner{};
    extents[axis] = thickness(extents, axis, points);
    corner[axis] = is_far ? model.extents[axis] - extents[axis] : 0;
    std::vector<float> decay, gain;
    for (int i = 0; i < extents[axis]; ++i) {
      const double depth =
          std::max(0, points - (is_far ? extents[axis] - 1 - i : i)) / (1.0 * points);
      const double rate = peak_rate * depth * depth;
      const double left = std::exp(-(rate + shift) * shot.substep());
      decay.push_back(static_cast<float>(left));
      gain.push_back(static_cast<float>(rate / (rate + shift) * (left - 1)));
    }
    const int gap = (is_far ? corner[axis] - shot.source[axis] : shot.source[axis] - extents[axis]);
    Point with_halo = extents;
    with_halo[axis] += 2 * radius;
    const Defines defines{{"AXIS", axis}, {"PITCH", grid.pitch}, {"PLANE", grid.plane}};
    const auto [nx, ny, nz] = grid.padded;
    sides_.push_back(
        {device.build(source, "follow_slope", {defines}),
         device.build(source, "correct_step", {defines}),
         extents,
         grid.index(corner),
         device.upload(decay),
         device.upload(gain),
         zeros(with_halo),
         zeros(extents),
         {damping.slice(corner[0], extents[0]), damping.slice(nx + corner[1], extents[1]),
          damping.slice(nx + ny + corner[2], extents[2])},
         gap * model.spacing / model.fastest});
  }
}

void MatchedLayers::correct(double time, const Buffer<float>& now,
                            const Buffer<float>& next) const {
  for (const Side& side : sides_) {
    if (time < side.arrival) continue;
    const auto [nx, ny, nz] = side.extents;
    side.follow_slope(nx, ny, nz, side.first, side.decay, side.gain, now, side.slope);
    side.correct_step(nx, ny, nz, side.first, side.decay, side.gain, now, side.slope, side.curve,
                      courant_squared_, side.damping[0], side.damping[1], side.damping[2], next);
  }
}

}  // namespace kiln::wave
