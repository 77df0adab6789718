#include <algorithm>

#include "okl/analysis/effects.hpp"
#include "okl/analysis/group.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/builtins.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

struct Surroundings {
  bool in_loop = false;
  bool in_switch = false;
  bool directly_in_switch = false;
};

void check_jumps(const Program& program, const Block& block, Surroundings around) {
  for (const Stmt* statement : block) {
    if (statement->is(StmtKind::break_out) && !around.in_loop && !around.in_switch) {
      program.fail(statement->place, "'break' is not in a loop or a switch");
    }
    if (statement->is(StmtKind::continue_loop) && !around.in_loop) {
      program.fail(statement->place, "'continue' is not in a loop");
    }
    if (statement->is(StmtKind::case_label) && !around.directly_in_switch) {
      program.fail(statement->place, "a case must stand directly in the body of a switch");
    }
    const bool is_switch = statement->is(StmtKind::switch_on);
    if (is_switch && !statement->condition->type->is_integer()) {
      program.fail(statement->condition->place, "a switch needs an integer");
    }
    const Surroundings inside{around.in_loop || statement->is_loop(), around.in_switch || is_switch,
                              is_switch};
    check_jumps(program, statement->body, inside);
    check_jumps(program, statement->otherwise, inside);
  }
}

class KernelCheck {
 public:
  KernelCheck(Program& program, const Function& kernel) : program_(program), effects_(kernel) {}

  void check(const Block& block, int outers, int inners, bool is_leaf) {
    for (Stmt* statement : block) {
      if (statement->is_parallel()) check_loop(*statement, outers, inners);
      check_placement(*statement, outers, inners);
      for (const Expr* root : own_expressions(*statement)) {
        check_expression(root, outers, inners, is_leaf);
      }
      const bool is_inner = statement->is_inner();
      check(statement->body, outers + int{statement->is_outer()}, inners + int{is_inner},
            is_inner ? is_innermost(*statement) : is_leaf);
      check(statement->otherwise, outers, inners, is_leaf);
    }
  }

 private:
  void check_loop(Stmt& loop, int outers, int inners) {
    const std::string_view role = loop.is_outer() ? "@outer" : "@inner";
    if (loop.is_outer() && inners > 0) {
      program_.fail(loop.place, "an @outer loop cannot be inside an @inner loop");
    }
    if (loop.is_inner() && outers == 0) {
      program_.fail(loop.place, "an @inner loop must be inside an @outer loop");
    }
    if ((loop.is_outer() ? outers : inners) == 3) {
      program_.fail(loop.place, "at most three {} loops can be nested", role);
    }
    const LoopShape shape = required_shape(program_, loop);
    if (const Stmt* jump = find_jump_out(loop.body)) {
      program_.fail(jump->place, "cannot jump out of an {} loop's body; use 'if' instead", role);
    }
    const Accesses body = effects_.of(loop.body);
    if (body.changes(shape.counter)) {
      program_.fail(loop.place, "the body of an {} loop cannot change its counter '{}'", role,
                    shape.counter->name);
    }
    for (const Expr* part : {shape.start, shape.bound, shape.step}) {
      const Accesses header = effects_.of(part);
      const auto is_changed = [&](const Object& read) {
        return read.is_private() && body.changes(read.variable);
      };
      if (!header.changes_nothing() ||
          std::any_of(header.reads.begin(), header.reads.end(), is_changed)) {
        program_.fail(part->place, "the range of an {} loop cannot change while it runs", role);
      }
    }
  }

  void check_placement(const Stmt& statement, int outers, int inners) {
    const Variable* variable = statement.variable;
    if (variable != nullptr && variable->storage != Storage::local) {
      if (outers == 0 || inners > 0 || !statement.is(StmtKind::declaration)) {
        program_.fail(variable->place,
                      "declare '{}' inside an @outer loop and outside every @inner loop",
                      variable->name);
      }
      if (variable->storage == Storage::shared && statement.value != nullptr) {
        program_.fail(variable->place, "@shared data cannot have an initial value");
      }
    }
    if (statement.is(StmtKind::atomic) && has_parallel_loop(statement.body)) {
      program_.fail(statement.place, "an @atomic block cannot hold a parallel loop");
    }
  }

  void check_expression(const Expr* expr, int outers, int inners, bool may_use_exclusives) {
    if (expr == nullptr) return;
    if (is_collective(*expr)) {
      const bool is_uniform = collective_named(expr->text)->is_uniform();
      if (outers == 0 || (inners > 0 ? !may_use_exclusives : !is_uniform)) {
        program_.fail(expr->place, "call '{}' inside an innermost @inner loop{}", expr->text,
                      is_uniform ? ", or between an @outer loop and its @inner loops" : "");
      }
      if (expr->is_builtin("group_broadcast") && !expr->operands[1]->integer()) {
        if (inners > 0 || mentions_exclusive({Builder(program_, {}).evaluate(expr->operands[1])})) {
          program_.fail(expr->operands[1]->place,
                        "threads may disagree on this number; use group_shuffle, or a constant");
        }
      }
      if (!effects_.of(expr).changes_nothing()) {
        program_.fail(expr->place, "the arguments of '{}' cannot change anything", expr->text);
      }
      may_use_exclusives = true;
    }
    if (expr->is(ExprKind::variable) && expr->variable->storage == Storage::exclusive &&
        !may_use_exclusives) {
      program_.fail(expr->place, "'{}' is @exclusive, so only an innermost @inner loop can use it",
                    expr->variable->name);
    }
    for (const Expr* operand : expr->operands) {
      check_expression(operand, outers, inners, may_use_exclusives);
    }
  }

  Program& program_;
  Effects effects_;
};

/// Barriers are placed by the structure of a group's code, which a `goto` would defeat.
void check_gotos(const Program& program, const Block& block) {
  for (Stmt* statement : block) {
    if (statement->is(StmtKind::label)) {
      program.fail(statement->place,
                   "in a kernel, a label must be inside an innermost @inner loop");
    }
    if (statement->is_inner() && is_innermost(*statement)) continue;
    check_gotos(program, statement->body);
    check_gotos(program, statement->otherwise);
  }
}

}  // namespace

void check_function(const PassContext& context, Function& function) {
  const Program& program = context.program;
  check_jumps(program, function.body, {});
  std::unordered_set<std::string_view> labels;
  for_each_statement(function.body, [&](const Stmt& statement) {
    if (statement.is(StmtKind::label) && !labels.insert(statement.text).second) {
      program.fail(statement.place, "the label '{}' is already defined", statement.text);
    }
  });
  for_each_statement(function.body, [&](const Stmt& statement) {
    if (statement.is(StmtKind::go_to) && !labels.contains(statement.text)) {
      program.fail(statement.place, "there is no label '{}'", statement.text);
    }
  });
  for_each_expression(function.body, [&](const Expr& expr) {
    if (expr.is(ExprKind::call) && !expr.function->is_defined) {
      program.fail(expr.place, "'{}' is declared but never defined", expr.function->name);
    }
  });
}

void check_kernel(const PassContext& context, Function& kernel) {
  KernelCheck(context.program, kernel).check(kernel.body, 0, 0, false);
  if (find_statement(kernel.body, &Stmt::is_outer) == nullptr) {
    context.program.fail(kernel.place, "the kernel '{}' has no @outer loop", kernel.name);
  }
  check_gotos(context.program, kernel.body);
}

}  // namespace kiln::okl
