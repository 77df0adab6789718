#include <algorithm>
#include <utility>

#include "okl/analysis/group.hpp"
#include "okl/analysis/lanes.hpp"
#include "okl/analysis/simd.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// Lanes are taken this many vectors of doubles at a time: enough sums to hide the latency of an
/// addition, and few enough to stay in registers.
constexpr int vectors_in_a_strip = 4;
/// The most lanes that go together through a loop that streams through memory.
constexpr std::int64_t max_streaming_strip = 1024;
/// With fewer lanes, the loops that each of them runs have more to vectorise.
constexpr std::int64_t min_lanes = 4;
constexpr std::size_t max_lane_bytes = 1024;

/// Cuts the body of one lane loop into pieces, each with a lane loop of its own.
class Distributor {
 public:
  /// The loop has `capacity` iterations at most.
  Distributor(Program& program, const Effects& effects, Stmt* loop, std::int64_t capacity)
      : build_(program, loop->place),
        effects_(effects),
        loop_(loop),
        capacity_(capacity),
        changes_(effects.of(loop->body)),
        varying_(declared_in({loop})) {}

  /// Whether any loop or branch would move out. Sets `streams` if one strides by the lanes' number.
  bool finds_work(const Block& block, bool& streams) {
    bool found = false;
    for (Stmt* statement : block) {
      if (is_uniform_constant(*statement)) varying_.erase(statement->variable);
      const Exit exit = exit_for(statement);
      if (exit == Exit::none) continue;
      if (exit == Exit::uniform_loop) varying_.erase(statement->variable);
      streams = streams || exit == Exit::strided_loop;
      const bool below = exit != Exit::strided_loop && finds_work(statement->body, streams);
      found = finds_work(statement->otherwise, streams) || below || found || exit != Exit::block;
    }
    return found;
  }

  void distribute(const Block& block, Block& out) {
    const std::size_t known = repeated_.size();
    Block piece;
    for (auto at = block.begin(); at != block.end(); ++at) {
      Stmt* statement = *at;
      if (is_uniform_constant(*statement)) {
        varying_.erase(statement->variable);
        out.push_back(statement);
      } else if (const Exit exit = exit_for(statement); exit != Exit::none) {
        widen_declarations(piece, Block(at, block.end()), out);
        flush(piece, out);
        move_out(statement, exit, out);
      } else {
        piece.push_back(statement);
      }
    }
    flush(piece, out);
    repeated_.resize(known);
  }

 private:
  /// How a statement can stand outside the lane loop.
  enum class Exit : std::uint8_t { none, block, uniform_branch, uniform_loop, strided_loop };

  [[nodiscard]] bool is_uniform(const Expr* expr) const {
    return is_invariant(effects_, expr, varying_, changes_);
  }

  [[nodiscard]] bool is_uniform_constant(const Stmt& statement) const {
    return statement.is(StmtKind::declaration) && statement.variable->is_immutable &&
           is_uniform(statement.value);
  }

  Exit exit_for(Stmt* statement) {
    if (statement->is(StmtKind::block)) return Exit::block;
    if (statement->is(StmtKind::if_else)) {
      return is_uniform(statement->condition) ? Exit::uniform_branch : Exit::none;
    }
    const auto shape = statement->is_loop() ? shape_of(build_.program(), *statement) : std::nullopt;
    if (!shape || !shape->counter->is_immutable || !is_uniform(shape->bound) ||
        !is_uniform(shape->step) || find_jump_out(statement->body) != nullptr) {
      return Exit::none;
    }
    if (is_uniform(shape->start)) return suits_lanes(*statement) ? Exit::uniform_loop : Exit::none;
    const bool is_strided = !shape->descends && !is_unsigned(shape->counter->type->scalar) &&
                            first_lanes_start(*shape) != nullptr;
    return is_strided ? Exit::strided_loop : Exit::none;
  }

  /// If the loop starts at `something + lane`, that something.
  const Expr* first_lanes_start(const LoopShape& shape) {
    const auto keep = [&](const Variable* each) { return !varying_.contains(each); };
    const Expr* start = expand(build_.program(), shape.start, keep);
    Linear sum;
    sum.add(start, 1);
    if (sum.coefficient_of(loop_->variable) != 1) return nullptr;
    sum.add(build_.use(loop_->variable), -1);
    start = sum.to_expression(build_, shape.counter->type);
    return is_uniform(start) ? start : nullptr;
  }

