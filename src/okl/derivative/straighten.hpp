#pragma once
#include <optional>
#include <unordered_set>

#include "okl/tree/tree.hpp"

namespace kiln::okl {

/// Runs a function on symbols, and replaces its body by the operations that its outputs need:
/// helpers inlined, loops unrolled, arrays and structs gone, repeats shared, and `0 * x` and `x +
/// 0` dropped. A vendor's compiler may not drop those two, and derivatives are full of them.
///
/// The parameters are pointers that do not overlap. Sums that depend on those in `changes` may be
/// regrouped. Returns the floating-point operations that are
/// left. If a branch or an address depends on the data, or the result would be very long, it
/// returns nothing and changes nothing.
std::optional<std::int64_t> straighten(Program& program, Function& function,
                                       const std::unordered_set<const Variable*>& changes);

}  // namespace kiln::okl
