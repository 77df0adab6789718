#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {

void mark_immutable(const PassContext& /*context*/, Function& function) {
  std::unordered_set<const Expr*> own_steps;
  std::unordered_set<const Variable*> changed;
  const auto bind = [&](const Type* type, const Expr* value) {
    if (type->is(TypeKind::reference) && value != nullptr)
      changed.insert(enclosing_variable(value));
  };
  for_each_statement(function.body, [&](const Stmt& statement) {
    if (statement.variable == nullptr) return;
    bind(statement.variable->type, statement.value);
    const Expr* step = statement.step;
    if (step != nullptr && step->stores() && step->operands[0]->names(statement.variable)) {
      own_steps.insert(step);
    }
  });
  for_each_expression(function.body, [&](const Expr& expr) {
    if ((expr.stores() && !own_steps.contains(&expr)) || expr.is(ExprKind::unary, Op::address)) {
      changed.insert(enclosing_variable(expr[0]));
    }
    for (std::size_t i = 0; i < expr.operands.size(); ++i) {
      if (expr.is(ExprKind::call)) bind(expr.function->parameters[i]->type, expr[i]);
      if (expr.is(ExprKind::external_call) ||
          (expr[i]->type->is_array() && !expr.is(ExprKind::index))) {
        changed.insert(enclosing_variable(expr[i]));
      }
    }
  });

  const auto never_changes = [&](const Variable* variable) {
    const Type* type = variable->type;
    return !type->is(TypeKind::reference) && !type->is_volatile &&
           (innermost(type)->is_const ||
            (!changed.contains(variable) && !type->is_array() && type->record == nullptr) ||
            (!changed.contains(variable) && variable->storage == Storage::parameter));
  };
  for (Variable* parameter : function.parameters) {
    parameter->is_immutable = never_changes(parameter);
  }
  for_each_statement(function.body, [&](const Stmt& statement) {
    Variable* variable = statement.variable;
    if (variable == nullptr) return;
    variable->is_immutable = variable->storage == Storage::local && statement.value != nullptr &&
                             !mentions(statement.value, variable) && never_changes(variable);
    const bool is_fixed = variable->is_immutable && statement.is(StmtKind::declaration);
    variable->value = is_fixed ? statement.value : nullptr;
  });
}

}  // namespace kiln::okl
