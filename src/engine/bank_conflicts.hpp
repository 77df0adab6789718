#pragma once
#include "engine/schedule.hpp"

namespace kiln::engine {

/// The shared memory of one element in the `lines` schedule.
struct CubeShape {
  int dimension = 3;
  int q = 0;
  int cubes = 0;
  int entry_bytes = 8;
};

[[nodiscard]] Pitches packed_pitches(const CubeShape& shape);

/// The pitches with which a group of `batch` elements reads lines along every axis in the fewest
/// passes over 32 banks of 4 bytes; of those, the smallest.
[[nodiscard]] Pitches padded_pitches(const CubeShape& shape, int batch);

}  // namespace kiln::engine
