#pragma once
#include "okl/tree/tree.hpp"

namespace kiln::okl {

/// What a pass works on: one function of a program, for one dialect.
struct PassContext {
  Program& program;
  const Dialect& dialect;
  const TranslateOptions& options;

  /// Whether the options leave this optional pass on.
  [[nodiscard]] bool is_enabled(std::string_view pass) const;
};

// The passes, in the order in which translate.cpp runs them. Each may assume those before it.

// ---- On every function.

/// Reports jumps and labels that have no target, and calls of functions that have no body.
void check_function(const PassContext& context, Function& function);

/// Replaces a call of a helper that holds parallel loops, barriers or collectives by its body.
void inline_parallel_helpers(const PassContext& context, Function& function);

/// Sets `Variable::is_immutable` and `Variable::value` for variables that never change.
void mark_immutable(const PassContext& context, Function& function);

/// Turns a @collapse nest into parallel loops: on a GPU one flat, grid-strided index space, and on
/// a CPU the nest as it stands.
void expand_collapse(const PassContext& context, Function& function);

/// Splits each @tile loop in two, and lifts nested @outer parts above the @inner ones.
///
///   for (i = 0; i < n; ++i; @tile(8, @outer, @inner))   =>   for (b = 0; b < n; b += 8; @outer)
///     body                                                     for (t = 0; t < 8; ++t; @inner)
///                                                                if (t < n - b) { i = b + t; body
///                                                                }
void expand_tiles(const PassContext& context, Function& function);

/// Turns @atomic updates into built-in calls, or marks them as needing no protection.
void lower_atomics(const PassContext& context, Function& function);

/// Turns `store_streaming` into a plain store, unless the dialect has one and it writes device
/// memory; and `kiln_rarely` into its condition, unless the dialect has one.
void lower_hints(const PassContext& context, Function& function);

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

/// Writes each collective that the dialect lacks as @inner loops over @shared scratch memory.
void emulate_collectives(const PassContext& context, Function& kernel);

/// Turns `copy_async` into a loop over elements, and `wait_copies` into a barrier.
void lower_copies(const PassContext& context, Function& kernel);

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

/// Whether the dialect would have `outer` go through `map_to_one_thread`.
[[nodiscard]] bool suits_one_thread(const PassContext& context, const Stmt& outer);

/// As `map_to_threads`, but each nest then becomes @inner loops over the group's threads, which one
/// thread of the device runs. The passes "for a CPU" apply to the result.
[[nodiscard]] Block map_to_one_thread(const PassContext& context, Stmt& outer, LaunchSite& site);

/// For a CPU: makes `outer` run the groups from the device function's parameter `first` up to
/// `last`, and sets the site's size. Nested @outer loops count too, so that threads share them.
[[nodiscard]] Block map_to_range(const PassContext& context, Stmt& outer, LaunchSite& site);

// ---- On device functions.

/// For a GPU: moves @shared declarations to the top, and lays out those that a launch must ask for.
void place_shared(const PassContext& context, Function& device);

/// For a GPU: takes `restrict` from memory that threads may pass to each other at a barrier. To a
/// vendor's compiler it says that no other thread is there, so accesses may cross the barrier.
void relax_restrict(const PassContext& context, Function& device);

/// For a CPU: replaces an @exclusive integer that is assigned once, from counters and unchanging
/// data, by that expression. Later passes can then see how it depends on the lane.
void propagate_exclusives(const PassContext& context, Function& device);

/// For a CPU: joins neighbouring @inner nests of one shape that pass each other no data, and moves
/// @exclusive variables that one nest alone uses into it.
void fuse_inner_loops(const PassContext& context, Function& device);

/// For a CPU: where lanes read down the columns of a @shared matrix many times, gives them a
/// transposed copy, so that they read along its rows.
void transpose_reads(const PassContext& context, Function& device);

/// For a CPU: gives each @exclusive variable an element for each iteration, moves large group data
/// to the heap, and drops barriers.
void expand_exclusives(const PassContext& context, Function& device);

/// For a CPU: moves constants and conditions out of the parallel loops that do not change them.
void hoist_invariants(const PassContext& context, Function& device);

/// For a CPU: turns a guard on an @inner loop's counter into the loop's bound.
///
///   for (t = 0; t < 256; ++t; @inner) if (t < n - b) body   =>   for (t = 0; t < min(256, n - b);
///   ++t; @inner) body
void drop_guards(const PassContext& context, Function& device);

/// For a CPU: moves an innermost @inner loop inside the loops and branches that all its iterations
/// run alike. Variables that cross the pieces get an element for each lane.
///
///   for (i; @inner) { s = 0; for (m) s += a[m][i]; y[i] = s; }
///     =>   for (i; @inner) s[i] = 0;  for (m) for (i; @inner) s[i] += a[m][i];  for (i; @inner)
///     y[i] = s[i];
void interchange_loops(const PassContext& context, Function& device);

/// For a CPU: marks innermost @inner loops to run in SIMD lanes, where that changes no result.
void vectorize_lanes(const PassContext& context, Function& device);

/// After `map_to_one_thread`: makes a group's data that thread's own. Such a device has no heap, so
/// data for a number of threads that only the launch knows bounds the size of the group.
void place_on_stack(const PassContext& context, Function& device);

}  // namespace kiln::okl
