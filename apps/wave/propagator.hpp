#pragma once
#include <vector>

#include "wave/matched_layer.hpp"

namespace kiln::wave {

/// One shot: a Ricker wavelet at a point, and the points that listen.
struct Shot {
  double time_step = 0;  ///< Between samples.
  double frequency = 0;  ///< At the peak of the wavelet's spectrum.
  int absorbing_points = 0;
  Point source{};
  std::vector<Point> receivers;
  int substeps = 1;  ///< Steps of the scheme in a time step.

  [[nodiscard]] double substep() const { return time_step / substeps; }

  /// The wavelet, which peaks at 1 after one and a half periods.
  [[nodiscard]] double wavelet(double time) const;
};

/// Solves p_tt / v^2 - laplacian(p) = wavelet(t) delta(x - source), from rest.
class Propagator {
 public:
  Propagator(const Device& device, const Model& model, Shot shot, const Grid& grid);

  /// Queues one time step, after which `samples` holds the pressure at each receiver.
  void step(const Buffer<float>& samples);

  /// With x fastest.
  [[nodiscard]] std::vector<float> pressure() const;

 private:
  Point extents_;
  Shot shot_;
  Grid grid_;
  double source_strength_;
  std::int64_t steps_ = 0;
  Buffer<float> now_;
  Buffer<float> previous_;
  Buffer<float> courant_squared_;
  Buffer<float> damping_;
  MatchedLayers layers_;
  Buffer<std::int64_t> receivers_;
  Kernel step_;
  Kernel emit_and_listen_;
};

}  // namespace kiln::wave
