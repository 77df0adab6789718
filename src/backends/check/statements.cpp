#include <utility>

#include "backends/check/interpreter.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::check {

using okl::Stmt;
using okl::StmtKind;

namespace {

bool holds(const okl::Block& block, const Stmt* target) {
  return find_statement(block, [&](const Stmt& each) { return &each == target; }) != nullptr;
}

/// The label of `block` for `value`, or with none its default; null if there is no such label.
const Stmt* find_case(const okl::Block& block, std::optional<okl::Value> value) {
  for (const Stmt* each : block) {
    if (each->is(StmtKind::case_label) && (each->value != nullptr) == value.has_value() &&
        (!value || convert(each->value->value, value->kind).integer == value->integer)) {
      return each;
    }
    if (each->is(StmtKind::switch_on)) continue;
    for (const okl::Block* inside : {&each->body, &each->otherwise}) {
      if (const Stmt* found = find_case(*inside, value)) return found;
    }
  }
  return nullptr;
}

}  // namespace

Interpreter::Flow Interpreter::execute(const okl::Block& block) {
  for (std::size_t i = 0; i < block.size();) {
    const Stmt& statement = *block[i++];
    if (target_ == &statement) target_ = nullptr;
    if (target_ != nullptr && !holds(statement.body, target_) &&
        !holds(statement.otherwise, target_)) {
      continue;
    }
    const Flow flow = execute(statement);
    if (flow == Flow::jump && holds(block, target_)) {
      i = 0;
    } else if (flow != Flow::next) {
      return flow;
    }
  }
  return Flow::next;
}

Interpreter::Flow Interpreter::execute(const Stmt& statement) {
  const std::size_t in_use = temporaries_in_use_;
  const Flow flow = dispatch(statement);
  temporaries_in_use_ = in_use;
  return flow;
}

// While a jump is under way, only the statements that hold its target get here.
Interpreter::Flow Interpreter::dispatch(const Stmt& statement) {
  switch (statement.kind) {
    case StmtKind::atomic:  // What needed protecting has become built-in calls.
    case StmtKind::block:
      return execute(statement.body);
    case StmtKind::declaration:
      declare(*statement.variable, statement.value);
      break;
    case StmtKind::expression:
      evaluate(*statement.value);
      break;
    case StmtKind::if_else: {
      const bool taken =
          target_ != nullptr ? holds(statement.body, target_) : test(statement.condition);
      return execute(taken ? statement.body : statement.otherwise);
    }
    case StmtKind::for_loop:
    case StmtKind::do_loop:
      return statement.is_parallel() ? parallel_loop(statement) : sequential_loop(statement);
    case StmtKind::switch_on:
      return switch_on(statement);
    case StmtKind::go_to:
      target_ = find_statement(function_->body, [&](const Stmt& each) {
        return each.is(StmtKind::label) && each.text == statement.text;
      });
      if (target_ == nullptr) objects_.fail(statement.place, "there is no such label");
      return Flow::jump;
    case StmtKind::break_out:
      return Flow::leave_loop;
    case StmtKind::continue_loop:
      return Flow::continue_loop;
    case StmtKind::return_value:
      if (statement.value != nullptr) result_ = operand_for(function_->result, *statement.value);
      return Flow::leave_function;
    case StmtKind::barrier:
      timeline_.barrier(statement.fence);
      break;
    default:
      break;
  }
  return Flow::next;
}

bool Interpreter::test(const okl::Expr* condition) {
  const std::size_t in_use = temporaries_in_use_;
  const bool result = condition == nullptr || is_true(*condition);
  temporaries_in_use_ = in_use;
  return result;
}

void Interpreter::start_loop(const Stmt& loop) {
  if (loop.variable != nullptr) {
    declare(*loop.variable, loop.value);
  } else if (loop.value != nullptr) {
    evaluate(*loop.value);
  }
}

Interpreter::Flow Interpreter::sequential_loop(const Stmt& loop) {
  bool skips_test = target_ != nullptr || loop.is(StmtKind::do_loop);
  if (target_ == nullptr) start_loop(loop);
  const std::size_t in_use = temporaries_in_use_;
  while (std::exchange(skips_test, false) || test(loop.condition)) {
    const Flow flow = execute(loop.body);
    if (flow == Flow::leave_loop) break;
    if (flow == Flow::leave_function || flow == Flow::jump) return flow;
    if (loop.step != nullptr) evaluate(*loop.step);
    temporaries_in_use_ = in_use;
  }
  return Flow::next;
}

Interpreter::Flow Interpreter::parallel_loop(const Stmt& loop) {
  if (timeline_.depth() == 0) {
    launch_ = &loop;
    check_shared_size(loop);
  }
  start_loop(loop);
  const Address counter = variable_address(*loop.variable, loop.place);
  for (std::int32_t ordinal = 0; test(loop.condition); ++ordinal) {
    timeline_.enter(loop, ordinal, fetch(counter, loop.variable->type, loop.place).integer);
    if (loop.loop.sizes_group) timeline_.widen_group();
    execute(loop.body);
    timeline_.leave();
    evaluate(*loop.step);
  }
  if (loop.is_inner() && !timeline_.in_inner_loop()) check_group_size(loop);
  return Flow::next;
}

Interpreter::Flow Interpreter::switch_on(const Stmt& statement) {
  if (target_ == nullptr) {
    const okl::Value value = evaluate(*statement.condition);
    target_ = find_case(statement.body, convert(value, common_kind(value.kind, value.kind)));
    if (target_ == nullptr) target_ = find_case(statement.body, std::nullopt);
    if (target_ == nullptr) return Flow::next;
  }
  const Flow flow = execute(statement.body);
  return flow == Flow::leave_loop ? Flow::next : flow;
}

void Interpreter::check_shared_size(const Stmt& outer) {
  std::size_t bytes = 0;
  const okl::Variable* largest = nullptr;
  for_each_statement(outer.body, [&](const Stmt& statement) {
    const okl::Variable* variable = statement.variable;
    if (variable == nullptr || variable->storage != okl::Storage::shared) return;
    bytes = okl::round_up(bytes, alignment_of(variable->type)) + size_of(variable->type);
    if (largest == nullptr || size_of(variable->type) > size_of(largest->type)) largest = variable;
  });
  if (bytes <= limits_.shared_bytes) return;
  objects_.fail(
      largest->place,
      fmt::format("a group needs {} bytes of @shared memory, {} of them for '{}', but the "
                  "limit is {}",
                  bytes, size_of(largest->type), largest->name, limits_.shared_bytes));
}

void Interpreter::check_group_size(const Stmt& inner) {
  const auto& size = timeline_.group_size();
  const auto refuse = [&](const std::string& limit) {
    objects_.fail(inner.place, fmt::format("a group of {} x {} x {} threads is larger than {}",
                                           size[0], size[1], size[2], limit));
  };
  if (size[0] * size[1] * size[2] > limits_.group_size) {
    refuse(fmt::format("the {} that a GPU allows", limits_.group_size));
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (size[axis] > limits_.group_extents[axis]) {
      refuse(
          fmt::format("the {} that a GPU allows along axis {}", limits_.group_extents[axis], axis));
    }
    const int promised = launch_->loop.hints.max_size[axis];
    if (promised > 0 && size[axis] > promised) {
      refuse(fmt::format("the {} that @max_inner_dims gives for axis {}", promised, axis));
    }
  }
}

}  // namespace kiln::check
