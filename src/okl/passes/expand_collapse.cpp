#include "okl/analysis/effects.hpp"
#include "okl/analysis/loops.hpp"
#include "okl/dialects/dialect.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

constexpr int group_size = 256;
/// Enough groups to fill each compute unit several times, so that their ends even out.
constexpr int groups_per_unit = 32;
/// What a CPU's thread takes at least of a loop that is collapsed alone.
constexpr int cpu_tile = 1024;

/// One loop of the nest.
struct Level {
  Stmt* loop = nullptr;
  LoopShape shape;
};

/// Checks the nest, and returns its loops from the outermost in.
std::vector<Level> read_nest(Program& program, const Effects& effects, Stmt* outermost) {
  std::vector<Level> levels;
  const auto inside = declared_in({outermost});
  for (Stmt* loop = outermost;; loop = loop->body.back()) {
    const LoopShape shape = required_shape(program, *loop);
    const Expr* count = shape.trip_count({program, loop->place});
    if (const Expr* varying = find_expression(count, [&](const Expr& part) {
          return part.is(ExprKind::variable) && inside.contains(part.variable);
        })) {
      program.fail(varying->place, "the length of a collapsed loop cannot depend on '{}'",
                   varying->variable->name);
    }
    if (!shape.counter->is_immutable) {
      program.fail(loop->place, "the body of a collapsed loop cannot change its counter");
    }
    levels.push_back({loop, shape});
    if (static_cast<int>(levels.size()) == outermost->loop.collapse) break;
    for (const Stmt* statement : loop->body) {
      const bool fits = statement == loop->body.back()
                            ? statement->is(StmtKind::for_loop) && !statement->is_parallel()
                            : statement->is(StmtKind::declaration) &&
                                  statement->variable->is_immutable &&
                                  effects.of(statement->value).changes_nothing();
      if (!fits) {
        program.fail(statement->place,
                     "only declarations of constants can stand between collapsed loops");
      }
    }
    if (loop->body.empty()) program.fail(loop->place, "@collapse names more loops than there are");
  }
  const Block& body = levels.back().loop->body;
  const Stmt* stray = find_statement(body, [](const Stmt& statement) {
    return statement.is_parallel() || statement.loop.collapse > 0 ||
           statement.is(StmtKind::barrier);
  });
  if (stray == nullptr) stray = find_jump_out(body);
  if (stray != nullptr) {
    program.fail(stray->place,
                 "a collapsed nest cannot hold a parallel loop, a barrier or a jump out of it");
  }
  return levels;
}

/// The loops stay: up to three leading ones go to threads, and the last to SIMD lanes.
void nest_for_cpu(Builder build, const std::vector<Level>& levels) {
  for (std::size_t i = 0; i < levels.size(); ++i) {
    LoopInfo& info = levels[i].loop->loop;
    info.collapse = 0;
    info.role = i + 1 == levels.size() ? LoopRole::inner
                : i < 3                ? LoopRole::outer
                                       : LoopRole::sequential;
  }
  if (levels.size() > 1) return;
  levels[0].loop->loop.role = LoopRole::sequential;
  levels[0].loop->loop.tile = &build.program().nodes.tiles.emplace_back(
      Tile{.size = build.integer(cpu_tile), .roles = {LoopRole::outer, LoopRole::inner}});
}

/// Every thread starts at its own number and strides by the size of the grid. It keeps its place
/// as one digit for each loop and adds with carries, so it divides only at the start.
class Flattener {
 public:
  Flattener(Builder build, const std::vector<Level>& levels) : build_(build), levels_(levels) {}

