#pragma once
// The vocabulary of forms. Names and conventions are UFL's. Operands whose shapes do not fit throw.
#include <optional>
#include <string_view>
#include <vector>

#include "kiln/form/expr.hpp"

namespace kiln::fe {

[[nodiscard]] Expr operator+(const Expr& a);
[[nodiscard]] Expr operator-(const Expr& a);
/// The number 0 may be added to any shape.
[[nodiscard]] Expr operator+(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator-(const Expr& a, const Expr& b);
/// A scalar times anything, or a matrix times a vector or a matrix.
[[nodiscard]] Expr operator*(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator/(const Expr& a, const Expr& scalar);
/// A tensor may be squared, which is its inner product with itself.
[[nodiscard]] Expr pow(const Expr& base, const Expr& exponent);

[[nodiscard]] Expr as_vector(const std::vector<Expr>& entries);
[[nodiscard]] Expr as_matrix(const std::vector<std::vector<Expr>>& rows);
/// Tensors of one shape, along a new first axis.
[[nodiscard]] Expr as_tensor(const std::vector<Expr>& slices);
[[nodiscard]] Expr identity(int size);
[[nodiscard]] Expr zero(const Extents& shape);
/// The fields of a mixed function, test function or trial function.
[[nodiscard]] std::vector<Expr> split(const Expr& mixed);
/// The value, if the expression is a plain number.
[[nodiscard]] std::optional<double> as_number(const Expr& a);

/// Sums over all axes.
[[nodiscard]] Expr inner(const Expr& a, const Expr& b);
/// Sums over the last axis of `a` and the first of `b`.
[[nodiscard]] Expr dot(const Expr& a, const Expr& b);
[[nodiscard]] Expr outer(const Expr& a, const Expr& b);
[[nodiscard]] Expr cross(const Expr& a, const Expr& b);
/// (-a[1], a[0]).
[[nodiscard]] Expr perp(const Expr& a);
[[nodiscard]] Expr transpose(const Expr& a);
[[nodiscard]] Expr sym(const Expr& a);
[[nodiscard]] Expr skew(const Expr& a);
[[nodiscard]] Expr dev(const Expr& a);
[[nodiscard]] Expr tr(const Expr& a);
/// These three take up to 4 rows.
[[nodiscard]] Expr det(const Expr& a);
[[nodiscard]] Expr inv(const Expr& a);
[[nodiscard]] Expr cofac(const Expr& a);

/// `grad` adds a last axis and `div` sums over it. The `nabla_` forms use the first.
[[nodiscard]] Expr grad(const Expr& a);
[[nodiscard]] Expr div(const Expr& a);
[[nodiscard]] Expr nabla_grad(const Expr& a);
[[nodiscard]] Expr nabla_div(const Expr& a);
/// In two dimensions, that of a vector is a scalar, and that of a scalar is (da/dy, -da/dx).
[[nodiscard]] Expr curl(const Expr& a);
[[nodiscard]] Expr Dx(const Expr& a, int axis);  // NOLINT(readability-identifier-naming)

/// The same value, marked so that `diff` can tell it apart.
[[nodiscard]] Expr variable(const Expr& a);
/// The derivative by a `variable`, a function, a constant or the coordinates, whose axes come last.
[[nodiscard]] Expr diff(const Expr& a, const Expr& by);

/// a(plus) - a(minus).
[[nodiscard]] Expr jump(const Expr& a);
/// The sum over both sides of `a * normal`, or for a tensor of `dot(a, normal)`.
[[nodiscard]] Expr jump(const Expr& a, const Expr& normal);
[[nodiscard]] Expr avg(const Expr& a);

// A condition is a scalar, 1 where it holds and 0 elsewhere.
[[nodiscard]] Expr operator<(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator>(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator<=(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator>=(const Expr& a, const Expr& b);
[[nodiscard]] Expr eq(const Expr& a, const Expr& b);
[[nodiscard]] Expr ne(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator&&(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator||(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator!(const Expr& a);
/// The branch that is not taken may be infinite or NaN, and so may its derivatives.
[[nodiscard]] Expr conditional(const Expr& condition, const Expr& yes, const Expr& no);

/// Any function that `parse` knows, by its name there, of scalars.
[[nodiscard]] Expr call(std::string_view function, const std::vector<Expr>& arguments);

/// Entry by entry.
[[nodiscard]] Expr abs(const Expr& a);
/// -1, 0 or 1.
[[nodiscard]] Expr sign(const Expr& a);
[[nodiscard]] inline Expr min(const Expr& a, const Expr& b) { return call("min", {a, b}); }
[[nodiscard]] inline Expr max(const Expr& a, const Expr& b) { return call("max", {a, b}); }
[[nodiscard]] inline Expr atan2(const Expr& y, const Expr& x) { return call("atan2", {y, x}); }
[[nodiscard]] inline Expr hypot(const Expr& a, const Expr& b) { return call("hypot", {a, b}); }
[[nodiscard]] inline Expr ln(const Expr& a) { return call("log", {a}); }
[[nodiscard]] inline Expr sqrt(const Expr& a) { return call("sqrt", {a}); }
[[nodiscard]] inline Expr cbrt(const Expr& a) { return call("cbrt", {a}); }
[[nodiscard]] inline Expr exp(const Expr& a) { return call("exp", {a}); }
[[nodiscard]] inline Expr expm1(const Expr& a) { return call("expm1", {a}); }
[[nodiscard]] inline Expr log(const Expr& a) { return call("log", {a}); }
[[nodiscard]] inline Expr log10(const Expr& a) { return call("log10", {a}); }
[[nodiscard]] inline Expr log1p(const Expr& a) { return call("log1p", {a}); }
[[nodiscard]] inline Expr sin(const Expr& a) { return call("sin", {a}); }
[[nodiscard]] inline Expr cos(const Expr& a) { return call("cos", {a}); }
[[nodiscard]] inline Expr tan(const Expr& a) { return call("tan", {a}); }
[[nodiscard]] inline Expr asin(const Expr& a) { return call("asin", {a}); }
[[nodiscard]] inline Expr acos(const Expr& a) { return call("acos", {a}); }
[[nodiscard]] inline Expr atan(const Expr& a) { return call("atan", {a}); }
[[nodiscard]] inline Expr sinh(const Expr& a) { return call("sinh", {a}); }
[[nodiscard]] inline Expr cosh(const Expr& a) { return call("cosh", {a}); }
[[nodiscard]] inline Expr tanh(const Expr& a) { return call("tanh", {a}); }
[[nodiscard]] inline Expr erf(const Expr& a) { return call("erf", {a}); }
[[nodiscard]] inline Expr floor(const Expr& a) { return call("floor", {a}); }
[[nodiscard]] inline Expr ceil(const Expr& a) { return call("ceil", {a}); }

}  // namespace kiln::fe
