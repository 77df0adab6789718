#include "okl/passes/dialect_passes.hpp"
#include "okl/tree/builder.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

bool is_reference(const Type* type) { return type->is(TypeKind::reference); }

bool has_address(const Expr* expr) {
  if (expr->is(ExprKind::member) ||
      (expr->is(ExprKind::index) && !expr->operands[0]->type->points())) {
    return has_address(expr->operands[0]);
  }
  return expr->is(ExprKind::variable) || expr->is(ExprKind::index) ||
         expr->is(ExprKind::unary, Op::dereference);
}

/// Rewrites one function's body. Every declaration still has its old type.
class Rewriter {
 public:
  Rewriter(Program& program, Function& function) : program_(program), function_(function) {}

  void run() {
    rewrite(program_, function_.body, [this](const Expr* expr) { return change(expr); });
    for_each_statement(function_.body, [this](Stmt& statement) {
      const Type* receiver = statement.variable != nullptr ? statement.variable->type : nullptr;
      if (statement.is(StmtKind::return_value)) receiver = function_.result;
      if (receiver != nullptr && is_reference(receiver) && statement.value != nullptr) {
        statement.value = address_of(statement.value, receiver->element);
      }
    });
    function_.body.insert(function_.body.begin(), temporaries_.begin(), temporaries_.end());
  }

 private:
  const Expr* change(const Expr* expr) {
    Builder build(program_, expr->place);
    const bool is_call = expr->is(ExprKind::call);
    if (!is_call && !expr->is(ExprKind::variable)) return expr;
    const Type* declared = is_call ? expr->function->result : expr->variable->type;
    if (!is_call && !is_reference(declared)) return expr;

    Expr changed = *expr;
    for (std::size_t i = 0; i < changed.operands.size(); ++i) {
      const Type* wanted = expr->function->parameters[i]->type;
      if (is_reference(wanted)) changed.operands[i] = address_of(changed[i], wanted->element);
    }
    if (!is_reference(declared)) return build.finish(changed);
    changed.type = build.pointer_to(declared->element);
    return build.unary(Op::dereference, build.finish(changed));
  }

  /// A value that is not an object of the right type is first stored in a variable of its own.
  const Expr* address_of(const Expr* value, const Type* type) {
    Builder build(program_, value->place);
    if (has_address(value) && same_type(value->type, type)) {
      return value->is(ExprKind::unary, Op::dereference) ? value->operands[0]
                                                         : build.unary(Op::address, value);
    }
    Variable* temporary = build.variable("temporary", build.with_const(type, false));
    temporaries_.push_back(build.declare(temporary));
    return build.binary(Op::comma, build.assign(build.use(temporary), value),
                        build.unary(Op::address, build.use(temporary)));
  }

  Program& program_;
  Function& function_;
  Block temporaries_;
};

}  // namespace

void remove_references(Program& program, const std::vector<Function*>& functions) {
  for (Function* function : functions) Rewriter(program, *function).run();
  for (Function* function : functions) {
    const auto retype = [&](const Type*& type) {
      if (is_reference(type)) type = Builder(program, function->place).pointer_to(type->element);
    };
    retype(function->result);
    for (Variable* parameter : function->parameters) retype(parameter->type);
    for_each_statement(function->body, [&](const Stmt& statement) {
      if (statement.variable != nullptr) retype(statement.variable->type);
    });
  }
}

}  // namespace kiln::okl
