#include <algorithm>

#include "okl/analysis/effects.hpp"
#include "okl/analysis/group.hpp"
#include "okl/dialects/dialect.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

class Isolator {
 public:
  Isolator(const PassContext& context, const Function& kernel)
      : program_(context.program),
        effects_(kernel),
        has_groups_(context.dialect.is_gpu),
        fences_(has_groups_ && !context.options.implicit_barriers) {}

  void visit(Block& block, bool on_host) {
    Block wrappers;
    Block result;
    for (Stmt* statement : block) {
      if (!can_wrap(statement)) {
        descend(*statement, on_host);
        result.push_back(statement);
      } else if (!wrappers.empty() && result.back() == wrappers.back()) {
        result.back()->body.push_back(statement);
      } else {
        Builder build(program_, statement->place);
        result.push_back(build.count(build.variable("once", int_type()), build.integer(1),
                                     {statement}, on_host ? LoopRole::outer : LoopRole::inner));
        if (on_host) result.back()->loop.axis = 0;
        wrappers.push_back(result.back());
      }
    }
    block = fences_ && !on_host ? fenced(result, wrappers) : std::move(result);
  }

 private:
  /// An author who places every barrier cannot know of those that one thread's write needs: as
  /// written, each thread made the write, or had a variable of its own.
  Block fenced(const Block& block, const Block& wrappers) {
    Block result;
    bool follows_wrapper = false;
    auto next_wrapper = wrappers.begin();
    const auto waits = [](const Stmt* part) {
      return part->is(StmtKind::barrier) && part->fence == Fence::all_memory;
    };
    for (Stmt* statement : block) {
      const bool is_wrapper = next_wrapper != wrappers.end() && statement == *next_wrapper;
      const bool has_waited = !result.empty() && waits(result.back());
      if (is_wrapper ? !has_waited : follows_wrapper && !waits(statement))
        result.push_back(barrier(statement));
      result.push_back(statement);
      follows_wrapper = is_wrapper;
      if (is_wrapper) ++next_wrapper;
    }
    if (follows_wrapper) result.push_back(barrier(result.back()));
    return result;
  }

  Stmt* barrier(const Stmt* beside) {
    return Builder(program_, beside->place).statement(StmtKind::barrier);
  }

  /// Whether the statement changes memory, and nothing that other threads need a copy of.
  bool can_wrap(Stmt* statement) {
    const Block alone{statement};
    const auto involves_group = [](const Stmt& part) {
      return part.is_parallel() || part.is(StmtKind::barrier) ||
             (part.variable != nullptr && part.variable->storage != Storage::local);
    };
    if (statement->is(StmtKind::declaration) || find_statement(alone, involves_group) != nullptr ||
        has_collective(alone) || find_jump_out(alone) != nullptr) {
      return false;
    }
    const Accesses accesses = effects_.of(alone);
    const auto own = declared_in(alone);
    const auto is_others = [&](const Object& object) {
      return object.is_private() && !own.contains(object.variable);
    };
    return accesses.changes_memory() &&
           std::none_of(accesses.writes.begin(), accesses.writes.end(), is_others);
  }

  void descend(Stmt& statement, bool on_host) {
    if (statement.is_outer() && !has_groups_) return;
    // One thread runs all of an innermost @inner loop's body, or of a group that has no such loop.
    if (statement.is_parallel() && !has_parallel_loop(statement.body)) return;
    for (const Expr* expr : own_expressions(statement)) {
      if (expr != nullptr && effects_.of(expr).changes_memory()) {
        program_.fail(expr->place,
                      "outside an @inner loop, one statement cannot change both memory and a "
                      "variable; split it in two");
      }
    }
    visit(statement.body, on_host && !statement.is_outer());
    visit(statement.otherwise, on_host);
  }

  Program& program_;
  Effects effects_;
  bool has_groups_;  // Whether several threads run each group.
  bool fences_;
};

}  // namespace

void isolate_writes(const PassContext& context, Function& kernel) {
  Isolator(context, kernel).visit(kernel.body, true);
}

}  // namespace kiln::okl
