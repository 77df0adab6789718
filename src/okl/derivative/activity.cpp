#include "okl/derivative/activity.hpp"

#include <algorithm>
#include <utility>

#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// The ways of calling helpers, in all. Nested helpers could otherwise double them at each level.
constexpr std::size_t max_variants = 10'000;

bool holds_reals(const Type* type, std::unordered_set<const Record*>& seen) {
  if (type->is_pointer() && type->element->is(TypeKind::void_type)) return true;
  if (type->element != nullptr) return holds_reals(type->element, seen);
  if (type->record == nullptr) return is_floating(type->scalar);
  return seen.insert(type->record).second &&
         std::ranges::any_of(type->record->fields,
                             [&](const Field& field) { return holds_reals(field.type, seen); });
}

/// Whether a copy of such a value reaches the same memory as the original.
bool shares_memory(const Type* type) {
  return type->is(TypeKind::reference) || holds_pointers(type);
}

}  // namespace

bool holds_reals(const Type* type) {
  std::unordered_set<const Record*> seen;
  return holds_reals(type, seen);
}

bool Activity::is_active(const Expr* expr) const {
  if (expr == nullptr || !holds_reals(expr->type)) return false;
  switch (expr->kind) {
    case ExprKind::variable:
      return variables.contains(expr->variable);
    case ExprKind::call: {
      const auto callee = calls.find(expr);
      return callee != calls.end() && callee->second->has_active_result;
    }
    case ExprKind::conditional:
      return is_active(expr->operands[1]) || is_active(expr->operands[2]);
    default:
      if (expr->is(ExprKind::binary, Op::comma)) return is_active(expr->operands[1]);
      return std::ranges::any_of(expr->operands, [&](const Expr* part) { return is_active(part); });
  }
}

class ActivityAnalysis::Closure {
 public:
  Closure(ActivityAnalysis& analysis, Activity& activity)
      : analysis_(analysis), activity_(activity) {}

  void find() {
    const Function& function = *activity_.function;
    do {
      has_grown_ = false;
      for_each_statement(function.body, [&](const Stmt& statement) {
        for (const Expr* root : own_expressions(statement)) visit(root);
        const Expr* value = statement.value;
        if (const Variable* variable = statement.variable;
            variable != nullptr && value != nullptr) {
          if (activity_.is_active(value)) activate(variable);
          if (activity_.variables.contains(variable)) bind(variable->type, value);
        } else if (statement.is(StmtKind::return_value) && value != nullptr) {
          if (activity_.is_active(value) && holds_reals(function.result)) {
            has_grown_ |= !std::exchange(activity_.has_active_result, true);
          }
          if (activity_.has_active_result) bind(function.result, value);
        }
      });
    } while (has_grown_);
  }

 private:
  void activate(const Variable* variable) {
    if (holds_reals(variable->type)) has_grown_ |= activity_.variables.insert(variable).second;
  }

  /// Gives a shadow to all memory that `expr` may name or point to.
  void activate(const Expr* expr) {
    if (!holds_reals(expr->type)) return;
    if (expr->is(ExprKind::variable)) return activate(expr->variable);
    if (expr->is(ExprKind::call)) {
      if (shares_memory(expr->function->result)) has_grown_ |= shadowed_.insert(expr).second;
      return;
    }
    const bool is_part = expr->is(ExprKind::index) || expr->is(ExprKind::member) ||
                         expr->is(ExprKind::unary, Op::dereference);
    if (!is_part && !holds_pointers(expr->type)) return;
    const bool skips_first =
        expr->is(ExprKind::conditional) || expr->is(ExprKind::binary, Op::comma);
    for (std::size_t i = skips_first ? 1 : 0; i < expr->operands.size(); ++i) {
      if (!expr->is(ExprKind::list) || holds_pointers(expr->operands[i]->type)) {
        activate(expr->operands[i]);
      }
    }
  }

  /// `value` initialises, or is stored in, an active object of the given type.
  void bind(const Type* type, const Expr* value) {
    if (shares_memory(type)) activate(value);
  }

  void visit(const Expr* expr) {
    if (expr == nullptr) return;
    for (const Expr* operand : expr->operands) visit(operand);
    if (expr->is(ExprKind::call)) {
      visit_call(*expr);
    } else if (expr->is(ExprKind::assign)) {
      if (activity_.is_active(expr->operands[1])) activate(expr->operands[0]);
      if (activity_.is_active(expr->operands[0])) bind(expr->type, expr->operands[1]);
    } else if (holds_pointers(expr->type) && activity_.is_active(expr) &&
               (expr->is(ExprKind::conditional) || expr->is(ExprKind::list))) {
      activate(expr);
    }
  }

  void visit_call(const Expr& call) {
    const Function& callee = *call.function;
    std::vector<bool> active;
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      active.push_back(holds_reals(callee.parameters[i]->type) && activity_.is_active(call[i]));
    }
    const bool needs_result = shadowed_.contains(&call);
    if (!needs_result && std::ranges::count(active, true) == 0) return;
    const Activity& inner = analysis_.of(callee, active, needs_result);
    has_grown_ |= std::exchange(activity_.calls[&call], &inner) != &inner;
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      if (inner.variables.contains(callee.parameters[i])) bind(callee.parameters[i]->type, call[i]);
    }
  }

  ActivityAnalysis& analysis_;
  Activity& activity_;
  std::unordered_set<const Expr*> shadowed_;  ///< Calls whose result must have a shadow.
  bool has_grown_ = false;
};

const Activity& ActivityAnalysis::of(const Function& function,
                                     const std::vector<bool>& active_parameters,
                                     bool needs_result) {
  const auto [entry, is_new] = known_.try_emplace({&function, active_parameters, needs_result});
  Activity& activity = entry->second;
  if (!is_new) return activity;
  if (known_.size() > max_variants) {
    program_.fail(function.place, "helpers are called with more than {} sets of varying arguments",
                  max_variants);
  }
  activity.function = &function;
  activity.has_active_result = needs_result;
  for (std::size_t i = 0; i < active_parameters.size(); ++i) {
    if (active_parameters[i]) activity.variables.insert(function.parameters[i]);
  }
  Closure(*this, activity).find();
  return activity;
}

}  // namespace kiln::okl
