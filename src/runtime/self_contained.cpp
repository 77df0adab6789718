#include "kiln/runtime/self_contained.hpp"

#include "okl/analysis/self_contained.hpp"
#include "runtime/source.hpp"
#include "support/fail.hpp"

namespace kiln {

SelfContained self_contained(const Source& source, const BuildOptions& options,
                             const std::string& function,
                             const std::vector<std::string>& unset_macros) {
  require(options.language == Language::okl, "'{}' is a native source; only OKL is examined",
          source.name);
  const detail::ExpandedSource expanded = detail::expand(source, options);
  std::vector<std::string> trusted{source.name};
  for (const auto& [name, text] : options.headers) trusted.push_back(name);
  okl::require_own_macros(expanded.tokens, trusted, unset_macros);
  okl::require_closed_function(expanded.tokens, function);
  SelfContained result{detail::self_contained_text(expanded), {}};
  for (const auto* file : expanded.tokens.files) result.files.push_back(file->name);
  return result;
}

}  // namespace kiln
