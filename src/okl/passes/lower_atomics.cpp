#include <algorithm>

#include "okl/analysis/effects.hpp"
#include "okl/dialects/dialect.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/builder.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// `target = target <operation> value`.
struct Update {
  std::string_view operation;
  const Expr* target = nullptr;
  const Expr* value = nullptr;
};

std::string_view operation_for(Op op) {
  switch (op) {
    case Op::none:
      return "atomic_exchange";
    case Op::add:
    case Op::subtract:
      return "atomic_add";
    case Op::multiply:
      return "atomic_multiply";
    case Op::divide:
      return "atomic_divide";
    case Op::bit_and:
      return "atomic_and";
    case Op::bit_or:
      return "atomic_or";
    case Op::bit_xor:
      return "atomic_xor";
    default:
      return "";
  }
}

std::optional<Update> as_update(Program& program, const Stmt& statement) {
  if (!statement.is(StmtKind::expression) || !statement.value->stores()) return std::nullopt;
  const Expr& store = *statement.value;
  Builder build(program, store.place);
  Update update{operation_for(store.op), store[0],
                store.is(ExprKind::assign) ? store[1] : build.integer(1)};
  Op op = store.op;
  if (const Expr& right = *update.value; op == Op::none && right.operands.size() == 2) {
    const bool is_first = same_expression(right[0], update.target);
    const bool commutes = right.op != Op::subtract && right.op != Op::divide;
    if (is_first || (commutes && same_expression(right[1], update.target))) {
      op = right.op;
      update.value = right[is_first ? 1 : 0];
      update.operation = right.is(ExprKind::binary) ? operation_for(op) : "";
      if (right.is_builtin("min") || right.is_builtin("fmin")) update.operation = "atomic_min";
      if (right.is_builtin("max") || right.is_builtin("fmax")) update.operation = "atomic_max";
    }
  }
  const Type* type = update.target->type;
  const auto is_target = [&](const Expr& part) { return same_expression(&part, update.target); };
  if (update.operation.empty() || !type->is_scalar() || size_of(type) < 4 ||
      (type->is_integer() && !update.value->type->is_integer()) ||
      find_expression(update.value, is_target) != nullptr) {
    return std::nullopt;
  }
  update.value = build.cast(type, update.value);
  if (op == Op::subtract) update.value = build.unary(Op::negate, update.value);
  return update;
}

/// The block as updates that may each be atomic by itself; none if it cannot be.
std::vector<Update> as_updates(Program& program, const Effects& effects, Stmt* block) {
  std::vector<Update> updates;
  for (const Stmt* statement : block->body) {
    const auto update = as_update(program, *statement);
    if (!update) return {};
    updates.push_back(*update);
  }
  if (updates.size() == 1) return updates;
  const Accesses all = effects.of(Block{block});
  const auto reads_a_target = [&](const Object& read) { return all.atomics.contains(read); };
  const auto commutes = [&](const Update& update) {
    return update.operation != "atomic_exchange" &&
           std::none_of(updates.begin(), updates.end(), [&](const Update& other) {
             return other.operation != update.operation &&
                    same_expression(other.target, update.target);
           });
  };
  const bool is_separable = std::all_of(updates.begin(), updates.end(), commutes) &&
                            std::none_of(all.reads.begin(), all.reads.end(), reads_a_target);
  return is_separable ? updates : std::vector<Update>{};
}

}  // namespace

void lower_atomics(const PassContext& context, Function& function) {
  const auto is_atomic = [](const Stmt& statement) { return statement.is(StmtKind::atomic); };
  if (find_statement(function.body, is_atomic) == nullptr) return;
  Program& program = context.program;
  const Effects effects(function);
  rewrite_statements(function.body, [&](Stmt* statement, Block& out) {
    if (!is_atomic(*statement)) return out.push_back(statement);
    if (const Stmt* jump = find_jump_out(statement->body)) {
      program.fail(jump->place, "cannot jump out of an @atomic block");
    }
    const bool is_gpu = context.dialect.is_gpu;
    const Objects written = effects.of(statement->body).writes;
    const auto is_contended = [&](const Object& object) {
      return is_gpu ? !object.is_private() : object.is_global() && context.dialect.has_threads;
    };
    if (std::none_of(written.begin(), written.end(), is_contended)) {
      statement->fence = Fence::shared_memory;
      return out.push_back(statement);
    }
    const std::vector<Update> updates = as_updates(program, effects, statement);
    if (updates.empty() && is_gpu) {
      program.fail(statement->place,
                   "a GPU cannot do this atomically; it can do independent updates of 32-bit and "
                   "64-bit numbers by =, +=, -=, *=, /=, &=, |=, ^=, ++, --, min and max");
    }
    if (updates.empty()) out.push_back(statement);
    for (const Update& update : updates) {
      Builder build(program, update.target->place);
      const Expr* address = build.unary(Op::address, update.target);
      out.push_back(
          build.evaluate(build.builtin(update.operation, void_type(), {address, update.value})));
    }
  });
}

}  // namespace kiln::okl
