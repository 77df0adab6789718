#pragma once
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kiln/form/expr.hpp"

namespace kiln {
class Mesh;
}

namespace kiln::fe {

/// The values that a formula may name. A vector is used with an index, as in `p[0]`.
using Names = std::vector<std::pair<std::string, Expr>>;

struct ParseOptions {
  std::string name = "the expression";  ///< What messages call the text, such as "--source".
  /// The formula is the characters [start, end) of the text, all of which messages show.
  std::size_t start = 0;
  std::size_t end = std::string_view::npos;
  std::size_t characters = 4000;  ///< Limits.
  int nesting = 48;
};

/// A scalar from a formula that a user wrote. It is C with every value a double, and `^` a power.
/// Throws `ErrorKind::invalid_argument`, showing the text with a caret under the fault.
[[nodiscard]] Expr parse(std::string_view text, const Names& names,
                         const ParseOptions& options = {});

/// The same in `x`, `y` and `z`: the coordinates that the mesh's file has, and 0 for any it lacks.
[[nodiscard]] Expr parse(std::string_view text, const Mesh& mesh, Names others = {},
                         const ParseOptions& options = {});

}  // namespace kiln::fe
