#include "solve/expression.hpp"

namespace kiln::solve {

std::optional<GroupPrefix> find_group_prefix(std::string_view argument) {
  const std::size_t first = argument.find_first_not_of(' ');
  for (std::size_t at = argument.size(); at-- > 0 && at > first;) {
    if (argument[at] != '=') continue;
    if (std::string_view("=<>!").find(argument[at - 1]) != std::string_view::npos) {
      --at;
      continue;
    }
    const std::size_t last = argument.find_last_not_of(' ', at - 1);
    return GroupPrefix{std::string(argument.substr(first, last + 1 - first)), at + 1};
  }
  return std::nullopt;
}

}  // namespace kiln::solve
