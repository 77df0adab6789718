#include <cmath>

#include "okl/analysis/group.hpp"
#include "okl/analysis/lanes.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/builtins.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

Value identity_of(std::string_view collective, ScalarKind kind) {
  if (collective == "group_sum") return {kind};
  const bool is_largest = collective == "group_min";
  if (is_floating(kind)) return {kind, 0, is_largest ? HUGE_VAL : -HUGE_VAL};
  if (is_unsigned(kind)) return convert({ScalarKind::int64, is_largest ? -1 : 0}, kind);
  const std::int64_t most = kind == ScalarKind::int32 ? INT32_MAX : INT64_MAX;
  return {kind, is_largest ? most : -most - 1};
}

}  // namespace

void expand_collectives(const PassContext& context, Function& device) {
  if (!has_collective(device.body)) return;
  Program& program = context.program;
  const auto counts = lane_counts({program, device.place}, Effects(device), device.hints,
                                  sizing_loops(device.body), device.body);
  rewrite_statements(device.body, [&](Stmt* statement, Block& out) {
    out.push_back(statement);
    if (statement->value == nullptr || !is_collective(*statement->value)) return;
    const Expr& collective = *statement->value;
    Builder build(program, collective.place);
    Variable* total = statement->variable;
    total->type = collective.type;
    total->is_immutable = false;
    total->value = nullptr;
    statement->value = build.constant(identity_of(collective.text, collective.type->scalar));

    const Expr* so_far = build.use(total);
    Stmt* nest = build.evaluate(collective.text == "group_sum"
                                    ? build.assign(so_far, collective[0], Op::add)
                                    : build.assign(so_far, build.extremum(collective.text.substr(6),
                                                                          so_far, collective[0])));
    for (int axis = 0; axis < 3; ++axis) {
      if (counts[axis] == nullptr) continue;
      nest = build.count(build.variable("lane", int_type()), counts[axis], {nest}, LoopRole::inner);
      nest->loop.axis = axis;
    }
    out.push_back(nest);
  });
}

}  // namespace kiln::okl
