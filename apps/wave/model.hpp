#pragma once
#include <string>
#include <vector>

#include "wave/grid.hpp"

namespace kiln::wave {

/// The speed of sound, in m/s, at the points of a grid whose z is depth.
struct Model {
  Point extents{};
  double spacing = 0;
  /// With x fastest. A layered model has one value for each plane.
  std::vector<float> velocities;
  bool is_layered = false;
  double slowest = 0;
  double fastest = 0;

  [[nodiscard]] std::int64_t point_count() const {
    return std::int64_t{extents[0]} * extents[1] * extents[2];
  }
  [[nodiscard]] float velocity(const Point& at) const {
    return velocities[is_layered ? at[2]
                                 : (std::int64_t{at[2]} * extents[1] + at[1]) * extents[0] + at[0]];
  }

  /// Above this time step, the shortest waves in the fastest material grow without limit.
  [[nodiscard]] double largest_stable_step() const;
};

struct Layer {
  double top = 0;  ///< The depth from which it reaches down to the next.
  double velocity = 0;
};

/// The first layer also fills whatever is above it.
[[nodiscard]] Model layered_model(const Point& extents, double spacing,
                                  const std::vector<Layer>& layers);

/// Reads little-endian 32-bit floats, with x fastest and no header.
[[nodiscard]] Model read_model(const std::string& path, const Point& extents, double spacing);

}  // namespace kiln::wave
