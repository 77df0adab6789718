#include "okl/analysis/loops.hpp"
#include "okl/dialects/dialect.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {

void normalize_loops(const PassContext& context, Function& kernel) {
  Program& program = context.program;
  for_each_statement(kernel.body, [&](Stmt& loop) {
    // On a GPU, unrolling such a loop keeps a thread's arrays in registers. On a CPU they are in
    // memory anyway, and each copy would be a whole nest to vectorise.
    if (!context.dialect.is_gpu && loop.loop.unroll != 1 && loop.loop.unroll != 0 &&
        has_parallel_loop(loop.body)) {
      loop.loop.unroll = 0;
    }
    if (!loop.is_parallel()) return;
    Builder build(program, loop.place);
    const LoopShape shape = required_shape(program, loop);
    const Expr* count = shape.trip_count(build);
    Variable* counter = shape.counter;
    if (shape.start->integer() != 0 || shape.step->integer() != 1 || shape.descends) {
      const bool is_narrow = loop.is_inner() || counter->type->scalar <= ScalarKind::int32;
      counter = build.variable(program.sources->keep(fmt::format("{}_index", counter->name)),
                               is_narrow ? int_type() : long_type());
      shape.counter->value = shape.counter_at(build, build.use(counter));
      shape.counter->type = build.with_const(shape.counter->type);
      shape.counter->is_immutable = true;
      loop.body.insert(loop.body.begin(), build.declare(shape.counter, shape.counter->value));
    }
    LoopInfo info = loop.loop;
    info.unroll = 0;
    loop = *build.count(counter, count, loop.body);
    loop.loop = info;
  });
}

}  // namespace kiln::okl
