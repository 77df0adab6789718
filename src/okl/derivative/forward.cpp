#include "okl/derivative/forward.hpp"

#include <algorithm>
#include <utility>

#include "okl/derivative/rules.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

bool has_effects(const Expr* root) {
  return find_expression(root, [](const Expr& expr) {
           return expr.stores() || expr.is(ExprKind::call) || expr.is(ExprKind::external_call) ||
                  expr.is_builtin("printf") || expr.is_builtin("modf") || expr.is_builtin("frexp");
         }) != nullptr;
}

bool is_union(const Type* type) { return type->record != nullptr && type->record->is_union; }

/// Whether a cast from one to the other reads numbers as something else.
bool reinterprets(const Type* from, const Type* to) {
  if (!from->points() || to->is(TypeKind::void_type) || to->scalar == ScalarKind::boolean) {
    return false;
  }
  if (!holds_reals(to)) return true;
  const ScalarKind before = innermost(from->element)->scalar;
  const ScalarKind after = innermost(to->element)->scalar;
  return before != ScalarKind::none && after != ScalarKind::none && before != after;
}

}  // namespace

/// Takes expressions apart into statements of one operation each, so that a value and its change
/// can both be named, and every side effect happens once.
class ForwardMode::Writer {
 public:
  Writer(ForwardMode& mode, const Activity& activity)
      : mode_(mode), program_(mode.program_), activity_(activity) {}

  Function* write() {
    const Function& original = *activity_.function;
    Function& result = program_.nodes.functions.emplace_back(original);
    result.name = prefixed(original.name);
    result.parameters.clear();
    for (Variable* parameter : original.parameters) {
      result.parameters.push_back(parameter);
      if (activity_.variables.contains(parameter)) result.parameters.push_back(shadow(parameter));
    }
    if (activity_.has_active_result) {
      Builder build = at(original.place);
      result_change_ =
          build.variable("d_result", build.pointer_to(change_type(original)), Storage::parameter);
      result.parameters.push_back(result_change_);
    }
    result.body = block(original.body);
    return &result;
  }

 private:
  [[nodiscard]] Builder at(Place place) const { return {program_, place}; }

  std::string_view prefixed(std::string_view name) {
    return program_.sources->keep(fmt::format("d_{}", name));
  }

  /// What a function's result has as its change: for a reference, the address of a shadow.
  const Type* change_type(const Function& function) {
    Builder build = at(function.place);
    return function.result->is(TypeKind::reference) ? build.pointer_to(function.result)
                                                    : build.value_type(function.result);
  }

  Variable* shadow(const Variable* variable) {
    Variable*& twin = mode_.shadows_[variable];
    if (twin != nullptr) return twin;
    Builder build = at(variable->place);
    twin = build.copy_of(*variable);
    twin->name = prefixed(variable->name);
    twin->value = nullptr;
    if (variable->storage == Storage::file) {
      if (!innermost(variable->type)->is_const || holds_pointers(variable->type)) {
        program_.fail(variable->place,
                      "cannot differentiate through '{}', a variable at file scope that is not a "
                      "table of constants",
                      variable->name);
      }
      twin->value = build.zero(variable->type);
      program_.globals.push_back(twin);
    }
    return twin;
  }

  /// Whether evaluating `root` for its value and effects alone still involves shadows.
  [[nodiscard]] bool touches_shadows(const Expr* root) const {
    return find_expression(root, [&](const Expr& expr) {
             if (expr.is(ExprKind::call)) return activity_.calls.contains(&expr);
             return (expr.stores() || expr.is_builtin("modf")) && activity_.is_active(expr[0]);
           }) != nullptr;
  }

  /// Refuses what would lose a change without a word.
  void check(const Expr& expr) const {
    const auto varies = [&](const Expr* operand) { return activity_.is_active(operand); };
    if (expr.is(ExprKind::external_call) && std::ranges::any_of(expr.operands, varies)) {
      program_.fail(expr.place, "cannot differentiate '{}', which has no definition", expr.text);
    }
    if (expr.type->is(TypeKind::unknown) && std::ranges::any_of(expr.operands, varies)) {
      program_.fail(expr.place, "cannot differentiate this: it uses a name that is not declared");
    }
    if (expr.is(ExprKind::member) && is_union(expr[0]->type) && varies(expr[0])) {
      program_.fail(expr.place, "cannot differentiate through a union");
    }
    if (expr.is(ExprKind::cast) && varies(expr[0]) && reinterprets(expr[0]->type, expr.type)) {
      program_.fail(expr.place, "cannot differentiate through a cast from '{}' to '{}'",
                    to_string(expr[0]->type), to_string(expr.type));
    }
    const bool writes_memory = expr.is_builtin("modf") || expr.is_builtin("store_streaming") ||
                               expr.is_builtin("copy_async") ||
                               expr.is_builtin("sub_group_multiply");
    if (writes_memory && std::ranges::any_of(expr.operands, varies)) {
      program_.fail(expr.place, "cannot differentiate '{}' of a value that varies", expr.text);
    }
  }

