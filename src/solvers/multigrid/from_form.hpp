#pragma once
#include <functional>

#include "kiln/solvers/multigrid.hpp"

namespace kiln::solvers {

/// A bilinear form whose matrix another thread may still be making.
struct AwaitedMatrix {
  fe::Form form;
  OperatorOptions options;
  std::function<fe::Matrix()> get;
};

/// As `fe::multigrid`. It waits for the matrix only if that serves as a level.
[[nodiscard]] Multigrid multigrid_of(AwaitedMatrix a, const fe::Constraints& constraints,
                                     MultigridOptions options);

}  // namespace kiln::solvers
