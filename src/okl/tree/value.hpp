#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "okl/translate.hpp"

namespace kiln::okl {

/// C's operators. An assignment carries the operator it compounds, or `none`.
enum class Op : std::uint8_t {
  none,
  add,
  subtract,
  multiply,
  divide,
  remainder,
  shift_left,
  shift_right,
  bit_and,
  bit_or,
  bit_xor,
  less,
  less_equal,
  greater,
  greater_equal,
  equal,
  not_equal,
  logical_and,
  logical_or,
  comma,
  negate,
  logical_not,
  bit_not,
  dereference,
  address,
};

[[nodiscard]] std::string_view spelling(Op op);
/// How tightly a binary operator binds: 1 for the comma, up to 13 for `*`.
[[nodiscard]] int precedence(Op op);
[[nodiscard]] constexpr bool is_comparison(Op op) { return op >= Op::less && op <= Op::not_equal; }

[[nodiscard]] constexpr bool is_floating(ScalarKind kind) { return kind >= ScalarKind::float32; }
[[nodiscard]] bool is_unsigned(ScalarKind kind);
[[nodiscard]] int size_of(ScalarKind kind);
/// The type in which C does arithmetic on the two.
[[nodiscard]] ScalarKind common_kind(ScalarKind a, ScalarKind b);

/// A number of one of C's types. Constant folding and the host interpreter both compute with it.
struct Value {
  ScalarKind kind = ScalarKind::int32;
  std::int64_t integer = 0;  ///< For an integer kind; already wrapped to its width.
  double real = 0;           ///< For a floating kind; already rounded to its precision.

  [[nodiscard]] bool is_true() const { return is_floating(kind) ? real != 0 : integer != 0; }
};

[[nodiscard]] Value convert(Value value, ScalarKind kind);
[[nodiscard]] Value apply(Op op, Value operand);
/// Nothing for an integer division by zero, or a shift past the width.
[[nodiscard]] std::optional<Value> apply(Op op, Value left, Value right);
/// Calls a built-in function on arguments of its own type. Nothing if it cannot be done here.
[[nodiscard]] std::optional<Value> apply_function(std::string_view function,
                                                  std::span<const Value> values);

}  // namespace kiln::okl
