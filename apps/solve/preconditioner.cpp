#include "solve/preconditioner.hpp"

#include <algorithm>

#include "kiln/multigrid.hpp"

namespace kiln::solve {
namespace {

bool varies_within_elements(const Model& model) {
  const auto is_formula = [](const Condition& condition) {
    return condition.transfer.depends_on_position;
  };
  return model.diffusivity.depends_on_position() ||
         std::holds_alternative<std::string>(model.coefficients.reaction) ||
         std::ranges::any_of(model.conditions, is_formula);
}

}  // namespace

void Preconditioning::add_options(cli::Command& command) {
  command.option("--preconditioner", kind, "Of conjugate gradients")
      .choices({"multigrid", "jacobi", "none"});
  command.option("--coarse-solver", coarse_solver, "For multigrid's level of order 1")
      .choices({"embedded", "hypre"});
}

ConjugateGradient make_solver(const Model& model, const Level& level,
                              const Preconditioning& choice) {
  if (!choice.is_multigrid()) {
    return ConjugateGradient(
        level.a, level.fixed,
        choice.kind == "jacobi" ? Preconditioner::jacobi : Preconditioner::none);
  }
  const Basis& basis = level.space.basis();
  MultigridOptions options;
  if (varies_within_elements(model)) options.rule = basis.rule();
  if (choice.coarse_solver == "hypre") options.coarse_solver = CoarseSolver::hypre;
  const auto levels = [&](int order, const Quadrature& rule, Precision precision) {
    if (order == basis.order()) {
      const Space space = level.space.with_rule(rule);
      return MultigridLevel{space, model.operator_on(space, precision), level.fixed};
    }
    Level coarser = model.level(order, rule, precision);
    return MultigridLevel{coarser.space, coarser.a, std::move(coarser.fixed)};
  };
  return {level.a, level.fixed, Multigrid(basis.order(), levels, options)};
}

}  // namespace kiln::solve
