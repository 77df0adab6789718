#pragma once
#include <string_view>
#include <vector>

#include "okl/source.hpp"
#include "okl/token.hpp"

namespace kiln::okl {

/// Cuts text into preprocessing tokens. It fails only on a comment that is never closed: other
/// faults become `stray` tokens, since they are legal in a group that `#if` skips.
class Lexer {
 public:
  Lexer(const SourceMap::File& file, const SourceMap& sources)
      : text_(file.text), origin_{file.first}, sources_(&sources) {}

  /// For text that is in no file, such as that of a string. Every token gets `place`.
  Lexer(std::string_view text, Place place, const SourceMap& sources)
      : text_(text), origin_(place), is_file_(false), sources_(&sources) {}

  /// After the last token, it returns tokens of the kind `end`, which start a line.
  Token next();

  /// All remaining tokens, without the `end`.
  std::vector<Token> rest();

 private:
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  [[nodiscard]] Place here() const;
  void skip_blanks(Token& token);
  TokenKind scan();
  void scan_number();
  TokenKind scan_quoted();

  std::string_view text_;
  std::size_t at_ = 0;
  Place origin_;
  bool is_file_ = true;
  const SourceMap* sources_;
};

}  // namespace kiln::okl
