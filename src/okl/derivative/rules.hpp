#pragma once
#include "okl/tree/builder.hpp"

namespace kiln::okl {

/// A value and its change. Neither has side effects. A null change is zero.
struct Dual {
  const Expr* value = nullptr;
  const Expr* change = nullptr;
};

/// The change of `result`, which is `left op right`, for +, -, * and /.
[[nodiscard]] const Expr* change_of_arithmetic(Builder build, Op op, Dual left, Dual right,
                                               const Expr* result);

/// The change of `result`, which the built-in function `name` gives for `arguments`. Throws if the
/// function has no derivative among the built-in ones.
[[nodiscard]] const Expr* change_of_builtin(Builder build, std::string_view name,
                                            const std::vector<Dual>& arguments, const Expr* result);

}  // namespace kiln::okl