  /// Whether the loop's accesses to device memory are mostly consecutive across lanes. If they
  /// are not, each lane does better to run through its own data.
  bool suits_lanes(const Stmt& loop) {
    auto varying = varying_;
    for_each_statement(loop.body, [&](const Stmt& nested) {
      if (nested.is_loop()) varying.erase(nested.variable);
    });
    varying.erase(loop.variable);
    int balance = 0;
    for_each_expression(loop.body, [&](const Expr& expr) {
      if (!expr.is(ExprKind::index) || !expr[0]->type->is_pointer() || expr.type->is_array())
        return;
      const auto stride = lane_stride(build_.program(), expr, loop_->variable, varying);
      if (stride != 0) balance += stride == 1 ? 1 : -1;
    });
    return balance >= 0;
  }

  void move_out(Stmt* statement, Exit exit, Block& out) {
    Program& program = build_.program();
    if (exit != Exit::block) {
      program.explain(statement->place, exit == Exit::uniform_branch
                                            ? "this condition is tested once for all lanes"
                                            : "interchanged: the lanes run inside this loop");
    }
    if (exit == Exit::strided_loop) return out.push_back(by_rounds(*statement));
    if (exit == Exit::uniform_loop) varying_.erase(statement->variable);
    for (Block* branch : {&statement->body, &statement->otherwise}) {
      distribute(std::exchange(*branch, {}), *branch);
    }
    out.push_back(statement);
  }

  /// for (k = a + lane; k < n; k += s) body
  ///   =>   for (round = a; round < n; round += s) for (lane) if (lane < n - round) { k = round +
  ///   lane; body }
  Stmt* by_rounds(Stmt& loop) {
    const LoopShape shape = required_shape(build_.program(), loop);
    Variable* round = build_.variable("round", build_.value_type(shape.counter->type));
    round->is_immutable = true;
    const Expr* lane = build_.use(loop_->variable);
    const Op less = shape.includes_bound ? Op::less_equal : Op::less;
    shape.counter->value = build_.add(build_.use(round), lane);
    loop.body.insert(loop.body.begin(), build_.declare(shape.counter, shape.counter->value));
    Block piece{build_.when(
        build_.binary(less, lane, build_.subtract(shape.bound, build_.use(round))), loop.body)};

    loop.variable = round;
    loop.value = first_lanes_start(shape);
    loop.condition = build_.binary(less, build_.use(round), shape.bound);
    loop.step = build_.assign(build_.use(round), shape.step, Op::add);
    loop.loop = {};
    loop.body.clear();
    flush(piece, loop.body);
    return &loop;
  }

  /// Makes what `piece` declares outlive it, as far as the statements `later` need that.
  void widen_declarations(Block& piece, const Block& later, Block& out) {
    Block scope = piece;
    scope.insert(scope.end(), later.begin(), later.end());
    Block kept;
    for (Stmt* statement : piece) {
      Variable* variable = statement->is(StmtKind::declaration) ? statement->variable : nullptr;
      if (variable != nullptr && is_cheap(*statement)) {
        pending_.push_back(statement);
      } else if (variable != nullptr && (!variable->is_immutable || variable->type->is_array() ||
                                         mentions(later, variable))) {
        variable->type = build_.with_const(variable->type, false);
        variable->is_immutable = false;
        variable->value = nullptr;
        arrays_.emplace_back(build_, variable, build_.integer(capacity_), scope, true);
        out.push_back(arrays_.back().declaration());
        if (statement->value == nullptr) continue;
        statement = build_.initialize(build_.use(variable), statement->value);
      }
      kept.push_back(statement);
    }
    piece = std::move(kept);
  }

  /// Whether the variable is an index that each piece can compute again.
  bool is_cheap(const Stmt& declaration) {
    const Variable* variable = declaration.variable;
    const auto is_lost = [&](const Expr& part) {
      const auto declares = [&](const Stmt* other) { return other->variable == part.variable; };
      return part.is(ExprKind::variable) && part.variable != loop_->variable &&
             varying_.contains(part.variable) &&
             std::none_of(repeated_.begin(), repeated_.end(), declares) &&
             std::none_of(pending_.begin(), pending_.end(), declares);
    };
    return variable->is_immutable &&
           (variable->type->is_integer() || variable->type->is_pointer()) &&
           is_pure(declaration.value) && find_expression(declaration.value, is_lost) == nullptr;
  }

