#include "okl/derivative/straighten.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "okl/derivative/tape.hpp"
#include "okl/tree/builtins.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

constexpr std::int64_t max_steps = 1'000'000;
constexpr int max_depth = 1000;

struct Cells;

/// A number, or else an address. The value of an array or a struct is the address of its parts.
struct Datum {
  const Expr* number = nullptr;
  Cells* object = nullptr;
  std::int64_t offset = 0;

  [[nodiscard]] Datum moved(std::int64_t bytes) const { return {nullptr, object, offset + bytes}; }
};

struct Cells {
  std::map<std::int64_t, Datum> cells;  ///< Numbers and pointers, by their offset in bytes.
  Variable* parameter = nullptr;        ///< Set for the caller's memory.
};

class Executor {
 public:
  Executor(Program& program, Place place) : build_(program, place), tape_(build_) {}

  Block run(const Function& function, const Variables& changes) {
    std::vector<Cells*> outputs;
    for (Variable* parameter : function.parameters) {
      const Datum memory = fresh();
      memory.object->parameter = parameter;
      if (!parameter->type->element->is_const) outputs.push_back(memory.object);
      store(parameter->type, places_[parameter] = fresh(), memory);
    }
    execute(function.body);
    Block stores;
    for (const Cells* output : outputs) {
      for (const auto& [offset, datum] : output->cells) {
        need(datum.number != nullptr);
        stores.push_back(build_.evaluate(build_.assign(outside(*output, offset), datum.number)));
      }
    }
    return tape_.finish(stores, changes);
  }

 private:
  enum class Flow : std::uint8_t { onward, broken, continued, returned };

  /// Counts one step of work, and one level of this class's recursion while it lives.
  struct Step {
    explicit Step(Executor& executor) : depth(executor.depth_) {
      need(++executor.steps_ < max_steps && ++depth < max_depth);
    }
    ~Step() { --depth; }
    int& depth;
  };

  static std::int64_t bytes(const Type* type) { return static_cast<std::int64_t>(size_of(type)); }
  static bool is_aggregate(const Type* type) { return type->is_array() || type->record != nullptr; }

  Datum fresh() { return {nullptr, &objects_.emplace_back(), 0}; }

  /// The number at `offset` in what a parameter points to.
  const Expr* outside(const Cells& object, std::int64_t offset) {
    need(offset >= 0);
    const Expr* part = build_.use(object.parameter);
    do {
      if (const Record* record = part->type->record) {
        const auto field = std::find_if(
            record->fields.rbegin(), record->fields.rend(),
            [&](const Field& each) { return static_cast<std::int64_t>(each.offset) <= offset; });
        need(!record->is_union && field != record->fields.rend());
        part = build_.member(part, field->name);
        offset -= static_cast<std::int64_t>(field->offset);
      } else {
        const std::int64_t size = bytes(part->type->element);
        need(size > 0);
        part = build_.index(part, build_.integer(offset / size));
        offset %= size;
      }
    } while (is_aggregate(part->type));
    need(part->type->is_scalar() && offset == 0);
    return part;
  }

  /// What was never set reads as zero.
  Datum load(const Type* type, Datum from) {
    need(from.object != nullptr && (type->is_scalar() || type->is_pointer() || is_aggregate(type)));
    if (is_aggregate(type)) return from;
    Cells& object = *from.object;
    if (!object.cells.contains(from.offset)) {
      if (object.parameter == nullptr) return zero(type);
      object.cells[from.offset] = {tape_.name(outside(object, from.offset))};
    }
    const Datum datum = object.cells[from.offset];
    need((datum.number != nullptr ? datum.number->type->scalar : ScalarKind::none) == type->scalar);
    return datum;
  }

  Datum zero(const Type* type) {
    return type->is_scalar() ? Datum{tape_.record(build_.zero(type))} : Datum{};
  }

  void store(const Type* type, Datum to, Datum datum) {
    const Step step(*this);
    need(to.object != nullptr && !type->is_vector());
    const auto copy = [&](const Type* part, std::int64_t offset) {
      store(part, to.moved(offset), load(part, datum.moved(offset)));
    };
    if (type->record != nullptr) {
      need(!type->record->is_union);
      for (const Field& field : type->record->fields) {
        copy(field.type, static_cast<std::int64_t>(field.offset));
      }
    } else if (type->is_array()) {
      for (std::int64_t i = 0; i < type->extent; ++i) copy(type->element, i * bytes(type->element));
    } else {
      to.object->cells[to.offset] = converted(type, datum);
    }
  }

  Datum converted(const Type* type, Datum datum) {
    if (!type->is_scalar()) {
      need(datum.number == nullptr || datum.number->integer() == 0);
      return {nullptr, datum.object, datum.offset};
    }
    need(datum.number != nullptr);
    return {tape_.cast(scalar_type(type->scalar), datum.number)};
  }

