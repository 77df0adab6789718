#pragma once
#include <string>

#include "okl/analysis/effects.hpp"

namespace kiln::okl {

/// Why the iterations of an innermost @inner loop must not run side by side in SIMD lanes, or
/// would gain nothing by it. Empty if they may.
[[nodiscard]] std::string simd_obstacle(Program& program, const Effects& effects, const Stmt& loop);

}  // namespace kiln::okl
