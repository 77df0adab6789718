#include <algorithm>
#include <utility>

#include "okl/analysis/effects.hpp"
#include "okl/analysis/group.hpp"
#include "okl/analysis/lanes.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

bool has_barrier(const Block& block) {
  return find_statement(block, [](const Stmt& part) { return part.is(StmtKind::barrier); });
}

/// Splits one outermost @inner loop.
class Splitter {
 public:
  Splitter(Program& program, const Effects& effects, Stmt* nest)
      : program_(program),
        effects_(effects),
        accesses_(effects.of(nest->body)),
        varying_(declared_in({nest})) {}

  /// Appends the parts of `block` to `out`, which is outside every @inner loop.
  void split(const Block& block, bool is_leaf, Block& out) {
    const std::size_t outer_layers = layers_.size();
    Block part;
    Block repeated;
    for (auto at = block.begin(); at != block.end(); ++at) {
      Stmt* statement = *at;
      if (at != block.begin() && at[-1]->is(StmtKind::barrier) && lift_exit(*statement)) {
        out.push_back(statement);
        continue;
      }
      if (has_barrier({statement})) {
        flush(part, out);
        layers_.insert(layers_.end(), repeated.begin(), repeated.end());
        repeated.clear();
        split_statement(statement, is_leaf, out);
        continue;
      }
      const auto splits = [](Stmt* other) { return has_barrier({other}); };
      if (statement->is(StmtKind::declaration) &&
          outlives_part(*statement, Block(std::find_if(at, block.end(), splits), block.end()))) {
        if (can_repeat(*statement)) {
          repeated.push_back(statement);
        } else {
          statement = make_exclusive(statement, is_leaf, out);
        }
      }
      if (statement != nullptr) part.push_back(statement);
    }
    flush(part, out);
    layers_.resize(outer_layers);
  }

 private:
  /// Whether later parts may need the variable: by name, through a pointer, or in a definition.
  static bool outlives_part(const Stmt& declaration, const Block& later) {
    const Variable* variable = declaration.variable;
    return !later.empty() && (mentions(later, variable) || !variable->is_immutable ||
                              variable->type->is_array() || is_pure(declaration.value));
  }

  /// Whether each part can compute the variable again.
  bool can_repeat(const Stmt& declaration) {
    if (!declaration.variable->is_immutable || !is_stable(declaration.value) ||
        find_expression(declaration.value, [&](const Expr& part) {
          return part.is(ExprKind::variable) && varying_.contains(part.variable) &&
                 !repeatable_.contains(part.variable) && part.variable->storage == Storage::local;
        })) {
      return false;
    }
    repeatable_.insert(declaration.variable);
    return true;
  }

  [[nodiscard]] bool is_stable(const Expr* expr) const {
    Accesses own = effects_.of(expr);
    std::erase_if(own.reads, [](const Object& read) {
      return read.is_private() && read.variable->is_immutable;
    });
    return own.changes_nothing() && !own.is_opaque && !accesses_.changes(own.reads);
  }

  Stmt* make_exclusive(Stmt* declaration, bool is_leaf, Block& out) {
    Variable* variable = declaration->variable;
    if (!is_leaf || variable->type->is(TypeKind::reference)) {
      program_.fail(variable->place,
                    "'{}' cannot keep its value across a barrier; make it const or @shared, or "
                    "declare it in the innermost @inner loop",
                    variable->name);
    }
    Builder build(program_, declaration->place);
    variable->storage = Storage::exclusive;
    variable->type = build.with_const(variable->type, false);
    variable->is_immutable = false;
    variable->value = nullptr;
    accesses_.writes.insert({variable});
    out.push_back(build.declare(variable));
    return declaration->value ? build.initialize(build.use(variable), declaration->value) : nullptr;
  }

