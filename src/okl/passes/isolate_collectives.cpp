#include "okl/analysis/group.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/builtins.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {

void isolate_collectives(const PassContext& context, Function& kernel) {
  if (!has_collective(kernel.body)) return;
  Program& program = context.program;
  rewrite_statements(kernel.body, [&](Stmt* statement, Block& out) {
    for (const Expr* repeated : {statement->condition, statement->step}) {
      const Expr* collective = find_expression(repeated, is_collective);
      if (collective != nullptr && statement->is_loop()) {
        program.fail(collective->place, "call '{}' in the loop's body, not in its header",
                     collective->text);
      }
    }
    const auto isolate = [&](const Expr* expr) {
      if (!is_collective(*expr)) return expr;
      Builder build(program, expr->place);
      out.push_back(build.let("collected", expr));
      return build.use(out.back()->variable);
    };
    statement->value = rewrite(program, statement->value, isolate);
    statement->condition = rewrite(program, statement->condition, isolate);
    if (statement->variable != nullptr && statement->variable->value != nullptr) {
      statement->variable->value = statement->value;
    }
    out.push_back(statement);
  });
}

}  // namespace kiln::okl
