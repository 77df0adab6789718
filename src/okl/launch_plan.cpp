#include "okl/launch_plan.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "okl/host_code.hpp"

namespace kiln::okl {
namespace {

using Code = HostNode::Code;
using Flow = HostNode::Flow;

constexpr std::size_t max_frame_bytes = std::size_t{1} << 20;

ScalarKind kind_of(const Type* type) {
  return type->is_pointer() ? ScalarKind::uint64 : type->scalar;
}

std::int64_t bytes_of(const Type* type) { return static_cast<std::int64_t>(size_of(type)); }

HostNode number(std::int64_t value) { return {.code = Code::constant, .a = value}; }

/// A list in braces would copy its nodes, and so take quadratic time.
template <class... Parts>
HostNode node_of(Code code, Parts... parts) {
  HostNode node{code};
  (node.parts.push_back(std::move(parts)), ...);
  return node;
}

HostNode of_kind(ScalarKind kind, HostNode node) {
  node.kind = kind;
  return node;
}

HostNode with_number(std::int64_t a, HostNode node) {
  node.a = a;
  return node;
}

class Lowering {
 public:
  Lowering(const Program& tree, const std::vector<Function*>& devices, LaunchPlan::Program& plan)
      : tree_(tree), devices_(devices), plan_(plan) {}

  void run(const Function& kernel) {
    for (const Variable* parameter : kernel.parameters) {
      plan_.parameters.push_back(
          with_number(bytes_of(parameter->type), node_of(Code::copy, number(place(*parameter)))));
    }
    functions_.push_back(&kernel);
    while (plan_.functions.size() < functions_.size()) {
      plan_.functions.push_back(lower(functions_[plan_.functions.size()]->body));
    }
  }

 private:
  std::int64_t place(const Variable& variable) {
    const auto [known, is_new] = offsets_.try_emplace(&variable);
    if (!is_new) return known->second;
    std::size_t& end = plan_.frame_bytes;
    end = round_up(end, std::min<std::size_t>(alignment_of(variable.type), 16));
    known->second = static_cast<std::int64_t>(end);
    end += size_of(variable.type);
    if (end > max_frame_bytes) {
      tree_.fail(variable.place, "variables outside the @outer loops take more than {} bytes",
                 max_frame_bytes);
    }
    return known->second;
  }

  [[nodiscard]] HostNode located(Place where, HostNode node) const {
    node.text = tree_.sources->describe(where, "error", {&HostNode::message_mark, 1});
    return node;
  }

  HostNode lower(const Block& block) {
    HostNode node;
    for (const Stmt* statement : block) node.parts.push_back(lower(*statement));
    return node;
  }

  HostNode lower(const Stmt& statement) {
    if (statement.is(StmtKind::case_label)) {
      const bool is_default = statement.value == nullptr;
      return {.code = Code::case_label,
              .a = is_default ? 0 : statement.value->integer().value_or(0),
              .b = is_default ? 1 : 0};
    }
    HostNode all;
    if (statement.variable != nullptr) {
      const std::int64_t at = place(*statement.variable);
      if (statement.value != nullptr)
        initialize(at, statement.variable->type, *statement.value, all);
    } else if (statement.value != nullptr) {
      all.parts.push_back(lower(statement.value));
    }
    all.parts.push_back(control(statement));
    return all;
  }

  HostNode control(const Stmt& statement) {
    const auto jump = [](Flow flow) {
      return HostNode{.code = Code::jump, .a = static_cast<std::int64_t>(flow)};
    };
    switch (statement.kind) {
      case StmtKind::break_out:
        return jump(Flow::break_out);
      case StmtKind::continue_loop:
        return jump(Flow::continue_loop);
      case StmtKind::return_value:
        return jump(Flow::return_value);
      case StmtKind::if_else:
        return node_of(Code::branch, lower(statement.condition), lower(statement.body),
                       lower(statement.otherwise));
      case StmtKind::for_loop:
      case StmtKind::do_loop:
        return with_number(statement.is(StmtKind::do_loop) ? 1 : 0,
                           node_of(Code::loop, lower(statement.condition), lower(statement.body),
                                   lower(statement.step)));
      case StmtKind::switch_on:
        return node_of(Code::choice, lower(statement.condition), lower(statement.body));
      case StmtKind::launch:
        return launch(*statement.site);
      default:
        return lower(statement.body);
    }
  }

  HostNode launch(const LaunchSite& site) {
    HostNode node{.code = Code::launch,
                  .a = std::ranges::find(devices_, site.function) - devices_.begin()};
    for (const Expr* size : site.grid) node.parts.push_back(lower(size));
    for (const Expr* size : site.group) node.parts.push_back(lower(size));
    for (const int most : site.function->hints.max_size) node.parts.push_back(number(most));
    for (const Expr* argument : site.arguments) node.parts.push_back(address(*argument));
    for (int axis = 0; axis < 3; ++axis) node.b |= site.has_offset[axis] ? 1 << axis : 0;
    return located(site.function->place, std::move(node));
  }

