#include "okl/analysis/group.hpp"
#include "okl/analysis/lanes.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// A loop up to this long is kept in two versions, since a constant length lets it be unrolled.
constexpr std::int64_t max_versioned_length = 32;

void add_conjuncts(const Expr* condition, Exprs& into) {
  if (!condition->is(ExprKind::binary, Op::logical_and)) return into.push_back(condition);
  add_conjuncts(condition->operands[0], into);
  add_conjuncts(condition->operands[1], into);
}

/// Whether arithmetic on whole numbers gives the same value: nothing wraps, and nothing can trap.
bool is_plain_arithmetic(const Expr* expr) {
  return is_pure(expr) &&
         find_expression(expr, [](const Expr& part) {
           const bool divides = part.op == Op::divide || part.op == Op::remainder;
           return !part.type->is_integer() ||
                  (is_unsigned(part.type->scalar) && !part.is(ExprKind::constant)) ||
                  (divides && part[1]->integer().value_or(0) <= 0);
         }) == nullptr;
}

/// For a test that holds just where `counter < limit`, the limit; else null.
const Expr* limit_of(Builder build, const Expr* test, const Stmt& loop,
                     const std::unordered_set<const Variable*>& inside) {
  if (!test->is(ExprKind::binary) || test->op < Op::less || test->op > Op::greater_equal)
    return nullptr;
  const bool is_less = test->op == Op::less || test->op == Op::less_equal;
  Linear room;  // The test is `room > 0`.
  for (std::size_t side = 0; side < 2; ++side) {
    const Expr* operand = expand(build.program(), test->operands[side],
                                 [&](const Variable* each) { return !inside.contains(each); });
    if (!is_plain_arithmetic(operand) || is_unsigned(operand->type->scalar)) return nullptr;
    room.add(operand, (side == 1) == is_less ? 1 : -1);
  }
  if (test->op == Op::less_equal || test->op == Op::greater_equal) room.add(build.integer(1), 1);
  if (room.coefficient_of(loop.variable) != -1) return nullptr;
  room.add(build.use(loop.variable), 1);
  const Expr* limit = room.to_expression(build, long_type());
  const auto varies = [&](const Expr& part) {
    return part.is(ExprKind::variable) && inside.contains(part.variable);
  };
  return find_expression(limit, varies) == nullptr ? limit : nullptr;
}

void drop_guard(Program& program, const Effects& effects, Stmt* loop, Block& out) {
  Builder build(program, loop->place);
  const auto inside = declared_in({loop});
  const Expr* full = count_of(*loop);
  const Expr* length = full;
  while (Stmt* guard =
             is_unsigned(full->type->scalar) ? nullptr : sole_branch(effects, loop->body)) {
    Exprs tests;
    add_conjuncts(guard->condition, tests);
    const Expr* rest = nullptr;
    for (const Expr* test : tests) {
      if (const Expr* limit = limit_of(build, test, *loop, inside)) {
        length = build.extremum("min", length, limit);
        program.explain(guard->place, "this guard became the bound of its loop");
      } else {
        rest = rest == nullptr ? test : build.binary(Op::logical_and, rest, test);
      }
    }
    guard->condition = rest;
    if (rest != nullptr) break;
    loop->body.pop_back();
    loop->body.insert(loop->body.end(), guard->body.begin(), guard->body.end());
  }
  if (length == full) return out.push_back(loop);

  length = build.cast(loop->variable->type, build.extremum("max", length, build.integer(0)));
  Stmt* whole = nullptr;
  if (!length->integer()) {
    length = build.use(out.emplace_back(build.let("length", length))->variable);
    if (full->integer().value_or(INT64_MAX) <= max_versioned_length && is_innermost(*loop)) {
      whole = build.when(build.binary(Op::equal, length, full), clone(program, {loop}));
      whole->otherwise = {loop};
    }
  }
  loop->condition = build.binary(Op::less, build.use(loop->variable), length);
  out.push_back(whole != nullptr ? whole : loop);
}

}  // namespace

void drop_guards(const PassContext& context, Function& device) {
  const Effects effects(device);
  rewrite_statements(device.body, [&](Stmt* statement, Block& out) {
    const auto has_label = [](const Stmt& part) { return part.is(StmtKind::label); };
    if (!statement->is_inner() || find_statement(statement->body, has_label))
      return out.push_back(statement);
    drop_guard(context.program, effects, statement, out);
  });
}

}  // namespace kiln::okl
