#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "kiln/expression.hpp"

namespace kiln::solve {

/// The "GROUP=" at the start of an argument.
struct GroupPrefix {
  std::string group;
  std::size_t end = 0;
};

/// It ends at the last '=' that is no part of a comparison, so a group's name may hold one.
[[nodiscard]] std::optional<GroupPrefix> find_group_prefix(std::string_view argument);

}  // namespace kiln::solve
