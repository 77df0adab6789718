#pragma once
#include <optional>
#include <string>
#include <vector>

#include "kiln/cg.hpp"
#include "kiln/space.hpp"
#include "solve/boundary.hpp"
#include "solve/expression.hpp"

namespace kiln::solve {

/// -div(k grad u) + c u = f, as the user stated it.
struct Problem {
  std::string mesh;
  int order = 4;
  Expression diffusivity;
  Expression reaction;
  Expression source;
  std::vector<Condition> conditions;
  std::optional<Expression> exact;
};

/// A problem as a linear system on a device.
struct System {
  Mesh mesh;
  Numbering numbering;
  Function geometry;
  Function solution;  ///< At first, the Dirichlet values and zero elsewhere.
  Buffer<double> load;
  ConjugateGradient solver;
};

/// Checks the problem, and throws with the cause and place if it is ill-posed or too large.
[[nodiscard]] System discretise(const Device& device, const Problem& problem);

}  // namespace kiln::solve