  /// Where a new variable or parameter lives, given its initial value.
  Datum bound(const Type* type, const Expr* initial) {
    if (type->is(TypeKind::reference)) {
      if (same_type(type->element, initial->type)) return place(initial);
      type = type->element;
    }
    const Datum where = fresh();
    if (initial != nullptr) store(type, where, value(initial));
    return where;
  }

  const Expr* number(const Expr* expr) {
    const Expr* result = value(expr).number;
    need(result != nullptr);
    return result;
  }

  Value known(const Expr* expr) {
    const Expr* result = number(expr);
    need(result->is(ExprKind::constant));
    return result->value;
  }

  Datum place(const Expr* expr) {
    const Step step(*this);
    const Exprs& operands = expr->operands;
    if (expr->is(ExprKind::variable)) {
      const Variable* variable = expr->variable;
      if (!places_.contains(variable)) {
        need(variable->storage == Storage::file && innermost(variable->type)->is_const);
        places_[variable] = bound(variable->type, variable->value);
      }
      return places_[variable];
    }
    if (expr->is(ExprKind::unary, Op::dereference)) return value(operands[0]);
    if (expr->is(ExprKind::index)) {
      need(operands[0]->type->points());
      const Datum base = value(operands[0]);
      return base.moved(entries(known(operands[1])) * bytes(expr->type));
    }
    if (expr->is(ExprKind::member)) {
      const Record* record = operands[0]->type->record;
      need(record != nullptr && !record->is_union);
      const auto field = std::ranges::find(record->fields, expr->text, &Field::name);
      return value(operands[0]).moved(static_cast<std::int64_t>(field->offset));
    }
    if (expr->is(ExprKind::call) && expr->function->result->is(TypeKind::reference)) {
      return call(*expr);
    }
    return bound(expr->type, expr);
  }

  static std::int64_t entries(Value count) {
    need(count.integer > -max_steps && count.integer < max_steps);
    return count.integer;
  }

  Datum call(const Expr& expr) {
    const Function& callee = *expr.function;
    need(callee.is_defined);
    std::vector<Datum> arguments;
    for (std::size_t i = 0; i < expr.operands.size(); ++i) {
      arguments.push_back(bound(callee.parameters[i]->type, expr[i]));
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) places_[callee.parameters[i]] = arguments[i];
    const Type* outer = std::exchange(result_type_, callee.result);
    const Flow flow = execute(callee.body);
    need(flow == Flow::returned || callee.result->is(TypeKind::void_type));
    result_type_ = outer;
    return result_;
  }

  Datum binary(Op op, const Type* type, Datum left, Datum right) {
    if (left.number != nullptr && right.number != nullptr) {
      // An integer division could trap where a condition has guarded it.
      const bool divides = op == Op::divide || op == Op::remainder;
      const bool may_trap =
          divides && left.number->type->is_integer() && right.number->type->is_integer();
      need(!may_trap || right.number->integer().value_or(0) != 0);
      return {tape_.binary(op, left.number, right.number)};
    }
    if (left.number != nullptr) std::swap(left, right);
    need(type->is_pointer() && right.number != nullptr && right.number->is(ExprKind::constant));
    const std::int64_t distance = entries(right.number->value) * bytes(type->element);
    return left.moved(op == Op::add ? distance : -distance);
  }

  Datum assign(const Expr& expr) {
    Datum datum =
        expr.is(ExprKind::assign) ? value(expr[1]) : Datum{tape_.record(build_.integer(1))};
    const Datum to = place(expr[0]);
    const Datum before = expr.op == Op::none ? Datum{} : load(expr.type, to);
    if (expr.op != Op::none) datum = binary(expr.op, expr.type, before, datum);
    store(expr.type, to, datum);
    return expr.is(ExprKind::post_step) ? before : load(expr.type, to);
  }

  Datum list(const Expr& expr) {
    need(is_aggregate(expr.type) && (expr.type->is_array() || !expr.type->record->is_union));
    const Datum whole = fresh();
    for (std::size_t i = 0; i < expr.operands.size(); ++i) {
      const Record* record = expr.type->record;
      const Type* type = record != nullptr ? record->fields[i].type : expr.type->element;
      const std::size_t offset = record != nullptr ? record->fields[i].offset : i * size_of(type);
      store(type, whole.moved(static_cast<std::int64_t>(offset)), value(expr[i]));
    }
    return whole;
  }

