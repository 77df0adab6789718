#include <cmath>

// Conditions, and functions of scalars.
#include "form/tensor.hpp"
#include "kiln/form/algebra.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

using form::merged;
using form::Op;
using form::scalar_of;

Expr compare(Op op, const Expr& a, const Expr& b) {
  return {{},
          {form::compare(op, scalar_of(a, "a comparison"), scalar_of(b, "a comparison"))},
          merged(a.scope(), b.scope())};
}

}  // namespace

Expr operator<(const Expr& a, const Expr& b) { return compare(Op::less, a, b); }
Expr operator>(const Expr& a, const Expr& b) { return b < a; }
Expr operator<=(const Expr& a, const Expr& b) { return compare(Op::less_equal, a, b); }
Expr operator>=(const Expr& a, const Expr& b) { return b <= a; }
Expr eq(const Expr& a, const Expr& b) { return compare(Op::equal, a, b); }
Expr ne(const Expr& a, const Expr& b) { return !eq(a, b); }
Expr operator&&(const Expr& a, const Expr& b) { return conditional(a, conditional(b, 1, 0), 0); }
Expr operator||(const Expr& a, const Expr& b) { return conditional(a, 1, conditional(b, 1, 0)); }
Expr operator!(const Expr& a) { return conditional(a, 0, 1); }

Expr conditional(const Expr& condition, const Expr& yes, const Expr& no) {
  const form::Scalar& test = scalar_of(condition, "a condition");
  const Expr first = form::is_plain_zero(yes) ? zero(no.shape()) : yes;
  const Expr second = form::is_plain_zero(no) ? zero(yes.shape()) : no;
  require(first.shape() == second.shape(),
          "conditional takes branches of one shape, but got {} and {}", form::describe(yes.shape()),
          form::describe(no.shape()));
  return form::tabulate(
      first.shape(), merged(condition.scope(), merged(yes.scope(), no.scope())),
      [&](int i) { return form::select(test, first.entries()[i], second.entries()[i]); });
}

Expr call(std::string_view function, const std::vector<Expr>& arguments) {
  form::Scope scope;
  std::vector<form::Scalar> x;
  for (const Expr& argument : arguments) {
    x.push_back(scalar_of(argument, function));
    scope = merged(scope, argument.scope());
  }
  const auto is = [&](std::string_view name, std::size_t count) {
    return function == name && x.size() == count;
  };
  if (is("abs", 1)) return call("fabs", arguments);
  if (is("min", 2)) return call("fmin", arguments);
  if (is("max", 2)) return call("fmax", arguments);
  if (is("sign", 1)) return sign(arguments[0]);
  if (is("clamp", 3)) return min(max(arguments[0], arguments[1]), arguments[2]);
  if (is("fma", 3)) return arguments[0] * arguments[1] + arguments[2];
  if (is("ldexp", 2)) return arguments[0] * call("exp2", {call("trunc", {arguments[1]})});
  if (is("jn", 2) || is("yn", 2)) {
    constexpr int most = 1000;
    const double order = as_number(arguments[0]).value_or(-1);
    require(order >= 0 && order <= most && order == std::floor(order),
            "the order of the Bessel function {} is a plain integer from 0 to {}", function, most);
  }
  require(x.size() == 1 || x.size() == 2, "there is no function '{}' of {} arguments", function,
          x.size());
  return {{}, {form::call(function, x[0], x.size() == 2 ? x[1] : nullptr)}, scope};
}

Expr abs(const Expr& a) {
  return form::tabulate(a.shape(), a.scope(),
                        [&](int i) { return form::call("fabs", a.entries()[i]); });
}

Expr sign(const Expr& a) {
  (void)scalar_of(a, "sign");
  return (a > 0) - (a < 0);
}

}  // namespace kiln::fe
