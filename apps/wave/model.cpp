#include "wave/model.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cli/input_file.hpp"
#include "cli/values.hpp"

namespace kiln::wave {
namespace {

static_assert(std::endian::native == std::endian::little, "a model's bytes are read as they are");

/// Measures the range of the velocities, which catches a file of another type or byte order.
void survey(Model& model, const std::string& origin) {
  const auto wrong = std::ranges::find_if_not(
      model.velocities, [](float velocity) { return velocity >= 1e-3 && velocity <= 1e9; });
  if (wrong != model.velocities.end()) {
    const std::int64_t index = wrong - model.velocities.begin();
    const auto [nx, ny, nz] = model.extents;
    cli::refuse("{}: the velocity{} is {:g}, which is not between 0.001 and 1e9 m/s", origin,
                model.is_layered ? ""
                                 : fmt::format(" of point {},{},{}", index % nx, index / nx % ny,
                                               index / nx / ny),
                *wrong);
  }
  const auto [slowest, fastest] = std::ranges::minmax(model.velocities);
  model.slowest = slowest;
  model.fastest = fastest;
}

}  // namespace

double Model::largest_stable_step() const {
  // What the stencil multiplies values of alternating sign by, along one axis.
  constexpr double strongest = 35127296.0 / 4729725;
  return 2 * spacing / (fastest * std::sqrt(3 * strongest));
}

Model layered_model(const Point& extents, double spacing, const std::vector<Layer>& layers) {
  Model model{.extents = extents, .spacing = spacing, .is_layered = true};
  std::size_t layer = 0;
  for (int z = 0; z < extents[2]; ++z) {
    while (layer + 1 < layers.size() && layers[layer + 1].top <= (z + 1e-9) * spacing) ++layer;
    model.velocities.push_back(static_cast<float>(std::min(layers[layer].velocity, 1e38)));
  }
  survey(model, "--velocity or --layer");
  return model;
}

Model read_model(const std::string& path, const Point& extents, double spacing) {
  Model model{extents, spacing};
  cli::InputFile file(path);
  model.velocities.resize(model.point_count());
  const std::size_t bytes = model.velocities.size() * sizeof(float);
  const std::size_t found = file.read_into(std::as_writable_bytes(std::span(model.velocities)));
  if (found != bytes || !file.read(1).empty()) {
    cli::refuse("--grid {},{},{} needs {} bytes of 32-bit floats, but {} has {}", extents[0],
                extents[1], extents[2], bytes, path,
                found == bytes ? "more" : std::to_string(found));
  }
  survey(model, path);
  return model;
}

}  // namespace kiln::wave
