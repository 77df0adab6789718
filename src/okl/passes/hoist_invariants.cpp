#include "okl/analysis/lanes.hpp"
#include "okl/analysis/loops.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

class Hoister {
 public:
  Hoister(Program& program, const Function& device) : program_(program), effects_(device) {}

  /// Returns what takes the loop's place. What moves out runs only if the loop would have run.
  Block hoist(Stmt* loop) {
    const auto shape = shape_of(program_, *loop);
    if (!shape || !shape->counter->is_immutable || find_jump_out(loop->body) != nullptr)
      return {loop};
    Builder build(program_, loop->place);
    const Expr* runs = substitute(program_, loop->condition, {{shape->counter, shape->start}});
    if (!effects_.of(runs).changes_nothing() || runs->integer() == 0) return {loop};
    inside_ = declared_in({loop});
    changes_ = effects_.of(loop->body);

    Stmt* around = runs->integer() ? build.statement(StmtKind::block) : build.when(runs, {});
    Block* out = &around->body;
    while (true) {
      move_constants(loop->body, *out);
      Stmt* branch = sole_branch(effects_, loop->body);
      if (branch == nullptr || !is_invariant(effects_, branch->condition, inside_, changes_)) break;
      program_.explain(branch->place,
                       "this condition is tested outside a loop that does not change it");
      loop->body.pop_back();
      loop->body.insert(loop->body.end(), branch->body.begin(), branch->body.end());
      branch->body.clear();
      out = &out->emplace_back(branch)->body;
    }
    if (around->body.empty()) return {loop};
    out->push_back(loop);
    return around->is(StmtKind::block) ? around->body : Block{around};
  }

 private:
  void move_constants(Block& body, Block& out) {
    Block rest;
    for (Stmt* statement : body) {
      const bool moves = statement->is(StmtKind::declaration) &&
                         statement->variable->is_immutable && statement->value != nullptr &&
                         is_invariant(effects_, statement->value, inside_, changes_);
      (moves ? out : rest).push_back(statement);
      if (!moves) continue;
      inside_.erase(statement->variable);
      if (!is_pure(statement->value)) {
        program_.explain(statement->place,
                         fmt::format("'{}' is computed outside a loop that does not change it",
                                     statement->variable->name));
      }
    }
    body = std::move(rest);
  }

  Program& program_;
  Effects effects_;
  std::unordered_set<const Variable*> inside_;
  Accesses changes_;
};

}  // namespace

void hoist_invariants(const PassContext& context, Function& device) {
  Hoister hoister(context.program, device);
  const Stmt* outermost = find_statement(device.body, &Stmt::is_outer);
  rewrite_statements(device.body, [&](Stmt* statement, Block& out) {
    const bool is_candidate =
        statement->is_loop() && statement != outermost && has_parallel_loop({statement});
    for (Stmt* part : is_candidate ? hoister.hoist(statement) : Block{statement})
      out.push_back(part);
  });
}

}  // namespace kiln::okl
