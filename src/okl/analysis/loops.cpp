#include "okl/analysis/loops.hpp"

#include <algorithm>

#include "okl/tree/builtins.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

std::int64_t wrapping(Op op, std::int64_t a, std::int64_t b) {
  return apply(op, {ScalarKind::int64, a}, {ScalarKind::int64, b}).value_or(Value{}).integer;
}

Op mirrored(Op op) {
  if (op == Op::less || op == Op::greater) return op == Op::less ? Op::greater : Op::less;
  return op == Op::less_equal ? Op::greater_equal : Op::less_equal;
}

struct Fault {
  Place place;
  std::string_view message;
};

std::optional<Fault> read_step(Builder build, const Expr* step, LoopShape& shape) {
  const Fault fault{step != nullptr ? step->place : build.place(),
                    "must step its counter with ++, --, += or -="};
  if (step == nullptr || !step->stores() || !step->operands[0]->names(shape.counter)) return fault;
  Op op = step->op;
  shape.step = step->is(ExprKind::assign) ? step->operands[1] : build.integer(1);
  if (op == Op::none && shape.step->is(ExprKind::binary) &&
      shape.step->operands[0]->names(shape.counter)) {
    op = shape.step->op;
    shape.step = shape.step->operands[1];
  }
  if ((op != Op::add && op != Op::subtract) || !shape.step->type->is_integer() ||
      mentions(shape.step, shape.counter)) {
    return fault;
  }
  if (shape.step->integer() == 0) return Fault{step->place, "cannot have a step of zero"};
  shape.descends = op == Op::subtract;
  if (shape.step->integer().value_or(1) < 0) {
    shape.step = build.unary(Op::negate, shape.step);
    shape.descends = !shape.descends;
  }
  return std::nullopt;
}

std::optional<Fault> read_shape(Program& program, const Stmt& loop, LoopShape& shape) {
  if (!loop.is(StmtKind::for_loop) || loop.variable == nullptr) {
    return Fault{loop.place, "must declare exactly one counter, as in 'for (int i = 0; ...)'"};
  }
  shape.counter = loop.variable;
  shape.start = loop.value;
  if (!shape.counter->type->is_integer()) {
    return Fault{shape.counter->place, "must have an integer counter"};
  }
  if (shape.start == nullptr || mentions(shape.start, shape.counter)) {
    return Fault{shape.counter->place, "must give its counter an initial value"};
  }
  Builder build(program, loop.place);
  shape.start = build.cast(shape.counter->type, shape.start);

  const Expr* test = loop.condition;
  const Fault bad_test{test != nullptr ? test->place : loop.place,
                       "must compare its bare counter with an integer by <, <=, > or >="};
  if (test == nullptr || !test->is(ExprKind::binary) || test->op < Op::less ||
      test->op > Op::greater_equal) {
    return bad_test;
  }
  const bool on_left = test->operands[0]->names(shape.counter);
  shape.bound = test->operands[on_left ? 1 : 0];
  if ((!on_left && !test->operands[1]->names(shape.counter)) || !shape.bound->type->is_integer() ||
      mentions(shape.bound, shape.counter)) {
    return bad_test;
  }
  if (auto fault = read_step(build, loop.step, shape)) return fault;
  const Op op = on_left ? test->op : mirrored(test->op);
  shape.includes_bound = op == Op::less_equal || op == Op::greater_equal;
  if (shape.descends != (op == Op::greater || op == Op::greater_equal)) {
    return Fault{loop.step->place, "must step towards its bound"};
  }
  return std::nullopt;
}

const Expr* expand_within(Program& program, const Expr* expr,
                          const std::function<bool(const Variable*)>& keep, int& budget) {
  return rewrite(program, expr, [&](const Expr* part) {
    const Variable* variable = part->is(ExprKind::variable) ? part->variable : nullptr;
    if (variable == nullptr || !variable->is_immutable || !variable->type->is_scalar() ||
        variable->value == nullptr || (keep && keep(variable)) || !is_pure(variable->value) ||
        variable->value->depth > 16 || --budget < 0) {
      return part;
    }
    return Builder(program, part->place)
        .cast(variable->type, expand_within(program, variable->value, keep, budget));
  });
}

}  // namespace

