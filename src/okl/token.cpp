#include "okl/token.hpp"

namespace kiln::okl {

std::string spell(std::span<const Token> tokens) {
  std::string text;
  for (const Token& token : tokens) {
    const bool at_line_start = text.empty() || text.back() == '\n';
    if (token.kind == TokenKind::pragma) {
      text += at_line_start ? "#pragma" : "\n#pragma";
    } else if (token.kind == TokenKind::end_of_pragma) {
      text += '\n';
    } else if (token.kind != TokenKind::end) {
      if (!at_line_start) text += ' ';
      text += token.text;
    }
  }
  return text;
}

}  // namespace kiln::okl
