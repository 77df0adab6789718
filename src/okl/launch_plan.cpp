#include "okl/launch_plan.hpp"

#include <algorithm>
#include <cstring>

#include "okl/tree/walk.hpp"
#include "support/fail.hpp"

namespace kiln::okl {

/// Host code cannot recurse, so every variable has a fixed offset in one frame.
struct LaunchPlan::Program {
  std::shared_ptr<const okl::Program> tree;
  const Function* kernel = nullptr;
  std::vector<Function*> devices;
  std::int64_t max_axis_threads = 0;
  std::vector<std::uint32_t> offsets;  ///< By `Variable::id`.
  std::size_t frame_bytes = 0;
};

namespace {

constexpr std::size_t max_frame_bytes = std::size_t{1} << 20;

/// Room for `count` objects, on the stack if they are few.
template <class T, std::size_t few>
class Scratch {
 public:
  explicit Scratch(std::size_t count) : many_(count > few ? count : 0) {}
  T* data() { return many_.empty() ? few_.data() : many_.data(); }

 private:
  alignas(16) std::array<T, few> few_;
  std::vector<T> many_;
};

/// A pointer is held as an unsigned integer.
ScalarKind kind_of(const Type* type) {
  return type->is_pointer() ? ScalarKind::uint64 : type->scalar;
}

Value load(const std::byte* at, const Type* type) {
  const ScalarKind kind = kind_of(type);
  Value value{kind};
  if (kind == ScalarKind::float64) {
    std::memcpy(&value.real, at, sizeof(double));
  } else if (kind == ScalarKind::float32) {
    float single = 0;
    std::memcpy(&single, at, sizeof single);
    value.real = single;
  } else {
    std::memcpy(&value.integer, at, size_of(kind));  // Every supported host is little-endian.
    value = convert({ScalarKind::int64, value.integer}, kind);
  }
  return value;
}

Value store(std::byte* at, const Type* type, Value value) {
  value = convert(value, kind_of(type));
  const auto single = static_cast<float>(value.real);
  const void* bits = &value.integer;
  if (value.kind == ScalarKind::float32) bits = &single;
  if (value.kind == ScalarKind::float64) bits = &value.real;
  std::memcpy(at, bits, size_of(value.kind));
  return value;
}

class Interpreter {
 public:
  Interpreter(const LaunchPlan::Program& plan, std::byte* frame,
              const std::function<void(const Launch&)>& launch)
      : plan_(plan), frame_(frame), launch_(launch) {}

  /// How a block ended: by `break`, `continue` or `return`, or else as `StmtKind::block`.
  StmtKind run(const Block& block, std::size_t first = 0) {
    for (std::size_t i = first; i < block.size(); ++i) {
      if (const StmtKind end = run(*block[i]); end != StmtKind::block) return end;
    }
    return StmtKind::block;
  }

 private:
  StmtKind run(const Stmt& statement) {
    if (statement.is(StmtKind::case_label)) return StmtKind::block;
    if (statement.value != nullptr && statement.variable != nullptr) {
      initialize(address(*statement.variable), statement.variable->type, *statement.value);
    } else if (statement.value != nullptr) {
      result_ = evaluate(*statement.value);
    }
    switch (statement.kind) {
      case StmtKind::break_out:
      case StmtKind::continue_loop:
      case StmtKind::return_value:
        return statement.kind;
      case StmtKind::if_else:
        return run(evaluate(*statement.condition).is_true() ? statement.body : statement.otherwise);
      case StmtKind::for_loop:
      case StmtKind::do_loop:
        return repeat(statement);
      case StmtKind::switch_on:
        return choose(statement);
      case StmtKind::launch:
        launch(*statement.site);
        return StmtKind::block;
      default:
        return run(statement.body);
    }
  }

  StmtKind repeat(const Stmt& loop) {
    for (bool is_untested = loop.is(StmtKind::do_loop);
         is_untested || loop.condition == nullptr || evaluate(*loop.condition).is_true();
         is_untested = false) {
      const StmtKind end = run(loop.body);
      if (end == StmtKind::return_value) return end;
      if (end == StmtKind::break_out) break;
      if (loop.step != nullptr) evaluate(*loop.step);
    }
    return StmtKind::block;
  }

  StmtKind choose(const Stmt& choice) {
    const std::int64_t value = evaluate(*choice.condition).integer;
    std::size_t first = choice.body.size();
    for (std::size_t i = 0; i < choice.body.size(); ++i) {
      const Stmt& label = *choice.body[i];
      if (!label.is(StmtKind::case_label)) continue;
      if (label.value == nullptr || label.value->integer() == value) first = i;
      if (label.value != nullptr && first == i) break;
    }
    const StmtKind end = run(choice.body, first);
    return end == StmtKind::break_out ? StmtKind::block : end;
  }

  [[nodiscard]] std::byte* address(const Variable& variable) const {
    return frame_ + plan_.offsets[variable.id];
  }

