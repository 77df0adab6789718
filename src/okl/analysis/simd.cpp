#include "okl/analysis/simd.hpp"

#include "okl/analysis/lanes.hpp"
#include "okl/analysis/loops.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {

std::string simd_obstacle(Program& program, const Effects& effects, const Stmt& loop) {
  const std::int64_t lanes = count_of(loop)->integer().value_or(8);
  if (lanes < 2) return "it has a single iteration";
  // Part-filled vectors pass through memory. Left plain, so short a loop unrolls into registers.
  if (lanes < 8 && lanes != 4) return fmt::format("its {} iterations do not fill a vector", lanes);
  const Accesses accesses = effects.of(loop.body);
  if (!accesses.atomics.empty() ||
      find_statement(loop.body, [](const Stmt& part) { return part.is(StmtKind::atomic); })) {
    return "it makes atomic updates";
  }
  if (accesses.prints) return "it prints, or may stop the kernel";
  if (accesses.is_opaque) return "it calls a function that Kiln does not know";
  if (find_statement(loop.body, [](const Stmt& part) { return part.is(StmtKind::go_to); })) {
    return "it has a goto";
  }
  if (find_statement(loop.body,
                     [](const Stmt& part) { return part.loop.role == LoopRole::simd; }) ||
      find_expression(loop.body, [](const Expr& part) { return part.type->is_vector(); })) {
    return "its body uses vectors already";
  }
  const auto inside = declared_in(loop.body);
  for (const Object& written : accesses.writes) {
    if (written.is_private() && !inside.contains(written.variable)) {
      return fmt::format("its iterations all change '{}'", written.variable->name);
    }
  }
  // On a GPU this would be a race, unless a condition picks one iteration. Here it keeps its order.
  const Expr* common = find_expression(loop.body, [&](const Expr& expr) {
    if (!expr.stores() || inside.contains(enclosing_variable(expr[0]))) return false;
    return lane_stride(program, *expr[0], loop.variable, inside) == 0;
  });
  if (common != nullptr) {
    return fmt::format("its iterations write the same place on line {}",
                       program.sources->locate(common->place).line);
  }
  return "";
}

}  // namespace kiln::okl
