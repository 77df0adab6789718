#pragma once
#include <optional>
#include <string>
#include <vector>

#include "kiln/cg.hpp"
#include "solve/model.hpp"
#include "solve/preconditioner.hpp"
#include "solve/probes.hpp"

namespace kiln::solve {

/// -div(k grad u) + c u = f, as the user stated it.
struct Problem {
  std::string mesh;
  int order = 4;
  int refinements = 0;
  std::vector<Piece> diffusivity;
  std::vector<Piece> reaction;
  std::vector<Piece> source;
  std::vector<Condition> conditions;
  std::vector<Probe> probes;
  std::optional<Expression> exact;
  Preconditioning preconditioning;
  bool allows_cracks = false;
};

/// A problem as a linear system on a device. The unknown is u less a datum, so that a small
/// difference on a large value keeps its digits.
struct System {
  Model model;
  Level level;
  double volume;
  double datum;
  /// u at the nodes on the elements' surfaces: the Dirichlet values, and the datum elsewhere.
  std::vector<double> given;
  Buffer<double> load;       ///< Of the source and the Neumann faces.
  Buffer<double> film_load;  ///< Of the Robin faces, if the problem has any.
  ConjugateGradient solver;
  std::vector<Probe> probes;
  std::optional<double> imbalance;  ///< Of the floating parts, if there are any.
};

/// Checks the problem, and throws with the cause and place if it is ill-posed or too large.
[[nodiscard]] System discretise(const Device& device, const Problem& problem);

}  // namespace kiln::solve
