#include "okl/tree/value.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace kiln::okl {
namespace {

struct OperatorInfo {
  std::string_view spelling;
  int precedence;
};

constexpr std::array<OperatorInfo, 25> operators{{
    {"", 0},    {"+", 12}, {"-", 12}, {"*", 13}, {"/", 13}, {"%", 13},  {"<<", 11},
    {">>", 11}, {"&", 8},  {"|", 6},  {"^", 7},  {"<", 10}, {"<=", 10}, {">", 10},
    {">=", 10}, {"==", 9}, {"!=", 9}, {"&&", 5}, {"||", 4}, {",", 1},   {"-", 14},
    {"!", 14},  {"~", 14}, {"*", 14}, {"&", 14},
}};

Value integer_value(ScalarKind kind, std::uint64_t bits) {
  const int unused = 64 - 8 * size_of(kind);
  bits <<= unused;
  return {kind, is_unsigned(kind) ? static_cast<std::int64_t>(bits >> unused)
                                  : static_cast<std::int64_t>(bits) >> unused};
}

Value real_value(ScalarKind kind, double real) {
  return {kind, 0, kind == ScalarKind::float32 ? static_cast<float>(real) : real};
}

Value truth(bool condition) { return {ScalarKind::boolean, condition ? 1 : 0}; }

template <class T>
bool compare(Op op, T a, T b) {
  switch (op) {
    case Op::less:
      return a < b;
    case Op::less_equal:
      return a <= b;
    case Op::greater:
      return a > b;
    case Op::greater_equal:
      return a >= b;
    case Op::equal:
      return a == b;
    default:
      return a != b;
  }
}

std::optional<Value> apply_to_reals(Op op, ScalarKind kind, double a, double b) {
  if (is_comparison(op)) return truth(compare(op, a, b));
  switch (op) {
    case Op::add:
      return real_value(kind, a + b);
    case Op::subtract:
      return real_value(kind, a - b);
    case Op::multiply:
      return real_value(kind, a * b);
    case Op::divide:
      return real_value(kind, a / b);
    default:
      return std::nullopt;
  }
}

std::optional<Value> apply_to_integers(Op op, ScalarKind kind, std::int64_t a, std::int64_t b) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  if (is_comparison(op)) return truth(is_unsigned(kind) ? compare(op, x, y) : compare(op, a, b));
  switch (op) {
    case Op::add:
      return integer_value(kind, x + y);
    case Op::subtract:
      return integer_value(kind, x - y);
    case Op::multiply:
      return integer_value(kind, x * y);
    case Op::bit_and:
      return integer_value(kind, x & y);
    case Op::bit_or:
      return integer_value(kind, x | y);
    case Op::bit_xor:
      return integer_value(kind, x ^ y);
    default:
      break;
  }
  if (b == 0) return std::nullopt;
  if (is_unsigned(kind)) return integer_value(kind, op == Op::divide ? x / y : x % y);
  if (b == -1) return integer_value(kind, op == Op::divide ? 0 - x : 0);
  return integer_value(kind, static_cast<std::uint64_t>(op == Op::divide ? a / b : a % b));
}

std::optional<Value> shift(Op op, Value left, std::int64_t count) {
  left = convert(left, common_kind(left.kind, ScalarKind::int32));
  if (count < 0 || count >= 8 * size_of(left.kind)) return std::nullopt;
  const auto bits = static_cast<std::uint64_t>(left.integer);
  if (op == Op::shift_left) return integer_value(left.kind, bits << count);
  return integer_value(left.kind, is_unsigned(left.kind)
                                      ? bits >> count
                                      : static_cast<std::uint64_t>(left.integer >> count));
}

struct UnaryFunction {
  std::string_view name;
  double (*call)(double);
};
struct BinaryFunction {
  std::string_view name;
  double (*call)(double, double);
};