  /// `?:`, `&&` and `||`. Where the data decide, both sides are computed, so they may only compute.
  Datum branch(const Expr& expr) {
    const Expr* first = number(expr[0]);
    if (first->is(ExprKind::constant)) {
      const bool holds = first->value.is_true();
      if (expr.is(ExprKind::conditional)) return converted(expr.type, value(expr[holds ? 1 : 2]));
      return converted(expr.type, {holds == (expr.op == Op::logical_or) ? first : number(expr[1])});
    }
    Exprs parts{first};
    for (std::size_t i = 1; i < expr.operands.size(); ++i) {
      need(find_expression(expr[i], [](const Expr& part) {
             return part.stores() || part.is(ExprKind::call);
           }) == nullptr);
      parts.push_back(number(expr[i]));
    }
    if (parts.size() == 3 && parts[1] == parts[2]) return converted(expr.type, {parts[1]});
    return {tape_.record(build_.with_operands(expr, parts))};
  }

  Datum value(const Expr* expr) {
    const Step step(*this);
    if (expr->stores()) return assign(*expr);
    if (expr->is(ExprKind::conditional) || expr->op == Op::logical_and ||
        expr->op == Op::logical_or) {
      return branch(*expr);
    }
    switch (expr->kind) {
      case ExprKind::constant:
        return {tape_.record(build_.constant(expr->value))};
      case ExprKind::variable:
      case ExprKind::index:
      case ExprKind::member:
        return load(expr->type, place(expr));
      case ExprKind::unary:
        if (expr->op == Op::dereference) return load(expr->type, place(expr));
        if (expr->op == Op::address) return place(expr->operands[0]);
        break;
      case ExprKind::binary: {
        const Datum left = value(expr->operands[0]);
        const Datum right = value(expr->operands[1]);
        return expr->op == Op::comma ? right : binary(expr->op, expr->type, left, right);
      }
      case ExprKind::cast: {
        const Datum operand = value(expr->operands[0]);
        need(!expr->type->is_vector());
        return expr->type->is(TypeKind::void_type) ? Datum{} : converted(expr->type, operand);
      }
      case ExprKind::list:
        return list(*expr);
      case ExprKind::call: {
        const Datum result = call(*expr);
        return expr->type->is(TypeKind::void_type) ? Datum{} : load(expr->type, result);
      }
      default:
        need(expr->is(ExprKind::builtin) && expr->type->is_scalar() && !is_collective(*expr));
    }
    Exprs numbers;
    for (const Expr* operand : expr->operands) numbers.push_back(number(operand));
    return {tape_.record(build_.with_operands(*expr, numbers))};
  }

  Flow loop(const Stmt& statement) {
    const auto goes_on = [&] {
      return statement.condition == nullptr || known(statement.condition).is_true();
    };
    for (bool is_due = statement.is(StmtKind::do_loop); is_due || goes_on(); is_due = false) {
      const Flow flow = execute(statement.body);
      if (flow == Flow::returned) return flow;
      if (flow == Flow::broken) break;
      if (statement.step != nullptr) value(statement.step);
    }
    return Flow::onward;
  }

  Flow execute(const Stmt& statement) {
    if (statement.is(StmtKind::return_value)) {
      if (statement.value != nullptr) result_ = bound(result_type_, statement.value);
      return Flow::returned;
    }
    if (statement.variable != nullptr) {
      places_[statement.variable] = bound(statement.variable->type, statement.value);
    } else if (statement.value != nullptr) {
      value(statement.value);
    }
    if (statement.is_loop()) return loop(statement);
    if (statement.is(StmtKind::block)) return execute(statement.body);
    if (statement.is(StmtKind::if_else)) {
      return execute(known(statement.condition).is_true() ? statement.body : statement.otherwise);
    }
    if (statement.is(StmtKind::break_out)) return Flow::broken;
    if (statement.is(StmtKind::continue_loop)) return Flow::continued;
    need(statement.is(StmtKind::declaration) || statement.is(StmtKind::expression));
    return Flow::onward;
  }

  Flow execute(const Block& block) {
    const Step step(*this);
    for (const Stmt* statement : block) {
      if (const Flow flow = execute(*statement); flow != Flow::onward) return flow;
    }
    return Flow::onward;
  }

  Builder build_;
  Tape tape_;
  std::deque<Cells> objects_;
  std::unordered_map<const Variable*, Datum> places_;
  const Type* result_type_ = void_type();
  Datum result_;  ///< Where the last function to return has left its result.
  std::int64_t steps_ = 0;
  int depth_ = 0;
};

}  // namespace

std::optional<std::int64_t> straighten(Program& program, Function& function,
                                       const Variables& changes) {
  try {
    function.body = Executor(program, function.place).run(function, changes);
  } catch (const NotStraight&) {
    return std::nullopt;
  }
  std::int64_t flops = 0;
  for_each_expression(function.body, [&](const Expr& expr) {
    if (is_floating(expr.type->scalar) && (expr.is(ExprKind::binary) || expr.is(ExprKind::builtin)))
      ++flops;
  });
  return flops;
}

}  // namespace kiln::okl
