#include "okl/analysis/effects.hpp"

#include <algorithm>

#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

void insert(Objects& into, const Objects& more) { into.insert(more.begin(), more.end()); }

/// Whether a pointer from outside, other than its own, may reach the object.
bool is_open(const Object& object) {
  return object.variable == nullptr || (object.is_pointee && !object.variable->type->is_restrict);
}

bool is_place(const Expr* expr) {
  return expr->is(ExprKind::variable) || expr->is(ExprKind::index) || expr->is(ExprKind::member) ||
         expr->is(ExprKind::unary, Op::dereference);
}

}  // namespace

bool Object::operator<(const Object& other) const {
  const auto key = [](const Object& object) {
    return object.variable == nullptr ? 0 : 2 * object.variable->id + int{object.is_pointee};
  };
  return key(*this) < key(other);
}

bool overlap(const Objects& a, const Objects& b) {
  if (a.size() > b.size()) return overlap(b, a);
  const auto is_in_b = [&](const Object& object) { return b.contains(object); };
  const auto is_outside = [](const Object& object) { return !object.is_private(); };
  return std::any_of(a.begin(), a.end(), is_in_b) ||
         (std::any_of(a.begin(), a.end(), is_open) && std::any_of(b.begin(), b.end(), is_open)) ||
         (a.contains({}) && std::any_of(b.begin(), b.end(), is_outside)) ||
         (b.contains({}) && std::any_of(a.begin(), a.end(), is_outside));
}

void Accesses::merge(const Accesses& other) {
  insert(reads, other.reads);
  insert(writes, other.writes);
  insert(atomics, other.atomics);
  prints = prints || other.prints;
  is_opaque = is_opaque || other.is_opaque;
}

bool Accesses::changes_memory() const {
  const auto is_private = [](const Object& object) { return object.is_private(); };
  return prints || !std::all_of(writes.begin(), writes.end(), is_private) ||
         !std::all_of(atomics.begin(), atomics.end(), is_private);
}

bool Accesses::conflicts_with(const Accesses& other) const {
  return changes(other.reads) || changes(other.writes) || other.changes(reads) ||
         other.changes(writes);
}

Effects::Effects(const Function& function) : Effects(function, std::make_shared<Summaries>()) {}

Effects::Effects(const Function& function, std::shared_ptr<Summaries> summaries)
    : summaries_(std::move(summaries)) {
  for (const Variable* parameter : function.parameters) {
    if (holds_pointers(parameter->type)) pointers_[{parameter}] = {{parameter, true}};
  }
  while (learn_pointers(function)) {
  }
}

/// One round of a flow-insensitive points-to analysis. Returns whether it learned anything.
bool Effects::learn_pointers(const Function& function) {
  bool learned = false;
  for_each_statement(function.body, [&](const Stmt& statement) {
    const Variable* variable = statement.variable;
    if (variable == nullptr || !holds_pointers(variable->type)) return;
    if (variable->heap_count != nullptr) learned |= store_pointers({{variable}}, {{variable}});
    if (statement.value != nullptr) {
      learned |= store_pointers({{variable}}, bound_to(variable->type, statement.value));
    }
  });
  for_each_expression(function.body, [&](const Expr& expr) {
    if (expr.is(ExprKind::assign) && holds_pointers(expr.type)) {
      learned |= store_pointers(objects_of(expr[0]), targets_of(expr[1]));
    }
    for (std::size_t i = 0; expr.is(ExprKind::call) && i < expr.operands.size(); ++i) {
      const Type* type = expr.function->parameters[i]->type;
      if (type->element != nullptr && holds_pointers(type->element) &&
          !innermost(type->element)->is_const) {
        learned |= store_pointers(bound_to(type, expr[i]), targets_of(&expr));
      }
    }
  });
  return learned;
}

bool Effects::store_pointers(const Objects& holders, const Objects& targets) {
  bool learned = false;
  for (const Object& holder : holders) {
    Objects& known = pointers_[holder];
    for (const Object& target : targets) learned |= known.insert(target).second;
  }
  return learned;
}

Objects Effects::held_by(const Objects& holders) const {
  Objects targets;
  for (const Object& holder : holders) {
    if (holder.is_global()) targets.insert(holder.is_pointee ? holder : Object{});
    if (const auto found = pointers_.find(holder); found != pointers_.end()) {
      insert(targets, found->second);
    }
  }
  return targets;
}

Objects Effects::objects_of(const Expr* lvalue) const {
  if (lvalue->is(ExprKind::variable)) {
    const Objects self{{lvalue->variable}};
    return lvalue->variable->type->is(TypeKind::reference) ? held_by(self) : self;
  }
  if (lvalue->is(ExprKind::call)) {
    return lvalue->function->result->is(TypeKind::reference) ? targets_of(lvalue) : Objects{};
  }
  if (!is_place(lvalue)) return {};
  const Expr* base = lvalue->operands[0];
  return base->type->is_pointer() ? targets_of(base) : objects_of(base);
}

Objects Effects::bound_to(const Type* type, const Expr* value) const {
  return type->is(TypeKind::reference) ? objects_of(value) : targets_of(value);
}

