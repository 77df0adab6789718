#pragma once
// What KILN_DECLARE has registered.
#include <string>
#include <vector>

#include "patterns/tokens.hpp"

namespace kiln::patterns {

/// One function, type, alias or constant.
struct Declared {
  std::vector<Token> tokens;       ///< Without `template <...>`.
  std::vector<std::string> names;  ///< An enum has several.
  std::string scope;               ///< Its namespaces: "a::b".
  Origin origin;
  bool is_function = false;
  std::vector<Token> template_parameters;
};

/// All the declarations of a translation unit, in order.
[[nodiscard]] std::vector<Declared> declared_in(const char* unit);

/// What a template declares under `name`, with `arguments` in place of its parameters.
[[nodiscard]] Declared instance_of(const Declared& pattern, const std::string& name,
                                   const std::vector<std::string>& arguments);

/// The name of the type in a `TypeInfo`'s signature, with its namespaces.
[[nodiscard]] std::string name_in_signature(std::string_view signature);

}  // namespace kiln::patterns
