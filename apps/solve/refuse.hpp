#pragma once
#include <fmt/core.h>

#include "kiln/error.hpp"

namespace kiln::solve {

/// Throws the error for bad input.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(ErrorKind::invalid_argument, fmt::format(message, std::forward<Args>(args)...));
}

/// `origin` is the option that names the group.
[[noreturn]] inline void refuse_empty_group(std::string_view origin, std::string_view group) {
  refuse(
      "{}: the mesh names the group '{}' but puts nothing in it; MSH 2.2 loses the groups when "
      "Mesh.SaveAll is set",
      origin, group);
}

}  // namespace kiln::solve