/// Where the pointers in a value may point.
Objects Effects::targets_of(const Expr* value) const {
  if (value->is(ExprKind::unary, Op::address)) return objects_of(value->operands[0]);
  if (is_place(value)) {
    if (value->type->is_array()) return objects_of(value);
    return holds_pointers(value->type) ? held_by(objects_of(value)) : Objects{};
  }
  if (value->is(ExprKind::cast) && !value->operands[0]->type->points()) {
    return value->type->is_pointer() && !value->operands[0]->integer() ? Objects{{}} : Objects{};
  }
  Objects targets;
  for (std::size_t i = 0; i < value->operands.size(); ++i) {
    const Expr* operand = value->operands[i];
    const Type* type = value->function ? value->function->parameters[i]->type : operand->type;
    if (type->is_array() || holds_pointers(type)) insert(targets, bound_to(type, operand));
    if (value->function != nullptr && type->element != nullptr && holds_pointers(type->element)) {
      insert(targets, held_by(targets));
    }
  }
  return targets;
}

/// Adds what it takes to find an lvalue, which is not itself read.
void Effects::add_address(const Expr* lvalue, Accesses& into) const {
  if (!is_place(lvalue)) return add(lvalue, into);
  if (lvalue->operands.empty()) return;
  const Expr* base = lvalue->operands[0];
  base->type->is_pointer() ? add(base, into) : add_address(base, into);
  if (lvalue->is(ExprKind::index)) add(lvalue->operands[1], into);
}

void Effects::add(const Expr* expr, Accesses& into) const {
  if (expr == nullptr) return;
  if (is_place(expr)) {
    if (!expr->type->is_array()) insert(into.reads, objects_of(expr));
    return add_address(expr, into);
  }
  if (expr->is(ExprKind::unary, Op::address)) return add_address(expr->operands[0], into);
  if (expr->stores()) {
    const Expr* target = expr->operands[0];
    expr->op == Op::none ? add_address(target, into) : add(target, into);
    insert(into.writes, objects_of(target));
    if (expr->is(ExprKind::assign)) add(expr->operands[1], into);
    return;
  }
  for (const Expr* operand : expr->operands) add(operand, into);
  if (expr->is(ExprKind::call)) return add_call(*expr, into);
  if (expr->is(ExprKind::external) || expr->is(ExprKind::external_call)) into.is_opaque = true;
  if (expr->is_builtin("printf") || expr->is_builtin("trap")) {
    into.prints = true;
  } else if (expr->is_builtin("load_streaming")) {
    insert(into.reads, targets_of(expr->operands[0]));
  } else if (expr->is(ExprKind::builtin) && expr->text.starts_with("atomic_")) {
    insert(into.atomics, targets_of(expr->operands[0]));
  } else if (expr->is(ExprKind::external_call) ||
             (expr->is(ExprKind::builtin) && !expr->is_builtin("prefetch") &&
              !expr->is_builtin("kiln_view_offset"))) {
    for (const Expr* operand : expr->operands) {
      if (!operand->type->points()) continue;
      insert(into.reads, targets_of(operand));
      if (!innermost(operand->type->element)->is_const) insert(into.writes, targets_of(operand));
    }
  }
}

void Effects::add_call(const Expr& call, Accesses& into) const {
  const Function& callee = *call.function;
  if (!summaries_->contains(&callee)) {
    (*summaries_)[&callee] = Effects(callee, summaries_).of(callee.body);
  }
  const Accesses& summary = summaries_->at(&callee);
  const auto translate = [&](const Objects& inside, Objects& outside) {
    for (const Object& object : inside) {
      if (!object.is_pointee) {
        if (object.is_global()) outside.insert(object);
        continue;
      }
      const auto& parameters = callee.parameters;
      const auto i = std::find(parameters.begin(), parameters.end(), object.variable);
      const Type* type = object.variable->type;
      Objects reached = bound_to(type, call[i - parameters.begin()]);
      // The callee may have followed pointers that it found there.
      for (std::size_t known = 0; known != reached.size() &&
                                  (type->element == nullptr || holds_pointers(type->element));) {
        known = reached.size();
        insert(reached, held_by(reached));
      }
      insert(outside, reached);
    }
  };
  translate(summary.reads, into.reads);
  translate(summary.writes, into.writes);
  translate(summary.atomics, into.atomics);
  into.prints = into.prints || summary.prints;
  into.is_opaque = into.is_opaque || summary.is_opaque;
}

Accesses Effects::of(const Expr* expr) const {
  Accesses result;
  add(expr, result);
  return result;
}

Accesses Effects::of(const Block& block) const {
  Accesses result;
  for (const Stmt* statement : block) {
    if (statement->is(StmtKind::atomic)) {
      // An update's own read of its target is atomic too.
      for (Stmt* update : statement->body) {
        const Expr* value = update->is(StmtKind::expression) ? update->value : nullptr;
        if (value == nullptr || !value->stores()) {
          result.merge(of(Block{update}));
          continue;
        }
        add_address(value->operands[0], result);
        if (value->is(ExprKind::assign)) add(value->operands[1], result);
        insert(result.atomics, objects_of(value->operands[0]));
      }
      continue;
    }
    for (const Expr* expr : own_expressions(*statement)) add(expr, result);
    if (!statement->body.empty()) result.merge(of(statement->body));
    if (!statement->otherwise.empty()) result.merge(of(statement->otherwise));
  }
  return result;
}

}  // namespace kiln::okl
