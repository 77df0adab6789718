#include <algorithm>
#include <cmath>

#include "okl/printer/printer.hpp"
#include "okl/tree/builtins.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

constexpr int assignment_level = 2;
constexpr int conditional_level = 3;
constexpr int prefix_level = 14;
constexpr int postfix_level = 15;

int level_of(const Expr& expr) {
  switch (expr.kind) {
    case ExprKind::binary:
      return precedence(expr.op);
    case ExprKind::assign:
      return assignment_level;
    case ExprKind::conditional:
      return conditional_level;
    case ExprKind::constant:
    case ExprKind::unary:
    case ExprKind::pre_step:
    case ExprKind::cast:
      return prefix_level;
    default:
      return postfix_level;
  }
}

/// Compilers warn of `a || b && c` and `a << b + c`, so those get brackets that C does not need.
int operand_level(Op op, const Expr& operand, int needed) {
  const bool is_obscure = op == Op::logical_or || (op >= Op::shift_left && op <= Op::bit_xor);
  const bool is_mixed = operand.is(ExprKind::binary) && operand.op != op &&
                        (op != Op::logical_or || operand.op == Op::logical_and);
  return is_obscure && is_mixed ? prefix_level : needed;
}

/// GPU kernels fill a whole @shared matrix as `a[0][i]`. GCC would take `i` to stay in that row.
bool may_pass_its_row(const Expr& entry) {
  const Expr& row = *entry[0];
  if (!row.is(ExprKind::index) || !row.type->is_array() || row[1]->integer() != 0) return false;
  const Variable* matrix = enclosing_variable(&row);
  return !entry[1]->integer() && matrix != nullptr && matrix->storage == Storage::shared;
}

}  // namespace

std::string Printer::expression(const Expr* expr, int least) {
  std::string text = expr->is(ExprKind::binary) ? binary(*expr) : bare_expression(*expr);
  return level_of(*expr) < least ? '(' + text + ')' : text;
}

// A long sum recurs once for each term, so it is kept out of the large frame of bare_expression.
std::string Printer::binary(const Expr& expr) {
  const int level = precedence(expr.op);
  std::string text = expression(expr[0], operand_level(expr.op, *expr[0], level));
  text.append(expr.op == Op::comma ? "" : " ").append(spelling(expr.op)).append(" ");
  return text += expression(expr[1], operand_level(expr.op, *expr[1], level + 1));
}

std::string Printer::bare_expression(const Expr& expr) {
  const std::string_view op = spelling(expr.op);
  switch (expr.kind) {
    case ExprKind::constant:
      return constant(expr.value);
    case ExprKind::string:
    case ExprKind::external:
      return std::string(expr.text);
    case ExprKind::variable:
      return name_of(*expr.variable);
    case ExprKind::unary: {
      const std::string operand = expression(expr[0], prefix_level);
      return fmt::format("{}{}{}", op, operand.starts_with(op) ? " " : "", operand);
    }
    case ExprKind::binary:
      return binary(expr);
    case ExprKind::assign:
      return fmt::format("{} {}= {}", expression(expr[0], prefix_level), op,
                         expression(expr[1], assignment_level));
    case ExprKind::pre_step:
      return fmt::format("{0}{0}{1}", op, expression(expr[0], prefix_level));
    case ExprKind::post_step:
      return fmt::format("{1}{0}{0}", op, expression(expr[0], postfix_level));
    case ExprKind::conditional:
      return fmt::format("{} ? {} : {}", expression(expr[0], conditional_level + 1),
                         expression(expr[1], assignment_level),
                         expression(expr[2], conditional_level));
    case ExprKind::index:
      return fill(!dialect_.is_gpu && may_pass_its_row(expr) ? "(&$0[0])[$1]" : "$0[$1]",
                  {expression(expr[0], postfix_level), expression(expr[1], assignment_level)});
    case ExprKind::member: {
      const bool is_arrow = expr[0]->is(ExprKind::unary, Op::dereference);
      return expression(is_arrow ? expr[0]->operands[0] : expr[0], postfix_level) +
             (is_arrow ? "->" : ".") + safe_name(expr.text);
    }
    case ExprKind::cast:
      if (expr.type->is_vector() && expr[0]->type->is_scalar()) {
        return intrinsic(*dialect_.find_intrinsic("splat"), arguments(expr.operands), expr.type);
      }
      return fmt::format("({}){}", declarator(expr.type), expression(expr[0], prefix_level));
    case ExprKind::list: {
      if (expr.type->is_array()) {
        program_.fail(expr.place, "an array cannot be a value here; declare it with a name");
      }
      const std::string parts = initializer(&expr);
      return fill(dialect_.compound, {base_type(expr.type), parts.substr(1, parts.size() - 2)});
    }
    case ExprKind::call:
      return names_.at(expr.function) + fill("($*)", arguments(expr.operands));
    case ExprKind::builtin:
      return builtin(expr);
    case ExprKind::external_call:
      return std::string(expr.text) + fill("($*)", arguments(expr.operands));
  }
  return "";
}

