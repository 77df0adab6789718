#pragma once
#include <functional>

#include "okl/tree/builder.hpp"

namespace kiln::okl {

/// An integer expression as `constant + sum of coefficient * term`.
struct Linear {
  struct Term {
    const Expr* expr;
    std::int64_t coefficient;
  };
  std::int64_t constant = 0;
  std::vector<Term> terms;

  void add(const Expr* expr, std::int64_t coefficient);
  [[nodiscard]] std::int64_t coefficient_of(const Variable* variable) const;
  [[nodiscard]] const Expr* to_expression(Builder build, const Type* type) const;
};

/// Whether the value depends on immutable variables alone, and computing it changes nothing.
[[nodiscard]] bool is_pure(const Expr* expr);

/// Replaces immutable variables by their pure initial values, except those that `keep` accepts.
[[nodiscard]] const Expr* expand(Program& program, const Expr* expr,
                                 const std::function<bool(const Variable*)>& keep = {});

/// `for (counter = start; counter < bound; counter += step)`, or its mirror image.
struct LoopShape {
  Variable* counter = nullptr;
  const Expr* start = nullptr;
  const Expr* bound = nullptr;
  const Expr* step = nullptr;  ///< Its magnitude.
  bool descends = false;
  bool includes_bound = false;

  /// The number of iterations; not positive if there are none.
  [[nodiscard]] const Expr* trip_count(Builder build) const;
  [[nodiscard]] const Expr* counter_at(Builder build, const Expr* iteration) const;
};

/// Nothing if the loop has another form. The body is not looked at.
[[nodiscard]] std::optional<LoopShape> shape_of(Program& program, const Stmt& loop);
/// As `shape_of`, but another form is an error that says what is wrong.
[[nodiscard]] LoopShape required_shape(Program& program, const Stmt& loop);
/// The number of iterations, if that is a constant and the body leaves the counter alone.
[[nodiscard]] std::optional<std::int64_t> constant_trips(Program& program, const Stmt& loop);

/// The bound of a parallel loop that `normalize_loops` has made count from zero.
[[nodiscard]] inline const Expr* count_of(const Stmt& loop) { return loop.condition->operands[1]; }

}  // namespace kiln::okl
