// Runs a GPU kernel's host code.
#include <algorithm>
#include <bit>
#include <cstring>

#include "okl/host_code.hpp"
#include "okl/launch_plan.hpp"
#include "support/fail.hpp"

namespace kiln::okl {
namespace {

using Code = HostNode::Code;
using Flow = HostNode::Flow;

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

Value load(const std::byte* at, ScalarKind kind) {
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

Value store(std::byte* at, ScalarKind kind, Value value) {
  value = convert(value, kind);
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

  Flow run(const HostNode& node, std::size_t first = 0) {
    switch (node.code) {
      case Code::block:
        for (std::size_t i = first; i < node.parts.size(); ++i) {
          if (const Flow end = run(node.parts[i]); end != Flow::onward) return end;
        }
        break;
      case Code::jump:
        return static_cast<Flow>(node.a);
      case Code::branch:
        return run(node.parts[evaluate(node.parts[0]).is_true() ? 1 : 2]);
      case Code::loop:
        return repeat(node);
      case Code::choice:
        return choose(node);
      case Code::launch:
        launch(node);
        break;
      case Code::copy:
        if (node.parts.size() == 1) {
          std::memset(address(node.parts[0]), 0, node.a);
        } else {
          std::memmove(address(node.parts[0]), address(node.parts[1]), node.a);
        }
        break;
      case Code::case_label:
        break;
      default:
        result_ = evaluate(node);
    }
    return Flow::onward;
  }

 private:
  Flow repeat(const HostNode& loop) {
    for (bool is_untested = loop.a != 0; is_untested || evaluate(loop.parts[0]).is_true();
         is_untested = false) {
      const Flow end = run(loop.parts[1]);
      if (end == Flow::return_value) return end;
      if (end == Flow::break_out) break;
      evaluate(loop.parts[2]);
    }
    return Flow::onward;
  }

  Flow choose(const HostNode& choice) {
    const std::int64_t value = evaluate(choice.parts[0]).integer;
    const std::vector<HostNode>& body = choice.parts[1].parts;
    std::size_t first = body.size();
    for (std::size_t i = 0; i < body.size(); ++i) {
      if (body[i].code != Code::case_label || (body[i].b == 0 && body[i].a != value)) continue;
      first = i;
      if (body[i].b == 0) break;
    }
    const Flow end = run(choice.parts[1], first);
    return end == Flow::break_out ? Flow::onward : end;
  }

  std::byte* address(const HostNode& node) { return frame_ + evaluate(node).integer; }

  Value evaluate(const HostNode& node) {
    const std::vector<HostNode>& parts = node.parts;
    switch (node.code) {
      case Code::constant:
        if (is_floating(node.kind)) return {node.kind, 0, std::bit_cast<double>(node.a)};
        return {node.kind, node.a};
      case Code::offset:
        return {node.kind, evaluate(parts[0]).integer + node.a};
      case Code::element: {
        const std::int64_t index = evaluate(parts[1]).integer;
        if (index < 0 || index >= node.b) {
          fault(node, fmt::format("the index {} is outside the array", index));
        }
        return {node.kind, evaluate(parts[0]).integer + index * node.a};
      }
      case Code::load:
        return load(address(parts[0]), node.kind);
      case Code::unary:
        return apply(node.op, evaluate(parts[0]));
      case Code::cast:
        return convert(evaluate(parts[0]), node.kind);
      case Code::conditional:
        return convert(evaluate(parts[evaluate(parts[0]).is_true() ? 1 : 2]), node.kind);
      case Code::binary: {
        const Value left = evaluate(parts[0]);
        if (node.op == (left.is_true() ? Op::logical_or : Op::logical_and)) {
          return convert(left, ScalarKind::boolean);
        }
        return combine(node, left, evaluate(parts[1]));
      }
      case Code::assign:
      case Code::post_assign: {
        Value value = evaluate(parts[1]);
        std::byte* at = address(parts[0]);
        const Value before = load(at, node.kind);
        value = store(at, node.kind, node.op == Op::none ? value : combine(node, before, value));
        return node.code == Code::post_assign ? before : value;
      }
      case Code::builtin:
      case Code::call:
        return call(node);
      default:
        fault(node, "the host cannot compute this");
    }
  }

  [[nodiscard]] Value combine(const HostNode& node, Value left, Value right) const {
    if (node.b == 3) return {ScalarKind::int64, (left.integer - right.integer) / node.a};
    if (node.b != 0) {
      Value& count = node.b == 1 ? right : left;
      count = {ScalarKind::int64, count.integer * node.a};
    }
    const auto result = apply(node.op, left, right);
    if (!result) fault(node, "this divides by zero, or shifts past the width of its type");
    return *result;
  }

  Value call(const HostNode& node) {
    const std::size_t count = node.parts.size();
    const bool is_builtin = node.code == Code::builtin;
    Scratch<Value, 4> values(count);
    for (std::size_t i = 0; i < count; ++i) {
      values.data()[i] = evaluate(is_builtin ? node.parts[i] : node.parts[i].parts[1]);
    }
    if (is_builtin) return apply_function(node.text, {values.data(), count}).value_or(Value{});
    for (std::size_t i = 0; i < count; ++i) {
      store(address(node.parts[i].parts[0]), node.parts[i].kind, values.data()[i]);
    }
    run(plan_.functions[node.a]);
    return convert(result_, node.kind);
  }

  void launch(const HostNode& site) {
    Launch next{.entry = static_cast<std::size_t>(site.a)};
    std::array<std::int64_t, 3> grid{};
    std::array<std::int64_t, 3> group{};
    for (std::size_t i = 0; i < 6; ++i) {
      std::int64_t& size = i < 3 ? grid[i] : group[i - 3];
      size = evaluate(site.parts[i]).integer;
      if (size <= 0) return;
    }
    Scratch<void*, 64> arguments(site.parts.size());
    std::size_t count = 0;
    for (std::size_t i = 9; i < site.parts.size(); ++i) {
      arguments.data()[count++] = address(site.parts[i]);
    }
    std::array<std::int64_t, 3> first{};
    std::array<std::int64_t, 3> max_grid{};
    for (int axis = 0; axis < 3; ++axis) {
      const bool has_offset = (site.b >> axis & 1) != 0;
      max_grid[axis] = max_groups(axis, group[axis], plan_.max_axis_threads);
      if (has_offset) arguments.data()[count++] = &first[axis];
      const std::int64_t most = site.parts[6 + axis].a;
      if (most > 0 && group[axis] > most) {
        fault(site, fmt::format("an @inner loop has {} iterations, but @max_inner_dims allows {}",
                                group[axis], most));
      }
      if (!has_offset && grid[axis] > max_grid[axis]) {
        fault(site, fmt::format("{} iterations are too many for an 'int' counter", grid[axis]));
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

  [[noreturn]] void fault(const HostNode& node, std::string_view message) const {
    std::string text = node.text;
    text.replace(text.find(HostNode::message_mark), 1, message);
    fail(ErrorKind::invalid_argument, "kernel '{}' cannot be launched with these arguments\n{}",
         plan_.kernel, text);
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

void LaunchPlan::run(std::span<void* const> arguments,
                     const std::function<void(const Launch&)>& launch) const {
  require(program_ != nullptr && arguments.size() == program_->parameters.size(),
          "a launch plan was given the wrong number of arguments");
  Scratch<std::byte, 1024> frame(program_->frame_bytes);
  std::memset(frame.data(), 0, program_->frame_bytes);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const HostNode& parameter = program_->parameters[i];
    std::memcpy(frame.data() + parameter.parts[0].a, arguments[i], parameter.a);
  }
  Interpreter(*program_, frame.data(), launch).run(program_->functions[0]);
}

}  // namespace kiln::okl
