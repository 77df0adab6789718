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

/// Parses what follows the first `start` characters of `argument`, the value of `option`. Throws
/// an error that shows the argument with a caret under the fault.
[[nodiscard]] Expression parse_expression(std::string_view option, std::string_view argument,
                                          std::size_t start = 0);

}  // namespace kiln::solve
