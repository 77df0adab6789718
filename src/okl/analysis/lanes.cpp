#include "okl/analysis/lanes.hpp"

#include <algorithm>

#include "okl/analysis/group.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {

std::array<const Expr*, 3> lane_counts(Builder build, const Effects& effects,
                                       const GroupHints& hints, const Block& loops,
                                       const Block& scope) {
  std::optional<Accesses> changes;
  std::unordered_set<const Variable*> inside;
  const auto is_known = [&](const Expr* count) {
    if (!changes) {
      changes = effects.of(scope);
      inside = declared_in(scope);
    }
    const auto is_inside = [&](const Expr& part) {
      return part.is(ExprKind::variable) && inside.contains(part.variable);
    };
    return find_expression(count, is_inside) == nullptr &&
           !changes->changes(effects.of(count).reads);
  };
  std::array<Exprs, 3> counts;
  for (Stmt* loop : loops) {
    const int axis = loop->loop.axis;
    const Expr* count = bound_count(build.program(), *loop, is_known).count;
    if (count == nullptr) {
      if (hints.max_size[axis] == 0) {
        build.program().fail(loop->place,
                             "this loop uses @exclusive data, but its length is not known where "
                             "that is declared; bound it with @max_inner_dims on the outermost "
                             "@outer loop");
      }
      count = build.integer(hints.max_size[axis]);
      if (loop->body.empty() || loop->body[0]->text != "length check") {
        Builder here(build.program(), loop->place);
        Stmt* check = here.when(here.binary(Op::greater, count_of(*loop), count),
                                {here.evaluate(here.builtin("trap", void_type()))});
        check->text = "length check";
        loop->body.insert(loop->body.begin(), check);
      }
    }
    counts[axis].push_back(count);
  }
  return {largest(build, counts[0]), largest(build, counts[1]), largest(build, counts[2])};
}

Stmt* declare_group_array(Builder build, const Variable& original, const Type* element,
                          const Expr* count) {
  const auto fixed = count->integer();
  const bool on_stack =
      fixed && *fixed <= static_cast<std::int64_t>(max_stack_bytes / size_of(element));
  Variable* array = build.copy_of(original);
  array->storage = Storage::shared;
  array->is_immutable = !on_stack;
  array->value = nullptr;
  array->type = on_stack ? build.array_of(element, std::max<std::int64_t>(*fixed, 1))
                         : build.with_const(build.pointer_to(element));
  array->heap_count = on_stack ? nullptr : count;
  return build.declare(array);
}

LaneArray::LaneArray(Builder build, Variable* variable, const Expr* count, const Block& scope,
                     bool lanes_last)
    : program_(build.program()), variable_(variable) {
  const Type* type = build.with_const(variable->type, false);
  const auto fixed = count->integer();
  if (lanes_last && type->is_array() && fixed > 1 &&
      *fixed <= static_cast<std::int64_t>(max_stack_bytes / size_of(type))) {
    int escapes = 0;
    for_each_expression(scope, [&](const Expr& expr) {
      const bool is_element =
          expr.is(ExprKind::index) && expr[0]->type->is_array() && !expr.type->is_array();
      const auto is_part = [&](const Expr* lvalue) {
        return enclosing_variable(lvalue) == variable;
      };
      escapes += int{expr.names(variable)} - int{is_element && is_part(&expr)};
      if (expr.is(ExprKind::unary, Op::address) && is_part(expr[0])) ++escapes;
    });
    lanes_last_ = escapes == 0 && innermost(type)->record == nullptr;
  }
  if (!lanes_last_) {
    declaration_ = declare_group_array(build, *variable, type, count);
    return;
  }
  const std::function<const Type*(const Type*)> widened = [&](const Type* part) {
    return part->is_array() ? build.array_of(widened(part->element), part->extent)
                            : build.array_of(part, count->value.integer);
  };
  declaration_ =
      declare_group_array(build, *variable, widened(type->element), build.integer(type->extent));
}

void LaneArray::select(const Block& block, const Expr* lane) const {
  Builder build(program_, variable_->place);
  const Expr* array = build.use(declaration_->variable);
  if (!lanes_last_) return substitute(program_, block, {{variable_, build.index(array, lane)}});
  const std::function<const Expr*(const Expr*)> retyped = [&](const Expr* part) {
    return part->names(variable_) ? array
                                  : build.index(retyped(part->operands[0]), part->operands[1]);
  };
  rewrite(program_, block, [&](const Expr* expr) {
    const bool is_element = expr->is(ExprKind::index) && expr->operands[0]->type->is_array() &&
                            !expr->type->is_array() && enclosing_variable(expr) == variable_;
    return is_element ? build.index(retyped(expr), lane) : expr;
  });
}

bool only_declares(const Effects& effects, std::span<Stmt* const> statements) {
  return std::all_of(statements.begin(), statements.end(), [&](const Stmt* statement) {
    return statement->is(StmtKind::declaration) && effects.of(statement->value).changes_nothing();
  });
}

Stmt* sole_branch(const Effects& effects, const Block& block) {
  if (block.empty() || !only_declares(effects, {block.data(), block.size() - 1})) return nullptr;
  Stmt* last = block.back();
  const bool is_branch = last->is(StmtKind::if_else) && last->otherwise.empty() &&
                         effects.of(last->condition).changes_nothing();
  return is_branch ? last : nullptr;
}

bool is_invariant(const Effects& effects, const Expr* expr,
                  const std::unordered_set<const Variable*>& inside, const Accesses& changes) {
  const auto is_inside = [&](const Expr& part) {
    return part.is(ExprKind::variable) && inside.contains(part.variable);
  };
  if (find_expression(expr, is_inside) != nullptr) return false;
  Accesses own = effects.of(expr);
  std::erase_if(own.reads, [](const Object& read) {
    return read.is_private() && read.variable->is_immutable;
  });
  return own.changes_nothing() && !own.is_opaque && !changes.changes(own.reads) &&
         find_expression(expr, [](const Expr& part) { return part.type->is_volatile; }) == nullptr;
}

std::optional<std::int64_t> lane_stride(Program& program, const Expr& element, const Variable* lane,
                                        const std::unordered_set<const Variable*>& varying) {
  const auto varies = [&](const Expr& part) {
    return part.is(ExprKind::variable) &&
           (part.variable == lane || varying.contains(part.variable));
  };
  std::int64_t stride = 0;
  const Expr* part = &element;
  for (; part->is(ExprKind::index); part = part->operands[0]) {
    Linear position;
    position.add(expand(program, part->operands[1]), 1);
    for (const Linear::Term& term : position.terms) {
      if (!term.expr->names(lane) && find_expression(term.expr, varies) != nullptr)
        return std::nullopt;
    }
    const std::int64_t coefficient = position.coefficient_of(lane);
    if (coefficient < -(1 << 20) || coefficient > 1 << 20) return std::nullopt;
    stride += coefficient * static_cast<std::int64_t>(size_of(part->type) / size_of(element.type));
    if (part->operands[0]->type->is_pointer()) {
      part = part->operands[0];
      break;
    }
  }
  if (find_expression(part, varies) != nullptr) return std::nullopt;
  return stride;
}

}  // namespace kiln::okl
