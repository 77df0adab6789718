#include <algorithm>

#include "okl/analysis/group.hpp"
#include "okl/analysis/lanes.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

constexpr std::size_t max_stack_bytes = std::size_t{128} * 1024;

/// Declares `count` elements: on the stack if they are few, and their number is a constant.
Stmt* declare_array(Builder build, const Variable& original, const Type* element,
                    const Expr* count) {
  const auto fixed = count->integer();
  const bool on_stack = fixed && *fixed <= std::int64_t(max_stack_bytes / size_of(element));
  Variable* array = build.copy_of(original);
  array->storage = Storage::shared;
  array->type = on_stack ? build.array_of(element, std::max<std::int64_t>(*fixed, 1))
                         : build.with_const(build.pointer_to(element));
  array->heap_count = on_stack ? nullptr : count;
  return build.declare(array);
}

class Expander {
 public:
  Expander(Program& program, const Function& device)
      : program_(program), hints_(device.hints), effects_(device) {}

  void visit(Block& block) {
    Block result;
    for (auto at = block.begin(); at != block.end(); ++at) {
      Stmt* statement = *at;
      const Variable* variable = statement->variable;
      if (variable != nullptr && variable->storage == Storage::exclusive) {
        expand(*statement, Block(at + 1, block.end()), result);
      } else if (variable != nullptr && variable->storage == Storage::shared &&
                 variable->type->is_array() && size_of(variable->type) > max_stack_bytes) {
        Builder build(program_, statement->place);
        result.push_back(declare_array(build, *variable, variable->type, build.integer(1)));
        substitute(program_, Block(at + 1, block.end()),
                   {{variable, build.index(build.use(result.back()->variable), build.integer(0))}});
      } else if (!statement->is(StmtKind::barrier)) {
        if (!statement->is_inner()) {
          visit(statement->body);
          visit(statement->otherwise);
        }
        result.push_back(statement);
      }
    }
    block = std::move(result);
  }

 private:
  void expand(const Stmt& declaration, const Block& scope, Block& out) {
    Builder build(program_, declaration.place);
    Variable* variable = declaration.variable;
    Block users;
    for_each_statement(scope, [&](Stmt& statement) {
      if (statement.is_inner() && mentions(statement.body, variable)) users.push_back(&statement);
    });
    const auto counts = lane_counts(build, effects_, hints_, users, scope);
    std::array<const Expr*, 3> strides{};
    const Expr* total = build.integer(1);
    for (int axis = 0; axis < 3; ++axis) {
      strides[axis] = total;
      if (counts[axis] == nullptr) continue;
      total = build.multiply(total, build.extremum("max", counts[axis], build.integer(0)));
      if (total->integer()) continue;
      out.push_back(build.let("lanes", total));
      total = build.use(out.back()->variable);
    }
    out.push_back(declare_array(build, *variable, build.with_const(variable->type, false), total));
    const Expr* array = build.use(out.back()->variable);
    if (declaration.value != nullptr) {
      Variable* lane = build.variable("lane", int_type());
      out.push_back(build.count(
          lane, total, {build.initialize(build.index(array, build.use(lane)), declaration.value)}));
    }
    replace(scope, variable, array, strides, build.integer(0));
  }

  void replace(const Block& block, const Variable* variable, const Expr* array,
               const std::array<const Expr*, 3>& strides, const Expr* lane) {
    for (Stmt* statement : block) {
      Builder build(program_, statement->place);
      if (!statement->is_inner()) {
        const bool is_leaf = find_statement({statement}, &Stmt::is_inner) == nullptr;
        if (is_leaf) substitute(program_, {statement}, {{variable, build.index(array, lane)}});
        if (is_leaf) continue;
      }
      const Expr* inside = lane;
      if (statement->is_inner()) {
        const Expr* stride = strides[statement->loop.axis];
        inside = build.add(lane, build.multiply(stride, build.use(statement->variable)));
      }
      if (statement->is_inner() && is_innermost(*statement)) {
        substitute(program_, statement->body, {{variable, build.index(array, inside)}});
      } else {
        replace(statement->body, variable, array, strides, inside);
        replace(statement->otherwise, variable, array, strides, inside);
      }
    }
  }

  Program& program_;
  GroupHints hints_;
  Effects effects_;
};

}  // namespace

void expand_exclusives(const PassContext& context, Function& device) {
  Expander(context.program, device).visit(device.body);
}

}  // namespace kiln::okl
