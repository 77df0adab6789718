#include <cmath>

#include "form/scalar.hpp"

namespace kiln::form {
namespace {

template <double (*f)(double)>
constexpr MathFunction unary(std::string_view name, int flops = 60) {
  return {name, 1, flops, [](double x, double) { return f(x); }};
}

template <double (*f)(double, double)>
constexpr MathFunction binary(std::string_view name, int flops) {
  return {name, 2, flops, [](double x, double y) { return f(x, y); }};
}

double reciprocal_root(double x) { return 1 / std::sqrt(x); }

/// `lgamma` writes a global.
double log_gamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

template <double (*f)(int, double)>
double of_order(double order, double x) {
  return f(static_cast<int>(order), x);
}

// clang-format off
constexpr std::array all_functions{
    unary<::acos>("acos"), unary<::acosh>("acosh"), unary<::asin>("asin"), unary<::asinh>("asinh"),
    unary<::atan>("atan"), binary<::atan2>("atan2", 80), unary<::atanh>("atanh"),
    unary<::cbrt>("cbrt"), unary<::ceil>("ceil", 2), binary<::copysign>("copysign", 2),
    unary<::cos>("cos"), unary<::cosh>("cosh"), unary<::erf>("erf"), unary<::erfc>("erfc"),
    unary<::exp>("exp"), unary<::exp10>("exp10"), unary<::exp2>("exp2"), unary<::expm1>("expm1"),
    unary<::fabs>("fabs", 1), binary<::fdim>("fdim", 3), unary<::floor>("floor", 2),
    binary<::fmax>("fmax", 3), binary<::fmin>("fmin", 3), binary<::fmod>("fmod", 60),
    binary<::hypot>("hypot", 40), unary<::j0>("j0", 200), unary<::j1>("j1", 200),
    binary<of_order<::jn>>("jn", 500), binary<of_order<::yn>>("yn", 500),
    unary<log_gamma>("lgamma", 200), unary<::log>("log"), unary<::log10>("log10"),
    unary<::log1p>("log1p"), unary<::log2>("log2"), unary<::logb>("logb", 10),
    unary<::nearbyint>("nearbyint", 2), binary<::pow>("pow", 150),
    binary<::remainder>("remainder", 60), unary<::rint>("rint", 2), unary<::round>("round", 4),
    unary<reciprocal_root>("rsqrt", 20), unary<::sin>("sin"), unary<::sinh>("sinh"),
    unary<::sqrt>("sqrt", 16), unary<::tan>("tan"), unary<::tanh>("tanh"),
    unary<::tgamma>("tgamma", 200), unary<::trunc>("trunc", 2)};
// clang-format on

}  // namespace

std::span<const MathFunction> math_functions() { return all_functions; }

}  // namespace kiln::form