  HostNode address(const Expr& lvalue) {
    if (lvalue.is(ExprKind::variable)) return number(place(*lvalue.variable));
    if (lvalue.is(ExprKind::member) && lvalue[0]->type->record != nullptr) {
      const auto field =
          std::ranges::find(lvalue[0]->type->record->fields, lvalue.text, &Field::name);
      return with_number(static_cast<std::int64_t>(field->offset),
                         node_of(Code::offset, address(*lvalue[0])));
    }
    if (!lvalue.is(ExprKind::index)) return located(lvalue.place, {Code::fault});
    HostNode node = node_of(Code::element, address(*lvalue[0]), lower(lvalue[1]));
    node.a = std::max<std::int64_t>(bytes_of(lvalue.type), 1);
    node.b = bytes_of(lvalue[0]->type) / node.a;
    return located(lvalue.place, std::move(node));
  }

  void initialize(std::int64_t at, const Type* type, const Expr& value, HostNode& block) {
    if (type->is_scalar() || type->is_pointer()) {
      block.parts.push_back(
          of_kind(kind_of(type), node_of(Code::assign, number(at), lower(&value))));
      return;
    }
    block.parts.push_back(with_number(bytes_of(type), node_of(Code::copy, number(at))));
    if (!value.is(ExprKind::list)) return block.parts.back().parts.push_back(address(value));
    for (std::size_t i = 0; i < value.operands.size(); ++i) {
      const Type* part = type->record       ? type->record->fields[i].type
                         : type->is_array() ? type->element
                                            : scalar_type(type->scalar);
      const std::size_t offset = type->record ? type->record->fields[i].offset : i * size_of(part);
      initialize(at + static_cast<std::int64_t>(offset), part, *value[i], block);
    }
  }

  /// What is left out, such as a loop's condition, counts as 1.
  HostNode lower(const Expr* given) {
    if (given == nullptr) return number(1);
    const Expr& expr = *given;
    const ScalarKind kind = kind_of(expr.type);
    switch (expr.kind) {
      case ExprKind::constant:
        return of_kind(expr.value.kind, number(is_floating(expr.value.kind)
                                                   ? std::bit_cast<std::int64_t>(expr.value.real)
                                                   : expr.value.integer));
      case ExprKind::unary:
        return with_operator(expr, node_of(Code::unary, lower(expr[0])));
      case ExprKind::cast:
        return of_kind(kind, node_of(Code::cast, lower(expr[0])));
      case ExprKind::conditional:
        return of_kind(kind,
                       node_of(Code::conditional, lower(expr[0]), lower(expr[1]), lower(expr[2])));
      case ExprKind::binary:
        return with_operator(expr, node_of(Code::binary, lower(expr[0]), lower(expr[1])));
      case ExprKind::assign:
        return with_operator(expr, node_of(Code::assign, address(*expr[0]), lower(expr[1])));
      case ExprKind::pre_step:
      case ExprKind::post_step:
        return with_operator(expr,
                             node_of(expr.is(ExprKind::pre_step) ? Code::assign : Code::post_assign,
                                     address(*expr[0]), of_kind(ScalarKind::int32, number(1))));
      case ExprKind::builtin:
      case ExprKind::call:
        return call(expr);
      default:
        return of_kind(kind, node_of(Code::load, address(expr)));
    }
  }

  [[nodiscard]] HostNode with_operator(const Expr& expr, HostNode node) const {
    node.op = expr.op;
    node.kind = kind_of(expr.type);
    for (std::size_t i = 0; i < expr.operands.size(); ++i) {
      if (!expr[i]->type->is_pointer() || (expr.op != Op::add && expr.op != Op::subtract)) continue;
      node.a = std::max<std::int64_t>(bytes_of(expr[i]->type->element), 1);
      node.b |= 1 << i;
    }
    const bool can_fail = expr.op >= Op::divide && expr.op <= Op::shift_right;
    return can_fail ? located(expr.place, std::move(node)) : std::move(node);
  }

  HostNode call(const Expr& expr) {
    HostNode node{.code = Code::builtin, .kind = expr.type->scalar, .text = std::string(expr.text)};
    for (const Expr* operand : expr.operands) node.parts.push_back(lower(operand));
    if (expr.function == nullptr) return node;
    node.code = Code::call;
    node.a = std::ranges::find(functions_, expr.function) - functions_.begin();
    if (node.a == std::ssize(functions_)) functions_.push_back(expr.function);
    for (std::size_t i = 0; i < node.parts.size(); ++i) {
      const Variable& parameter = *expr.function->parameters[i];
      node.parts[i] =
          of_kind(kind_of(parameter.type),
                  node_of(Code::assign, number(place(parameter)), std::move(node.parts[i])));
    }
    return node;
  }

  const Program& tree_;
  const std::vector<Function*>& devices_;
  LaunchPlan::Program& plan_;
  std::vector<const Function*> functions_;
  std::unordered_map<const Variable*, std::int64_t> offsets_;
};

}  // namespace

LaunchPlan make_launch_plan(const Program& tree, const Function& kernel,
                            const std::vector<Function*>& devices, std::int64_t max_axis_threads) {
  auto plan = std::make_shared<LaunchPlan::Program>(LaunchPlan::Program{
      .kernel = std::string(kernel.name), .max_axis_threads = max_axis_threads});
  Lowering(tree, devices, *plan).run(kernel);
  return LaunchPlan(std::move(plan));
}

}  // namespace kiln::okl
