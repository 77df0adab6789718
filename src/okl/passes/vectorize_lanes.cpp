#include "okl/analysis/group.hpp"
#include "okl/analysis/simd.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {

void vectorize_lanes(const PassContext& context, Function& device) {
  Program& program = context.program;
  const Effects effects(device);
  for_each_statement(device.body, [&](Stmt& loop) {
    if (!loop.is_inner() || !is_innermost(loop)) return;
    std::string obstacle = simd_obstacle(program, effects, loop);
    const Stmt* array = find_statement(loop.body, [](const Stmt& statement) {
      return statement.variable != nullptr && statement.variable->type->is_array();
    });
    if (obstacle.empty() && array != nullptr) {
      obstacle = fmt::format("each iteration has its own array '{}'", array->variable->name);
    }
    if (obstacle.empty()) loop.loop.role = LoopRole::simd;
    program.explain(loop.place, obstacle.empty() ? "vectorised: the iterations run in SIMD lanes"
                                                 : "not vectorised: " + obstacle);
  });
}

}  // namespace kiln::okl