std::string Printer::constant(Value value) {
  using enum ScalarKind;
  if (value.kind == boolean) return value.integer != 0 ? "true" : "false";
  if (is_floating(value.kind)) {
    const std::string_view suffix = value.kind == float32 ? "f" : "";
    if (!std::isfinite(value.real)) {
      const int numerator = std::isnan(value.real) ? 0 : value.real > 0 ? 1 : -1;
      return fmt::format("({0}.0{1} / 0.0{1})", numerator, suffix);
    }
    // The shortest text that reads back to the same bits.
    std::string text = value.kind == float32 ? fmt::format("{}", static_cast<float>(value.real))
                                             : fmt::format("{}", value.real);
    if (text.find_first_of(".e") == std::string::npos) text += ".0";
    return text.append(suffix);
  }
  const std::string_view suffix = size_of(value.kind) == 8 ? dialect_.long_suffix : "";
  if (size_of(value.kind) < 4)
    return fmt::format("({}){}", base_type(scalar_type(value.kind)), value.integer);
  if (is_unsigned(value.kind))
    return fmt::format("{}U{}", static_cast<std::uint64_t>(value.integer), suffix);
  if (value.integer == (value.kind == int32 ? INT32_MIN : INT64_MIN)) {
    return fmt::format("({}{} - 1)", value.integer + 1, suffix);
  }
  return fmt::format("{}{}", value.integer, suffix);
}

std::string Printer::initializer(const Expr* value) {
  if (!value->is(ExprKind::list)) return expression(value, assignment_level);
  if (value->operands.empty()) return fmt::format("{{{}}}", dialect_.empty_list);
  Texts parts;
  for (const Expr* part : value->operands) parts.push_back(initializer(part));
  return fill("{$*}", parts);
}

Printer::Texts Printer::arguments(const Exprs& values) {
  Texts texts;
  for (const Expr* value : values) texts.push_back(expression(value, assignment_level));
  return texts;
}

std::string Printer::builtin(const Expr& call) {
  const Intrinsic* spelled = call.type->is_vector()
                                 ? dialect_.find_intrinsic(fmt::format("{}_vector", call.text))
                                 : nullptr;
  if (spelled == nullptr) spelled = dialect_.find_intrinsic(call.text);
  if (spelled != nullptr) return intrinsic(*spelled, arguments(call.operands), call.type);
  const bool is_math = is_math_function(call.text);
  const bool is_single = is_math && call[0]->type->scalar == ScalarKind::float32 &&
                         call.type->scalar != ScalarKind::boolean;
  return fmt::format("{}{}{}{}", is_math ? dialect_.math_prefix : "", call.text,
                     is_single ? dialect_.float_suffix : "",
                     fill("($*)", arguments(call.operands)));
}

std::string Printer::intrinsic(const Intrinsic& intrinsic, const Texts& arguments,
                               const Type* result) {
  for (const std::string_view needed : intrinsic.support) {
    if (std::find(support_.begin(), support_.end(), needed) == support_.end())
      support_.push_back(needed);
  }
  const auto uses = [&](std::string_view key) {
    return intrinsic.pattern.find(key) != std::string_view::npos;
  };
  return fill(intrinsic.pattern, arguments, uses("$T") ? base_type(result) : "",
              uses("$N") ? group_size() : "");
}

std::string Printer::group_size() {
  const auto [x, y, z] = function_->hints.max_size;
  if (function_->fixed_size) return std::to_string(std::int64_t{x} * y * z);
  Texts sizes;
  for (int axis = 0; axis < 3; ++axis) {
    sizes.push_back(expression(hardware_index({program_, {}}, "group_size", axis)));
  }
  return fill("$0 * $1 * $2", sizes);
}

}  // namespace kiln::okl
