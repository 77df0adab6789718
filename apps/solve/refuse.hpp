#pragma once
#include <string_view>

#include "cli/values.hpp"

namespace kiln::solve {

using cli::refuse;

/// `origin` is the option that names the group.
[[noreturn]] inline void refuse_empty_group(std::string_view origin, std::string_view group) {
  refuse(
      "{}: the mesh names the group '{}' but puts nothing in it. Either what it holds was not "
      "meshed, or the file is MSH 2.2, which loses the groups when Mesh.SaveAll is set",
      origin, group);
}

}  // namespace kiln::solve