  /// Wraps the statements in the loops, conditions and definitions that they stood in.
  void flush(Block& part, Block& out) {
    if (const Stmt* jump = find_jump_out(part)) {
      program_.fail(jump->place, "cannot jump across a barrier inside an @inner loop");
    }
    if (!only_declares(effects_, part)) {
      for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer) {
        if (!(*layer)->is(StmtKind::declaration)) {
          Stmt* around = &program_.nodes.statements.emplace_back(**layer);
          around->body = part;
          part = {around};
        } else if (mentions(part, (*layer)->variable)) {
          part.insert(part.begin(), *layer);
        }
      }
      for (Stmt* statement : clone(program_, part)) out.push_back(statement);
    }
    part.clear();
  }

  /// The expression in terms that hold outside the @inner loops; null if iterations may differ.
  const Expr* uniform(const Expr* expr) {
    expr = expand(program_, expr, [&](const Variable* each) { return !varying_.contains(each); });
    const auto varies = [&](const Expr& part) {
      return part.is(ExprKind::variable) &&
             (varying_.contains(part.variable) || part.variable->storage == Storage::exclusive);
    };
    return find_expression(expr, varies) == nullptr && is_stable(expr) ? expr : nullptr;
  }

  void split_statement(Stmt* statement, bool is_leaf, Block& out) {
    if (statement->is(StmtKind::barrier)) {
      // One with a body is a collective's: the body takes its place.
      if (statement->body.empty()) out.push_back(statement);
      for (Stmt* declaration : statement->body) {
        varying_.erase(declaration->variable);
        out.push_back(declaration);
      }
    } else if (statement->is(StmtKind::block)) {
      split(statement->body, is_leaf, out);
    } else if (statement->is_inner()) {
      repeatable_.insert(statement->variable);
      layers_.push_back(statement);
      split(statement->body, is_innermost(*statement), out);
      layers_.pop_back();
    } else if (statement->is(StmtKind::if_else) && uniform(statement->condition) == nullptr) {
      split_branches(*statement, is_leaf, out);
    } else {
      lift(*statement);
      const std::size_t outer_loop = loop_layers_;
      if (statement->is_loop()) loop_layers_ = layers_.size();
      for (Block* branch : {&statement->body, &statement->otherwise}) {
        split(std::exchange(*branch, {}), is_leaf, *branch);
      }
      loop_layers_ = outer_loop;
      out.push_back(statement);
    }
  }

  /// Lifts `if (c) break;` out of the @inner loops, if every iteration gets there and they agree on
  /// `c`.
  bool lift_exit(Stmt& statement) {
    const auto is_condition = [](const Stmt* layer) { return layer->is(StmtKind::if_else); };
    if (!statement.is(StmtKind::if_else) || statement.body.size() != 1 ||
        !statement.body[0]->is(StmtKind::break_out) || !statement.otherwise.empty() ||
        std::any_of(layers_.begin() + loop_layers_, layers_.end(), is_condition) ||
        uniform(statement.condition) == nullptr) {
      return false;
    }
    lift(statement);
    return true;
  }

  /// Makes the header of a loop or an `if` fit to stand outside the @inner loops.
  void lift(Stmt& statement) {
    const auto shape = shape_of(program_, statement);
    bool is_uniform = statement.is(StmtKind::if_else);
    if (shape && shape->counter->is_immutable) {
      varying_.erase(shape->counter);
      is_uniform = uniform(shape->start) && uniform(shape->step) && uniform(shape->bound);
    }
    if (!is_uniform) {
      program_.fail(statement.place,
                    "there is a barrier in here, so this must be a counted loop whose range is the "
                    "same for every iteration of the @inner loops around it");
    }
    const auto keep = [&](const Variable* each) { return !varying_.contains(each); };
    for (const Expr** part : {&statement.value, &statement.condition, &statement.step}) {
      *part = expand(program_, *part, keep);
    }
    statement.loop.role = LoopRole::sequential;
  }

  void split_branches(const Stmt& branch, bool is_leaf, Block& out) {
    Builder build(program_, branch.place);
    Stmt* taken = build.let("taken", build.cast(bool_type(), branch.condition));
    varying_.insert(taken->variable);
    const std::size_t outer_layers = layers_.size();
    if (can_repeat(*taken)) {
      layers_.push_back(taken);
    } else {
      Block part{make_exclusive(taken, is_leaf, out)};
      flush(part, out);
    }
    const Expr* condition = build.use(taken->variable);
    layers_.push_back(build.when(condition, {}));
    split(branch.body, is_leaf, out);
    layers_.back() = build.when(build.unary(Op::logical_not, condition), {});
    split(branch.otherwise, is_leaf, out);
    layers_.resize(outer_layers);
  }

  Program& program_;
  const Effects& effects_;
  Accesses accesses_;
  std::unordered_set<const Variable*> varying_;     // Declared in the nest, and not lifted out.
  std::unordered_set<const Variable*> repeatable_;  // Those of them that `layers_` can declare.
  Block layers_;
  std::size_t loop_layers_ = 0;  // How many of them stand outside the loop at hand.
};

void split_nests(Program& program, const Effects& effects, Block& block) {
  Block result;
  for (Stmt* statement : block) {
    if (!statement->is_inner()) {
      split_nests(program, effects, statement->body);
      split_nests(program, effects, statement->otherwise);
    } else if (has_barrier(statement->body)) {
      Splitter(program, effects, statement).split({statement}, false, result);
      continue;
    }
    result.push_back(statement);
  }
  block = std::move(result);
}

}  // namespace

void split_at_barriers(const PassContext& context, Function& kernel) {
  if (has_barrier(inner_nests(kernel.body)))
    split_nests(context.program, Effects(kernel), kernel.body);
}

}  // namespace kiln::okl
