#pragma once
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "okl/preprocessor.hpp"

namespace kiln::okl {

/// The operand of `#include`.
struct HeaderName {
  std::string name;
  bool is_quoted = true;
  Place place;

  [[nodiscard]] std::string spelling() const;
  [[nodiscard]] bool is_standard() const;  ///< Of the C or C++ library.
};

/// Reads `"name"` or `<name>`, which must be all of `tokens`.
[[nodiscard]] HeaderName parse_header_name(std::span<const Token> tokens, Place directive,
                                           const SourceMap& sources);

struct Header {
  std::string path;
  std::string identity;                   ///< The same for every path to one file.
  const SourceText* in_memory = nullptr;  ///< Null for a file on disk.
};

/// Looks among the headers in memory, then for a quoted name beside `includer`, then along the
/// include paths, then for a quoted name in the working folder. A standard header in angle
/// brackets is never taken from disk.
[[nodiscard]] std::optional<Header> find_header(const HeaderName& header, std::string_view includer,
                                                const PreprocessorOptions& options,
                                                bool& looked_on_disk);

/// Adds the header's text to `sources`.
const SourceMap::File& load_header(const Header& header, Place included_from, SourceMap& sources);

}  // namespace kiln::okl
