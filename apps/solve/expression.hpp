#pragma once
#include <optional>
#include <string>
#include <string_view>

namespace kiln::solve {

/// A formula in x, y and z that a user wrote. It is C with every value a double, and `^` a power.
struct Expression {
  /// The option as it was given, such as "--source 'x^2'", for messages.
  std::string origin;
  /// The same formula in OKL. It is put together from the parser's own words, so that nothing else
  /// can reach a kernel.
  std::string code;
  bool depends_on_position = false;
  /// The value, if the formula is a plain number.
  std::optional<double> number;
};

/// Parses the characters [start, end) of `argument`, the value of `option`. Throws an error that
/// shows the argument with a caret under the fault.
[[nodiscard]] Expression parse_expression(std::string_view option, std::string_view argument,
                                          std::size_t start = 0,
                                          std::size_t end = std::string_view::npos);

/// The "GROUP=" at the start of an argument.
struct GroupPrefix {
  std::string group;
  std::size_t end = 0;
};

/// It ends at the last '=' that is no part of a comparison, so a group's name may hold one.
[[nodiscard]] std::optional<GroupPrefix> find_group_prefix(std::string_view argument);

}  // namespace kiln::solve
