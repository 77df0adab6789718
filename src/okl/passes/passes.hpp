#pragma once
#include "okl/tree/tree.hpp"

namespace kiln::okl {

/// What a pass works on: one function of a program, for one dialect.
struct PassContext {
  Program& program;
  const Dialect& dialect;
  const TranslateOptions& options;
};

// The passes, in the order in which translate.cpp runs them. Each may assume those before it.

// ---- On every function.

/// Reports jumps and labels that have no target, and calls of functions that have no body.
void check_function(const PassContext& context, Function& function);

/// Replaces a call of a helper that holds parallel loops, barriers or collectives by its body.
void inline_parallel_helpers(const PassContext& context, Function& function);

/// Sets `Variable::is_immutable` and `Variable::value` for variables that never change.
void mark_immutable(const PassContext& context, Function& function);

/// Splits each @tile loop in two, and lifts nested @outer parts above the @inner ones.
///
///   for (i = 0; i < n; ++i; @tile(8, @outer, @inner))   =>   for (b = 0; b < n; b += 8; @outer)
///     body                                                     for (t = 0; t < 8; ++t; @inner)
///                                                                if (t < n - b) { i = b + t; body
///                                                                }
void expand_tiles(const PassContext& context, Function& function);

/// Turns @atomic updates into built-in calls, or marks them as needing no protection.
void lower_atomics(const PassContext& context, Function& function);

// ---- On kernels.

/// Reports what breaks OKL's rules on where parallel loops and their data may stand.
void check_kernel(const PassContext& context, Function& kernel);

/// Makes every parallel loop count from zero in steps of one.
void normalize_loops(const PassContext& context, Function& kernel);

/// Gives each parallel loop its hardware axis. A nested @outer loop that cannot be an axis of the
/// grid, since its bounds or its neighbours forbid that, becomes an ordinary loop.
void assign_axes(const PassContext& context, Function& kernel);

/// Deals with variables that are declared outside a parallel loop and written in it. A temporary
/// moves into the loop. On a GPU, a group's variable that carries a value out becomes @shared.
void localize_variables(const PassContext& context, Function& kernel);

/// Gives each collective a statement of its own: `const T result = group_sum(v);`.
void isolate_collectives(const PassContext& context, Function& kernel);

/// For a GPU: puts each write to memory that no innermost @inner loop encloses in a loop of one
/// iteration, so that one thread does it.
void isolate_writes(const PassContext& context, Function& kernel);

/// Splits @inner loops at the barriers in them. Variables that cross one become @exclusive.
///
///   for (...; @inner) { a; @barrier; b; }   =>   for (...; @inner) a; @barrier; for (...; @inner)
///   b;
void split_at_barriers(const PassContext& context, Function& kernel);

/// For a GPU: puts a barrier wherever threads may pass data through @shared or device memory.
void insert_barriers(const PassContext& context, Function& kernel);

/// For the `check` device, in place of all that follows: sets `LoopInfo::sizes_group`.
void mark_sizing_loops(const PassContext& context, Function& kernel);

/// Moves each outermost @outer loop to a device function, and leaves a launch in its place.
/// For a GPU it also runs `map_to_threads`, and checks that the host can run what is left.
void extract_launches(const PassContext& context, Function& kernel);

/// Replaces the parallel loops of `outer` by a GPU's indices, and sets the site's sizes.
[[nodiscard]] Block map_to_threads(const PassContext& context, Stmt& outer, LaunchSite& site);

// ---- On device functions.

/// For a GPU: moves @shared declarations to the top, and lays out those that a launch must ask for.
void place_shared(const PassContext& context, Function& device);

/// For a CPU: turns collectives into loops over the group.
void expand_collectives(const PassContext& context, Function& device);

/// For a CPU: gives each @exclusive variable an element for each iteration, moves large group data
/// to the heap, and drops barriers.
void expand_exclusives(const PassContext& context, Function& device);

}  // namespace kiln::okl
