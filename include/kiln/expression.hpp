#pragma once
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace kiln {

/// A formula in x, y and z that a user wrote. It is C with every value a double, and `^` a power.
struct Expression {
  /// The text as it was given, such as "--source 'x^2'", for messages.
  std::string origin;
  /// The same formula in OKL, which is an expression again. It is put together from the parser's
  /// own words, so that nothing else can reach a kernel.
  std::string code;
  bool depends_on_position = false;
  /// The value, if the formula is a plain number.
  std::optional<double> number;
};

/// What an expression may use.
struct ExpressionRules {
  bool has_function = false;      ///< Whether it may name `u`.
  int parameters = 0;             ///< How many of `p[0]`, `p[1]`, ... there are.
  std::size_t characters = 4000;  ///< A sum of this length is within OKL's limit on depth.
  int nesting = 48;
};

/// Parses the characters [start, end) of `argument`, which messages call `name`. Throws
/// `ErrorKind::invalid_argument`, showing the argument with a caret under the fault.
[[nodiscard]] Expression parse_expression(std::string_view name, std::string_view argument,
                                          std::size_t start = 0,
                                          std::size_t end = std::string_view::npos,
                                          const ExpressionRules& rules = {});

}  // namespace kiln
