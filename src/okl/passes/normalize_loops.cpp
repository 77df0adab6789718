#include "okl/analysis/loops.hpp"
#include "okl/dialects/dialect.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// On a GPU, unrolling a loop around @inner loops keeps a thread's arrays in registers. On a CPU
/// they are in memory anyway, and each copy would be a whole nest to vectorise.
void drop_unroll_hints(const PassContext& context, Function& kernel) {
  const bool keeps_others = context.is_enabled("unroll-hints");
  for (const Function* function : call_order(context.program, {&kernel})) {
    for_each_statement(function->body, [&](Stmt& loop) {
      if (loop.loop.unroll == 0 || loop.loop.unroll == 1) return;
      if (!keeps_others || has_parallel_loop(loop.body)) loop.loop.unroll = 0;
    });
  }
}

}  // namespace

void normalize_loops(const PassContext& context, Function& kernel) {
  Program& program = context.program;
  if (!context.dialect.is_gpu && !context.dialect.has_separate_memory)
    drop_unroll_hints(context, kernel);
  for_each_statement(kernel.body, [&](Stmt& loop) {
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
