#include "okl/analysis/loops.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// Puts `inside` around the body of `loop` below any @outer loops that the body consists of.
/// `slot` is the block of `inside` that takes that body.
void sink(Program& program, Stmt* loop, Stmt* inside, Block& slot) {
  Stmt* above = loop;
  while (inside->is_inner() && above->body.size() == 1 && above->body[0]->is_outer()) {
    above = above->body[0];
    for (const Variable* variable : declared_in({inside})) {
      for (const Expr* part : own_expressions(*above)) {
        if (mentions(part, variable)) {
          program.fail(above->place, "the range of this loop cannot depend on the tiled '{}'",
                       variable->name);
        }
      }
    }
  }
  slot.insert(slot.end(), above->body.begin(), above->body.end());
  above->body = {inside};
}

void expand(Program& program, Stmt* loop) {
  const Tile& tile = *loop->loop.tile;
  const LoopShape shape = required_shape(program, *loop);
  if (const Stmt* jump = find_jump_out(loop->body)) {
    program.fail(jump->place, "cannot jump out of a @tile loop's body; use 'if' instead");
  }
  if (!shape.counter->is_immutable) {
    program.fail(loop->place, "the body of a @tile loop cannot change its counter");
  }
  Builder build(program, loop->place);
  const auto name = [&](std::string_view suffix) {
    return program.sources->keep(fmt::format("{}_{}", shape.counter->name, suffix));
  };
  Variable* first = build.variable(name("tile"), shape.counter->type);
  Variable* within = build.variable(name("in_tile"), int_type());
  first->is_immutable = true;

  LoopShape part = shape;
  part.start = build.use(first);
  shape.counter->type = build.with_const(shape.counter->type);
  shape.counter->value = part.counter_at(build, build.use(within));
  Stmt* inside = build.count(within, tile.size,
                             {build.declare(shape.counter, shape.counter->value)}, tile.roles[1]);
  inside->loop.axis = tile.axes[1];
  inside->loop.no_barrier = loop->loop.no_barrier;
  Block* slot = &inside->body;

  const auto trips = shape.trip_count(build)->integer();
  const auto size = tile.size->integer();
  if (tile.check && !(trips && size && *trips % *size == 0)) {
    // Distances cannot overflow where the counter would.
    const Expr* room = shape.descends ? build.subtract(part.start, shape.bound)
                                      : build.subtract(shape.bound, part.start);
    const Expr* fits = build.binary(shape.includes_bound ? Op::less_equal : Op::less,
                                    build.multiply(build.use(within), shape.step), room);
    inside->body = {build.when(fits, inside->body)};
    slot = &inside->body[0]->body;
  }
  sink(program, loop, inside, *slot);

  loop->variable = first;
  loop->condition = substitute(program, loop->condition, {{shape.counter, part.start}});
  loop->step = build.assign(part.start, build.multiply(tile.size, shape.step),
                            shape.descends ? Op::subtract : Op::add);
  loop->loop.role = tile.roles[0];
  loop->loop.axis = tile.axes[0];
  loop->loop.tile = nullptr;
}

}  // namespace

void expand_tiles(const PassContext& context, Function& function) {
  rewrite_statements(function.body, [&](Stmt* statement, Block& out) {
    if (statement->loop.tile != nullptr) expand(context.program, statement);
    out.push_back(statement);
  });
}

}  // namespace kiln::okl
