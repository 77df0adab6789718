#include "okl/analysis/group.hpp"

#include <algorithm>

#include "okl/tree/builtins.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

void add_nests(const Block& block, Block& nests) {
  for (Stmt* statement : block) {
    if (statement->is_inner()) {
      nests.push_back(statement);
    } else {
      add_nests(statement->body, nests);
      add_nests(statement->otherwise, nests);
    }
  }
}

/// The two values of `min(a, b)` or `a < b ? a : b`; none for anything else.
Exprs minimum_of(const Expr* expr) {
  if (expr->is_builtin("min")) return expr->operands;
  if (!expr->is(ExprKind::conditional) || !expr->operands[0]->is(ExprKind::binary)) return {};
  const Expr& test = *expr->operands[0];
  const std::size_t smaller = test.op == Op::less || test.op == Op::less_equal ? 0 : 1;
  const bool matches = test.op >= Op::less && test.op <= Op::greater_equal &&
                       same_expression(test[smaller], expr->operands[1]) &&
                       same_expression(test[1 - smaller], expr->operands[2]);
  return matches ? test.operands : Exprs{};
}

/// Appends expressions that are at least `count`: each takes one side of a minimum in it.
void add_relaxations(Builder build, const Expr* count, Exprs& into) {
  if (count->is(ExprKind::binary, Op::divide) && count->operands[1]->integer() > 0) {
    Exprs numerators;
    add_relaxations(build, count->operands[0], numerators);
    for (const Expr* numerator : numerators) {
      into.push_back(build.binary(Op::divide, numerator, count->operands[1]));
    }
    return;
  }
  Linear sum;
  sum.add(count, 1);
  into.push_back(sum.to_expression(build, long_type()));
  for (const Linear::Term& term : sum.terms) {
    for (const Expr* side : term.coefficient > 0 ? minimum_of(term.expr) : Exprs{}) {
      Linear relaxed = sum;
      relaxed.add(term.expr, -term.coefficient);
      relaxed.add(side, term.coefficient);
      into.push_back(relaxed.to_expression(build, long_type()));
    }
  }
}

class HostCheck {
 public:
  const Expr* obstacle(const Expr* expr) {
    return find_expression(expr, [&](const Expr& part) { return !can_compute(part); });
  }

 private:
  bool can_compute(const Expr& expr) {
    const auto is_whole_array = [](const Expr* operand) {
      return operand->type->is_array() && !operand->is(ExprKind::list);
    };
    if (!expr.is(ExprKind::index) &&
        std::any_of(expr.operands.begin(), expr.operands.end(), is_whole_array)) {
      return false;
    }
    switch (expr.kind) {
      case ExprKind::constant:
      case ExprKind::list:
        return true;
      case ExprKind::variable:
        return expr.variable->storage != Storage::file &&
               !expr.variable->type->is(TypeKind::reference);
      case ExprKind::index:
      case ExprKind::member:
        return enclosing_variable(&expr) != nullptr;
      case ExprKind::unary:
        return expr.op < Op::dereference && expr.type->is_scalar();
      case ExprKind::builtin: {
        const std::vector<Value> ones(3, Value{ScalarKind::float64, 0, 1});
        return apply_function(expr.text, ones).has_value();
      }
      case ExprKind::call:
        return can_call(*expr.function);
      case ExprKind::string:
      case ExprKind::external:
      case ExprKind::external_call:
        return false;
      default:
        return expr.type->is_scalar() || expr.type->is_pointer();
    }
  }

  bool can_call(const Function& function) {
    if (const auto known = callable_.find(&function); known != callable_.end())
      return known->second;
    const auto is_obstacle = [&](const Expr& part) { return !can_compute(part); };
    const auto is_unusual = [](const Stmt& statement) {
      return statement.is(StmtKind::go_to) || statement.is(StmtKind::atomic);
    };
    return callable_[&function] =
               function.result->is_scalar() &&
               std::all_of(
                   function.parameters.begin(), function.parameters.end(),
                   [](const Variable* parameter) { return parameter->type->is_scalar(); }) &&
               find_statement(function.body, is_unusual) == nullptr &&
               find_expression(function.body, is_obstacle) == nullptr;
  }

  std::unordered_map<const Function*, bool> callable_;
};

}  // namespace

Block inner_nests(const Block& block) {
  Block nests;
  add_nests(block, nests);
  return nests;
}

bool is_innermost(const Stmt& loop) {
  return find_statement(loop.body, &Stmt::is_inner) == nullptr;
}

bool mentions_exclusive(const Block& block) {
  return find_expression(block, [](const Expr& expr) {
           return expr.is(ExprKind::variable) && expr.variable->storage == Storage::exclusive;
         }) != nullptr;
}

bool has_collective(const Block& block) { return find_expression(block, is_collective) != nullptr; }

Block sizing_loops(const Block& block) {
  const Block nests = inner_nests(block);
  const auto is_sized = [](const Stmt& loop) { return loop.is_inner() && loop.loop.axis >= 0; };
  const auto is_deep = [&](const Stmt* nest) { return find_statement(nest->body, is_sized); };
  const bool has_deep_nest = std::any_of(nests.begin(), nests.end(), is_deep);
  Block loops;
  for (Stmt* nest : nests) {
    if (has_deep_nest && !is_deep(nest) && !mentions_exclusive(nest->body)) continue;
    for_each_statement({nest}, [&](Stmt& statement) {
      if (is_sized(statement)) loops.push_back(&statement);
    });
  }
  return loops;
}

CountBound bound_count(Program& program, const Stmt& loop,
                       const std::function<bool(const Expr*)>& is_known) {
  Builder build(program, loop.place);
  const Expr* expanded = expand(program, count_of(loop));
  if (expanded->integer()) return {expanded, true};
  Exprs bounds;
  add_relaxations(build, expanded, bounds);
  if (bounds[0]->integer()) return {bounds[0], true};
  for (const Expr* exact : {count_of(loop), expanded, bounds[0]}) {
    if (is_known(exact)) return {exact, true};
  }
  CountBound best;
  for (const Expr* bound : bounds) {
    if (is_known(bound) && (best.count == nullptr || bound->integer())) best.count = bound;
  }
  return best;
}

const Expr* largest(Builder build, const Exprs& counts) {
  std::optional<std::int64_t> fixed;
  Exprs distinct;
  for (const Expr* count : counts) {
    const auto is_same = [&](const Expr* other) { return same_expression(count, other); };
    if (const auto value = count->integer()) {
      fixed = std::max(fixed.value_or(*value), *value);
    } else if (std::none_of(distinct.begin(), distinct.end(), is_same)) {
      distinct.push_back(count);
    }
  }
  const Expr* result = fixed ? build.integer(*fixed) : nullptr;
  for (const Expr* count : distinct) {
    if (is_unsigned(count->type->scalar)) count = build.cast(long_type(), count);
    result = result == nullptr ? count : build.extremum("max", count, result);
  }
  return result;
}

const Expr* host_obstacle(const Expr* expr) { return HostCheck().obstacle(expr); }

std::function<bool(const Expr*)> known_before_launch(const Block& outer) {
  return [inside = declared_in(outer)](const Expr* expr) {
    const auto is_inside = [&](const Expr& part) {
      return part.stores() || (part.is(ExprKind::variable) && inside.contains(part.variable));
    };
    return find_expression(expr, is_inside) == nullptr && host_obstacle(expr) == nullptr;
  };
}

}  // namespace kiln::okl
