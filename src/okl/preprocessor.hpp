#pragma once
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "okl/source.hpp"
#include "okl/token.hpp"

namespace kiln::okl {

/// A source file in memory. Quoted includes are first sought in the folder of `name`.
struct SourceText {
  std::string name;
  std::string text;
};

/// `#define name value`. The name may have parameters, as in `SQUARE(x)`.
struct MacroDefinition {
  std::string name;
  std::string value;
};

struct PreprocessorOptions {
  std::vector<MacroDefinition> defines;  ///< In order; a later one replaces an earlier one.
  std::vector<std::string> include_paths;
  std::vector<SourceText> headers;           ///< Found by their exact name, before any file.
  std::vector<std::string> forced_includes;  ///< Included after the defines, before the source.

  /// OCCA's rule: the operands of `##` are macro-expanded first. In C they are not.
  bool expand_before_pasting = false;

  /// Accepts, with a warning, slips that OCCA accepts and that real kernels hold: a missing
  /// `#endif`,
  /// `=` or a floating-point number in `#if`, and `;` inside an expression's brackets.
  bool is_lenient = false;

  /// Passes over every header that is not found, rather than the standard ones alone.
  bool allow_missing_headers = false;
};

/// A name that was expanded, or that a condition tested.
struct MacroUse {
  Token name;
  Place definition;  ///< Nowhere if it had none.
};

struct Preprocessed {
  std::shared_ptr<SourceMap> sources;  ///< Owns the text of the tokens.
  std::vector<Token> tokens;           ///< The last has the kind `end`.

  /// Headers that were passed over, with their delimiters, such as `<math.h>`.
  std::vector<std::string> skipped_headers;
  std::vector<std::string> warnings;          ///< From `#warning`, each with its place.
  std::vector<const SourceMap::File*> files;  ///< The headers that were read from disk.
  std::vector<MacroUse> macro_uses;
  /// Whether it sought a header on disk or read the clock, and so may differ another time.
  bool looked_outside = false;

  /// All that the translation depends on, for a cache key. It holds no path or line number, so
  /// moving a file or editing a comment leaves it the same.
  [[nodiscard]] std::string canonical_text() const;
};

/// Runs the C preprocessor, with `__VA_OPT__`, `__has_include`, `__COUNTER__` and `#pragma once`.
/// `__OKL__` is 1. `#pragma occa attributes ...`, `OKL("...");` and `@directive("#...")` are
/// replaced by what they stand for; other pragmas, and `_Pragma`, arrive as tokens.
/// Throws `Error(ErrorKind::compilation)` with the place of the first fault.
[[nodiscard]] Preprocessed preprocess(const SourceText& source, const PreprocessorOptions& options);

}  // namespace kiln::okl
