#include "okl/analysis/group.hpp"
#include "okl/dialects/dialect.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {

Block map_to_range(const PassContext& context, Stmt& outer, LaunchSite& site) {
  Program& program = context.program;
  Builder build(program, outer.place);
  // `assign_axes` has left only a chain of @outer loops whose lengths the host knows.
  Block loops{&outer};
  Exprs counts{build.cast(long_type(), count_of(outer))};
  if (context.dialect.has_threads && context.is_enabled("spread-outer-loops")) {
    const auto is_known = known_before_launch({&outer});
    while (Stmt* nested = find_statement(loops.back()->body, &Stmt::is_outer)) {
      const Expr* count = build.cast(long_type(), bound_count(program, *nested, is_known).count);
      counts.push_back(build.extremum("max", count, build.integer(0)));
      loops.push_back(nested);
      program.explain(nested->place, "spread over threads together with the @outer loop around it");
    }
  }
  // How many groups one iteration of each loop holds.
  Exprs strides(loops.size(), build.integer(1));
  for (std::size_t i = loops.size() - 1; i > 0; --i)
    strides[i - 1] = build.multiply(counts[i], strides[i]);
  site.grid[0] = build.multiply(counts[0], strides[0]);

  Exprs range;
  for (const char* name : {"first", "last"}) {
    Variable* end = build.variable(name, build.with_const(long_type()), Storage::parameter);
    end->is_immutable = true;
    site.function->parameters.push_back(end);
    range.push_back(build.use(end));
  }
  for (std::size_t i = 0; i < loops.size(); ++i) {
    Stmt& loop = *loops[i];
    const Expr* counter = build.use(loop.variable);
    const Expr* from = i == 0 ? range[0] : build.extremum("max", range[0], build.integer(0));
    const Expr* to = build.add(range[1], build.subtract(strides[i], build.integer(1)));
    if (strides[i]->integer() != 1) {
      from = build.binary(Op::divide, from, strides[i]);
      to = build.binary(Op::divide, to, strides[i]);
    }
    if (i > 0) to = build.extremum("min", to, counts[i]);
    loop.value = build.cast(counter->type, from);
    loop.condition = build.binary(Op::less, counter, build.cast(counter->type, to));
    const Expr* passed = build.multiply(build.cast(long_type(), counter), strides[i]);
    for (const Expr*& end : range) end = build.subtract(end, passed);
  }
  return {&outer};
}

}  // namespace kiln::okl