  std::byte* address(const Expr& lvalue) {
    if (lvalue.is(ExprKind::variable)) return address(*lvalue.variable);
    if (lvalue.is(ExprKind::member)) {
      const auto& fields = lvalue[0]->type->record->fields;
      const auto is_named = [&](const Field& field) { return field.name == lvalue.text; };
      return address(*lvalue[0]) + std::find_if(fields.begin(), fields.end(), is_named)->offset;
    }
    if (!lvalue.is(ExprKind::index)) fault(lvalue.place, "the host cannot compute this");
    const std::int64_t position = evaluate(*lvalue[1]).integer;
    const auto stride = static_cast<std::int64_t>(size_of(lvalue.type));
    if (position < 0 || position >= static_cast<std::int64_t>(size_of(lvalue[0]->type)) / stride) {
      fault(lvalue.place, fmt::format("the index {} is outside the array", position));
    }
    return address(*lvalue[0]) + position * stride;
  }

  void initialize(std::byte* at, const Type* type, const Expr& value) {
    if (type->is_scalar() || type->is_pointer()) {
      store(at, type, evaluate(value));
    } else if (!value.is(ExprKind::list)) {
      std::memmove(at, address(value), size_of(type));
    } else {
      std::memset(at, 0, size_of(type));
      for (std::size_t i = 0; i < value.operands.size(); ++i) {
        const Type* part = type->record       ? type->record->fields[i].type
                           : type->is_array() ? type->element
                                              : scalar_type(type->scalar);
        initialize(at + (type->record ? type->record->fields[i].offset : i * size_of(part)), part,
                   *value[i]);
      }
    }
  }

  Value evaluate(const Expr& expr) {
    switch (expr.kind) {
      case ExprKind::constant:
        return expr.value;
      case ExprKind::unary:
        return apply(expr.op, evaluate(*expr[0]));
      case ExprKind::cast:
        return convert(evaluate(*expr[0]), kind_of(expr.type));
      case ExprKind::conditional:
        return convert(evaluate(*expr[evaluate(*expr[0]).is_true() ? 1 : 2]), kind_of(expr.type));
      case ExprKind::binary: {
        const Value left = evaluate(*expr[0]);
        if (expr.op == (left.is_true() ? Op::logical_or : Op::logical_and)) {
          return convert(left, ScalarKind::boolean);
        }
        return combine(expr, left, evaluate(*expr[1]));
      }
      case ExprKind::assign:
      case ExprKind::pre_step:
      case ExprKind::post_step: {
        Value value = expr.is(ExprKind::assign) ? evaluate(*expr[1]) : Value{ScalarKind::int32, 1};
        std::byte* at = address(*expr[0]);
        const Value before = load(at, expr.type);
        value = store(at, expr.type, expr.op == Op::none ? value : combine(expr, before, value));
        return expr.is(ExprKind::post_step) ? before : value;
      }
      case ExprKind::builtin:
      case ExprKind::call:
        return call(expr);
      default:
        return load(address(expr), expr.type);
    }
  }

  Value combine(const Expr& expr, Value left, Value right) {
    const bool left_points = expr[0]->type->is_pointer();
    const bool right_points = expr.operands.size() > 1 && expr[1]->type->is_pointer();
    if ((left_points || right_points) && (expr.op == Op::add || expr.op == Op::subtract)) {
      const auto stride = static_cast<std::int64_t>(
          std::max<std::size_t>(size_of(expr[left_points ? 0 : 1]->type->element), 1));
      if (left_points && right_points)
        return {ScalarKind::int64, (left.integer - right.integer) / stride};
      Value& count = left_points ? right : left;
      count = {ScalarKind::int64, count.integer * stride};
    }
    const auto result = apply(expr.op, left, right);
    if (!result) fault(expr.place, "this divides by zero, or shifts past the width of its type");
    return *result;
  }

  Value call(const Expr& expr) {
    const std::size_t count = expr.operands.size();
    Scratch<Value, 4> values(count);
    for (std::size_t i = 0; i < count; ++i) values.data()[i] = evaluate(*expr[i]);
    if (expr.function == nullptr)
      return apply_function(expr.text, {values.data(), count}).value_or(Value{});
    for (std::size_t i = 0; i < count; ++i) {
      const Variable& parameter = *expr.function->parameters[i];
      store(address(parameter), parameter.type, values.data()[i]);
    }
    run(expr.function->body);
    return convert(result_, expr.type->scalar);
  }

