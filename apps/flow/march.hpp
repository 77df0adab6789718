#pragma once
#include <cstdint>
#include <string>

#include "flow/keeper.hpp"
#include "flow/plate.hpp"
#include "kiln/newton.hpp"

namespace kiln::flow {

/// How the flow is advanced.
struct Marching {
  std::string scheme = "steady";  ///< Or "euler" or "bdf2".
  std::string preconditioner = "lu";
  double step = 0.05;
  double end_time = 3;
  double rtol = 1e-8;
  int max_steps = 0;  ///< 0 leaves it to the scheme.
  Keeping keeping;
};

struct Outcome {
  NewtonStatus status = NewtonStatus::converged;
  std::int64_t steps = 0;
  std::int64_t linear_iterations = 0;
  double time = 0;               ///< Reached by a scheme that follows time.
  double relative_residual = 0;  ///< Reached by the steady one.
  double drag = 0;
};

/// Takes the flow from its first guess, or from a checkpoint, as far as it will go.
[[nodiscard]] Outcome march(const Discretisation& flow, const Marching& settings, Keeper& keeper,
                            const Buffer<double>& solution);

}  // namespace kiln::flow