void Linear::add(const Expr* expr, std::int64_t coefficient) {
  const auto times = [&](std::int64_t factor) {
    return wrapping(Op::multiply, coefficient, factor);
  };
  if (const auto value = expr->integer()) {
    constant = wrapping(Op::add, constant, times(*value));
  } else if (expr->is(ExprKind::binary, Op::add) || expr->is(ExprKind::binary, Op::subtract)) {
    if (expr->operands[0]->type->is_integer()) {
      add(expr->operands[0], coefficient);
      add(expr->operands[1], times(expr->op == Op::add ? 1 : -1));
    } else {
      terms.push_back({expr, coefficient});
    }
  } else if (expr->is(ExprKind::unary, Op::negate)) {
    add(expr->operands[0], times(-1));
  } else if (expr->is(ExprKind::cast) && expr->operands[0]->type->is_integer() &&
             size_of(expr->type) >= size_of(expr->operands[0]->type)) {
    add(expr->operands[0], coefficient);
  } else if (expr->is(ExprKind::binary, Op::multiply) &&
             (expr->operands[0]->integer() || expr->operands[1]->integer())) {
    const std::size_t fixed = expr->operands[0]->integer() ? 0 : 1;
    add(expr->operands[1 - fixed], times(expr->operands[fixed]->value.integer));
  } else {
    auto term = std::find_if(terms.begin(), terms.end(),
                             [&](const Term& other) { return same_expression(other.expr, expr); });
    if (term == terms.end()) term = terms.insert(term, {expr, 0});
    term->coefficient = wrapping(Op::add, term->coefficient, coefficient);
    if (term->coefficient == 0) terms.erase(term);
  }
}

std::int64_t Linear::coefficient_of(const Variable* variable) const {
  for (const Term& term : terms) {
    if (term.expr->names(variable)) return term.coefficient;
  }
  return 0;
}

const Expr* Linear::to_expression(Builder build, const Type* type) const {
  const Expr* sum = nullptr;
  const auto append = [&](const Expr* factor, std::int64_t coefficient) {
    const bool subtracts = coefficient < 0 && sum != nullptr;
    const Expr* scale = build.integer(wrapping(Op::multiply, coefficient, subtracts ? -1 : 1));
    const Expr* part = factor == nullptr ? scale : build.multiply(scale, build.cast(type, factor));
    sum = sum == nullptr ? part : subtracts ? build.subtract(sum, part) : build.add(sum, part);
  };
  for (const Term& term : terms) append(term.expr, term.coefficient);
  append(nullptr, constant);
  return sum;
}

bool is_pure(const Expr* expr) {
  return find_expression(expr, [](const Expr& part) {
           switch (part.kind) {
             case ExprKind::constant:
             case ExprKind::binary:
             case ExprKind::conditional:
             case ExprKind::member:
             case ExprKind::cast:
               return false;
             case ExprKind::variable:
               return !part.variable->is_immutable;
             case ExprKind::unary:
               return part.op == Op::dereference;
             case ExprKind::builtin:
               return !(is_math_function(part.text) || part.text == "min" || part.text == "max" ||
                        part.text == "abs");
             default:
               return true;
           }
         }) == nullptr;
}

const Expr* expand(Program& program, const Expr* expr,
                   const std::function<bool(const Variable*)>& keep) {
  int budget = 48;  // Definitions can double the size at every level.
  return expand_within(program, expr, keep, budget);
}

const Expr* LoopShape::trip_count(Builder build) const {
  const Expr* high = descends ? start : bound;
  const Expr* low = descends ? bound : start;
  if (low->integer() == 0 && step->integer() == 1 && !includes_bound) return high;

  Linear span;
  span.add(expand(build.program(), high), 1);
  span.add(expand(build.program(), low), -1);
  const bool cancels = std::none_of(span.terms.begin(), span.terms.end(), [&](const auto& term) {
    return find_expression(low, [&](const Expr& part) {
             return part.is(ExprKind::variable) && mentions(term.expr, part.variable);
           }) != nullptr;
  });
  // In 64 bits, where rounding up cannot overflow.
  const Expr* distance =
      span.terms.empty() || (cancels && !low->integer())
          ? span.to_expression(build, long_type())
          : build.subtract(build.cast(long_type(), high), build.cast(long_type(), low));
  const Expr* stride = build.cast(long_type(), step);
  const Expr* count =
      build.add(distance, build.subtract(stride, build.integer(includes_bound ? 0 : 1)));
  if (step->integer() != 1) count = build.binary(Op::divide, count, stride);
  if (const auto fixed = count->integer()) return build.integer(*fixed);
  if (step->integer()) return count;
  return build.conditional(build.binary(Op::greater, step, build.integer(0)), count,
                           build.integer(0));
}

const Expr* LoopShape::counter_at(Builder build, const Expr* iteration) const {
  const Type* wide = scalar_type(common_kind(counter->type->scalar, iteration->type->scalar));
  const Expr* offset = build.multiply(build.cast(wide, iteration), step);
  return build.cast(counter->type, descends ? build.binary(Op::subtract, start, offset)
                                            : build.add(start, offset));
}

std::optional<LoopShape> shape_of(Program& program, const Stmt& loop) {
  LoopShape shape;
  if (read_shape(program, loop, shape)) return std::nullopt;
  return shape;
}

LoopShape required_shape(Program& program, const Stmt& loop) {
  LoopShape shape;
  if (const auto fault = read_shape(program, loop, shape)) {
    program.fail(fault->place, "a parallel loop {}", fault->message);
  }
  return shape;
}

std::optional<std::int64_t> constant_trips(Program& program, const Stmt& loop) {
  const auto shape = shape_of(program, loop);
  if (!shape || !shape->counter->is_immutable) return std::nullopt;
  return shape->trip_count({program, loop.place})->integer();
}

}  // namespace kiln::okl
