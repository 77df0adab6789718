#pragma once
#include "okl/tree/builder.hpp"

namespace kiln::okl {

// Built-in functions are `ExprKind::builtin` nodes. Overloads are resolved here: a node has its
// plain name ("sqrt" for `sqrtf` too), and its arguments are already cast to the right type.
//
// Users write: C's maths functions; min, max, abs, clamp, rsqrt; dot, length, normalize, cross;
//   prefetch, load_streaming, printf, copy_async, wait_copies; and the collectives.
// Passes add, and dialects spell: group_id_N, thread_id_N, group_size_N (N is the axis); trap;
//   atomic_{add,multiply,divide,and,or,xor,min,max,exchange}(pointer, value).
// A dialect may also spell collectives, and start_copy(to, from) of one element with
//   finish_copies(). What it leaves out is emulated.

/// The call `name(arguments...)`, or null if no built-in function has that name.
[[nodiscard]] const Expr* call_builtin(Builder build, std::string_view name, Exprs arguments);

/// The value of `M_PI`, `INT_MAX`, `true` and the like, or null.
[[nodiscard]] const Expr* builtin_constant(Builder build, std::string_view name);

/// The type called `size_t`, `uint`, `double4` and the like, or null.
[[nodiscard]] const Type* builtin_type(std::string_view name);

/// Whether C's <math.h> has a function of this name for `double`.
[[nodiscard]] bool is_math_function(std::string_view name);

/// A function that the threads of a group evaluate together. Its arguments are a value; for a
/// broadcast or a shuffle the thread to read from; and for a sub-group the width.
struct Collective {
  enum Kind : std::uint8_t { reduce, inclusive_scan, exclusive_scan, broadcast, shuffle };
  Kind kind = reduce;
  std::string_view operation;  ///< "sum", "min" or "max".
  bool is_segmented = false;   ///< Whether each sub-group works by itself.

  /// Whether every thread of the group gets the same result.
  [[nodiscard]] bool is_uniform() const {
    return !is_segmented && (kind == reduce || kind == broadcast);
  }
  /// The value that changes no result.
  [[nodiscard]] Value identity(ScalarKind scalar) const;
};

[[nodiscard]] std::optional<Collective> collective_named(std::string_view name);

/// Whether all the threads of a group evaluate this together, as they do `group_sum`.
[[nodiscard]] bool is_collective(const Expr& expr);

/// The hardware's `group_id`, `thread_id` or `group_size` along an axis, as an `int`.
[[nodiscard]] const Expr* hardware_index(Builder build, std::string_view what, int axis);

}  // namespace kiln::okl