  Stmt* flatten(int max_groups) {
    Block host;
    const Expr* total = build_.cast(long_type(), build_.integer(1));
    for (const Level& level : levels_) {
      const Expr* count = build_.extremum("max", level.shape.trip_count(build_), build_.integer(0));
      const bool is_wide = size_of(level.shape.counter->type) == 8;
      counts_.push_back(let(host, "count", build_.cast(is_wide ? wide_ : narrow_, count)));
      total = build_.multiply(total, build_.cast(long_type(), counts_.back()));
    }
    total = let(host, "total", total);
    const Expr* needed = build_.binary(
        Op::divide, build_.add(total, build_.integer(group_size - 1)), build_.integer(group_size));
    const Expr* groups =
        let(host, "groups",
            build_.cast(int_type(), build_.extremum("min", needed, build_.integer(max_groups))));
    Block launch;
    const Exprs strides =
        digits(launch, build_.multiply(groups, build_.integer(group_size)), false);

    Variable* group = build_.variable("group", int_type());
    Variable* thread = build_.variable("thread", int_type());
    Block work;
    const Exprs place =
        digits(work,
               build_.add(build_.multiply(build_.use(group), build_.integer(group_size)),
                          build_.use(thread)),
               true);
    work.push_back(build_.statement(StmtKind::for_loop, {body_at(place)}));
    work.back()->condition = build_.binary(Op::less, place[0], counts_[0]);
    advance(work.back()->body, place, strides);

    Stmt* inner = build_.count(thread, build_.integer(group_size), work, LoopRole::inner);
    launch.push_back(build_.count(group, groups, {inner}, LoopRole::outer));
    launch.back()->loop.hints.min_groups = levels_[0].loop->loop.hints.min_groups;
    host.push_back(build_.when(build_.binary(Op::greater, total, build_.integer(0)), launch));
    return build_.statement(StmtKind::block, host);
  }

 private:
  const Expr* let(Block& block, std::string_view name, const Expr* value) {
    if (value->is(ExprKind::constant)) return value;
    return build_.use(block.emplace_back(build_.let(name, value))->variable);
  }

  /// Declares the digits of `number`, most significant first. The first has no upper limit.
  Exprs digits(Block& block, const Expr* number, bool is_mutable) {
    Exprs result(levels_.size());
    number = let(block, "rest", build_.cast(narrow_, number));
    for (std::size_t i = levels_.size(); i-- > 0;) {
      const Expr* radix = counts_[i]->integer() == 0 ? build_.integer(1) : counts_[i];
      const Expr* digit = build_.cast(
          counts_[i]->type, i == 0 ? number : build_.binary(Op::remainder, number, radix));
      if (is_mutable) {
        block.push_back(
            build_.declare(build_.variable("digit", build_.value_type(digit->type)), digit));
      }
      result[i] = is_mutable ? build_.use(block.back()->variable) : let(block, "stride", digit);
      if (i > 0) number = let(block, "rest", build_.binary(Op::divide, number, radix));
    }
    return result;
  }

  Stmt* body_at(const Exprs& place) {
    Block body;
    for (std::size_t i = 0; i < levels_.size(); ++i) {
      const LoopShape& shape = levels_[i].shape;
      const Expr* value = shape.counter_at(build_, build_.cast(shape.counter->type, place[i]));
      body.push_back(build_.declare(shape.counter, value));
      const Block& own = levels_[i].loop->body;
      body.insert(body.end(), own.begin(), own.end() - (i + 1 < levels_.size() ? 1 : 0));
    }
    return build_.statement(StmtKind::block, body);
  }

  void advance(Block& block, const Exprs& place, const Exprs& strides) {
    for (std::size_t i = levels_.size(); i-- > 0;) {
      block.push_back(build_.evaluate(build_.assign(place[i], strides[i], Op::add)));
      if (i == 0) break;
      block.push_back(
          build_.when(build_.binary(Op::greater_equal, place[i], counts_[i]),
                      {build_.evaluate(build_.assign(place[i], counts_[i], Op::subtract)),
                       build_.evaluate(build_.step(ExprKind::pre_step, Op::add, place[i - 1]))}));
    }
  }

  Builder build_;
  const std::vector<Level>& levels_;
  const Type* narrow_ = scalar_type(ScalarKind::uint32);
  const Type* wide_ = scalar_type(ScalarKind::uint64);
  Exprs counts_;
};

}  // namespace

void expand_collapse(const PassContext& context, Function& function) {
  const auto is_collapsed = [](const Stmt& statement) { return statement.loop.collapse > 0; };
  if (find_statement(function.body, is_collapsed) == nullptr) return;
  Program& program = context.program;
  const Effects effects(function);
  for_each_statement(function.body, [&](Stmt& statement) {
    const Stmt* nested = statement.is_parallel() || statement.loop.tile != nullptr
                             ? find_statement(statement.body, is_collapsed)
                             : nullptr;
    if (nested != nullptr)
      program.fail(nested->place, "@collapse cannot be inside a parallel loop");
    if (!is_collapsed(statement)) return;
    const std::vector<Level> levels = read_nest(program, effects, &statement);
    Builder build(program, statement.place);
    if (context.dialect.is_gpu) {
      statement =
          *Flattener(build, levels).flatten(groups_per_unit * context.options.compute_units);
    } else {
      nest_for_cpu(build, levels);
    }
  });
}

}  // namespace kiln::okl
