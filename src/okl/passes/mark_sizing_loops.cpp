#include "okl/analysis/group.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

void visit_host(Program& program, const Block& block) {
  for (Stmt* statement : block) {
    if (!statement->is_outer()) {
      visit_host(program, statement->body);
      visit_host(program, statement->otherwise);
      continue;
    }
    const auto is_known = known_before_launch({statement});
    for (Stmt* loop : sizing_loops(statement->body)) {
      loop->loop.sizes_group =
          mentions_exclusive(loop->body) || bound_count(program, *loop, is_known).count != nullptr;
    }
  }
}

}  // namespace

void mark_sizing_loops(const PassContext& context, Function& kernel) {
  visit_host(context.program, kernel.body);
}

}  // namespace kiln::okl
