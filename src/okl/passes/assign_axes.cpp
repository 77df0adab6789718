#include <algorithm>

#include "okl/analysis/effects.hpp"
#include "okl/analysis/group.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// Whether every loop of the role names an axis, and none that of a loop around it.
bool axes_are_given(const Block& block, LoopRole role, unsigned taken) {
  return std::all_of(block.begin(), block.end(), [&](const Stmt* statement) {
    unsigned inside = taken;
    if (statement->loop.role == role) {
      if (statement->loop.axis < 0 || (taken >> statement->loop.axis & 1U) != 0) return false;
      inside |= 1U << statement->loop.axis;
    }
    return axes_are_given(statement->body, role, inside) &&
           axes_are_given(statement->otherwise, role, inside);
  });
}

/// Numbers the loops from the innermost outwards, and returns how many levels there are.
int number_by_height(const Block& block, LoopRole role) {
  int height = 0;
  for (Stmt* statement : block) {
    int below = std::max(number_by_height(statement->body, role),
                         number_by_height(statement->otherwise, role));
    if (statement->loop.role == role) statement->loop.axis = below++;
    height = std::max(height, below);
  }
  return height;
}

/// The @outer loop that the block comes down to, past declarations and a lone `if`; or null.
Stmt* sole_outer(const Effects& effects, const Block& block) {
  Stmt* found = nullptr;
  for (Stmt* statement : block) {
    if (statement->is(StmtKind::declaration) && effects.of(statement->value).changes_nothing()) {
      continue;
    }
    if (found != nullptr) return nullptr;
    found = statement;
  }
  if (found == nullptr || found->is_outer()) return found;
  const bool is_transparent =
      found->is(StmtKind::block) || (found->is(StmtKind::if_else) && found->otherwise.empty() &&
                                     effects.of(found->condition).changes_nothing());
  return is_transparent ? sole_outer(effects, found->body) : nullptr;
}

void assign_launch(Program& program, const Effects& effects, Stmt* outermost) {
  const auto is_known = known_before_launch({outermost});
  Stmt* last = outermost;
  while (Stmt* nested = sole_outer(effects, last->body)) {
    if (!bound_count(program, *nested, is_known).is_exact) break;
    last = nested;
  }
  for_each_statement(last->body, [&](Stmt& statement) {
    if (!statement.is_outer()) return;
    statement.loop.role = LoopRole::sequential;
    program.explain(statement.place,
                    "this @outer loop runs in order within a group: its range is not known at the "
                    "launch, or other work stands beside it");
  });
  for (const LoopRole role : {LoopRole::outer, LoopRole::inner}) {
    if (!axes_are_given({outermost}, role, 0)) number_by_height({outermost}, role);
  }
}

void assign_block(Program& program, const Effects& effects, const Block& block) {
  for (Stmt* statement : block) {
    if (statement->is_outer()) {
      assign_launch(program, effects, statement);
    } else {
      assign_block(program, effects, statement->body);
      assign_block(program, effects, statement->otherwise);
    }
  }
}

}  // namespace

void assign_axes(const PassContext& context, Function& kernel) {
  assign_block(context.program, Effects(kernel), kernel.body);
}

}  // namespace kiln::okl
