#include "okl/derivative/rules.hpp"

#include "okl/derivative/rule_table.hpp"
#include "okl/tree/builtins.hpp"

namespace kiln::okl {
namespace {

/// An expression with C++'s operators, so that the rules read as formulas. Null is zero.
struct Term {
  Builder* build;
  const Type* type;  ///< Of the operation's result, whose precision constants take.
  const Expr* expr;

  [[nodiscard]] Term of(const Expr* other) const { return {build, type, other}; }
  [[nodiscard]] Term nothing() const { return of(nullptr); }
  [[nodiscard]] Term number(double value) const {
    return of(build->constant(convert({ScalarKind::float64, 0, value}, type->scalar)));
  }
  [[nodiscard]] Term with(Op op, Term other) const {
    return of(build->binary(op, expr, other.expr));
  }
  [[nodiscard]] Term equals(Term other) const { return with(Op::equal, other); }
  [[nodiscard]] Term is_below(Term other) const { return with(Op::less, other); }
  [[nodiscard]] Term call(std::string_view name) const {
    return of(call_builtin(*build, name, {expr}));
  }
  [[nodiscard]] Term call(std::string_view name, Term second) const {
    return of(call_builtin(*build, name, {expr, second.expr}));
  }
  [[nodiscard]] const Expr* finish() const {
    return expr ? build->cast(build->value_type(type), expr) : nullptr;
  }
};

Term operator-(Term a) { return a.expr ? a.of(a.build->unary(Op::negate, a.expr)) : a; }
Term operator+(Term a, Term b) { return !a.expr ? b : !b.expr ? a : a.with(Op::add, b); }
Term operator-(Term a, Term b) { return !a.expr ? -b : !b.expr ? a : a.with(Op::subtract, b); }
Term operator*(Term a, Term b) { return !a.expr ? a : !b.expr ? b : a.with(Op::multiply, b); }
Term operator/(Term a, Term b) { return a.with(Op::divide, b); }

Term choose(Term condition, Term yes, Term no) {
  const auto or_zero = [](Term part) { return part.expr ? part.expr : part.number(0).expr; };
  return yes.of(yes.build->conditional(condition.expr, or_zero(yes), or_zero(no)));
}

}  // namespace

const Expr* change_of_arithmetic(Builder build, Op op, Dual left, Dual right, const Expr* result) {
  const Term r{&build, result->type, result};
  const Term a = r.of(left.value), da = r.of(left.change);
  const Term b = r.of(right.value), db = r.of(right.change);
  if (op == Op::add) return (da + db).finish();
  if (op == Op::subtract) return (da - db).finish();
  if (op == Op::multiply) return (da * b + a * db).finish();
  return change_of_quotient(da, b, db, r).finish();
}

const Expr* change_of_builtin(Builder build, std::string_view name,
                              const std::vector<Dual>& arguments, const Expr* result) {
  const Term r{&build, result->type, result};
  if (name == "fma") {
    const Expr* product =
        change_of_arithmetic(build, Op::multiply, arguments[0], arguments[1], result);
    return (r.of(product) + r.of(arguments[2].change)).finish();
  }
  std::optional<Term> change;
  if (is_math_function(name) || name == "rsqrt" || name == "min" || name == "max") {
    const Term x = r.of(arguments[0].value), dx = r.of(arguments[0].change);
    if (arguments.size() == 2) {
      change = change_of(name, x, dx, r.of(arguments[1].value), r.of(arguments[1].change), r);
    } else if (const auto slope = slope_of(name, x, r)) {
      change = *slope * dx;
    }
  }
  if (!change) {
    build.program().fail(build.place(), "cannot differentiate '{}' of a value that varies", name);
  }
  return change->finish();
}

}  // namespace kiln::okl
