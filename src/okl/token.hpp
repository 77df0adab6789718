#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "okl/source.hpp"

namespace kiln::okl {

enum class TokenKind : std::uint8_t {
  identifier,     ///< Keywords too.
  number,         ///< A preprocessing number such as `0x3ULL` or `.5E+3`; its form is not checked.
  character,      ///< With its prefix and quotes.
  string,         ///< With its prefix and quotes. Adjacent strings are not joined.
  punctuator,     ///< Those of C, `::` and `@`. `and`, `not` and the like arrive as `&&`, `!`...
  pragma,         ///< Opens a pragma. Its macro-expanded tokens follow, then `end_of_pragma`.
  end_of_pragma,  ///< Has no text.
  stray,          ///< Starts no token. The preprocessor reports it, so the parser never sees one.
  end,            ///< The end of the input. Has no text.
};

struct Token {
  std::string_view text;  ///< Owned by the `SourceMap`.
  Place place;
  TokenKind kind = TokenKind::end;
  bool follows_space = false;
  bool starts_line = false;
  bool never_expands = false;  ///< A macro's name met inside that macro's own expansion.

  /// Whether this is the given punctuator, keyword or name.
  [[nodiscard]] bool is(std::string_view spelling) const noexcept { return text == spelling; }
};

/// The tokens as text that lexes to the same tokens: one space apart, a pragma on its own line.
[[nodiscard]] std::string spell(std::span<const Token> tokens);

}  // namespace kiln::okl