  void launch(const LaunchSite& site) {
    const Function& device = *site.function;
    Launch next{.entry = static_cast<std::size_t>(
                    std::find(plan_.devices.begin(), plan_.devices.end(), &device) -
                    plan_.devices.begin())};
    std::array<std::int64_t, 3> grid{};
    std::array<std::int64_t, 3> group{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      grid[axis] = site.grid[axis] != nullptr ? evaluate(*site.grid[axis]).integer : 1;
      if (grid[axis] <= 0) return;
    }
    for (std::size_t axis = 0; axis < 3; ++axis) {
      group[axis] = site.group[axis] != nullptr ? evaluate(*site.group[axis]).integer : 1;
      if (group[axis] <= 0) return;
    }
    Scratch<void*, 64> arguments(device.parameters.size());
    std::size_t count = 0;
    for (const Expr* argument : site.arguments) arguments.data()[count++] = address(*argument);
    std::array<std::int64_t, 3> first{};
    std::array<std::int64_t, 3> max_grid{};
    for (int axis = 0; axis < 3; ++axis) {
      max_grid[axis] = max_groups(axis, group[axis], plan_.max_axis_threads);
      if (site.has_offset[axis]) arguments.data()[count++] = &first[axis];
      const int most = device.hints.max_size[axis];
      if (most > 0 && group[axis] > most) {
        fault(device.place,
              fmt::format("an @inner loop has {} iterations, but @max_inner_dims allows {}",
                          group[axis], most));
      }
      if (!site.has_offset[axis] && grid[axis] > max_grid[axis]) {
        fault(device.place,
              fmt::format("{} iterations are too many for an 'int' counter", grid[axis]));
      }
      next.group[axis] =
          static_cast<std::uint32_t>(std::min<std::int64_t>(group[axis], UINT32_MAX));
    }
    next.arguments = {arguments.data(), count};
    // `first` counts through the pieces of the grid like an odometer.
    for (std::size_t axis = 0; axis < 3;) {
      for (std::size_t each = 0; each < 3; ++each) {
        next.grid[each] =
            static_cast<std::uint32_t>(std::min(grid[each] - first[each], max_grid[each]));
      }
      launch_(next);
      for (axis = 0; axis < 3 && (first[axis] += next.grid[axis]) == grid[axis]; ++axis)
        first[axis] = 0;
    }
  }

  [[noreturn]] void fault(Place place, std::string_view message) const {
    fail(ErrorKind::invalid_argument, "kernel '{}' cannot be launched with these arguments\n{}",
         plan_.kernel->name, plan_.tree->sources->describe(place, "error", message));
  }

  const LaunchPlan::Program& plan_;
  std::byte* frame_;
  const std::function<void(const Launch&)>& launch_;
  Value result_;  // Of the last expression statement or `return`.
};

}  // namespace

std::int64_t max_groups(int axis, std::int64_t threads, std::int64_t max_axis_threads) {
  const std::int64_t fitting = max_axis_threads / std::max<std::int64_t>(threads, 1);
  return std::clamp<std::int64_t>(fitting, 1, axis == 0 ? INT32_MAX : 65535);
}

LaunchPlan make_launch_plan(std::shared_ptr<const Program> tree, Function& kernel,
                            std::vector<Function*> devices, std::int64_t max_axis_threads) {
  auto plan = std::make_shared<LaunchPlan::Program>(
      LaunchPlan::Program{.tree = std::move(tree),
                          .kernel = &kernel,
                          .devices = std::move(devices),
                          .max_axis_threads = max_axis_threads});
  const auto place = [&](const Variable* variable) {
    if (variable == nullptr) return;
    plan->offsets.resize(std::max<std::size_t>(plan->offsets.size(), variable->id + 1));
    plan->frame_bytes =
        round_up(plan->frame_bytes, std::min<std::size_t>(alignment_of(variable->type), 16));
    plan->offsets[variable->id] = static_cast<std::uint32_t>(plan->frame_bytes);
    plan->frame_bytes += size_of(variable->type);
    if (plan->frame_bytes > max_frame_bytes) {
      plan->tree->fail(variable->place,
                       "variables outside the @outer loops take more than {} bytes",
                       max_frame_bytes);
    }
  };
  std::vector<Function*> on_host{&kernel};
  for (std::size_t i = 0; i < on_host.size(); ++i) {
    const Function& function = *on_host[i];
    std::for_each(function.parameters.begin(), function.parameters.end(), place);
    for_each_statement(function.body, [&](const Stmt& statement) { place(statement.variable); });
    for_each_expression(function.body, [&](const Expr& expr) {
      if (expr.is(ExprKind::call) &&
          std::count(on_host.begin(), on_host.end(), expr.function) == 0) {
        on_host.push_back(expr.function);
      }
    });
  }
  return LaunchPlan(std::move(plan));
}

void LaunchPlan::run(std::span<void* const> arguments,
                     const std::function<void(const Launch&)>& launch) const {
  require(program_ != nullptr && arguments.size() == program_->kernel->parameters.size(),
          "a launch plan was given the wrong number of arguments");
  Scratch<std::byte, 1024> frame(program_->frame_bytes);
  std::memset(frame.data(), 0, program_->frame_bytes);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Variable& parameter = *program_->kernel->parameters[i];
    std::memcpy(frame.data() + program_->offsets[parameter.id], arguments[i],
                size_of(parameter.type));
  }
  Interpreter(*program_, frame.data(), launch).run(program_->kernel->body);
}

}  // namespace kiln::okl
