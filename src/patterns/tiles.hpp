#pragma once
#include <bit>

#include "patterns/plan.hpp"

namespace kiln::patterns {

/// Up to this, counts and indices have 32 bits, with room to step past their ends.
inline constexpr Index narrow_limit = Index{1} << 30;
/// With fewer points, a GPU is better filled by one point for each thread.
inline constexpr Index many_points = 1 << 20;

inline Index divide_up(Index a, Index b) { return b == 1 ? a : (a + b - 1) / b; }

inline Index power_above(Index n) { return static_cast<Index>(std::bit_ceil<std::uint64_t>(n)); }

inline Index power_below(Index n) { return static_cast<Index>(std::bit_floor<std::uint64_t>(n)); }

/// Chooses the order of a box's dimensions, and tiles unless a flat walk is better. A CPU wants
/// at least `cpu_parts` of them. It expects the bounds and the number of points to be set.
void arrange_box(const detail::Call& call, const Usage& usage, Index cpu_parts, Shape& shape,
                 Numbers& numbers);

}  // namespace kiln::patterns
