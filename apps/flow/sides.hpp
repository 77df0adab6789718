#pragma once
#include <string>
#include <vector>

#include "flow/incompressible.hpp"

namespace kiln::flow {

/// A condition as it was typed.
struct Condition {
  Side::Kind kind;
  std::string option, text, group;
  std::size_t value = 0;  ///< Where that starts in the text; 0 if there is none.
};

/// A whole mesh in tensor cells, each of whose boundary faces is periodic or has just one of the
/// conditions. A condition on "all" gets a group of that name, with the faces that no other has.
/// Throws, naming the groups, if that cannot be.
[[nodiscard]] Mesh with_conditions(Mesh mesh, const std::vector<Condition>& conditions);

}  // namespace kiln::flow
