#include "patterns/tokens.hpp"

#include <algorithm>

#include "okl/preprocessor/lexer.hpp"
#include "support/fail.hpp"

namespace kiln::patterns {
namespace {

constexpr std::size_t longest_quote = 200;

bool opens(const Token& token) { return token.is_any({"(", "[", "{"}); }

bool is_type_word(const Token& token) {
  return token.is_any({"int", "long", "short", "char", "signed", "unsigned", "bool", "float",
                       "double", "auto", "const"});
}

}  // namespace

bool Token::is_any(std::initializer_list<std::string_view> spellings) const {
  return std::find(spellings.begin(), spellings.end(), text) != spellings.end();
}

std::string Origin::directive() const {
  return fmt::format("\n#line {} {}\n", line, string_literal(file));
}

void Origin::refuse(std::string_view message, Tokens offending) const {
  std::string text = spell(offending);
  if (text.size() > longest_quote) text = text.substr(0, longest_quote) + "...";
  fail(ErrorKind::compilation, "{}:{}: error: {}\n  {}", file, line, message, text);
}

std::vector<Token> tokenize(std::string_view text) {
  const okl::SourceMap sources;
  std::vector<Token> tokens;
  bool is_qualified = false;
  for (const okl::Token& read : okl::Lexer(text, {}, sources).rest()) {
    const bool is_name = read.kind == okl::TokenKind::identifier;
    if (is_qualified && is_name) {
      Token& name = tokens.back();
      name.scope += (name.scope.empty() ? "" : "::") + name.text;
      name.text = read.text;
      name.is_qualified = true;
      is_qualified = false;
    } else if (read.is("::") && (tokens.empty() || !tokens.back().is(">"))) {
      is_qualified = true;
      const bool is_global = tokens.empty() || !tokens.back().is_name || read.follows_space;
      if (is_global) tokens.push_back({"", "", true, read.follows_space});
    } else if (read.is(">>")) {  // As two tokens, which may close two templates.
      tokens.push_back({">", "", false, read.follows_space});
      tokens.push_back({">"});
    } else {
      tokens.push_back({std::string(read.text), "", is_name, read.follows_space});
      is_qualified = false;
    }
  }
  return tokens;
}

std::string spell(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens) {
    if (token.follows_space && !text.empty()) text += ' ';
    text += token.scope.empty() ? token.text : token.scope + "::" + token.text;
  }
  return text;
}

const Token& token_at(Tokens tokens, std::size_t at) {
  static const Token none;
  return at < tokens.size() ? tokens[at] : none;
}

std::size_t after_brackets(Tokens tokens, std::size_t at) {
  const bool is_angle = token_at(tokens, at).is("<");
  for (int depth = 0; at < tokens.size();) {
    const Token& token = tokens[at++];
    if (is_angle ? token.is("<") : opens(token)) ++depth;
    if (is_angle ? token.is(">") : token.is_any({")", "]", "}"})) --depth;

    if (depth <= 0) break;
  }
  return std::min(at, tokens.size());
}

Tokens inside(Tokens tokens, std::size_t at) {
  const std::size_t end = after_brackets(tokens, at);
  return end < at + 2 ? Tokens{} : tokens.subspan(at + 1, end - at - 2);
}

std::size_t find_outside(Tokens tokens, std::string_view text, std::size_t from) {
  while (from < tokens.size() && !tokens[from].is(text)) {
    from = opens(tokens[from]) ? after_brackets(tokens, from) : from + 1;
  }
  return std::min(from, tokens.size());
}

std::vector<Tokens> split_list(Tokens tokens, bool are_types) {
  std::vector<Tokens> items;
  std::size_t first = 0;
  for (std::size_t at = 0; at < tokens.size();) {
    const bool is_template =
        tokens[at].is("<") && (are_types || token_at(tokens, at - 1).is_any({"MinLoc", "MaxLoc"}));
    if (tokens[at].is(",")) {
      items.push_back(tokens.subspan(first, at - first));
      first = at + 1;
    }
    at = is_template || opens(tokens[at]) ? after_brackets(tokens, at) : at + 1;
  }
  if (!tokens.empty()) items.push_back(tokens.subspan(first));
  return items;
}

bool holds_any(Tokens tokens, std::initializer_list<std::string_view> spellings) {
  return std::any_of(tokens.begin(), tokens.end(),
                     [&](const Token& token) { return token.is_any(spellings); });
}

std::vector<Parameter> read_parameters(Tokens list) {
  std::vector<Parameter> parameters;
  for (const Tokens all : split_list(list, true)) {
    Tokens type = token_at(all, 0).is("[") ? all.subspan(after_brackets(all, 0)) : all;
    const std::size_t words = type.size() - (token_at(type, 0).is("const") ? 1 : 0);
    std::string name = fmt::format("kiln_unnamed_{}", parameters.size());
    if (words > 1 && type.back().is_name && !is_type_word(type.back())) {
      name = type.back().text;
      type = type.first(type.size() - 1);
    }
    parameters.push_back({all, type, name});
  }
  return parameters;
}

Lambda::Lambda(Tokens text, const Origin& origin) {
  std::size_t at = 0;
  if (token_at(text, at).is("[")) {
    captures = inside(text, at);
    at = after_brackets(text, at);
  }
  if (token_at(text, at).is("(")) {
    parameters = read_parameters(inside(text, at));
    at = after_brackets(text, at);
  }
  if (token_at(text, at).is("noexcept")) ++at;
  if (token_at(text, at).is("->") && token_at(text, at + 1).is("void")) at += 2;
  if (!token_at(text, at).is("{") || after_brackets(text, at) != text.size()) {
    origin.refuse("expected a lambda's parameters and statements, written in place", text);
  }
  statements = inside(text, at);
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const bool is_plain = static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\';
    literal += is_plain ? std::string(1, c) : fmt::format("\\{:03o}", int{c});
  }
  return literal + '"';
}

}  // namespace kiln::patterns
