#include "okl/analysis/group.hpp"
#include "okl/analysis/lanes.hpp"
#include "okl/dialects/dialect.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/builtins.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// The most threads that a GPU's group has, where only the launch knows the number.
constexpr int max_group_size = 1024;
/// A GPU reduces this many neighbours in one thread, before every thread combines the results.
constexpr int first_stage_width = 16;

/// Writes the collectives of one outermost @outer loop as loops over its group's threads.
class Emulator {
 public:
  Emulator(const PassContext& context, const Effects& effects, Stmt& outer)
      : build_(context.program, outer.place), is_gpu_(context.dialect.is_gpu) {
    counts_ = lane_counts(build_, effects, outer.loop.hints, sizing_loops(outer.body), outer.body);
    threads_ = build_.integer(1);
    for (const Expr*& count : counts_) {
      if (count == nullptr) continue;
      has_fixed_rows_ = threads_->integer().has_value();
      threads_ = build_.multiply(threads_, build_.extremum("max", count, build_.integer(0)));
    }
  }

  /// Threads are numbered by rows, whose length every back end must agree on.
  void check(const Expr& call) const {
    const Collective collective = *collective_named(call.text);
    if (has_fixed_rows_ || (collective.kind == Collective::reduce && !collective.is_segmented))
      return;
    build_.program().fail(call.place,
                          "for '{}', only the outermost @inner loop can have a length "
                          "that is not a constant",
                          call.text);
  }

  void emulate(Stmt* declaration, Block& out) {
    const Expr& call = *declaration->value;
    collective_ = *collective_named(call.text);
    Variable* result = declaration->variable;
    result->type = call.type;
    result->is_immutable = false;
    result->value = nullptr;
    declaration->value = collective_.is_uniform() ? identity(call.type) : nullptr;
    out.push_back(declaration);
    const Expr* target = build_.use(result);
    if (collective_.kind == Collective::reduce && collective_.is_uniform() && !is_gpu_) {
      out.push_back(on_each_thread([&](const Expr*) { return Block{combine(target, call[0])}; }));
      return;
    }
    const Expr* scratch = declare_scratch(call.type, out);
    out.push_back(barrier());
    out.push_back(on_each_thread(
        [&](const Expr* thread) { return Block{store(build_.index(scratch, thread), call[0])}; }));
    out.push_back(barrier());

    const Expr* width = collective_.is_segmented                 ? call.operands.back()
                        : collective_.kind == Collective::reduce ? build_.integer(first_stage_width)
                                                                 : nullptr;
    if (collective_.kind != Collective::broadcast && collective_.kind != Collective::shuffle) {
      out.push_back(combine_segments(scratch, width));
      out.push_back(barrier());
    }
    out.push_back(read_results(call, target, scratch, width));
  }

 private:
  const Expr* identity(const Type* type) {
    return build_.constant(collective_.identity(type->scalar));
  }
  Stmt* store(const Expr* target, const Expr* value) {
    return build_.evaluate(build_.assign(target, value));
  }

  Stmt* combine(const Expr* total, const Expr* value) {
    if (collective_.operation == "sum")
      return build_.evaluate(build_.assign(total, value, Op::add));
    return store(total, build_.extremum(collective_.operation, total, value));
  }

  Stmt* barrier() {
    Stmt* result = build_.statement(StmtKind::barrier);
    return result;
  }

  const Expr* declare_scratch(const Type* type, Block& out) {
    const Expr* count = threads_;
    if (is_gpu_ && !count->integer()) {
      count = build_.integer(max_group_size);
      out.push_back(build_.when(build_.binary(Op::greater, threads_, count),
                                {build_.evaluate(build_.builtin("trap", void_type()))}));
    }
    out.push_back(declare_group_array(build_, *build_.variable("scratch", type), type, count));
    return build_.use(out.back()->variable);
  }

  /// An @inner nest over the whole group. `body` is given the thread's number.
  Stmt* on_each_thread(const std::function<Block(const Expr*)>& body) {
    std::array<Variable*, 3> counters{};
    const Expr* thread = build_.integer(0);
    for (int axis = 2; axis >= 0; --axis) {
      if (counts_[axis] == nullptr) continue;
      counters[axis] = build_.variable("thread", int_type());
      if (!thread->integer()) thread = build_.multiply(thread, counts_[axis]);
      thread = build_.add(thread, build_.use(counters[axis]));
    }
    Block nest = body(thread);
    for (int axis = 0; axis < 3; ++axis) {
      if (counts_[axis] == nullptr) continue;
      nest = {build_.count(counters[axis], counts_[axis], nest, LoopRole::inner)};
      nest[0]->loop.axis = axis;
    }
    return nest.size() == 1 ? nest[0] : build_.statement(StmtKind::block, nest);
  }

