#pragma once
#include "okl/tree/builder.hpp"

namespace kiln::okl {

/// `sub_group_multiply(matrix, rows, columns, array, start, stride)`, as a call of a plain helper:
/// if `start >= 0`, the line `array[start + i * stride]` becomes the matrix times that line.
[[nodiscard]] const Expr* multiply_line(Builder build, const Exprs& arguments);

[[nodiscard]] inline bool is_line_product(const Expr& expr) {
  return expr.is(ExprKind::call) && expr.text == "sub_group_multiply";
}

}  // namespace kiln::okl
