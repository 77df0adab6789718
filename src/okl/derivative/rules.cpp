#include "okl/derivative/rules.hpp"

#include <numbers>

#include "okl/tree/builtins.hpp"

namespace kiln::okl {
namespace {

/// An expression with C++'s operators, so that the rules read as formulas. Null is zero.
struct Term {
  Builder* build;
  const Expr* expr;

  [[nodiscard]] Term with(Op op, Term other) const {
    return {build, build->binary(op, expr, other.expr)};
  }
  [[nodiscard]] Term call(std::string_view name) const {
    return {build, call_builtin(*build, name, {expr})};
  }
  [[nodiscard]] Term call(std::string_view name, Term second) const {
    return {build, call_builtin(*build, name, {expr, second.expr})};
  }
};

Term operator-(Term a) { return a.expr ? Term{a.build, a.build->unary(Op::negate, a.expr)} : a; }
Term operator+(Term a, Term b) { return !a.expr ? b : !b.expr ? a : a.with(Op::add, b); }
Term operator-(Term a, Term b) { return !a.expr ? -b : !b.expr ? a : a.with(Op::subtract, b); }
Term operator*(Term a, Term b) { return !a.expr ? a : !b.expr ? b : a.with(Op::multiply, b); }
Term operator/(Term a, Term b) { return a.with(Op::divide, b); }

/// The operands of one operation, and constants of its precision.
class Rule {
 public:
  Rule(Builder build, const Expr* result) : build_(build), result_(result) {}

  Term term(const Expr* expr) { return {&build_, expr}; }
  Term number(double value) {
    return term(build_.constant(convert({ScalarKind::float64, 0, value}, result_->type->scalar)));
  }
  Term choose(Term condition, Term yes, Term no) {
    const auto or_zero = [&](Term part) { return part.expr ? part.expr : number(0).expr; };
    return term(build_.conditional(condition.expr, or_zero(yes), or_zero(no)));
  }
  const Expr* finish(Term change) {
    return change.expr ? build_.cast(build_.value_type(result_->type), change.expr) : nullptr;
  }

  /// The derivative of a function of one argument; nothing if there is no rule.
  std::optional<Term> slope(std::string_view name, Term x) {
    using std::numbers::inv_sqrtpi, std::numbers::ln10, std::numbers::ln2;
    const Term r = term(result_), one = number(1), zero = number(0);
    // A root of zero is mostly a vector's length, whose change of 0 must not become a NaN.
    if (name == "sqrt") return choose(x.with(Op::equal, zero), zero, number(0.5) * (one / r));
    if (name == "rsqrt") return number(-0.5) * r * r * r;
    if (name == "cbrt") return choose(x.with(Op::equal, zero), zero, one / (number(3) * r * r));
    if (name == "fabs") return choose(x.with(Op::less, zero), -one, one);
    if (name == "exp") return r;
    if (name == "exp2") return number(ln2) * r;
    if (name == "exp10") return number(ln10) * r;
    if (name == "expm1") return x.call("exp");
    if (name == "log") return one / x;
    if (name == "log2") return number(1 / ln2) / x;
    if (name == "log10") return number(1 / ln10) / x;
    if (name == "log1p") return one / (one + x);
    if (name == "sin") return x.call("cos");
    if (name == "cos") return -x.call("sin");
    if (name == "tan") return one + r * r;
    if (name == "asin") return ((one - x) * (one + x)).call("rsqrt");
    if (name == "acos") return -((one - x) * (one + x)).call("rsqrt");
    if (name == "atan") return one / (one + x * x);
    if (name == "sinh") return x.call("cosh");
    if (name == "cosh") return x.call("sinh");
    if (name == "tanh") return one - r * r;
    if (name == "asinh") return (x * x + one).call("rsqrt");
    if (name == "acosh") return ((x - one) * (x + one)).call("rsqrt");
    if (name == "atanh") return one / ((one - x) * (one + x));
    if (name == "erf") return number(2 * inv_sqrtpi) * (-(x * x)).call("exp");
    if (name == "erfc") return number(-2 * inv_sqrtpi) * (-(x * x)).call("exp");
    if (name == "j0") return -x.call("j1");
    if (name == "j1") return choose(x.with(Op::equal, zero), number(0.5), x.call("j0") - r / x);
    for (const char* step : {"floor", "ceil", "round", "trunc", "rint", "nearbyint", "logb"}) {
      if (name == step) return term(nullptr);
    }
    return std::nullopt;
  }

  /// The change of a function of two arguments; nothing if there is no rule.
  std::optional<Term> change(std::string_view name, Dual first, Dual second) {
    const Term x = term(first.value), dx = term(first.change), r = term(result_);
    const Term y = term(second.value), dy = term(second.change);
    const Term one = number(1), zero = number(0);
    if (name == "pow") {
      return choose(y.with(Op::equal, zero), zero, y * x.call("pow", y - one)) * dx +
             choose(x.with(Op::equal, zero), zero, r * x.call("log")) * dy;
    }
    if (name == "atan2") return (y * dx - x * dy) * (one / (x * x + y * y));
    if (name == "hypot") return (x * dx + y * dy) * choose(r.with(Op::equal, zero), zero, one / r);
    if (name == "min" || name == "max" || name == "fmin" || name == "fmax") {
      return choose(r.with(Op::equal, x), dx, dy);
    }
    if (name == "fdim") return choose(x.with(Op::greater, y), dx - dy, zero);
    if (name == "fmod" || name == "remainder") return dx - ((x - r) / y).call("round") * dy;
    if (name == "copysign") return one.call("copysign", x) * one.call("copysign", y) * dx;
    if (name == "ldexp" || name == "scalbn") return one.call(name, y) * dx;
    if (name == "nextafter") return dx;
    return std::nullopt;
  }

 private:
  Builder build_;
  const Expr* result_;
};

}  // namespace

const Expr* change_of_arithmetic(Builder build, Op op, Dual left, Dual right, const Expr* result) {
  Rule rule(build, result);
  const Term a = rule.term(left.value), da = rule.term(left.change), r = rule.term(result);
  const Term b = rule.term(right.value), db = rule.term(right.change);
  if (op == Op::add) return rule.finish(da + db);
  if (op == Op::subtract) return rule.finish(da - db);
  if (op == Op::multiply) return rule.finish(da * b + a * db);
  // Divisions are slow, and those by one number can share its reciprocal.
  return rule.finish((da - r * db) * (rule.number(1) / b));
}

const Expr* change_of_builtin(Builder build, std::string_view name,
                              const std::vector<Dual>& arguments, const Expr* result) {
  Rule rule(build, result);
  if (name == "fma") {
    const Expr* product =
        change_of_arithmetic(build, Op::multiply, arguments[0], arguments[1], result);
    return rule.finish(rule.term(product) + rule.term(arguments[2].change));
  }
  std::optional<Term> change;
  if (is_math_function(name) || name == "rsqrt" || name == "min" || name == "max") {
    if (arguments.size() == 2) {
      change = rule.change(name, arguments[0], arguments[1]);
    } else if (const auto slope = rule.slope(name, rule.term(arguments[0].value))) {
      change = *slope * rule.term(arguments[0].change);
    }
  }
  if (!change) {
    build.program().fail(build.place(), "cannot differentiate '{}' of a value that varies", name);
  }
  return rule.finish(*change);
}

}  // namespace kiln::okl
