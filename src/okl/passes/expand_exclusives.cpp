#include <algorithm>

#include "okl/analysis/group.hpp"
#include "okl/analysis/lanes.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

class Expander {
 public:
  Expander(const PassContext& context, const Function& device)
      : program_(context.program),
        lanes_last_(context.is_enabled("lane-arrays")),
        has_heap_(!device.has_one_thread),
        hints_(device.hints),
        effects_(device) {}

  void visit(Block& block) {
    Block result;
    for (auto at = block.begin(); at != block.end(); ++at) {
      Stmt* statement = *at;
      const Variable* variable = statement->variable;
      if (variable != nullptr && variable->storage == Storage::exclusive) {
        expand(*statement, Block(at + 1, block.end()), result);
      } else if (has_heap_ && variable != nullptr && variable->storage == Storage::shared &&
                 variable->type->is_array() && size_of(variable->type) > max_stack_bytes) {
        Builder build(program_, statement->place);
        result.push_back(declare_group_array(build, *variable, variable->type, build.integer(1)));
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
      if (statement.is_inner() && statement.loop.axis >= 0 && mentions(statement.body, variable)) {
        users.push_back(&statement);
      }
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
    Block start;
    Variable* lane = build.variable("lane", int_type());
    variable->type = build.with_const(variable->type, false);
    if (declaration.value != nullptr)
      start = {build.initialize(build.use(variable), declaration.value)};
    const LaneArray array(build, variable, total, scope, lanes_last_);
    out.push_back(array.declaration());
    array.select(start, build.use(lane));
    if (!start.empty()) out.push_back(build.count(lane, total, start));
    select(scope, array, strides, build.integer(0));
  }

  void select(const Block& block, const LaneArray& array, const std::array<const Expr*, 3>& strides,
              const Expr* lane) {
    for (Stmt* statement : block) {
      Builder build(program_, statement->place);
      const Expr* inside = lane;
      if (statement->is_inner() && statement->loop.axis >= 0) {
        const Expr* stride = strides[statement->loop.axis];
        inside = build.add(lane, build.multiply(stride, build.use(statement->variable)));
      }
      if (find_statement(statement->body, &Stmt::is_inner) == nullptr &&
          find_statement(statement->otherwise, &Stmt::is_inner) == nullptr) {
        array.select({statement}, inside);
      } else {
        select(statement->body, array, strides, inside);
        select(statement->otherwise, array, strides, inside);
      }
    }
  }

  Program& program_;
  bool lanes_last_;
  bool has_heap_;
  GroupHints hints_;
  Effects effects_;
};

}  // namespace

void expand_exclusives(const PassContext& context, Function& device) {
  Expander(context, device).visit(device.body);
}

}  // namespace kiln::okl
