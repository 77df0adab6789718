#pragma once
#include <vector>

#include "wave/model.hpp"

namespace kiln::wave {

struct Shot;

/// The perfectly matched layers at the six sides of a grid.
class MatchedLayers {
 public:
  /// `damping` is as wave.okl takes it.
  MatchedLayers(const Model& model, const Shot& shot, const Grid& grid,
                const Buffer<float>& courant_squared, const Buffer<float>& damping);

  /// The device memory that layers of so many points take.
  [[nodiscard]] static double bytes(const Point& extents, int points);

  /// Adds the layers' terms to `next`, which a step has just made from `now` at `time`.
  void correct(double time, const Buffer<float>& now, const Buffer<float>& next) const;

 private:
  struct Side {
    Kernel follow_slope, correct_step;
    Point extents{};
    std::int64_t first = 0;
    Buffer<float> decay, gain, slope, curve;
    std::array<Buffer<float>, 3> damping;
    double arrival = 0;  ///< No wave comes sooner.
  };

  Buffer<float> courant_squared_;
  std::vector<Side> sides_;
};

}  // namespace kiln::wave
