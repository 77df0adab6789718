#include <algorithm>

#include "okl/analysis/loops.hpp"
#include "okl/passes/dialect_passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

bool is_pure_constant(const Stmt* statement) {
  return statement->is(StmtKind::declaration) && statement->variable->is_immutable &&
         statement->value != nullptr && is_pure(statement->value);
}

/// What is left of a `@shared` array that a macro has switched off. Iterations of a single nest
/// cannot pass values through it, so each may have its own.
bool is_small_unset_array(const Stmt* statement) {
  return statement->is(StmtKind::declaration) && statement->value == nullptr &&
         statement->variable->type->is_array() && size_of(statement->variable->type) <= 16;
}

bool never_runs(Stmt* statement) {
  return statement->is(StmtKind::if_else) && statement->condition->integer() == 0 &&
         statement->otherwise.empty() && find_statement(statement->body, [](const Stmt& inside) {
                                           return inside.is(StmtKind::label);
                                         }) == nullptr;
}

/// The parallel loop that ends `body`, if only constants precede it and its range depends on
/// nothing in `varying`. They move into it.
Stmt* perfectly_nested(Program& program, Block& body, std::vector<const Variable*>& varying) {
  while (!body.empty() && body.back()->is(StmtKind::block)) {
    const Block inside = body.back()->body;
    body.pop_back();
    body.insert(body.end(), inside.begin(), inside.end());
  }
  std::erase_if(body, never_runs);
  const auto can_move = [](const Stmt* statement) {
    return is_pure_constant(statement) || is_small_unset_array(statement);
  };
  if (body.empty() || !std::all_of(body.begin(), body.end() - 1, can_move)) return nullptr;
  Stmt* loop = body.back();
  const bool is_independent = loop->is_parallel() || loop->loop.role == LoopRole::simd;
  if (!is_independent || find_jump_out(loop->body) != nullptr) return nullptr;
  const std::optional<LoopShape> shape = shape_of(program, *loop);
  if (!shape || loop->variable == nullptr) return nullptr;
  for (const Stmt* statement : body) varying.push_back(statement->variable);
  for (const Expr* part : {shape->start, shape->bound, shape->step}) {
    const auto is_used = [part](const Variable* variable) { return mentions(part, variable); };
    if (!is_pure(part) || std::ranges::any_of(varying, is_used)) return nullptr;
  }
  loop->body.insert(loop->body.begin(), body.begin(), body.end() - 1);
  loop->loop = {};
  body = {loop};
  return loop;
}

/// Whether it is plain enough for SIMD lanes, which on some GPUs are the only way to fill a warp.
bool suits_lanes(const Block& body) {
  return find_expression(body,
                         [](const Expr& expr) {
                           return expr.is(ExprKind::call) || expr.text.starts_with("atomic_") ||
                                  expr.is_builtin("printf");
                         }) == nullptr &&
         find_statement(body, [](const Stmt& statement) {
           return statement.variable != nullptr && statement.variable->type->points();
         }) == nullptr;
}

/// Clang tries to map the base of each `a.m` in a region, and fails if that is a temporary.
const Expr* hide_member_of_temporary(Program& program, const Expr* expr) {
  if (!expr->is(ExprKind::member)) return expr;
  const Expr* base = expr->operands[0];
  const Expr* root = base;
  while (root->is(ExprKind::member) || root->is(ExprKind::index)) root = root->operands[0];
  if (root->is(ExprKind::variable) || root->is(ExprKind::unary, Op::dereference)) return expr;
  Builder build(program, expr->place);
  const Expr* whole =
      build.finish({.kind = ExprKind::external, .type = base->type, .text = "kiln_whole"});
  return build.builtin("member", expr->type, {base, build.with_operands(*expr, {whole})});
}

void map_device_function(Program& program, Function& device) {
  rewrite(program, device.body,
          [&](const Expr* expr) { return hide_member_of_temporary(program, expr); });
  Builder build(program, device.place);
  Exprs pointers;
  for (Variable* parameter : device.parameters) {
    if (parameter->type->is_pointer()) pointers.push_back(build.use(parameter));
  }
  Variable* number =
      build.variable("device_number", build.with_const(int_type()), Storage::parameter);
  device.parameters.push_back(number);

  // What precedes the loop is constant, and may hold device addresses.
  Stmt& groups = *device.body.back();
  groups.body.insert(groups.body.begin(), device.body.begin(), device.body.end() - 1);
  device.body = {&groups};

  int depth = 1;
  std::vector<const Variable*> varying{groups.variable};
  Block* body = &groups.body;
  for (; Stmt* loop = perfectly_nested(program, *body, varying); ++depth) body = &loop->body;

  const Expr* clause =
      build.builtin(pointers.empty() ? "no_clause" : "device_pointers", void_type(), pointers);
  const bool has_lanes = depth > 1 && suits_lanes(*body);
  groups.loop = {.directive =
                     build.builtin(has_lanes ? "target_lanes" : "target_threads", void_type(),
                                   {build.use(number), build.integer(depth), clause})};
}

}  // namespace

void map_to_target_regions(Program& program, std::vector<Function*>& functions) {
  for (Function* function : functions) {
    if (const Stmt* block = find_statement(function->body, [](const Stmt& statement) {
          return statement.is(StmtKind::atomic) && statement.fence == Fence::all_memory;
        })) {
      program.fail(block->place, "OpenMP's teams cannot do this atomically; use single updates");
    }
    if (function->role == FunctionRole::device) map_device_function(program, *function);
  }
}

}  // namespace kiln::okl
