#include <algorithm>
#include <utility>

#include "okl/analysis/effects.hpp"
#include "okl/analysis/group.hpp"
#include "okl/dialects/dialect.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// Finds out whether a scalar carries a value into or out of any of the loops that write it.
class Flow {
 public:
  Flow(const Variable* variable, const Block& writers) : variable_(variable), writers_(writers) {}

  /// Whether every read follows an assignment with no writer's start or end in between.
  bool is_temporary(const Block& scope, bool starts_assigned) {
    walk(scope, starts_assigned);
    return !crosses_;
  }

 private:
  bool walk(const Expr* expr, bool assigned) {
    if (expr != nullptr && expr->is(ExprKind::binary, Op::comma)) {
      return walk(expr->operands[1], walk(expr->operands[0], assigned));
    }
    if (expr != nullptr && expr->is(ExprKind::assign, Op::none) &&
        expr->operands[0]->names(variable_)) {
      walk(expr->operands[1], assigned);
      return true;
    }
    crosses_ = crosses_ || (!assigned && mentions(expr, variable_));
    return assigned;
  }

  bool walk(const Block& block, bool assigned) {
    const auto is_writer = [&](const Stmt& statement) {
      return std::find(writers_.begin(), writers_.end(), &statement) != writers_.end();
    };
    for (Stmt* statement : block) {
      assigned = walk(statement->value, assigned);
      if (statement->is(StmtKind::label) || statement->is(StmtKind::case_label)) assigned = false;
      if (statement->is_loop() && find_statement({statement}, is_writer)) assigned = false;
      walk(statement->condition, assigned);
      const bool after_body = walk(statement->body, assigned);
      walk(statement->step, assigned);
      if (statement->is(StmtKind::block)) {
        assigned = after_body;
      } else {
        assigned = walk(statement->otherwise, assigned) && after_body;
      }
    }
    return assigned;
  }

  const Variable* variable_;
  const Block& writers_;
  bool crosses_ = false;
};

class Localizer {
 public:
  Localizer(const PassContext& context, const Function& kernel)
      : program_(context.program), is_gpu_(context.dialect.is_gpu), effects_(kernel) {}

  void visit(Block& block, const Stmt* around) {
    if (!has_parallel_loop(block)) return;
    for (std::size_t i = 0; i < block.size(); ++i) {
      Stmt* statement = block[i];
      if (statement->variable != nullptr && statement->variable->storage == Storage::local &&
          !statement->variable->is_immutable) {
        localize(block, i, around);
      }
      visit(statement->body, statement->is_parallel() ? statement : around);
      visit(statement->otherwise, around);
    }
  }

 private:
  /// The outermost parallel loops in the block that change the variable.
  void find_writers(const Block& block, const Variable* variable, Block& writers) {
    for (Stmt* statement : block) {
      if (!statement->is_parallel()) {
        find_writers(statement->body, variable, writers);
        find_writers(statement->otherwise, variable, writers);
        continue;
      }
      auto [entry, is_new] = accesses_.try_emplace(statement);
      if (is_new) entry->second = effects_.of(statement->body);
      if (entry->second.changes(variable)) writers.push_back(statement);
    }
  }

  void localize(Block& block, std::size_t position, const Stmt* around) {
    Stmt* declaration = block[position];
    Variable* variable = declaration->variable;
    const bool is_counter = !declaration->is(StmtKind::declaration);
    const Block scope =
        is_counter ? declaration->body : Block(block.begin() + position + 1, block.end());
    Block writers;
    find_writers(scope, variable, writers);
    if (writers.empty()) return;
    if (is_counter) {
      program_.fail(writers[0]->place, "a parallel loop cannot change the counter '{}'",
                    variable->name);
    }
    if (is_temporary(*declaration, scope, writers)) {
      for (Stmt* writer : writers) {
        Builder build(program_, variable->place);
        Variable* own = build.copy_of(*variable);
        substitute(program_, writer->body, {{variable, build.use(own)}});
        writer->body.insert(writer->body.begin(), build.declare(own));
      }
      accesses_.clear();
    } else if (is_gpu_ && around != nullptr && is_used_as_exclusive(variable, writers)) {
      program_.explain(
          variable->place,
          fmt::format("each thread keeps its own '{}', since all would write one place "
                      "at once; declare it @exclusive",
                      variable->name));
    } else if (is_gpu_) {
      share(block, position, around, writers);
    }
  }

