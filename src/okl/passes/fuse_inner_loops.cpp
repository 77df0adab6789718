#include <algorithm>

#include "okl/analysis/effects.hpp"
#include "okl/analysis/group.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// The loops of a nest in which each is the whole body of the last; none for any other statement.
Block perfect_nest(Stmt* loop) {
  Block loops;
  for (; loop->is_inner(); loop = loop->body[0]) {
    loops.push_back(loop);
    if (is_innermost(*loop)) return loops;
    if (loop->body.size() != 1) break;
  }
  return {};
}

bool same_shape(const Block& a, const Block& b) {
  return !a.empty() &&
         std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const Stmt* x, const Stmt* y) {
           return x->loop.axis == y->loop.axis && same_type(x->variable->type, y->variable->type) &&
                  same_expression(count_of(*x), count_of(*y)) && is_pure(count_of(*x));
         });
}

class Fuser {
 public:
  Fuser(Program& program, const Function& device) : program_(program), effects_(device) {}

  void visit(Block& block) {
    Block result;
    Accesses so_far;
    for (Stmt* statement : block) {
      if (!statement->is_inner()) {
        visit(statement->body);
        visit(statement->otherwise);
        result.push_back(statement);
        continue;
      }
      const Accesses own = between_iterations(*statement);
      if (result.empty() || !fuse(result.back(), statement, so_far, own)) {
        result.push_back(statement);
        so_far = {};
      }
      so_far.merge(own);
    }
    block = std::move(result);
    localize(block);
  }

 private:
  /// What other iterations can see of the loop: all but its own and @exclusive variables.
  Accesses between_iterations(const Stmt& loop) {
    Accesses accesses = effects_.of(loop.body);
    for (Objects* objects : {&accesses.reads, &accesses.writes}) {
      std::erase_if(*objects, [](const Object& object) {
        return object.is_private() && object.variable->storage == Storage::exclusive;
      });
    }
    return accesses;
  }

  bool fuse(Stmt* first, Stmt* second, const Accesses& before, const Accesses& after) {
    const Block a = perfect_nest(first);
    const Block b = perfect_nest(second);
    if (!same_shape(a, b)) return false;
    const auto is_ordered = [](const Accesses& each) {
      return each.prints || each.is_opaque || !each.atomics.empty();
    };
    const auto has_label = [](const Stmt& statement) { return statement.is(StmtKind::label); };
    if (before.conflicts_with(after) || is_ordered(before) || is_ordered(after) ||
        find_statement({first, second}, has_label) != nullptr) {
      return false;
    }
    Substitution counters;
    for (std::size_t i = 0; i < a.size(); ++i) {
      counters[b[i]->variable] = Builder(program_, second->place).use(a[i]->variable);
    }
    substitute(program_, b.back()->body, counters);
    a.back()->body.insert(a.back()->body.end(), b.back()->body.begin(), b.back()->body.end());
    program_.explain(second->place, "fused with the @inner loop before it");
    return true;
  }

  void localize(Block& block) {
    for (std::size_t i = block.size(); i-- > 0;) {
      Variable* variable = block[i]->variable;
      if (variable == nullptr || variable->storage != Storage::exclusive) continue;
      Block users;
      std::copy_if(block.begin() + i + 1, block.end(), std::back_inserter(users),
                   [&](Stmt* statement) { return mentions(Block{statement}, variable); });
      const Block nest = users.size() == 1 ? perfect_nest(users[0]) : Block{};
      const bool starts_alike = block[i]->value == nullptr || is_pure(block[i]->value);
      if (nest.empty() || !starts_alike || leaves_a_pointer(*users[0])) continue;
      variable->storage = Storage::local;
      nest.back()->body.insert(nest.back()->body.begin(), block[i]);
      block.erase(block.begin() + i);
    }
  }

  /// Whether the loop stores a pointer, through which a later loop could reach its variables.
  static bool leaves_a_pointer(const Stmt& loop) {
    return find_expression(loop.body, [](const Expr& expr) {
             return expr.is(ExprKind::variable) && expr.variable->storage != Storage::local &&
                    expr.variable->storage != Storage::parameter && holds_pointers(expr.type);
           }) != nullptr;
  }

  Program& program_;
  Effects effects_;
};

}  // namespace

void fuse_inner_loops(const PassContext& context, Function& device) {
  Fuser(context.program, device).visit(device.body);
}

}  // namespace kiln::okl
