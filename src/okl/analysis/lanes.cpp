#include "okl/analysis/lanes.hpp"

#include "okl/analysis/group.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {

std::array<const Expr*, 3> lane_counts(Builder build, const Effects& effects,
                                       const GroupHints& hints, const Block& loops,
                                       const Block& scope) {
  std::optional<Accesses> changes;
  std::unordered_set<const Variable*> inside;
  const auto is_known = [&](const Expr* count) {
    if (!changes) {
      changes = effects.of(scope);
      inside = declared_in(scope);
    }
    const auto is_inside = [&](const Expr& part) {
      return part.is(ExprKind::variable) && inside.contains(part.variable);
    };
    return find_expression(count, is_inside) == nullptr &&
           !changes->changes(effects.of(count).reads);
  };
  std::array<Exprs, 3> counts;
  for (Stmt* loop : loops) {
    const int axis = loop->loop.axis;
    const Expr* count = bound_count(build.program(), *loop, is_known).count;
    if (count == nullptr) {
      if (hints.max_size[axis] == 0) {
        build.program().fail(loop->place,
                             "this loop uses @exclusive data, but its length is not known where "
                             "that is declared; bound it with @max_inner_dims on the outermost "
                             "@outer loop");
      }
      count = build.integer(hints.max_size[axis]);
      if (loop->body.empty() || loop->body[0]->text != "length check") {
        Stmt* check = build.when(build.binary(Op::greater, count_of(*loop), count),
                                 {build.evaluate(build.builtin("trap", void_type()))});
        check->text = "length check";
        loop->body.insert(loop->body.begin(), check);
      }
    }
    counts[axis].push_back(count);
  }
  return {largest(build, counts[0]), largest(build, counts[1]), largest(build, counts[2])};
}

}  // namespace kiln::okl
