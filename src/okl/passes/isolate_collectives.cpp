#include "okl/analysis/group.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/builtins.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// Reports a collective that would be called a number of times that only some threads know.
void check_position(const Program& program, const Stmt& statement) {
  for (const Expr* repeated : {statement.condition, statement.step}) {
    const Expr* collective = find_expression(repeated, is_collective);
    if (collective != nullptr && statement.is_loop()) {
      program.fail(collective->place, "call '{}' in the loop's body, not in its header",
                   collective->text);
    }
  }
  for (const Expr* root : {statement.value, statement.condition}) {
    for_each_expression(root, [&](const Expr& expr) {
      const bool is_lazy = expr.is(ExprKind::conditional) ||
                           (expr.is(ExprKind::binary) && expr.op >= Op::logical_and);
      for (std::size_t i = 1; is_lazy && i < expr.operands.size(); ++i) {
        if (const Expr* collective = find_expression(expr[i], is_collective)) {
          program.fail(collective->place, "give this call of '{}' a statement of its own",
                       collective->text);
        }
      }
    });
  }
}

/// Inside an @inner loop: the operands go to @exclusive variables, and the call to a barrier's
/// body, which `split_at_barriers` moves out of the loop. Iterations that do not get here leave
/// the identity in their operand.
const Expr* isolate_in_loop(Builder build, const Expr& call, Block& out) {
  Stmt* before = out.emplace_back(build.statement(StmtKind::barrier));
  Exprs operands = call.operands;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Collective collective = *collective_named(call.text);
    if (i > 0 && (operands[i]->integer() || collective.kind == Collective::broadcast)) continue;
    const Type* type = i == 0 ? call.type : int_type();
    Variable* operand = build.variable("operand", type, Storage::exclusive);
    before->body.push_back(build.declare(
        operand, i == 0 ? build.constant(collective.identity(type->scalar)) : build.zero(type)));
    out.push_back(build.evaluate(build.assign(build.use(operand), operands[i])));
    operands[i] = build.use(operand);
  }
  Stmt* result = build.let("collected", build.with_operands(call, operands));
  if (!collective_named(call.text)->is_uniform()) {
    result =
        build.declare(build.variable("collected", call.type, Storage::exclusive), result->value);
  }
  out.push_back(build.statement(StmtKind::barrier, {result}));
  return build.use(result->variable);
}

void isolate(Program& program, Block& block, bool is_in_loop) {
  Block out;
  for (Stmt* statement : block) {
    check_position(program, *statement);
    const auto replace = [&](const Expr* expr) {
      if (!is_collective(*expr)) return expr;
      Builder build(program, expr->place);
      if (is_in_loop) return isolate_in_loop(build, *expr, out);
      return build.use(out.emplace_back(build.let("collected", expr))->variable);
    };
    statement->value = rewrite(program, statement->value, replace);
    statement->condition = rewrite(program, statement->condition, replace);
    if (statement->variable != nullptr && statement->variable->value != nullptr) {
      statement->variable->value = statement->value;
    }
    isolate(program, statement->body, is_in_loop || statement->is_inner());
    isolate(program, statement->otherwise, is_in_loop);
    out.push_back(statement);
  }
  block = std::move(out);
}

}  // namespace

void isolate_collectives(const PassContext& context, Function& kernel) {
  if (has_collective(kernel.body)) isolate(context.program, kernel.body, false);
}

}  // namespace kiln::okl