  void flush(Block& piece, Block& out) {
    if (!only_declares(effects_, piece)) {
      for (auto each = repeated_.rbegin(); each != repeated_.rend(); ++each) {
        if (mentions(piece, (*each)->variable)) piece.insert(piece.begin(), *each);
      }
      Stmt* lanes = &build_.program().nodes.statements.emplace_back(*loop_);
      lanes->body = piece;
      lanes = clone(build_.program(), {lanes})[0];
      for (const LaneArray& array : arrays_) array.select(lanes->body, build_.use(lanes->variable));
      out.push_back(lanes);
    }
    piece.clear();
    repeated_.insert(repeated_.end(), pending_.begin(), pending_.end());
    pending_.clear();
  }

  Builder build_;
  const Effects& effects_;
  Stmt* loop_;
  std::int64_t capacity_;
  Accesses changes_;
  std::unordered_set<const Variable*> varying_;
  Block repeated_;  // Declarations that each later piece starts with, if it needs them.
  Block pending_;   // Those of the piece at hand.
  std::deque<LaneArray> arrays_;
};

bool has_awkward_variable(const Block& body) {
  return find_statement(body, [](const Stmt& statement) {
           const Variable* variable = statement.variable;
           return variable != nullptr && (variable->type->is(TypeKind::reference) ||
                                          variable->type->is(TypeKind::unknown) ||
                                          size_of(variable->type) > max_lane_bytes);
         }) != nullptr;
}

void interchange(const PassContext& context, Function& device, const Effects& effects, Stmt* loop,
                 Block& out) {
  Program& program = context.program;
  Builder build(program, loop->place);
  const Expr* count = count_of(*loop);
  bool streams = false;
  if (count->integer().value_or(min_lanes) < min_lanes || !is_pure(count) ||
      is_unsigned(count->type->scalar) || has_awkward_variable(loop->body) ||
      !simd_obstacle(program, effects, *loop).empty() ||
      !Distributor(program, effects, loop, 0).finds_work(loop->body, streams)) {
    return out.push_back(loop);
  }
  const std::int64_t width =
      streams ? max_streaming_strip
              : vectors_in_a_strip * std::max(context.options.vector_bytes / 8, 1);
  // The lanes from `first` on, in a copy of the loop.
  const auto strip = [&](const Expr* first, const Expr* length, Block& into) {
    Variable* lane = build.variable(loop->variable->name, build.value_type(loop->variable->type));
    const Expr* counter = build.cast(lane->type, build.add(first, build.use(lane)));
    Stmt* copy = build.count(lane, length, clone(program, loop->body, {{loop->variable, counter}}),
                             LoopRole::inner);
    std::optional<Effects> with_copy;
    if (find_statement(copy->body, [](const Stmt& statement) {
          return statement.variable != nullptr && holds_pointers(statement.variable->type);
        })) {
      device.body.push_back(copy);  // Its pointers are new to the analysis.
      with_copy.emplace(device);
      device.body.pop_back();
    }
    Distributor(program, with_copy ? *with_copy : effects, copy, length->integer().value_or(width))
        .distribute(copy->body, into);
  };
  const Expr* size = build.integer(width);
  const Expr* whole = build.binary(Op::divide, count, size);
  const Expr* rest = build.binary(Op::remainder, count, size);
  if (whole->integer() == 1) {
    strip(build.integer(0), size, out.emplace_back(build.statement(StmtKind::block))->body);
  } else if (whole->integer().value_or(1) > 0) {
    Variable* counter = build.variable("strip", build.value_type(loop->variable->type));
    strip(build.multiply(build.use(counter), size), size,
          out.emplace_back(build.count(counter, whole, {}))->body);
  }
  if (rest->integer().value_or(1) > 0) {
    out.push_back(rest->integer()
                      ? build.statement(StmtKind::block)
                      : build.when(build.binary(Op::greater, rest, build.integer(0)), {}));
    strip(build.multiply(whole, size), rest, out.back()->body);
  }
}

}  // namespace

void interchange_loops(const PassContext& context, Function& device) {
  const Effects effects(device);
  Block body = device.body;
  rewrite_statements(body, [&](Stmt* statement, Block& out) {
    const auto could_move = [](const Stmt& part) {
      return part.is_loop() || part.is(StmtKind::if_else);
    };
    if (!statement->is_inner() || has_parallel_loop(statement->body) ||
        !find_statement(statement->body, could_move)) {
      return out.push_back(statement);
    }
    interchange(context, device, effects, statement, out);
  });
  device.body = std::move(body);
}

}  // namespace kiln::okl
