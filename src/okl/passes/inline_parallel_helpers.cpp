#include "okl/analysis/group.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/line_product.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

constexpr std::size_t max_statements = 1'000'000;

bool is_parallel(const Function& helper) {
  const auto involves_group = [](const Stmt& statement) {
    return statement.is_parallel() || statement.is(StmtKind::barrier) ||
           (statement.variable != nullptr && statement.variable->storage != Storage::local);
  };
  return find_statement(helper.body, involves_group) != nullptr || has_collective(helper.body) ||
         find_expression(helper.body, [](const Expr& expr) {
           return expr.is_builtin("copy_async") || expr.is_builtin("wait_copies") ||
                  is_line_product(expr);
         }) != nullptr;
}

Stmt* inlined(Program& program, const Expr& call) {
  const Function& helper = *call.function;
  if (const Stmt* jump = find_jump_out(helper.body)) {
    program.fail(jump->place,
                 "a function that holds parallel loops or barriers cannot return early");
  }
  if (program.nodes.statements.size() > max_statements) {
    program.fail(call.place, "with its helpers inlined, the code has more than {} statements",
                 max_statements);
  }
  Builder build(program, call.place);
  Block body;
  Substitution arguments;
  for (std::size_t i = 0; i < helper.parameters.size(); ++i) {
    const Variable* parameter = helper.parameters[i];
    // An array or a reference keeps its identity, which matters if it is @exclusive.
    const bool is_alias =
        call[i]->is(ExprKind::variable) && (parameter->type->is(TypeKind::reference) ||
                                            (call[i]->type->is_array() && parameter->is_immutable));
    if (is_alias) {
      arguments[parameter] = call[i];
    } else if (call[i]->is(ExprKind::constant) && parameter->is_immutable &&
               parameter->type->is_scalar()) {
      arguments[parameter] = build.cast(parameter->type, call[i]);
    } else {
      body.push_back(build.declare(build.variable(parameter->name, parameter->type), call[i]));
      arguments[parameter] = build.use(body.back()->variable);
    }
  }
  for (Stmt* statement : clone(program, helper.body, arguments)) body.push_back(statement);
  return build.statement(StmtKind::block, body);
}

}  // namespace

void inline_parallel_helpers(const PassContext& context, Function& function) {
  std::unordered_map<const Function*, bool> known;
  const auto calls_parallel = [&](const Expr& expr) {
    if (!expr.is(ExprKind::call)) return false;
    const auto [entry, is_new] = known.try_emplace(expr.function);
    if (is_new) entry->second = is_parallel(*expr.function);
    return entry->second;
  };
  rewrite_statements(function.body, [&](Stmt* statement, Block& out) {
    const bool is_call = statement->is(StmtKind::expression) && calls_parallel(*statement->value);
    out.push_back(is_call ? inlined(context.program, *statement->value) : statement);
  });
  if (const Expr* call = find_expression(function.body, calls_parallel)) {
    context.program.fail(call->place,
                         "'{}' holds parallel loops or barriers, so its call must be a statement",
                         call->function->name);
  }
}

}  // namespace kiln::okl
