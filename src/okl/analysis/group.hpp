#pragma once
#include <functional>

#include "okl/analysis/loops.hpp"

namespace kiln::okl {

/// The outermost @inner loops in the block, in order.
[[nodiscard]] Block inner_nests(const Block& block);
/// Whether no @inner loop lies within this one.
[[nodiscard]] bool is_innermost(const Stmt& loop);
[[nodiscard]] bool mentions_exclusive(const Block& block);
[[nodiscard]] bool has_collective(const Block& block);

/// The @inner loops that decide the size of the group that runs `block`. Left out is a lone loop,
/// beside deeper nests, that has no @exclusive data: any threads can share its iterations.
[[nodiscard]] Block sizing_loops(const Block& block);

/// An upper bound on the iterations of a parallel loop.
struct CountBound {
  const Expr* count = nullptr;  ///< Null if there is none.
  bool is_exact = false;
};

/// Finds a bound that `is_known` accepts: one that can be computed where the caller needs it.
[[nodiscard]] CountBound bound_count(Program& program, const Stmt& loop,
                                     const std::function<bool(const Expr*)>& is_known);

/// The largest of the counts, without repeats.
[[nodiscard]] const Expr* largest(Builder build, const Exprs& counts);

/// The first part of `expr` that the host's interpreter cannot compute, or null.
[[nodiscard]] const Expr* host_obstacle(const Expr* expr);

/// Whether the host can compute `expr` before it launches `outer`, an outermost @outer loop.
[[nodiscard]] std::function<bool(const Expr*)> known_before_launch(const Block& outer);

}  // namespace kiln::okl
