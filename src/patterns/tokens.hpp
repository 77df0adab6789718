#pragma once
// The text that a macro kept, as tokens.
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/lambda.hpp"

namespace kiln::patterns {

struct Token {
  std::string text;
  std::string scope;  ///< The namespaces that stood before a name: "std", "kiln", "a::b".
  bool is_name = false;
  bool follows_space = false;
  bool is_qualified = false;  ///< Whether it has a scope, or `::` alone stood before it.

  [[nodiscard]] bool is(std::string_view spelling) const { return text == spelling; }
  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> spellings) const;
};

using Tokens = std::span<const Token>;

/// Where a macro was used.
struct Origin {
  std::string file;
  int line = 0;

  /// A `#line` directive, on a line of its own, for the text that follows it.
  [[nodiscard]] std::string directive() const;
  /// Throws a compilation error that quotes `offending`.
  [[noreturn]] void refuse(std::string_view message, Tokens offending) const;
};

[[nodiscard]] std::vector<Token> tokenize(std::string_view text);
[[nodiscard]] std::string spell(Tokens tokens);

/// `tokens[at]`, or a token with no text if there is none.
[[nodiscard]] const Token& token_at(Tokens tokens, std::size_t at);
/// What the bracket `tokens[at]` holds. It may be `(`, `[`, `{`, or the `<` of a template.
[[nodiscard]] Tokens inside(Tokens tokens, std::size_t at);
/// The position after the bracket that closes `tokens[at]`.
[[nodiscard]] std::size_t after_brackets(Tokens tokens, std::size_t at);
/// The position of the first `text` that is outside all brackets, or the number of tokens.
[[nodiscard]] std::size_t find_outside(Tokens tokens, std::string_view text, std::size_t from = 0);
/// The items of a list. `<` opens a bracket after Kiln's own templates, and anywhere among types.
[[nodiscard]] std::vector<Tokens> split_list(Tokens tokens, bool are_types = false);
[[nodiscard]] bool holds_any(Tokens tokens, std::initializer_list<std::string_view> spellings);

/// One parameter of a function or a lambda.
struct Parameter {
  Tokens all;
  Tokens type;       ///< Without attributes. It may hold `const` and `&`.
  std::string name;  ///< One is made up if it has none.
};

[[nodiscard]] std::vector<Parameter> read_parameters(Tokens list);

/// `(parameters) { statements }`, perhaps after a list of captures.
struct Lambda {
  Lambda(Tokens text, const Origin& origin);

  Tokens captures;
  std::vector<Parameter> parameters;
  Tokens statements;
};

/// `text` as a string literal.
[[nodiscard]] std::string string_literal(std::string_view text);

}  // namespace kiln::patterns
