#include <algorithm>

#include "okl/passes/dialect_passes.hpp"
#include "okl/tree/builder.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// Whether the type is, points to or has a member of the scalar kind. Pointers in structs are not
/// followed.
bool holds(const Type* type, ScalarKind kind) {
  while (type->element != nullptr) type = type->element;
  if (type->record == nullptr) return type->scalar == kind;
  return std::ranges::any_of(type->record->fields, [kind](const Field& field) {
    return !innermost(field.type)->is_pointer() && holds(field.type, kind);
  });
}

/// Puts a parameter of another type in the place of `parameter`, which becomes a local variable.
/// `convert` gives its value from the new one.
void pass_as(Program& program, Function& device, Variable*& parameter, const Type* type,
             const std::function<const Expr*(Builder, const Expr*)>& convert) {
  Builder build(program, parameter->place);
  Variable* local = parameter;
  parameter = build.variable("argument", type, Storage::parameter);
  local->storage = Storage::local;
  device.body.insert(device.body.begin(),
                     build.declare(local, convert(build, build.use(parameter))));
}

void pass_untyped(Program& program, Function& device, Variable*& parameter) {
  Builder build(program, parameter->place);
  const Type* type = parameter->type;
  Type untyped =
      *build.pointer_to(build.with_const(void_type(), innermost(type->element)->is_const));
  untyped.is_restrict = type->is_restrict;
  pass_as(program, device, parameter, build.type(untyped),
          [type](Builder at, const Expr* given) { return at.cast(type, given); });
}

/// A struct whose only member is as many bytes as `type` has.
const Type* bytes_like(Builder build, const Type* type) {
  Program& program = build.program();
  const auto size = static_cast<std::int64_t>(size_of(type));
  const Field bytes{"bytes", build.array_of(scalar_type(ScalarKind::uint8), size), 0,
                    alignment_of(type)};
  Record& record = program.nodes.records.emplace_back(Record{.name = "bytes",
                                                             .is_complete = true,
                                                             .fields = {bytes},
                                                             .size = size_of(type),
                                                             .alignment = alignment_of(type)});
  program.records.push_back(&record);
  return build.type({.kind = TypeKind::record, .record = &record});
}

void fit_opencl_parameter(Program& program, Function& device, Variable*& parameter) {
  Builder build(program, parameter->place);
  const Type* type = parameter->type;
  if (type->is_pointer()) {
    if (holds_pointers(type->element)) pass_untyped(program, device, parameter);
  } else if (type->scalar == ScalarKind::boolean) {
    pass_as(program, device, parameter, scalar_type(ScalarKind::uint8),
            [type](Builder at, const Expr* given) { return at.cast(type, given); });
  } else if (holds_pointers(type) || holds(type, ScalarKind::boolean)) {
    pass_as(program, device, parameter, bytes_like(build, type),
            [type](Builder at, const Expr* given) {
              return at.builtin("reinterpret", at.value_type(type), {given});
            });
  }
}

const Expr* fit_vector_expression(Program& program, const Expr* expr) {
  Builder build(program, expr->place);
  if (expr->is(ExprKind::list) && expr->type->is_vector()) {
    Exprs lanes = expr->operands;
    lanes.resize(expr->type->stored_lanes(), build.zero(scalar_type(expr->type->scalar)));
    return build.with_operands(*expr, lanes);
  }
  if (expr->is(ExprKind::unary, Op::address) && expr->operands[0]->is(ExprKind::index)) {
    const Expr& lane = *expr->operands[0];
    if (!lane[0]->type->is_vector()) return expr;
    return build.add(build.cast(expr->type, build.unary(Op::address, lane[0])), lane[1]);
  }
  return expr;
}

}  // namespace

void fit_to_native_vectors(Program& program, const std::vector<Function*>& functions) {
  const auto fit = [&program](const Expr* expr) { return fit_vector_expression(program, expr); };
  for (Variable* table : program.globals) table->value = rewrite(program, table->value, fit);
  for (const Function* function : functions) rewrite(program, function->body, fit);
}

void hide_vector_pointers(Program& program, const std::vector<Function*>& functions) {
  for (Function* function : functions) {
    if (function->role != FunctionRole::device) continue;
    for (Variable*& parameter : function->parameters) {
      if (parameter->type->is_pointer() && innermost(parameter->type->element)->is_vector()) {
        pass_untyped(program, *function, parameter);
      }
    }
  }
}

void fit_to_opencl(Program& program, const std::vector<Function*>& functions) {
  for (Function* function : functions) {
    if (function->role != FunctionRole::device) continue;
    for (Variable*& parameter : function->parameters) {
      fit_opencl_parameter(program, *function, parameter);
    }
    // OpenCL can require a size of a group, but not bound it.
    if (!function->fixed_size) function->hints.max_size = {};
  }
}

void fit_to_metal(Program& program, const std::vector<Function*>& functions) {
  const auto refuse_double = [&program](const Type* type, std::string_view name, Place place) {
    if (holds(type, ScalarKind::float64)) {
      program.fail(place, "'{}' holds a double, which Metal does not have; use float", name);
    }
  };
  const auto check = [&](const Variable* variable) {
    if (variable != nullptr) refuse_double(variable->type, variable->name, variable->place);
  };
  for (Function* function : functions) {
    refuse_double(function->result, function->name, function->place);
    std::ranges::for_each(function->parameters, check);
    for_each_statement(function->body, [&](const Stmt& statement) { check(statement.variable); });
    for_each_expression(function->body, [&](const Expr& expr) {
      if (expr.is(ExprKind::variable)) check(expr.variable);
    });
    if (function->role != FunctionRole::device) continue;
    for (Variable*& parameter : function->parameters) {
      if (parameter->type->is_pointer()) continue;
      Builder build(program, parameter->place);
      Type pointee = *parameter->type;
      pointee.space = AddressSpace::constant;
      pass_as(program, *function, parameter, build.pointer_to(build.type(pointee)),
              [](Builder at, const Expr* given) { return at.unary(Op::dereference, given); });
    }
  }
}

}  // namespace kiln::okl
