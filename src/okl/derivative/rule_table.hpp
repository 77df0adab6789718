#pragma once
// The derivatives of the built-in functions, for OKL's trees and for the graphs of forms alike.
// A `Term` has + - * /, `call(name[, second])`, `equals` and `is_below`, and a free function
// `choose(condition, yes, no)`. It makes others of its kind with `number` and with `nothing`, the
// change that is known to be zero.
#include <numbers>
#include <optional>
#include <string_view>

namespace kiln::okl {

/// The change of the quotient `r` by `y`. Divisions by one number can share its reciprocal.
template <class Term>
Term change_of_quotient(Term dx, Term y, Term dy, Term r) {
  return (dx - r * dy) * (r.number(1) / y);
}

/// The derivative of `r`, a function of `x`; nothing if there is no rule.
template <class Term>
std::optional<Term> slope_of(std::string_view name, Term x, Term r) {
  using std::numbers::inv_sqrtpi, std::numbers::ln10, std::numbers::ln2;
  const Term one = r.number(1), zero = r.number(0);
  // A root of zero is mostly a vector's length, whose change of 0 must not become a NaN.
  if (name == "sqrt") return choose(x.equals(zero), zero, r.number(0.5) * (one / r));
  if (name == "rsqrt") return r.number(-0.5) * r * r * r;
  if (name == "cbrt") return choose(x.equals(zero), zero, one / (r.number(3) * r * r));
  if (name == "fabs") return choose(x.is_below(zero), -one, one);
  if (name == "exp") return r;
  if (name == "exp2") return r.number(ln2) * r;
  if (name == "exp10") return r.number(ln10) * r;
  if (name == "expm1") return x.call("exp");
  if (name == "log") return one / x;
  if (name == "log2") return r.number(1 / ln2) / x;
  if (name == "log10") return r.number(1 / ln10) / x;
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
  if (name == "erf") return r.number(2 * inv_sqrtpi) * (-(x * x)).call("exp");
  if (name == "erfc") return r.number(-2 * inv_sqrtpi) * (-(x * x)).call("exp");
  if (name == "j0") return -x.call("j1");
  if (name == "j1") return choose(x.equals(zero), r.number(0.5), x.call("j0") - r / x);
  for (const char* step : {"floor", "ceil", "round", "trunc", "rint", "nearbyint", "logb"}) {
    if (name == step) return r.nothing();
  }
  return std::nullopt;
}

/// The change of `r`, a function of `x` and `y`; nothing if there is no rule.
template <class Term>
std::optional<Term> change_of(std::string_view name, Term x, Term dx, Term y, Term dy, Term r) {
  const Term one = r.number(1), zero = r.number(0);
  if (name == "pow") {
    return choose(y.equals(zero), zero, y * x.call("pow", y - one)) * dx +
           choose(x.equals(zero), zero, r * x.call("log")) * dy;
  }
  if (name == "atan2") return (y * dx - x * dy) * (one / (x * x + y * y));
  if (name == "hypot") return (x * dx + y * dy) * choose(r.equals(zero), zero, one / r);
  if (name == "min" || name == "max" || name == "fmin" || name == "fmax") {
    return choose(r.equals(x), dx, dy);
  }
  if (name == "fdim") return choose(y.is_below(x), dx - dy, zero);
  if (name == "fmod" || name == "remainder") return dx - ((x - r) / y).call("round") * dy;
  if (name == "copysign") return one.call("copysign", x) * one.call("copysign", y) * dx;
  if (name == "ldexp" || name == "scalbn") return one.call(name, y) * dx;
  if (name == "jn" || name == "yn") {  // CUDA's take no negative order.
    const Term above = (x + one).call(name, y);
    return choose(x.equals(zero), -above, r.number(0.5) * ((x - one).call(name, y) - above)) * dy;
  }
  if (name == "nextafter") return dx;
  return std::nullopt;
}

}  // namespace kiln::okl
