#include <algorithm>

#include "okl/analysis/group.hpp"
#include "okl/analysis/lanes.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

constexpr int max_depth = 10;

/// The counter of the @inner loop along each axis, at some point in the code.
using Counters = std::array<Variable*, 3>;

/// Calls `visit` for each innermost @inner loop.
void for_each_leaf(const Block& block, Counters around,
                   const std::function<void(Stmt&, const Counters&)>& visit) {
  for (Stmt* statement : block) {
    Counters inside = around;
    if (statement->is_inner() && statement->loop.axis >= 0)
      inside[statement->loop.axis] = statement->variable;
    if (statement->is_inner() && is_innermost(*statement)) {
      visit(*statement, inside);
    } else {
      for_each_leaf(statement->body, inside, visit);
      for_each_leaf(statement->otherwise, inside, visit);
    }
  }
}

class Propagator {
 public:
  Propagator(Program& program, const Function& device) : program_(program), effects_(device) {}

  void visit(Block& block) {
    for (bool changed = true; changed;) {
      changed = false;
      for (std::size_t i = 0; i < block.size(); ++i) {
        Variable* variable = block[i]->variable;
        if (variable == nullptr || variable->storage != Storage::exclusive ||
            !variable->type->is_integer() || variable->type->is_volatile ||
            block[i]->value != nullptr) {
          continue;
        }
        Block scope(block.begin() + i + 1, block.end());
        if (!propagate(variable, scope)) continue;
        block.resize(i);
        block.insert(block.end(), scope.begin(), scope.end());
        changed = true;
      }
    }
    for (Stmt* statement : block) {
      if (statement->is_inner()) continue;
      visit(statement->body);
      visit(statement->otherwise);
    }
  }

 private:
  /// With one assignment of a value that never changes, every defined read gives that value.
  bool propagate(Variable* variable, Block& scope) {
    Stmt* assignment = nullptr;
    Counters source{};
    for_each_leaf(scope, {}, [&](Stmt& leaf, const Counters& counters) {
      if (assignment != nullptr) return;
      source = counters;
      assignment = find_statement(leaf.body, [&](const Stmt& statement) {
        return statement.is(StmtKind::expression) &&
               statement.value->is(ExprKind::assign, Op::none) &&
               statement.value->operands[0]->names(variable);
      });
    });
    if (assignment == nullptr || is_changed_elsewhere(variable, *assignment, scope)) return false;

    auto inside = declared_in(scope);
    const auto expanded = [&](const Expr* expr) {
      return expand(program_, expr, [&](const Variable* each) { return !inside.contains(each); });
    };
    const Expr* value = expanded(assignment->value->operands[1]);
    if (value->depth > max_depth) return false;
    if (can_fault(value)) value = expanded(guarded(value, scope, scope, *assignment));
    if (value == nullptr) return false;
    for (const Variable* counter : source) inside.erase(counter);
    const auto is_costly = [](const Expr& part) {
      return part.is(ExprKind::call) ||
             (part.is(ExprKind::variable) && part.variable->storage == Storage::exclusive);
    };
    if (find_expression(value, is_costly) != nullptr ||
        !is_invariant(effects_, value, inside, effects_.of(scope))) {
      return false;
    }
    program_.explain(assignment->place,
                     fmt::format("'{}' is computed where it is used, not stored", variable->name));
    rewrite_statements(scope, [&](Stmt* statement, Block& out) {
      if (statement != assignment) out.push_back(statement);
    });
    for_each_leaf(scope, {}, [&](Stmt& leaf, const Counters& counters) {
      Builder build(program_, leaf.place);
      Substitution renamed;
      for (std::size_t axis = 0; axis < 3; ++axis) {
        if (source[axis] == nullptr) continue;
        renamed[source[axis]] = build.cast(
            source[axis]->type, counters[axis] ? build.use(counters[axis]) : build.integer(0));
      }
      substitute(program_, leaf.body,
                 {{variable, build.cast(variable->type, substitute(program_, value, renamed))}});
    });
    return true;
  }

  static bool can_fault(const Expr* value) {
    return !is_pure(value) ||
           find_expression(value, [](const Expr& part) {
             return (part.op == Op::divide || part.op == Op::remainder) && part[1]->integer() <= 0;
           }) != nullptr;
  }

  /// Kernels often read an @exclusive variable that was never set, and then drop the result. So
  /// `value` is computed only where `block` would reach its assignment. Null if that is not known.
  const Expr* guarded(const Expr* value, const Block& scope, const Block& block,
                      const Stmt& assignment) {
    const auto is_it = [&](const Stmt& statement) { return &statement == &assignment; };
    for (Stmt* around : block) {
      if (is_it(*around)) return find_jump_out(block) == nullptr ? value : nullptr;
      if (find_statement({around}, is_it) == nullptr) continue;
      const auto has_other_length = [&](const Stmt& other) {
        return other.is_inner() && other.loop.axis == around->loop.axis &&
               !same_expression(count_of(other), count_of(*around));
      };
      const bool is_plain =
          around->is_inner() || around->is(StmtKind::block) || around->is(StmtKind::if_else);
      value = is_plain && find_jump_out(block) == nullptr
                  ? guarded(value, scope, around->body, assignment)
                  : nullptr;
      if (value == nullptr || around->condition == nullptr ||
          (around->is_inner() && count_of(*around)->integer() > 0 &&
           !find_statement(scope, has_other_length))) {
        return value;
      }
      Builder build(program_, assignment.place);
      return build.conditional(around->condition, value, build.integer(0));
    }
    return nullptr;
  }

  static bool is_changed_elsewhere(const Variable* variable, const Stmt& assignment,
                                   const Block& scope) {
    const auto binds = [&](const Stmt& statement) {
      return statement.variable != nullptr && statement.variable->type->is(TypeKind::reference) &&
             mentions(statement.value, variable);
    };
    const auto may_change = [&](const Expr& expr) {
      if (expr.stores() || expr.is(ExprKind::unary, Op::address)) {
        return expr[0]->names(variable) && &expr != assignment.value;
      }
      for (std::size_t i = 0; i < expr.operands.size(); ++i) {
        const bool by_reference = expr.is(ExprKind::external_call) ||
                                  (expr.is(ExprKind::call) &&
                                   expr.function->parameters[i]->type->is(TypeKind::reference));
        if (by_reference && expr[i]->names(variable)) return true;
      }
      return false;
    };
    return find_statement(scope, binds) != nullptr || find_expression(scope, may_change) != nullptr;
  }

  Program& program_;
  Effects effects_;
};

}  // namespace

void propagate_exclusives(const PassContext& context, Function& device) {
  if (mentions_exclusive(device.body)) Propagator(context.program, device).visit(device.body);
}

}  // namespace kiln::okl
