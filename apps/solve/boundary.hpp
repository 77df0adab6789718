#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "kiln/mesh.hpp"
#include "solve/expression.hpp"

namespace kiln::solve {

enum class ConditionKind : std::uint8_t { neumann, robin, dirichlet };

struct Condition {
  ConditionKind kind;
  std::string group;        ///< Empty for the whole boundary, whatever the groups are called.
  Expression value;         ///< u, or the g of k du/dn + h u = g.
  Expression transfer;      ///< h, which is 0 but for Robin.
  std::vector<Face> faces;  ///< Where it holds, once `assign_faces` has run.
  bool is_default = false;  ///< Whether it holds because the user gave none.

  /// Whether the flux depends on u, and so has a term in the operator.
  [[nodiscard]] bool is_film() const { return transfer.number != 0.0; }
};

struct ConditionArguments {
  std::vector<std::string> dirichlet;
  std::vector<std::string> neumann;
  std::vector<std::string> robin;
};

/// With no argument at all, u = 0 on the boundary.
[[nodiscard]] std::vector<Condition> parse_conditions(const ConditionArguments& arguments);

/// Gives each face to the strongest condition that names it. A named group is stronger than `all`;
/// after that Dirichlet is stronger than Robin and Robin than Neumann, and then the later one is.
/// Returns the conditions that are left with faces on any rank, the weakest first.
[[nodiscard]] std::vector<Condition> assign_faces(std::vector<Condition> conditions,
                                                  const Mesh& mesh);

}  // namespace kiln::solve
