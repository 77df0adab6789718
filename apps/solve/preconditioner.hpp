#pragma once
#include <string>

#include "cli/command.hpp"
#include "kiln/cg.hpp"
#include "solve/model.hpp"

namespace kiln::solve {

/// The values of --preconditioner and --coarse-solver.
struct Preconditioning {
  std::string kind = "multigrid";
  std::string coarse_solver = "embedded";

  void add_options(cli::Command& command);
  [[nodiscard]] bool is_multigrid() const { return kind == "multigrid"; }
};

/// The solver for `level`, which is the model at the problem's order.
[[nodiscard]] ConjugateGradient make_solver(const Model& model, const Level& level,
                                            const Preconditioning& choice);

}  // namespace kiln::solve