  // Expressions. What they emit goes to `out_`.

  const Expr* named(const Expr* value) {
    if (value == nullptr || value->is(ExprKind::constant)) return value;
    Builder build = at(value->place);
    out_.push_back(build.let("t", value));
    return build.use(out_.back()->variable);
  }

  const Expr* declared(Place place, const Type* type, const Expr* value = nullptr) {
    Builder build = at(place);
    out_.push_back(build.declare(build.variable("t", type), value));
    return build.use(out_.back()->variable);
  }

  void emit(const Expr* effect) { out_.push_back(at(effect->place).evaluate(effect)); }

  const Expr* change_or_zero(Dual dual) {
    if (dual.change != nullptr) return dual.change;
    Builder build = at(dual.value->place);
    const Type* type = dual.value->type;
    if (type->is_pointer() && find_expression(dual.value, [](const Expr& part) {
                                return part.is(ExprKind::variable);
                              }) != nullptr) {
      program_.fail(dual.value->place,
                    "cannot differentiate a pointer that may lead both to data that vary and to "
                    "memory of another type");
    }
    return build.zero(type->is_array() ? type : build.value_type(type));
  }

  /// The statements that `work` emits.
  Block captured(const std::function<void()>& work) {
    Block outer = std::exchange(out_, {});
    work();
    return std::exchange(out_, std::move(outer));
  }

  /// The value alone, with no derivative taken that only its change would need.
  const Expr* plain(const Expr* expr) {
    if (!has_effects(expr)) return expr;
    return dual(expr).value;
  }

  Dual dual(const Expr* expr) {
    if (!activity_.is_active(expr) && !has_effects(expr)) return {expr};
    Builder build = at(expr->place);
    if (expr->stores()) return store(*expr);
    switch (expr->kind) {
      case ExprKind::variable:
        return {expr, build.use(shadow(expr->variable))};
      case ExprKind::binary:
        return binary(*expr);
      case ExprKind::conditional:
        return choice(*expr);
      case ExprKind::call:
        return call(*expr);
      case ExprKind::builtin:
      case ExprKind::external_call:
        return builtin(*expr);
      default:
        return linear(*expr);
    }
  }

  std::vector<Dual> operands(const Expr& expr) {
    std::vector<Dual> parts;
    const bool is_active = activity_.is_active(&expr);
    for (const Expr* operand : expr.operands) {
      parts.push_back(is_active ? dual(operand) : Dual{plain(operand)});
    }
    return parts;
  }

  const Expr* rebuilt(const Expr& expr, const std::vector<Dual>& parts) {
    Exprs values;
    for (const Dual& part : parts) values.push_back(part.value);
    return at(expr.place).with_operands(expr, values);
  }

  /// What does to changes as it does to values: parts, lists, casts, signs and pointer arithmetic.
  Dual linear(const Expr& expr) {
    std::vector<Dual> parts = operands(expr);
    if (expr.type->is(TypeKind::void_type)) return {};
    const Expr* value = rebuilt(expr, parts);
    if (std::ranges::none_of(parts, [](Dual part) { return part.change != nullptr; }))
      return {value};
    for (Dual& part : parts) {
      if (holds_reals(part.value->type)) part.value = change_or_zero(part);
    }
    return {value, rebuilt(expr, parts)};
  }

  Dual arithmetic(Place place, Op op, Dual left, Dual right) {
    Builder build = at(place);
    const Expr* value = named(build.binary(op, left.value, right.value));
    return {value, named(change_of_arithmetic(build, op, left, right, value))};
  }

