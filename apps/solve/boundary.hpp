#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "kiln/mesh.hpp"
#include "solve/expression.hpp"

namespace kiln::solve {

enum class ConditionKind : std::uint8_t { neumann, dirichlet };

struct Condition {
  ConditionKind kind;
  std::string group;
  Expression value;
  std::vector<Face> faces;  ///< Where it holds, once `assign_faces` has run.
};

/// Reads the GROUP=EXPR arguments of --dirichlet and --neumann. With none, u = 0 on the boundary.
[[nodiscard]] std::vector<Condition> parse_conditions(const std::vector<std::string>& dirichlet,
                                                      const std::vector<std::string>& neumann);

/// Gives each face to the strongest condition that names it. A named group is stronger than `all`;
/// after that Dirichlet is stronger than Neumann, and then a later condition than an earlier one.
/// Returns the conditions that are left with faces, the weakest first.
[[nodiscard]] std::vector<Condition> assign_faces(std::vector<Condition> conditions,
                                                  const Mesh& mesh);

/// Throws if the problem has no unique solution. The vectors say, for each element, whether the
/// coefficient is positive somewhere in it.
void check_not_singular(const Mesh& mesh, const std::vector<Condition>& conditions,
                        const std::vector<bool>& diffuses, const std::vector<bool>& reacts);

}  // namespace kiln::solve