  const Expr* segment_start(const Expr* thread, const Expr* width) {
    if (width == nullptr) return build_.integer(0);
    return build_.binary(Op::bit_and, thread, build_.unary(Op::negate, width));
  }

  /// The first thread of each segment leaves its total in its first place, or scans it in place.
  Stmt* combine_segments(const Expr* scratch, const Expr* width) {
    return on_each_thread([&](const Expr* thread) {
      const Type* type = scratch->type->element;
      const Expr* total = build_.use(build_.variable("total", type));
      Variable* offset = build_.variable("offset", int_type());
      const Expr* slot = build_.index(scratch, build_.add(thread, build_.use(offset)));
      Block step{build_.let("value", slot)};
      if (collective_.kind == Collective::exclusive_scan) step.push_back(store(slot, total));
      step.push_back(combine(total, build_.use(step[0]->variable)));
      if (collective_.kind == Collective::inclusive_scan) step.push_back(store(slot, total));

      const Expr* rest = build_.subtract(threads_, thread);
      Block work{build_.declare(total->variable, identity(type)),
                 build_.count(offset, width ? build_.extremum("min", width, rest) : rest, step)};
      if (collective_.kind == Collective::reduce)
        work.push_back(store(build_.index(scratch, thread), total));
      return Block{
          build_.when(build_.binary(Op::equal, thread, segment_start(thread, width)), work)};
    });
  }

  Stmt* read_results(const Expr& call, const Expr* target, const Expr* scratch, const Expr* width) {
    if (collective_.kind == Collective::broadcast)
      return store(target, build_.index(scratch, call[1]));
    if (collective_.is_uniform()) {
      Variable* segment = build_.variable("segment", int_type());
      const Expr* segments = build_.binary(
          Op::divide, build_.add(threads_, build_.integer(first_stage_width - 1)), width);
      return build_.count(
          segment, segments,
          {combine(target, build_.index(scratch, build_.multiply(build_.use(segment), width)))});
    }
    return on_each_thread([&](const Expr* thread) {
      const Expr* source =
          collective_.kind == Collective::reduce ? segment_start(thread, width) : thread;
      if (collective_.kind != Collective::shuffle)
        return Block{store(target, build_.index(scratch, source))};
      source = width == nullptr
                   ? call[1]
                   : build_.add(segment_start(thread, width),
                                build_.binary(Op::bit_and, call[1],
                                              build_.subtract(width, build_.integer(1))));
      // A thread that asks for one that does not exist keeps its own value.
      const Type* size = scalar_type(ScalarKind::uint32);
      const Expr* exists =
          build_.binary(Op::less, build_.cast(size, source), build_.cast(size, threads_));
      return Block{
          store(target, build_.index(scratch, build_.conditional(exists, source, thread)))};
    });
  }

  Builder build_;
  bool is_gpu_;
  std::array<const Expr*, 3> counts_{};
  const Expr* threads_ = nullptr;
  bool has_fixed_rows_ = true;
  Collective collective_;
};

void visit(const PassContext& context, const Effects& effects, const Block& block) {
  for (Stmt* outer : block) {
    if (!outer->is_outer()) {
      visit(context, effects, outer->body);
      visit(context, effects, outer->otherwise);
    } else if (has_collective(outer->body)) {
      Emulator emulator(context, effects, *outer);
      rewrite_statements(outer->body, [&](Stmt* statement, Block& out) {
        const Expr* call = statement->value;
        if (call == nullptr || !is_collective(*call)) return out.push_back(statement);
        emulator.check(*call);
        if (context.dialect.find_intrinsic(call->text) != nullptr) return out.push_back(statement);
        emulator.emulate(statement, out);
      });
    }
  }
}

}  // namespace

void emulate_collectives(const PassContext& context, Function& kernel) {
  if (has_collective(kernel.body)) visit(context, Effects(kernel), kernel.body);
}

}  // namespace kiln::okl