  Dual binary(const Expr& expr) {
    Builder build = at(expr.place);
    if (expr.op == Op::comma) {
      discard(expr[0]);
      return dual(expr[1]);
    }
    if (expr.op == Op::logical_and || expr.op == Op::logical_or) {
      const auto truth = [&](const Expr* part) {
        return build.unary(Op::logical_not, build.unary(Op::logical_not, plain(part)));
      };
      const Expr* result = declared(expr.place, bool_type(), truth(expr[0]));
      const Expr* goes_on =
          expr.op == Op::logical_and ? result : build.unary(Op::logical_not, result);
      Block second = captured([&] { emit(build.assign(result, truth(expr[1]))); });
      out_.push_back(build.when(goes_on, std::move(second)));
      return {result};
    }
    if (expr.type->is_pointer() || !activity_.is_active(&expr)) return linear(expr);
    const std::vector<Dual> parts = operands(expr);
    return arithmetic(expr.place, expr.op, parts[0], parts[1]);
  }

  Dual choice(const Expr& expr) {
    Builder build = at(expr.place);
    const Expr* condition = named(plain(expr[0]));
    std::array<Dual, 2> arms;
    std::array<Block, 2> work;
    for (const int i : {0, 1}) work[i] = captured([&] { arms[i] = dual(expr[1 + i]); });
    const bool is_active = activity_.is_active(&expr);
    Dual result;
    if (!expr.type->is(TypeKind::void_type)) {
      if (work[0].empty() && work[1].empty()) {
        return {named(build.conditional(condition, arms[0].value, arms[1].value)),
                is_active ? named(build.conditional(condition, change_or_zero(arms[0]),
                                                    change_or_zero(arms[1])))
                          : nullptr};
      }
      result.value = declared(expr.place, expr.type);
      if (is_active) result.change = declared(expr.place, expr.type);
      for (const int i : {0, 1}) {
        work[i].push_back(build.evaluate(build.assign(result.value, arms[i].value)));
        if (!is_active) continue;
        work[i].push_back(build.evaluate(build.assign(result.change, change_or_zero(arms[i]))));
      }
    }
    out_.push_back(build.when(condition, work[0]));
    out_.back()->otherwise = work[1];
    return result;
  }

  /// Changes are stored before values, since they are written in terms of the old values.
  Dual store(const Expr& expr) {
    Builder build = at(expr.place);
    const bool is_active = activity_.is_active(expr[0]);
    Dual source{build.integer(1)};
    if (expr.is(ExprKind::assign)) source = is_active ? dual(expr[1]) : Dual{plain(expr[1])};
    const Dual target = dual(expr[0]);
    Dual before;
    if (expr.is(ExprKind::post_step)) before = {named(target.value), named(target.change)};
    if (expr.op != Op::none && is_active && !expr.type->is_pointer()) {
      source = arithmetic(expr.place, expr.op, target, source);
    } else if (expr.op != Op::none) {
      source = {build.binary(expr.op, target.value, source.value),
                is_active ? build.binary(expr.op, target.change, source.value) : nullptr};
    }
    if (is_active) emit(build.assign(target.change, change_or_zero(source)));
    emit(build.assign(target.value, source.value));
    return expr.is(ExprKind::post_step) ? before : target;
  }

  Dual builtin(const Expr& expr) {
    const std::vector<Dual> parts = operands(expr);
    const Expr* value = rebuilt(expr, parts);
    if (expr.type->is(TypeKind::void_type)) {
      emit(value);
      return {};
    }
    value = named(value);
    if (!activity_.is_active(&expr)) return {value};
    Builder build = at(expr.place);
    if (expr.text == "load_streaming")
      return {value, build.unary(Op::dereference, parts[0].change)};
    return {value, named(change_of_builtin(build, expr.text, parts, value))};
  }

  Dual call(const Expr& expr) {
    Builder build = at(expr.place);
    const auto found = activity_.calls.find(&expr);
    const Activity* callee = found == activity_.calls.end() ? nullptr : found->second;
    const Function& function = *expr.function;
    Exprs arguments;
    for (std::size_t i = 0; i < expr.operands.size(); ++i) {
      if (callee == nullptr || !callee->variables.contains(function.parameters[i])) {
        arguments.push_back(plain(expr[i]));
        continue;
      }
      const Dual argument = dual(expr[i]);
      arguments.insert(arguments.end(), {argument.value, change_or_zero(argument)});
    }
    const Expr* change = nullptr;
    if (callee != nullptr && callee->has_active_result) {
      change = declared(expr.place, change_type(function));
      arguments.push_back(build.unary(Op::address, change));
    }
    const Expr* value =
        build.call(callee == nullptr ? expr.function : mode_.derivative(*callee), arguments);
    if (expr.type->is(TypeKind::void_type)) {
      emit(value);
      return {};
    }
    if (!function.result->is(TypeKind::reference)) return {named(value), change};
    return {declared(expr.place, function.result, value),
            change == nullptr ? nullptr : build.unary(Op::dereference, change)};
  }

