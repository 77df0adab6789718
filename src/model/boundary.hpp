#pragma once
#include <string>
#include <vector>

#include "model/data.hpp"

namespace kiln::model {

[[nodiscard]] std::string option_of(fe::Condition::Kind kind);

/// A condition, and where it holds.
struct Wall {
  fe::Condition::Kind kind;
  std::string group;  ///< Empty for the whole boundary, whatever the groups are called.
  Data value;
  Data transfer;  ///< 0 but for Robin.
  Region region;  ///< Faces or, for Dirichlet, curves or points.

  [[nodiscard]] bool is_dirichlet() const { return kind == fe::Condition::Kind::dirichlet; }
  /// Whether the flux depends on u, and so has a term in the operator.
  [[nodiscard]] bool is_film() const { return transfer.number != 0.0; }
  [[nodiscard]] bool has_formula() const { return !value.number || !transfer.number; }
};

/// The mesh with those of its periodic faces that no condition names, on either side. Collective.
[[nodiscard]] Mesh join_unnamed(const Mesh& mesh, const fe::Conduction& problem);

/// Gives each face to the strongest condition that names it. A named group is stronger than `all`;
/// after that Dirichlet is stronger than Robin and Robin than Neumann, and then the later one is.
/// Returns those that are left with faces on any rank, the weakest first. Collective.
[[nodiscard]] std::vector<Wall> assign_faces(std::vector<fe::Condition> conditions,
                                             const Mesh& mesh);

}  // namespace kiln::model
