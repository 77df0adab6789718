#include <algorithm>

#include "okl/analysis/effects.hpp"
#include "okl/dialects/dialect.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/builder.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

bool is_copy(const Expr& expr) { return expr.is_builtin("copy_async"); }
bool is_wait(const Expr& expr) { return expr.is_builtin("wait_copies"); }

class CopyLowering {
 public:
  CopyLowering(const PassContext& context, const Function& kernel)
      : program_(context.program),
        effects_(kernel),
        is_native_(context.dialect.find_intrinsic("start_copy") != nullptr) {}

  void visit(Block& block, bool is_in_outer, bool is_in_inner) {
    Block out;
    for (Stmt* statement : block) {
      visit(statement->body, is_in_outer || statement->is_outer(),
            is_in_inner || statement->is_inner());
      visit(statement->otherwise, is_in_outer, is_in_inner);
      const Expr* call =
          statement->is(StmtKind::expression) && is_in_outer ? statement->value : nullptr;
      Builder build(program_, statement->place);
      if (call != nullptr && is_copy(*call)) {
        copy(build, *call, is_in_inner, out);
      } else if (call != nullptr && is_wait(*call) && !is_in_inner) {
        if (is_native_) out.push_back(build.evaluate(build.builtin("finish_copies", void_type())));
        out.push_back(build.statement(StmtKind::barrier));
      } else {
        out.push_back(statement);
      }
    }
    block = std::move(out);
  }

 private:
  /// Outside an @inner loop, the elements are shared out among all the group's threads.
  void copy(Builder build, const Expr& call, bool is_in_inner, Block& out) {
    if (!effects_.of(call[0]).changes_nothing() || !effects_.of(call[1]).changes_nothing() ||
        !effects_.of(call[2]).changes_nothing()) {
      program_.fail(call.place, "the arguments of 'copy_async' cannot change anything");
    }
    const bool is_single = is_in_inner && call[2]->integer() == 1;
    Variable* counter = build.variable("element", int_type());
    const Expr* position = is_single ? build.integer(0) : build.use(counter);
    const auto element = [&](const Expr* pointer) {
      const bool is_address = is_single && pointer->is(ExprKind::unary, Op::address);
      return is_address ? pointer->operands[0] : build.index(pointer, position);
    };
    const Expr* to = element(call[0]);
    const Expr* from = element(call[1]);
    const Objects targets = effects_.objects_of(to);
    const Objects sources = effects_.objects_of(from);
    const bool hardware_can = is_native_ && size_of(to->type) >= 4 &&
                              to->type->scalar != ScalarKind::none &&
                              std::all_of(targets.begin(), targets.end(),
                                          [](const Object& each) { return each.is_shared(); }) &&
                              std::all_of(sources.begin(), sources.end(),
                                          [](const Object& each) { return each.is_pointee; });
    Stmt* move = build.evaluate(
        hardware_can ? build.builtin("start_copy", void_type(),
                                     {build.unary(Op::address, to),
                                      build.cast(build.pointer_to(build.with_const(from->type)),
                                                 build.unary(Op::address, from))})
                     : build.assign(to, from));
    out.push_back(is_single ? move
                            : build.count(counter, call[2], {move},
                                          is_in_inner ? LoopRole::sequential : LoopRole::inner));
  }

  Program& program_;
  Effects effects_;
  bool is_native_;
};

}  // namespace

void lower_hints(const PassContext& context, Function& function) {
  const auto is_rare = [](const Expr& expr) { return expr.is_builtin("kiln_rarely"); };
  if (context.dialect.find_intrinsic("kiln_rarely") == nullptr &&
      find_expression(function.body, is_rare) != nullptr) {
    rewrite(context.program, function.body,
            [&](const Expr* expr) { return is_rare(*expr) ? expr->operands[0] : expr; });
  }
  const auto is_store = [](const Expr& expr) { return expr.is_builtin("store_streaming"); };
  if (find_expression(function.body, is_store) == nullptr) return;
  const bool is_native = context.dialect.find_intrinsic("store_streaming") != nullptr;
  const Effects effects(function);
  rewrite(context.program, function.body, [&](const Expr* expr) {
    if (!is_store(*expr)) return expr;
    Builder build(context.program, expr->place);
    const Expr* target = build.index(expr->operands[0], build.integer(0));
    const Objects places = effects.objects_of(target);
    const bool is_global = std::all_of(places.begin(), places.end(),
                                       [](const Object& each) { return each.is_global(); });
    return is_native && is_global ? expr : build.assign(target, expr->operands[1]);
  });
}

void lower_copies(const PassContext& context, Function& kernel) {
  const auto is_either = [](const Expr& expr) { return is_copy(expr) || is_wait(expr); };
  if (find_expression(kernel.body, is_either) == nullptr) return;
  const Expr* copy = find_expression(kernel.body, is_copy);
  if (copy != nullptr && find_expression(kernel.body, is_wait) == nullptr) {
    context.program.fail(copy->place,
                         "nothing waits for this copy; call wait_copies() before using it");
  }
  CopyLowering(context, kernel).visit(kernel.body, false, false);
  if (const Expr* left = find_expression(kernel.body, is_either)) {
    context.program.fail(left->place, "'{}' must be a statement inside an @outer loop{}",
                         left->text, is_wait(*left) ? " and outside every @inner loop" : "");
  }
}

}  // namespace kiln::okl
