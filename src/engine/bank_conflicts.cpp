#include "engine/bank_conflicts.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

namespace kiln::engine {
namespace {

constexpr int bytes_per_pass = 128;
/// The pattern repeats, so the first threads of a group stand for all.
constexpr int sampled_threads = 128;

/// Where a thread's line starts.
struct Start {
  int element, x, m, s;
};

std::vector<std::vector<Start>> line_starts(const CubeShape& shape, int batch) {
  const int slab = power(shape.q, shape.dimension - 1);
  std::vector<std::vector<Start>> by_axis(shape.dimension);
  for (int t = 0; t < std::min(batch * slab, sampled_threads); ++t) {
    const int element = t / slab;
    const int a = t % slab % shape.q;
    const int b = t % slab / shape.q;
    by_axis[0].push_back({element, a, b, 0});
    by_axis[1].push_back(shape.dimension == 2 ? Start{element, 0, 0, a} : Start{element, 0, a, b});
    if (shape.dimension == 3) by_axis[2].push_back({element, a, 0, b});
  }
  return by_axis;
}

int count_passes(const std::vector<Start>& starts, const Pitches& pitches, int banks) {
  int passes = 0;
  for (std::size_t first = 0; first < starts.size(); first += banks) {
    std::array<int, 32> hits{};
    int most = 0;
    for (std::size_t t = first; t < std::min(first + banks, starts.size()); ++t) {
      const Start& at = starts[t];
      const int entry = at.element * pitches.element + at.x + at.m * pitches.m + at.s * pitches.s;
      most = std::max(most, ++hits[entry & (banks - 1)]);
    }
    passes += most;
  }
  return passes;
}

Pitches with_padding(const CubeShape& shape, int row, int slab, int element) {
  const int m = shape.q + row;
  const int s = m * extent(axis_m, shape.q, shape.dimension) + slab;
  return {m, s, s * shape.q, s * shape.q * shape.cubes + element};
}

}  // namespace

Pitches packed_pitches(const CubeShape& shape) { return with_padding(shape, 0, 0, 0); }

Pitches padded_pitches(const CubeShape& shape, int batch) {
  const int banks = bytes_per_pass / shape.entry_bytes;
  const auto by_axis = line_starts(shape, batch);
  Pitches best = packed_pitches(shape);
  const int largest = best.element + best.element / 2;
  int fewest = std::numeric_limits<int>::max();
  for (int row = 0; row < (shape.dimension == 3 ? 3 : 1); ++row) {
    for (int slab = 0; slab < banks; ++slab) {
      for (int element = 0; element < (batch > 1 ? banks : 1); ++element) {
        const Pitches pitches = with_padding(shape, row, slab, element);
        if (pitches.element > largest) break;
        int passes = 0;
        for (const auto& starts : by_axis) passes += count_passes(starts, pitches, banks);
        if (passes < fewest || (passes == fewest && pitches.element < best.element)) {
          fewest = passes;
          best = pitches;
        }
      }
    }
  }
  return best;
}

}  // namespace kiln::engine
