#include "wave/propagator.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "embedded/apps.hpp"

namespace kiln::wave {
namespace {

Buffer<float> zeros(const Device& device, std::int64_t count) {
  Buffer<float> buffer = device.allocate<float>(count);
  buffer.zero();
  return buffer;
}

double courant_number(const Model& model, const Shot& shot, const Point& at) {
  return model.velocity(at) * shot.substep() / model.spacing;
}

/// It goes plane by plane, so that the host holds no second copy of a large model.
Buffer<float> squared_courant_numbers(const Device& device, const Model& model, const Shot& shot,
                                      const Grid& grid) {
  Buffer<float> squares = zeros(device, grid.size);
  std::vector<float> plane(grid.plane);
  for (int z = 0; z < model.extents[2]; ++z) {
    const bool repeats =
        z > 0 && model.is_layered && model.velocities[z] == model.velocities[z - 1];
    for (int y = 0; y < model.extents[1] && !repeats; ++y) {
      for (int x = 0; x < model.extents[0]; ++x) {
        const double courant = courant_number(model, shot, {x, y, z});
        plane[y * grid.pitch + x] = static_cast<float>(courant * courant);
      }
    }
    squares.slice(grid.index({0, 0, z}), plane.size()).write(plane);
  }
  return squares;
}

/// What is left of a wave after one step, along x, y and z. This sponge, in the outer part of the
/// matched layer, takes the waves that are too short for that to see.
std::vector<float> damping_factors(const Model& model, const Shot& shot, const Grid& grid) {
  const double width = std::max(shot.absorbing_points / 4.0, 1.0);
  const double peak_rate = shot.absorbing_points == 0 ? 0 : 0.2 * model.fastest / model.spacing;
  std::vector<float> factors;
  for (int axis = 0; axis < 3; ++axis) {
    for (int i = 0; i < grid.padded[axis]; ++i) {
      const int from_edge = std::max(0, std::min(i, model.extents[axis] - 1 - i));
      const double depth = std::max(0.0, 1 - from_edge / width);
      factors.push_back(static_cast<float>(std::exp(-peak_rate * depth * depth * shot.substep())));
    }
  }
  return factors;
}

}  // namespace

double Shot::wavelet(double time) const {
  const double phase = std::numbers::pi * (frequency * time - 1.5);
  return (1 - 2 * phase * phase) * std::exp(-phase * phase);
}

Propagator::Propagator(const Device& device, const Model& model, Shot shot, const Grid& grid)
    : extents_(model.extents),
      shot_(std::move(shot)),
      grid_(grid),
      source_strength_(std::pow(courant_number(model, shot_, shot_.source), 2) / model.spacing),
      now_(zeros(device, grid.size)),
      previous_(zeros(device, grid.size)),
      courant_squared_(squared_courant_numbers(device, model, shot_, grid)),
      damping_(device.upload(damping_factors(model, shot_, grid))),
      layers_(model, shot_, grid, courant_squared_, damping_) {
  std::vector<std::int64_t> indices;
  indices.reserve(shot_.receivers.size());
  for (const Point& receiver : shot_.receivers) indices.push_back(grid.index(receiver));
  receivers_ = device.upload(indices);
  const Source source("wave.okl", embedded::wave_okl);
  step_ = device.build(source, "wave_step", {grid.defines()});
  emit_and_listen_ = device.build(source, "emit_and_listen", {grid.defines()});
}

void Propagator::step(const Buffer<float>& samples) {
  for (int i = 0; i < shot_.substeps; ++i, ++steps_) {
    const double time = static_cast<double>(steps_) * shot_.substep();
    step_(now_, courant_squared_, damping_, previous_);
    layers_.correct(time, now_, previous_);
    std::swap(now_, previous_);
    emit_and_listen_(grid_.index(shot_.source), source_strength_ * shot_.wavelet(time),
                     receivers_.size(), receivers_, now_, samples);
  }
}

std::vector<float> Propagator::pressure() const {
  std::vector<float> values;
  values.reserve(std::size_t{1} * extents_[0] * extents_[1] * extents_[2]);
  std::vector<float> plane(grid_.plane);
  for (int z = 0; z < extents_[2]; ++z) {
    now_.slice(grid_.index({0, 0, z}), plane.size()).read(plane);
    for (int y = 0; y < extents_[1]; ++y) {
      const auto row = plane.begin() + y * grid_.pitch;
      values.insert(values.end(), row, row + extents_[0]);
    }
  }
  return values;
}

}  // namespace kiln::wave
