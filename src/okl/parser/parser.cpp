#include "okl/parser/parser.hpp"

#include <algorithm>
#include <unordered_set>

#include "kiln/error.hpp"

namespace kiln::okl {
namespace {

bool is_keyword(std::string_view word) {
  static const std::unordered_set<std::string_view> keywords{
      "break",  "case",    "char",   "const",    "continue", "default",  "do",     "double",
      "else",   "enum",    "extern", "float",    "for",      "goto",     "if",     "inline",
      "int",    "long",    "return", "short",    "signed",   "sizeof",   "static", "struct",
      "switch", "typedef", "union",  "unsigned", "void",     "volatile", "while"};
  return keywords.contains(word);
}

}  // namespace

void parse(const Preprocessed& input, Program& program) {
  program.sources = input.sources;
  Parser(input, program).translation_unit();
}

Parser::Parser(const Preprocessed& input, Program& program)
    : input_(input), program_(program), scopes_(1) {}

Parser::Nested::Nested(Parser& parser) : parser_(parser) {
  if (++parser.depth_ > max_nesting) {
    parser.program_.fail(parser.peek().place, "the code nests more than {} deep", max_nesting);
  }
}

void Parser::translation_unit() {
  try {
    while (peek().kind != TokenKind::end) external_declaration();
    define_instances();
  } catch (const Error& error) {
    throw Error(error.kind(), error.what() + instance_notes());
  }
}

const Token& Parser::peek(std::size_t ahead) const {
  return input_.tokens[std::min(position_ + ahead, input_.tokens.size() - 1)];
}

const Token& Parser::next() {
  if (peek().kind == TokenKind::end) unexpected("more");
  return input_.tokens[position_++];
}

bool Parser::accept(std::string_view text) {
  if (!peek().is(text)) return false;
  ++position_;
  return true;
}

void Parser::expect(std::string_view text) {
  if (!accept(text)) unexpected(fmt::format("'{}'", text));
}

void Parser::unexpected(std::string_view wanted) const {
  const Token& found = peek();
  const Token& previous = input_.tokens[position_ > 0 ? position_ - 1 : 0];
  if (found.kind == TokenKind::end || found.kind == TokenKind::end_of_pragma) {
    program_.fail(previous.place, "expected {} after this, but the {} ends", wanted,
                  found.kind == TokenKind::end ? "file" : "pragma");
  }
  if (wanted == "';'" && found.starts_line) {
    program_.fail(previous.place, "expected ';' after '{}'", previous.text);
  }
  program_.fail(found.place, "expected {}, not '{}'", wanted,
                found.kind == TokenKind::pragma ? "#pragma" : found.text);
}

bool Parser::at_name() const {
  return peek().kind == TokenKind::identifier && !is_keyword(peek().text);
}

const Token& Parser::name() {
  if (!at_name()) unexpected("a name");
  return next();
}

/// Passes over the bracket at hand and all that it holds.
void Parser::skip_brackets() {
  const Token& opening = peek();
  int open = 0;
  do {
    if (peek().kind == TokenKind::end) {
      program_.fail(opening.place, "this '{}' is never closed", opening.text);
    }
    const Token& token = next();
    if (token.is("(") || token.is("[") || token.is("{")) ++open;
    if (token.is(")") || token.is("]") || token.is("}")) --open;
  } while (open > 0);
}

/// Moves `ahead` past the qualifier, if one starts there.
Parser::Qualifier Parser::qualifier_at(std::size_t& ahead) const {
  const bool is_standard = peek(ahead).is("std");
  if ((is_standard || peek(ahead).is("occa")) && peek(ahead + 1).is("::")) ++ahead;
  if (!peek(ahead).is("::")) return Qualifier::none;
  ++ahead;
  return is_standard ? Qualifier::standard : Qualifier::file;
}

Parser::Qualifier Parser::read_qualifier() {
  std::size_t length = 0;
  const Qualifier qualifier = qualifier_at(length);
  position_ += length;
  return qualifier;
}

/// What `std::` holds is built in, whatever the source declares.
Parser::Symbol* Parser::find(std::string_view name, Qualifier qualifier) {
  if (qualifier == Qualifier::standard) return nullptr;
  const auto innermost = qualifier == Qualifier::file ? scopes_.rend() - 1 : scopes_.rbegin();
  for (auto scope = innermost; scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->names.find(name); found != scope->names.end()) {
      return &found->second;
    }
  }
  return nullptr;
}

Parser::Symbol& Parser::bind(std::string_view name, Place place) {
  const auto [entry, is_new] = scopes_.back().names.try_emplace(name);
  if (!is_new) program_.fail(place, "'{}' is already declared in this scope", name);
  return entry->second;
}

}  // namespace kiln::okl
