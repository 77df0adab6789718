#include <algorithm>

#include "backends/check/interpreter.hpp"

namespace kiln::check {

using okl::Expr;
using okl::ExprKind;
using okl::Op;
using okl::ScalarKind;
using okl::Type;
using okl::TypeKind;

namespace {

std::size_t entry_bytes(const Type* pointer) {
  return pointer->element->is(TypeKind::void_type) ? 1 : size_of(pointer->element);
}

okl::Value truth(bool condition) { return {ScalarKind::boolean, condition ? 1 : 0}; }

}  // namespace

Interpreter::Operand Interpreter::evaluate(const Expr& expr) {
  switch (expr.kind) {
    case ExprKind::constant:
      return expr.value;
    case ExprKind::string:
      return string(expr);
    case ExprKind::variable:
    case ExprKind::index:
    case ExprKind::member:
      return fetch(locate(expr), expr.type, expr.place);
    case ExprKind::unary:
      return unary(expr);
    case ExprKind::binary:
      return binary(expr);
    case ExprKind::assign:
      return assignment(expr);
    case ExprKind::pre_step:
    case ExprKind::post_step:
      return step(expr);
    case ExprKind::conditional: {
      const Operand chosen = evaluate(*expr[is_true(*expr[0]) ? 1 : 2]);
      return expr.type->is_scalar() ? convert(chosen, expr.type->scalar) : chosen;
    }
    case ExprKind::cast:
      return conversion(expr);
    case ExprKind::list:
      return list(expr);
    case ExprKind::call:
      if (!expr.function->result->is(TypeKind::reference)) return call(expr);
      return fetch(locate(expr), expr.type, expr.place);
    case ExprKind::builtin:
      return builtin(expr);
    default:
      objects_.fail(expr.place, fmt::format("'{}' is not declared, and the check device knows no "
                                            "vendor's names",
                                            expr.text));
  }
}

Address Interpreter::locate(const Expr& expr, bool may_be_past_end) {
  if (expr.is(ExprKind::variable)) return variable_address(*expr.variable, expr.place);
  if (expr.is(ExprKind::index)) return locate_entry(expr, may_be_past_end);
  if (expr.is(ExprKind::unary, Op::dereference)) return pointer(*expr[0]);
  if (expr.is(ExprKind::member)) {
    const Address base = locate(*expr[0]);
    const auto field =
        std::ranges::find(expr[0]->type->record->fields, expr.text, &okl::Field::name);
    return base.moved(static_cast<std::int64_t>(field->offset));
  }
  if (expr.is(ExprKind::call) && expr.function->result->is(TypeKind::reference)) {
    return Address::unpack(call(expr));
  }
  const Operand value = evaluate(expr);
  if (!expr.type->is_scalar() && !expr.type->is_pointer()) return Address::unpack(value);
  const Address copy = temporary(expr.type);
  put(copy, expr.type, value, expr.place);
  return copy;
}

Address Interpreter::locate_entry(const Expr& expr, bool may_be_past_end) {
  const Type* whole = expr[0]->type;
  const Address base = whole->is_array() ? locate(*expr[0], may_be_past_end) : pointer(*expr[0]);
  const std::int64_t index = evaluate(*expr[1]).integer;
  const std::int64_t extent = whole->is_vector() ? whole->stored_lanes() : whole->extent;
  if (!whole->is_pointer() && extent >= 0 &&
      (index < 0 || index > extent || (index == extent && !may_be_past_end))) {
    // The name of the first entry, without its last index, is the array's.
    const std::string first = objects_.name_of(base, size_of(expr.type));
    const std::string name = first.substr(0, first.rfind('['));
    objects_.fail(expr.place, fmt::format("out of bounds: {0}[{1}] is outside '{0}', which has {2} "
                                          "entries",
                                          name, index, extent));
  }
  return base.moved(index, size_of(expr.type));
}

Interpreter::Operand Interpreter::fetch(Address from, const Type* type, okl::Place place) {
  if (type->is_scalar()) return objects_.load(from, type->scalar, place);
  return type->is_pointer() ? objects_.load(from, ScalarKind::uint64, place) : from.packed();
}

Interpreter::Operand Interpreter::lane(const Type* type, const Operand& value, int index,
                                       okl::Place place) {
  if (!type->is_vector()) return value;
  return objects_.load(Address::unpack(value).moved(index, size_of(type->scalar)), type->scalar,
                       place);
}

bool Interpreter::is_true(const Expr& expr) {
  return expr.type->points() ? objects_.plain(pointer(expr)) != 0 : evaluate(expr).is_true();
}

Interpreter::Operand Interpreter::unary(const Expr& expr) {
  if (expr.op == Op::address) return locate(*expr[0], true).packed();
  if (expr.op == Op::dereference) return fetch(pointer(*expr[0]), expr.type, expr.place);
  if (expr.op == Op::logical_not) return truth(!is_true(*expr[0]));
  const Operand operand = evaluate(*expr[0]);
  if (!expr.type->is_vector()) return apply(expr.op, operand);
  const Address result = temporary(expr.type);
  for (int i = 0; i < expr.type->lanes; ++i) {
    const Operand value = apply(expr.op, lane(expr.type, operand, i, expr.place));
    objects_.store(result.moved(i, size_of(expr.type->scalar)), convert(value, expr.type->scalar),
                   expr.place);
  }
  return result.packed();
}

Interpreter::Operand Interpreter::binary(const Expr& expr) {
  if (expr.op == Op::logical_and) return truth(is_true(*expr[0]) && is_true(*expr[1]));
  if (expr.op == Op::logical_or) return truth(is_true(*expr[0]) || is_true(*expr[1]));
  const Operand left = evaluate(*expr[0]);
  const Operand right = evaluate(*expr[1]);
  return expr.op == Op::comma ? right : combine(expr, expr.type, left, right);
}

/// Applies the operator of `expr`, a binary operation or a compound assignment, to its operands.
Interpreter::Operand Interpreter::combine(const Expr& expr, const Type* result, Operand left,
                                          Operand right) {
  if (expr[0]->type->points() || expr[1]->type->points())
    return combine_pointers(expr, left, right);
  if (!result->is_vector()) return arithmetic(expr, left, right);
  const Address lanes = temporary(result);
  for (int i = 0; i < result->lanes; ++i) {
    const Operand a = lane(expr[0]->type, left, i, expr[0]->place);
    const Operand value = arithmetic(expr, a, lane(expr[1]->type, right, i, expr[1]->place));
    objects_.store(lanes.moved(i, size_of(result->scalar)), convert(value, result->scalar),
                   expr.place);
  }
  return lanes.packed();
}

Interpreter::Operand Interpreter::combine_pointers(const Expr& expr, const Operand& left,
                                                   const Operand& right) {
  const auto plain = [&](const Operand& value) {
    return static_cast<std::int64_t>(objects_.plain(Address::unpack(value)));
  };
  if (is_comparison(expr.op)) {
    return arithmetic(expr, {ScalarKind::int64, plain(left)}, {ScalarKind::int64, plain(right)});
  }
  if (!expr[0]->type->points()) {
    return Address::unpack(right).moved(left.integer, entry_bytes(expr[1]->type)).packed();
  }
  const std::size_t bytes = entry_bytes(expr[0]->type);
  if (expr[1]->type->points()) {
    return {ScalarKind::int64, (plain(left) - plain(right)) / std::max<std::int64_t>(bytes, 1)};
  }
  const Operand count = convert(right, ScalarKind::int64);
  return Address::unpack(left)
      .moved((expr.op == Op::add ? count : apply(Op::negate, count)).integer, bytes)
      .packed();
}

Interpreter::Operand Interpreter::arithmetic(const Expr& expr, const okl::Value& left,
                                             const okl::Value& right) {
  if (const std::optional<okl::Value> result = apply(expr.op, left, right)) return *result;
  objects_.fail(expr.place, expr.op == Op::divide || expr.op == Op::remainder
                                ? "integer division by zero"
                                : fmt::format("a shift by {} bits is undefined", right.integer));
}

Interpreter::Operand Interpreter::assignment(const Expr& expr) {
  Operand value = evaluate(*expr[1]);
  const Address target = locate(*expr[0]);
  const okl::Place place = expr[0]->place;
  if (expr.op != Op::none) value = combine(expr, expr.type, fetch(target, expr.type, place), value);
  put(target, expr.type, value, place);
  return expr.type->is_scalar() ? convert(value, expr.type->scalar) : value;
}

Interpreter::Operand Interpreter::step(const Expr& expr) {
  const Address target = locate(*expr[0]);
  const Operand before = fetch(target, expr.type, expr[0]->place);
  const Operand after =
      expr.type->is_pointer()
          ? Address::unpack(before)
                .moved(expr.op == Op::add ? 1 : -1, entry_bytes(expr.type))
                .packed()
          : convert(arithmetic(expr, before, {ScalarKind::int32, 1}), expr.type->scalar);
  put(target, expr.type, after, expr[0]->place);
  return expr.is(ExprKind::pre_step) ? after : before;
}

Interpreter::Operand Interpreter::conversion(const Expr& expr) {
  if (expr.type->is(TypeKind::void_type) && expr[0]->is(ExprKind::variable)) return {};
  Operand value = evaluate(*expr[0]);
  if (expr.type->is(TypeKind::void_type)) return {};
  if (expr.type->is_pointer()) return convert(value, ScalarKind::uint64);
  if (expr[0]->type->points()) {
    value.integer = static_cast<std::int64_t>(objects_.plain(Address::unpack(value)));
  }
  value = convert(value, expr.type->scalar);
  if (!expr.type->is_vector()) return value;
  const Address lanes = temporary(expr.type);
  for (int i = 0; i < expr.type->stored_lanes(); ++i) {
    objects_.store(lanes.moved(i, size_of(value.kind)), value, expr.place);
  }
  return lanes.packed();
}

Interpreter::Operand Interpreter::list(const Expr& expr) {
  const Type* type = expr.type;
  const Address result = temporary(type);
  objects_.fill(result.object);
  for (std::size_t i = 0; i < expr.operands.size(); ++i) {
    const Type* part = type->record != nullptr ? type->record->fields[i].type
                       : type->is_array()      ? type->element
                                               : scalar_type(type->scalar);
    const std::size_t offset =
        type->record != nullptr ? type->record->fields[i].offset : i * size_of(part);
    put(result.moved(static_cast<std::int64_t>(offset)), part, operand_for(part, *expr[i]),
        expr[i]->place);
  }
  return fetch(result, type, expr.place);
}

}  // namespace kiln::check
