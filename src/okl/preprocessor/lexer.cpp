#include "okl/preprocessor/lexer.hpp"

#include <algorithm>

namespace kiln::okl {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_word(char c) { return is_letter(c) || is_digit(c); }
bool is_quote(char c) { return c == '"' || c == '\''; }

/// The length of the punctuator that starts with these characters, or 0.
std::size_t punctuator_length(char first, char second, char third) {
  switch (first) {
    case '<':
    case '>':
      if (second == first) return third == '=' ? 3 : 2;
      return second == '=' ? 2 : 1;
    case '-':
      if (second == '>') return 2;
      [[fallthrough]];
    case '+':
    case '&':
    case '|':
      return second == first || second == '=' ? 2 : 1;
    case '#':
    case ':':
      return second == first ? 2 : 1;
    case '.':
      return second == '.' && third == '.' ? 3 : 1;
    default:
      if (std::string_view("()[]{};,?~@").find(first) != std::string_view::npos) return 1;
      if (std::string_view("*/%^!=").find(first) == std::string_view::npos) return 0;
      return second == '=' ? 2 : 1;
  }
}

}  // namespace

Place Lexer::here() const {
  return is_file_ ? Place{origin_.offset + static_cast<std::uint32_t>(at_)} : origin_;
}

void Lexer::skip_blanks(Token& token) {
  for (;; token.follows_space = true) {
    const char c = peek();
    if (c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == '\r') {
      ++at_;
    } else if (c == '\n') {
      token.starts_line = true;
      ++at_;
    } else if (c == '/' && peek(1) == '/') {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (c == '/' && peek(1) == '*') {
      const std::size_t close = text_.find("*/", at_ + 2);
      if (close == std::string_view::npos) sources_->fail(here(), "this comment is never closed");
      at_ = close + 2;
    } else {
      return;
    }
  }
}

void Lexer::scan_number() {
  for (++at_;; ++at_) {
    const char c = peek();
    const int previous = text_[at_ - 1] | 0x20;
    const bool is_exponent_sign = (c == '+' || c == '-') && (previous == 'e' || previous == 'p');
    const bool is_separator = c == '\'' && is_word(peek(1));
    if (!is_word(c) && c != '.' && !is_exponent_sign && !is_separator) return;
  }
}

TokenKind Lexer::scan_quoted() {
  const char quote = text_[at_++];
  while (at_ < text_.size() && peek() != '\n') {
    const char c = text_[at_++];
    if (c == quote) return quote == '"' ? TokenKind::string : TokenKind::character;
    if (c == '\\' && at_ < text_.size() && peek() != '\n') ++at_;
  }
  return TokenKind::stray;
}

TokenKind Lexer::scan() {
  const char c = peek();
  if (is_letter(c)) {
    const std::size_t first = at_;
    while (is_word(peek())) ++at_;
    if (!is_quote(peek())) return TokenKind::identifier;
    const std::string_view word = text_.substr(first, at_ - first);
    const bool is_prefix = word == "L" || word == "u" || word == "U" || word == "u8";
    return is_prefix ? scan_quoted() : TokenKind::identifier;
  }
  if (is_digit(c) || (c == '.' && is_digit(peek(1)))) {
    scan_number();
    return TokenKind::number;
  }
  if (is_quote(c)) return scan_quoted();
  if (const std::size_t length = punctuator_length(c, peek(1), peek(2)); length > 0) {
    at_ += length;
    return TokenKind::punctuator;
  }
  ++at_;
  while ((static_cast<unsigned char>(peek()) & 0xC0) == 0x80) ++at_;  // One UTF-8 character.
  return TokenKind::stray;
}

Token Lexer::next() {
  Token token{.starts_line = at_ == 0};
  skip_blanks(token);
  token.place = here();
  if (at_ == text_.size()) {
    token.starts_line = true;
    return token;
  }
  const std::size_t first = at_;
  token.kind = scan();
  token.text = text_.substr(first, at_ - first);
  return token;
}

std::vector<Token> Lexer::rest() {
  std::vector<Token> tokens;
  for (Token token = next(); token.kind != TokenKind::end; token = next()) tokens.push_back(token);
  return tokens;
}

}  // namespace kiln::okl