  bool is_temporary(const Stmt& declaration, const Block& scope, const Block& writers) {
    const Variable* variable = declaration.variable;
    const auto is_direct = [&](const Stmt* writer) { return mentions(writer->body, variable); };
    if (!std::all_of(writers.begin(), writers.end(), is_direct)) return false;
    if (Flow(variable, writers).is_temporary(scope, declaration.value != nullptr)) return true;
    // Data that one loop alone uses, and that starts with no value, can only be scratch space.
    if (declaration.value != nullptr) return false;
    const auto count_uses = [&](const Block& block) {
      int uses = 0;
      for_each_expression(block, [&](const Expr& expr) { uses += int{expr.names(variable)}; });
      return uses;
    };
    if (count_uses(scope) != count_uses(writers)) return false;
    const bool runs_once = std::find(scope.begin(), scope.end(), writers[0]) != scope.end();
    return writers.size() == 1 && runs_once;
  }

  /// Whether all the iterations of some innermost loop set the same part of the variable, to values
  /// of their own. That is a race, so it has no meaning to keep; OCCA's GPU modes give each thread
  /// a copy, and kernels rely on that.
  bool is_used_as_exclusive(const Variable* variable, const Block& writers) {
    return find_statement(writers, [&](const Stmt& loop) {
             if (!loop.is_inner() || !is_innermost(loop) || count_of(loop)->integer() < 2)
               return false;
             auto varying = declared_in(loop.body);
             varying.insert(loop.variable);
             return sets_for_all(loop.body, variable, varying);
           }) != nullptr;
  }

  bool sets_for_all(const Block& block, const Variable* variable,
                    std::unordered_set<const Variable*>& varying) {
    const auto varies = [&](const Expr* expr) {
      return find_expression(expand(program_, expr), [&](const Expr& part) {
               return part.is(ExprKind::variable) && (varying.contains(part.variable) ||
                                                      part.variable->storage == Storage::exclusive);
             }) != nullptr;
    };
    const auto is_uniform = [&](const Expr* expr) { return is_pure(expr) && !varies(expr); };
    const auto is_one_place = [&](const Expr* part) {
      for (; !part->operands.empty(); part = part->operands[0]) {
        if (part->is(ExprKind::index) && !is_uniform(part->operands[1])) return false;
      }
      return true;
    };
    for (const Stmt* statement : block) {
      const Expr* store = statement->is(StmtKind::expression) ? statement->value : nullptr;
      if (store != nullptr && store->is(ExprKind::assign, Op::none) &&
          enclosing_variable(store->operands[0]) == variable && is_one_place(store->operands[0]) &&
          (varies(store->operands[1]) || !variable->type->is_scalar())) {
        return true;
      }
      if (statement->is_loop() && is_uniform(statement->value)) varying.erase(statement->variable);
      if (!statement->is(StmtKind::atomic) && is_uniform(statement->condition) &&
          sets_for_all(statement->body, variable, varying)) {
        return true;
      }
    }
    return false;
  }

  /// An update such as `sum += x[i]` that every iteration of the loop makes, or null.
  const Expr* racing_update(const Block& block, const Variable* variable) {
    for (const Stmt* statement : block) {
      if (statement->is(StmtKind::expression) && statement->value->stores() &&
          statement->value->op != Op::none && statement->value->operands[0]->names(variable)) {
        return statement->value;
      }
      if (statement->is_loop() || statement->is(StmtKind::block)) {
        if (const Expr* update = racing_update(statement->body, variable)) return update;
      }
    }
    return nullptr;
  }

  void share(Block& block, std::size_t position, const Stmt* around, const Block& writers) {
    Stmt* declaration = block[position];
    Variable* variable = declaration->variable;
    if (around == nullptr || around->is_inner() || writers[0]->is_outer()) {
      program_.fail(writers[0]->place,
                    "this loop changes '{}', which is declared outside it; on a GPU that value "
                    "cannot leave the loop, so keep it in {} memory",
                    variable->name, writers[0]->is_outer() ? "device" : "@shared");
    }
    for (const Stmt* writer : writers) {
      const Expr* update = racing_update(writer->body, variable);
      if (update != nullptr && (count_of(*writer)->integer() != 1 || !is_innermost(*writer))) {
        program_.fail(update->place,
                      "every iteration of the @inner loop updates '{}', which is a race; use "
                      "@atomic, or group_sum of an @exclusive variable",
                      variable->name);
      }
    }
    variable->storage = Storage::shared;
    if (const Expr* value = std::exchange(declaration->value, nullptr)) {
      Builder build(program_, declaration->place);
      block.insert(block.begin() + position + 1, build.initialize(build.use(variable), value));
    }
  }

  Program& program_;
  bool is_gpu_;
  Effects effects_;
  std::unordered_map<const Stmt*, Accesses> accesses_;
};

}  // namespace

void localize_variables(const PassContext& context, Function& kernel) {
  Localizer(context, kernel).visit(kernel.body, nullptr);
}

}  // namespace kiln::okl
