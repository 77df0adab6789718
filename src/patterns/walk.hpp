#pragma once
#include <string>

#include "patterns/plan.hpp"

namespace kiln::patterns {

/// Defines the macros by which kernels/*_points.okl find the indices `i0`, `i1`... of a box's
/// points.
[[nodiscard]] std::string walk_macros(const Shape& shape, int rank);

}  // namespace kiln::patterns
