#pragma once
#include <map>
#include <tuple>
#include <unordered_set>

#include "okl/tree/builder.hpp"

namespace kiln::okl {

using Variables = std::unordered_set<const Variable*>;

/// Thrown where a function cannot become straight-line code.
struct NotStraight {};

inline void need(bool condition) {
  if (!condition) throw NotStraight{};
}

/// Straight-line code in the making. Its values are constants and the names of earlier lines, and
/// equal values are the same node.
class Tape {
 public:
  explicit Tape(Builder build) : build_(build) {}

  /// The value of one operation on values.
  const Expr* record(const Expr* expr);
  /// Adds a line for any expression.
  const Expr* name(const Expr* expr);

  // These drop operations that change nothing, and products with zero.
  const Expr* cast(const Type* type, const Expr* number);
  const Expr* binary(Op op, const Expr* a, const Expr* b);

  /// `stores`, after the lines that they need. Sums that depend on `changes` are regrouped so that
  /// each product can be a multiply-add; the user's own sums keep their order.
  [[nodiscard]] Block finish(const Block& stores, Variables changes);

 private:
  using Key =
      std::tuple<ExprKind, Op, ScalarKind, std::string_view, Exprs, std::int64_t, std::int64_t>;
  Builder build_;
  std::map<Key, const Expr*> known_;
  Block lines_;
};

}  // namespace kiln::okl