const std::array<UnaryFunction, 23> unary_functions{{
    {"sqrt", ::sqrt},   {"cbrt", ::cbrt},   {"fabs", ::fabs},   {"floor", ::floor},
    {"ceil", ::ceil},   {"round", ::round}, {"trunc", ::trunc}, {"rint", ::rint},
    {"exp", ::exp},     {"exp2", ::exp2},   {"log", ::log},     {"log2", ::log2},
    {"log10", ::log10}, {"sin", ::sin},     {"cos", ::cos},     {"tan", ::tan},
    {"asin", ::asin},   {"acos", ::acos},   {"atan", ::atan},   {"sinh", ::sinh},
    {"cosh", ::cosh},   {"tanh", ::tanh},   {"erf", ::erf},
}};
const std::array<BinaryFunction, 6> binary_functions{{
    {"pow", ::pow},
    {"atan2", ::atan2},
    {"fmod", ::fmod},
    {"hypot", ::hypot},
    {"fmin", ::fmin},
    {"fmax", ::fmax},
}};

}  // namespace

std::string_view spelling(Op op) { return operators[static_cast<std::size_t>(op)].spelling; }
int precedence(Op op) { return operators[static_cast<std::size_t>(op)].precedence; }

bool is_unsigned(ScalarKind kind) {
  using enum ScalarKind;
  return kind == boolean || kind == uint8 || kind == uint16 || kind == uint32 || kind == uint64;
}

int size_of(ScalarKind kind) {
  constexpr std::array sizes{8, 1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
  return sizes[static_cast<std::size_t>(kind)];
}

// The enumerators are in order of rank.
ScalarKind common_kind(ScalarKind a, ScalarKind b) { return std::max({a, b, ScalarKind::int32}); }

Value convert(Value value, ScalarKind kind) {
  if (value.kind == kind) return value;
  if (kind == ScalarKind::boolean) return truth(value.is_true());
  if (is_floating(value.kind)) {
    if (is_floating(kind)) return real_value(kind, value.real);
    if (!(value.real >= -0x1p63 && value.real < 0x1p64)) return {kind, 0};  // Undefined in C.
    return integer_value(
        kind, value.real < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value.real))
                             : static_cast<std::uint64_t>(value.real));
  }
  const auto bits = static_cast<std::uint64_t>(value.integer);
  if (!is_floating(kind)) return integer_value(kind, bits);
  return real_value(kind, is_unsigned(value.kind) ? static_cast<double>(bits)
                                                  : static_cast<double>(value.integer));
}

Value apply(Op op, Value operand) {
  if (op == Op::logical_not) return truth(!operand.is_true());
  if (is_floating(operand.kind)) return real_value(operand.kind, -operand.real);
  const auto bits = static_cast<std::uint64_t>(operand.integer);
  return integer_value(common_kind(operand.kind, ScalarKind::int32),
                       op == Op::negate ? 0 - bits : ~bits);
}

std::optional<Value> apply(Op op, Value left, Value right) {
  if (op == Op::comma) return right;
  if (op == Op::logical_and) return truth(left.is_true() && right.is_true());
  if (op == Op::logical_or) return truth(left.is_true() || right.is_true());
  if (op == Op::shift_left || op == Op::shift_right) return shift(op, left, right.integer);
  const ScalarKind kind = common_kind(left.kind, right.kind);
  left = convert(left, kind);
  right = convert(right, kind);
  return is_floating(kind) ? apply_to_reals(op, kind, left.real, right.real)
                           : apply_to_integers(op, kind, left.integer, right.integer);
}

std::optional<Value> apply_function(std::string_view function, std::span<const Value> values) {
  if (values.empty()) return std::nullopt;
  const Value first = values[0];
  if (function == "abs") return first.integer < 0 ? apply(Op::negate, first) : first;
  if (function == "min" || function == "max") {
    const auto swap = apply(function == "min" ? Op::greater : Op::less, first, values[1]);
    return swap && swap->is_true() ? values[1] : first;
  }
  for (const UnaryFunction& known : unary_functions) {
    if (known.name == function) return real_value(first.kind, known.call(first.real));
  }
  for (const BinaryFunction& known : binary_functions) {
    if (known.name == function) {
      return real_value(first.kind, known.call(first.real, values[1].real));
    }
  }
  return std::nullopt;
}

}  // namespace kiln::okl