  void discard(const Expr* expr) {
    if (expr == nullptr) return;
    if (touches_shadows(expr)) {
      dual(expr);
    } else {
      emit(expr);
    }
  }

  // Statements.

  Block block(const Block& statements) {
    return captured([&] {
      for (const Stmt* original : statements) {
        for (const Expr* root : own_expressions(*original)) {
          for_each_expression(root, [&](const Expr& expr) { check(expr); });
        }
        if (original->is(StmtKind::declaration)) {
          declaration(*original);
          continue;
        }
        // Temporaries get a scope of their own, since no jump may pass their declarations.
        const Block parts = captured([&] { statement(*original); });
        out_.push_back(parts.size() == 1 && !parts[0]->is(StmtKind::declaration)
                           ? parts[0]
                           : at(original->place).statement(StmtKind::block, parts));
      }
    });
  }

  const Expr* tested(const Expr* condition) {
    return touches_shadows(condition) ? plain(condition) : condition;
  }

  void declaration(const Stmt& original) {
    Builder build = at(original.place);
    const Expr* value = original.value;
    if (activity_.variables.contains(original.variable)) {
      const Dual initial = value == nullptr ? Dual{} : dual(value);
      value = initial.value;
      out_.push_back(build.declare(shadow(original.variable),
                                   value == nullptr ? nullptr : change_or_zero(initial)));
    } else {
      value = tested(value);
    }
    out_.push_back(build.declare(original.variable, value));
  }

  void statement(const Stmt& original) {
    if (original.is(StmtKind::expression)) return discard(original.value);
    Stmt& copy = program_.nodes.statements.emplace_back(original);
    if (original.is_loop()) return loop(copy);
    if (original.is(StmtKind::atomic) &&
        find_expression(original.body, [&](const Expr& expr) { return touches_shadows(&expr); })) {
      program_.fail(original.place, "cannot differentiate an @atomic update");
    }
    if (original.is(StmtKind::return_value) && result_change_ != nullptr) {
      Builder build = at(original.place);
      const Dual result = dual(original.value);
      const Expr* change = activity_.function->result->is(TypeKind::reference)
                               ? build.unary(Op::address, change_or_zero(result))
                               : change_or_zero(result);
      emit(build.assign(build.unary(Op::dereference, build.use(result_change_)), change));
      copy.value = result.value;
    } else {
      copy.value = tested(original.value);
    }
    copy.condition = tested(original.condition);
    copy.body = block(original.body);
    copy.otherwise = block(original.otherwise);
    out_.push_back(&copy);
  }

  /// A head that involves shadows moves into the body, where `continue` still reaches it:
  /// `for (bool again = false;; again = true) { if (again) step; if (!condition) break; body }`
  void loop(Stmt& copy) {
    Builder build = at(copy.place);
    copy.body = block(copy.body);
    const bool moves_head = touches_shadows(copy.condition) || touches_shadows(copy.step);
    if (moves_head || touches_shadows(copy.value) || activity_.variables.contains(copy.variable)) {
      copy.variable != nullptr ? declaration(copy) : discard(copy.value);
      copy.variable = nullptr;
      copy.value = nullptr;
    }
    out_.push_back(&copy);
    if (!moves_head) return;

    copy.variable = build.variable("again", bool_type());
    const Expr* again = build.use(copy.variable);
    const Block test = captured([&] {
      if (copy.condition == nullptr) return;
      const Expr* ends = build.unary(Op::logical_not, plain(copy.condition));
      out_.push_back(build.when(ends, {build.statement(StmtKind::break_out)}));
    });
    copy.body = {build.when(again, captured([&] { discard(copy.step); })),
                 copy.is(StmtKind::do_loop) ? build.when(again, test)
                                            : build.statement(StmtKind::block, test),
                 build.statement(StmtKind::block, copy.body)};
    copy.kind = StmtKind::for_loop;
    copy.value = build.zero(bool_type());
    copy.condition = nullptr;
    copy.step = build.assign(again, build.constant({ScalarKind::boolean, 1}));
    copy.loop = {};
  }

  ForwardMode& mode_;
  Program& program_;
  const Activity& activity_;
  Variable* result_change_ = nullptr;
  Block out_;
};

Function* ForwardMode::derivative(const Activity& activity) {
  Function*& known = derivatives_[&activity];
  if (known == nullptr) known = Writer(*this, activity).write();
  return known;
}

}  // namespace kiln::okl
