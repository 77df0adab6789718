#pragma once
#include "okl/analysis/effects.hpp"
#include "okl/tree/builder.hpp"

namespace kiln::okl {

/// How many iterations `loops` have at most along each axis, in terms that hold throughout
/// `scope` and before it. Null for an axis that none takes. It is an error if that is not known.
[[nodiscard]] std::array<const Expr*, 3> lane_counts(Builder build, const Effects& effects,
                                                     const GroupHints& hints, const Block& loops,
                                                     const Block& scope);

}  // namespace kiln::okl
