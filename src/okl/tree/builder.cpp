#include "okl/tree/builder.hpp"

#include <algorithm>

namespace kiln::okl {
namespace {

constexpr std::size_t max_object_bytes = std::size_t{1} << 40;

bool is_unknown(const Expr* expr) { return expr->type->is(TypeKind::unknown); }

bool needs_integers(Op op) { return op >= Op::remainder && op <= Op::bit_xor; }

const Type* referred(const Type* type) {
  return type->is(TypeKind::reference) ? type->element : type;
}

/// The lane that `.x` or `.s0` names, or -1.
int lane_named(std::string_view name) {
  if (name.size() == 1) return static_cast<int>(std::string_view("xyzw").find(name[0]));
  if (name.size() != 2 || name[0] != 's') return -1;
  return static_cast<int>(std::string_view("0123456789abcdef").find(name[1]));
}

}  // namespace

bool is_lvalue(const Expr* expr) {
  switch (expr->kind) {
    case ExprKind::variable:
    case ExprKind::external:
    case ExprKind::index:
      return true;
    case ExprKind::member:
      return is_lvalue(expr->operands[0]);
    case ExprKind::call:
      return expr->function->result->is(TypeKind::reference);
    default:
      return expr->is(ExprKind::unary, Op::dereference);
  }
}

const Type* Builder::type(const Type& description) {
  if (depth_of(&description) > max_nesting) {
    program_.fail(place_, "this type nests more than {} deep", max_nesting);
  }
  return &program_.nodes.types.emplace_back(description);
}

const Type* Builder::pointer_to(const Type* element) {
  return type({.kind = TypeKind::pointer, .element = referred(element)});
}

const Type* Builder::reference_to(const Type* element) {
  return type({.kind = TypeKind::reference, .element = referred(element)});
}

const Type* Builder::array_of(const Type* element, std::int64_t extent) {
  if (!is_complete(element) || element->is(TypeKind::reference)) {
    program_.fail(place_, "cannot make an array of '{}'", to_string(element));
  }
  if (extent > 0 && size_of(element) > max_object_bytes / extent) {
    program_.fail(place_, "this array is too large");
  }
  return type({.kind = TypeKind::array, .element = element, .extent = extent});
}

const Type* Builder::vector_of(ScalarKind scalar, int lanes) {
  return type({.kind = TypeKind::vector, .scalar = scalar, .lanes = lanes});
}

const Type* Builder::with_const(const Type* base, bool is_const) {
  if (innermost(base)->is_const == is_const || base->is(TypeKind::reference)) return base;
  Type result = *base;
  if (base->is_array()) {
    result.element = with_const(base->element, is_const);
  } else {
    result.is_const = is_const;
  }
  return type(result);
}

const Type* Builder::value_type(const Type* base) {
  base = referred(base);
  if (base->is_scalar()) return scalar_type(base->scalar);
  if (base->points()) return pointer_to(base->element);
  if (!base->is_const && !base->is_volatile) return base;
  Type result = *base;
  result.is_const = result.is_volatile = false;
  return type(result);
}

Variable* Builder::variable(std::string_view name, const Type* type, Storage storage) {
  return copy_of({.name = name, .place = place_, .type = type, .storage = storage});
}

Variable* Builder::copy_of(const Variable& original) {
  Variable& copy = program_.nodes.variables.emplace_back(original);
  copy.id = static_cast<int>(program_.nodes.variables.size());
  return &copy;
}

const Expr* Builder::finish(Expr expr) {
  expr.place = place_;
  if (const Expr* simpler = folded(expr)) return simpler;
  expr.depth = 1;
  for (const Expr* operand : expr.operands) expr.depth = std::max(expr.depth, operand->depth + 1);
  if (expr.depth > max_expression_depth) {
    program_.fail(place_, "this expression is more than {} operations deep; split it up",
                  max_expression_depth);
  }
  return &program_.nodes.expressions.emplace_back(std::move(expr));
}

const Expr* Builder::folded(const Expr& expr) {
  if (expr.operands.empty() || !expr[0]->is(ExprKind::constant)) return nullptr;
  const Value first = expr[0]->value;
  if (expr.is(ExprKind::conditional) && expr.type->is_scalar()) {
    return cast(expr.type, expr[first.is_true() ? 1 : 2]);
  }
  if (expr.is(ExprKind::binary, first.is_true() ? Op::logical_or : Op::logical_and)) {
    return constant(convert(first, ScalarKind::boolean));
  }
  if (!expr.type->is_scalar()) return nullptr;
  std::vector<Value> values;
  for (const Expr* operand : expr.operands) {
    if (!operand->is(ExprKind::constant)) return nullptr;
    values.push_back(operand->value);
  }
  std::optional<Value> result;
  if (expr.is(ExprKind::cast)) result = first;
  if (expr.is(ExprKind::unary)) result = apply(expr.op, first);
  if (expr.is(ExprKind::binary)) result = apply(expr.op, first, values[1]);
  if (expr.is(ExprKind::builtin)) result = apply_function(expr.text, values);
  return result ? constant(convert(*result, expr.type->scalar)) : nullptr;
}

const Expr* Builder::with_operands(const Expr& original, Exprs operands) {
  Expr copy = original;
  copy.operands = std::move(operands);
  return finish(std::move(copy));
}

const Expr* Builder::constant(Value value) {
  return finish({.kind = ExprKind::constant, .type = scalar_type(value.kind), .value = value});
}

const Expr* Builder::integer(std::int64_t value) {
  const bool fits = value >= INT32_MIN && value <= INT32_MAX;
  return constant({fits ? ScalarKind::int32 : ScalarKind::int64, value});
}

const Expr* Builder::zero(const Type* type) {
  if (type->is_scalar()) return constant({type->scalar});
  if (type->is_pointer()) return cast(type, integer(0));
  return finish({.kind = ExprKind::list, .type = type});
}

const Expr* Builder::use(Variable* variable) {
  const Expr* value = variable->value;
  if (value != nullptr && value->is(ExprKind::constant) && variable->type->is_scalar() &&
      variable->type->is_const) {
    return finish({.kind = ExprKind::constant,
                   .type = scalar_type(variable->type->scalar),
                   .variable = variable,
                   .value = convert(value->value, variable->type->scalar)});
  }
  return finish(
      {.kind = ExprKind::variable, .type = referred(variable->type), .variable = variable});
}

/// Undoes the folding of a `const` variable, where its address or its name is wanted.
const Expr* Builder::as_object(const Expr* expr) {
  if (!expr->is(ExprKind::constant) || expr->variable == nullptr) return expr;
  return finish(
      {.kind = ExprKind::variable, .type = expr->variable->type, .variable = expr->variable});
}

const Expr* Builder::unary(Op op, const Expr* operand) {
  const Type* from = operand->type;
  const Type* result = nullptr;
  if (op == Op::address) {
    operand = as_object(operand);
    if (!is_lvalue(operand) && !operand->is(ExprKind::list)) {
      program_.fail(place_, "cannot take the address of this value");
    }
    result = pointer_to(operand->type);
  } else if (op == Op::logical_not) {
    operand = tested(operand);
    result = bool_type();
  } else if (is_unknown(operand)) {
    result = from;
  } else if (op == Op::dereference) {
    if (from->points() && !from->element->is(TypeKind::void_type)) result = from->element;
  } else if (from->scalar != ScalarKind::none && (op == Op::negate || !is_floating(from->scalar))) {
    result = from->is_vector() ? value_type(from)
                               : scalar_type(common_kind(from->scalar, ScalarKind::int32));
  }
  if (result == nullptr) {
    program_.fail(place_, "cannot apply '{}' to '{}'", spelling(op), to_string(from));
  }
  return finish({.kind = ExprKind::unary, .op = op, .type = result, .operands = {operand}});
}

/// Null if the operands do not suit `op`. A scalar beside a vector is cast to the lanes' type.
const Type* Builder::arithmetic_type(Op op, const Expr*& left, const Expr*& right) {
  const Type* a = left->type;
  const Type* b = right->type;
  if (is_unknown(left) || is_unknown(right)) {
    if (is_comparison(op)) return bool_type();
    return a->points() ? value_type(a) : unknown_type();
  }
  if (a->points() || b->points()) {
    const bool both = a->points() && b->points();
    if (is_comparison(op)) {
      return both || left->integer() == 0 || right->integer() == 0 ? bool_type() : nullptr;
    }
    if (op == Op::subtract && both) return long_type();
    if ((op == Op::add || op == Op::subtract) && b->is_integer()) return value_type(a);
    return op == Op::add && a->is_integer() ? value_type(b) : nullptr;
  }
  if (a->scalar == ScalarKind::none || b->scalar == ScalarKind::none) return nullptr;
  if (needs_integers(op) && (is_floating(a->scalar) || is_floating(b->scalar))) return nullptr;
  if (a->is_vector() || b->is_vector()) {
    if (is_comparison(op) || (a->is_vector() && b->is_vector() && !same_type(a, b))) return nullptr;
    if (a->is_scalar()) left = cast(scalar_type(b->scalar), left);
    if (b->is_scalar()) right = cast(scalar_type(a->scalar), right);
    return value_type(a->is_vector() ? a : b);
  }
  if (is_comparison(op)) return bool_type();
  const bool shifts = op == Op::shift_left || op == Op::shift_right;
  return scalar_type(common_kind(a->scalar, shifts ? a->scalar : b->scalar));
}

const Expr* Builder::binary(Op op, const Expr* left, const Expr* right) {
  const Type* result = nullptr;
  if (op == Op::comma) {
    result = value_type(right->type);
  } else if (op == Op::logical_and || op == Op::logical_or) {
    left = tested(left);
    right = tested(right);
    result = bool_type();
  } else {
    result = arithmetic_type(op, left, right);
  }
  if (result == nullptr) {
    program_.fail(place_, "cannot apply '{}' to '{}' and '{}'", spelling(op), to_string(left->type),
                  to_string(right->type));
  }
  return finish({.kind = ExprKind::binary, .op = op, .type = result, .operands = {left, right}});
}

void Builder::check_writable(const Expr* target) {
  target = as_object(target);
  if (!is_lvalue(target) || target->type->is_array()) {
    program_.fail(place_, "cannot assign to this expression");
  }
  if (!target->type->is_const) return;
  while (!target->operands.empty()) target = target->operands[0];
  if (target->variable == nullptr) program_.fail(place_, "cannot assign to const data");
  program_.fail(place_, "cannot assign to '{}', which is const", target->variable->name);
}

const Expr* Builder::assign(const Expr* target, const Expr* value, Op op) {
  check_writable(target);
  if (op == Op::none) {
    value = converted(value, target->type);
  } else {
    const Expr* left = target;
    const Type* result = arithmetic_type(op, left, value);
    if (result == nullptr ||
        (result->kind != target->type->kind && !result->is(TypeKind::unknown))) {
      program_.fail(place_, "cannot apply '{}=' to '{}' and '{}'", spelling(op),
                    to_string(target->type), to_string(value->type));
    }
  }
  return finish(
      {.kind = ExprKind::assign, .op = op, .type = target->type, .operands = {target, value}});
}

const Expr* Builder::step(ExprKind when, Op op, const Expr* target) {
  check_writable(target);
  if (!target->type->is_scalar() && !target->type->is_pointer() && !is_unknown(target)) {
    program_.fail(place_, "cannot apply '{0}{0}' to '{1}'", spelling(op), to_string(target->type));
  }
  return finish({.kind = when, .op = op, .type = target->type, .operands = {target}});
}

const Expr* Builder::conditional(const Expr* condition, const Expr* yes, const Expr* no) {
  const Type* result = nullptr;
  if (is_unknown(yes) || is_unknown(no)) {
    result = unknown_type();
  } else if (yes->type->is_scalar() && no->type->is_scalar()) {
    result = scalar_type(common_kind(yes->type->scalar, no->type->scalar));
  } else {
    const bool second_decides =
        yes->type->is_scalar() ||
        (no->type->points() &&
         (innermost(no->type->element)->is_const ||
          (yes->type->points() && yes->type->element->is(TypeKind::void_type))));
    result = value_type(second_decides ? no->type : yes->type);
    yes = converted(yes, result);
    no = converted(no, result);
  }
  return finish(
      {.kind = ExprKind::conditional, .type = result, .operands = {tested(condition), yes, no}});
}

const Expr* Builder::index(const Expr* base, const Expr* position) {
  if (position->type->points() && base->type->is_integer()) std::swap(base, position);
  const Type* result = base->type;
  if (base->type->points() && is_complete(base->type->element)) {
    result = base->type->element;
  } else if (base->type->is_vector()) {
    result = with_const(scalar_type(base->type->scalar), base->type->is_const);
  } else if (!is_unknown(base)) {
    program_.fail(place_, "cannot index a value of type '{}'", to_string(base->type));
  }
  if (!position->type->is_integer() && !is_unknown(position)) {
    program_.fail(position->place, "an index must be an integer, not '{}'",
                  to_string(position->type));
  }
  return finish({.kind = ExprKind::index, .type = result, .operands = {base, position}});
}

const Expr* Builder::member(const Expr* base, std::string_view name) {
  const Type* result = is_unknown(base) ? base->type : nullptr;
  if (const int lane = lane_named(name);
      base->type->is_vector() && lane >= 0 && lane < base->type->stored_lanes()) {
    return index(base, integer(lane));
  }
  if (base->type->record != nullptr) {
    for (const Field& field : base->type->record->fields) {
      if (field.name == name) result = base->type->is_const ? with_const(field.type) : field.type;
    }
  }
  if (result == nullptr) {
    program_.fail(place_, "'{}' has no member '{}'", to_string(base->type), name);
  }
  return finish({.kind = ExprKind::member, .type = result, .operands = {base}, .text = name});
}

const Expr* Builder::cast(const Type* type, const Expr* operand) {
  const Type* from = operand->type;
  if (type->is(TypeKind::reference)) {
    return unary(Op::dereference, cast(pointer_to(type), unary(Op::address, operand)));
  }
  if (!type->points() && same_type(type, from)) return operand;
  const bool allowed = type->is(TypeKind::void_type) || is_unknown(operand) ||
                       (from->is_scalar() && (type->is_scalar() || type->is_vector())) ||
                       (type->is_pointer() && (from->points() || from->is_integer())) ||
                       (type->is_integer() && from->points());
  if (!allowed) {
    program_.fail(place_, "cannot convert '{}' to '{}'", to_string(from), to_string(type));
  }
  if (type->is_vector()) operand = cast(scalar_type(type->scalar), operand);
  return finish({.kind = ExprKind::cast, .type = value_type(type), .operands = {operand}});
}

const Expr* Builder::converted(const Expr* value, const Type* target) {
  const Type* from = value->type;
  if (is_unknown(value) || target->is(TypeKind::unknown)) return value;
  if (target->is(TypeKind::reference)) {
    if (innermost(target->element)->is_const) {
      return same_type(target->element, from) ? value : converted(value, target->element);
    }
    if (is_lvalue(value) && same_type(target->element, from) && !innermost(from)->is_const) {
      return value;
    }
  } else if (target->is_pointer() && from->points()) {
    const bool drops_const =
        innermost(from->element)->is_const && !innermost(target->element)->is_const;
    const bool drops_volatile =
        innermost(from->element)->is_volatile && !innermost(target->element)->is_volatile;
    if (from->element->is(TypeKind::void_type)) return cast(target, value);
    if (target->element->is(TypeKind::void_type) || same_type(target->element, from->element)) {
      const bool is_plain = !drops_const && !drops_volatile && !target->element->is_pointer();
      return is_plain ? value : cast(target, value);
    }
  } else if (target->is_scalar() && from->is_scalar()) {
    return value;
  } else if (same_type(target, from) || (target->is_vector() && from->is_scalar()) ||
             (target->is_pointer() && value->integer() == 0) ||
             (target->scalar == ScalarKind::boolean && from->points())) {
    return cast(target, value);
  }
  program_.fail(value->place, "cannot convert '{}' to '{}'", to_string(from), to_string(target));
}

const Expr* Builder::tested(const Expr* condition) {
  if (!condition->type->is_scalar() && !condition->type->points() && !is_unknown(condition)) {
    program_.fail(condition->place, "cannot test a value of type '{}'", to_string(condition->type));
  }
  return condition;
}

const Expr* Builder::call(Function* function, Exprs arguments) {
  if (arguments.size() != function->parameters.size()) {
    program_.fail(place_, "'{}' takes {} argument(s), not {}", function->name,
                  function->parameters.size(), arguments.size());
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = converted(arguments[i], function->parameters[i]->type);
  }
  return finish({.kind = ExprKind::call,
                 .type = referred(function->result),
                 .operands = std::move(arguments),
                 .function = function});
}

const Expr* Builder::builtin(std::string_view name, const Type* result, Exprs arguments) {
  return finish(
      {.kind = ExprKind::builtin, .type = result, .operands = std::move(arguments), .text = name});
}

const Expr* Builder::add(const Expr* left, const Expr* right) {
  if (left->integer() == 0) return right;
  return right->integer() == 0 ? left : binary(Op::add, left, right);
}

const Expr* Builder::subtract(const Expr* left, const Expr* right) {
  return right->integer() == 0 ? left : binary(Op::subtract, left, right);
}

const Expr* Builder::multiply(const Expr* left, const Expr* right) {
  if (left->integer() == 1) return right;
  return right->integer() == 1 ? left : binary(Op::multiply, left, right);
}

const Expr* Builder::extremum(std::string_view name, const Expr* left, const Expr* right) {
  const Type* result = scalar_type(common_kind(left->type->scalar, right->type->scalar));
  return builtin(name, result, {cast(result, left), cast(result, right)});
}

Stmt* Builder::statement(StmtKind kind, Block body) {
  return &program_.nodes.statements.emplace_back(
      Stmt{.kind = kind, .place = place_, .body = std::move(body)});
}

Stmt* Builder::declare(Variable* variable, const Expr* value) {
  Stmt* result = statement(StmtKind::declaration);
  result->variable = variable;
  result->value = value;
  return result;
}

Stmt* Builder::let(std::string_view name, const Expr* value) {
  Variable* constant = variable(name, with_const(value_type(value->type)));
  constant->is_immutable = true;
  constant->value = value;
  return declare(constant, value);
}

Stmt* Builder::evaluate(const Expr* value) {
  Stmt* result = statement(StmtKind::expression);
  result->value = value;
  return result;
}

Stmt* Builder::initialize(const Expr* target, const Expr* value) {
  if (!target->type->is_array()) return evaluate(assign(target, value));
  Block stores;
  const auto given = static_cast<std::int64_t>(value->operands.size());
  for (std::int64_t i = 0; i < given; ++i) {
    stores.push_back(initialize(index(target, integer(i)), value->operands[i]));
  }
  if (given < target->type->extent) {
    Variable* rest = variable("rest", int_type());
    Stmt* clear =
        initialize(index(target, add(integer(given), use(rest))), zero(target->type->element));
    stores.push_back(count(rest, integer(target->type->extent - given), {clear}));
  }
  return statement(StmtKind::block, stores);
}

Stmt* Builder::when(const Expr* condition, Block body) {
  Stmt* result = statement(StmtKind::if_else, std::move(body));
  result->condition = condition;
  return result;
}

Stmt* Builder::count(Variable* counter, const Expr* count, Block body, LoopRole role) {
  Stmt* result = statement(StmtKind::for_loop, std::move(body));
  counter->is_immutable = true;
  result->variable = counter;
  result->value = integer(0);
  result->condition = binary(Op::less, use(counter), count);
  result->step = step(ExprKind::pre_step, Op::add, use(counter));
  result->loop.role = role;
  return result;
}

}  // namespace kiln::okl
