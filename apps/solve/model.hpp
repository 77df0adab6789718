#pragma once
#include <cstdint>
#include <vector>

#include "kiln/forms.hpp"
#include "solve/boundary.hpp"
#include "solve/floating.hpp"
#include "solve/joins.hpp"
#include "solve/materials.hpp"

namespace kiln::solve {

/// The problem's left-hand side at one order.
struct Level {
  Numbering numbering;
  Space space;
  Operator a;  ///< Positive definite on the nodes that are not fixed.
  /// The nodes of the Dirichlet faces, some more than once, and a vertex of each floating part.
  std::vector<std::int32_t> fixed;
};

/// A problem whose data have been checked and laid on its mesh. It suits any order.
struct Model {
  Mesh mesh;
  Function geometry;
  std::vector<Condition> conditions;  ///< With their faces, the weakest first.
  Joins joins;
  Material diffusivity;
  Material source;
  Coefficients coefficients;
  FloatingParts floating;

  /// Checks nothing, and may be called any number of times.
  [[nodiscard]] Level level(int order, const Quadrature& rule,
                            Precision precision = Precision::fp64) const;
  [[nodiscard]] Operator operator_on(const Space& space, Precision precision) const;
};

/// Combines over the ranks and the periodic copies the values at the nodes on the elements'
/// surfaces. Collective.
void combine_on_surfaces(const Space& space, std::vector<double>& values, Comm::Op op);

/// The nodes of each face in turn, in the order of `face_nodes`.
[[nodiscard]] std::vector<std::int32_t> nodes_on(std::span<const Face> faces, int dimension,
                                                 const Numbering& numbering);

}  // namespace kiln::solve
