#include "patterns/declarations.hpp"

#include <algorithm>
#include <map>
#include <mutex>

namespace kiln {
namespace {

using patterns::Declared;
using patterns::Token;
using patterns::Tokens;

struct Entry {
  const detail::Declaration* owner;
  detail::Excerpt excerpt;
  const char* scope;
};

struct Registry {
  std::mutex mutex;
  std::vector<Entry> entries;
};

Registry& registry() {
  static Registry all;
  return all;
}

/// The position of a function's list of parameters; the number of tokens if they start no function.
std::size_t find_parameters(Tokens tokens) {
  for (std::size_t at = 0; at < tokens.size() && !tokens[at].is_any({"{", ";"});) {
    const Token& before = patterns::token_at(tokens, at - 1);
    if (tokens[at].is("=") && !before.is("operator")) break;
    if (tokens[at].is("(") && !before.is_any({"alignas", "__attribute__"})) return at;
    at = tokens[at].is_any({"(", "["}) ? patterns::after_brackets(tokens, at) : at + 1;
  }
  return tokens.size();
}

/// The names that a declaration other than a function's brings into its scope.
std::vector<std::string> names_in(Tokens tokens) {
  std::vector<std::string> names;
  bool is_in_value = false;
  for (std::size_t at = 0; at < tokens.size();) {
    const Token& token = tokens[at];
    if (token.is_any({"=", ","})) is_in_value = token.is("=");
    if (token.is_name && !is_in_value &&
        patterns::token_at(tokens, at + 1).is_any({"=", ";", "[", ",", "{", ":"})) {
      names.push_back(token.text);
    }
    if (token.is("{") && patterns::holds_any(tokens.first(at), {"enum"})) {
      for (const Tokens enumerator : patterns::split_list(patterns::inside(tokens, at))) {
        if (!enumerator.empty()) names.push_back(enumerator[0].text);
      }
    }
    at = token.is_any({"(", "[", "{"}) ? patterns::after_brackets(tokens, at) : at + 1;
  }
  std::erase_if(names, [](const std::string& name) { return name == "struct" || name == "enum"; });
  return names;
}

/// Makes `enum class E { a }` into `enum E { E_a }`.
void unscope_enum(std::vector<Token>& tokens) {
  if (tokens.size() < 4 || !tokens[0].is("enum") || !tokens[1].is_any({"class", "struct"})) return;
  tokens.erase(tokens.begin() + 1);
  const std::vector<std::string> names = names_in(tokens);
  for (std::size_t at = 2; at < tokens.size(); ++at) {
    if (std::find(names.begin(), names.end(), tokens[at].text) != names.end()) {
      tokens[at].text.insert(0, tokens[1].text + "_");
    }
  }
}

void split_declarations(Tokens rest, const std::string& scope, const patterns::Origin& origin,
                        std::vector<Declared>& into) {
  while (!rest.empty()) {
    if (rest[0].is("namespace")) {
      const std::size_t open = patterns::find_outside(rest, "{");
      std::string inner = scope;
      if (!scope.empty() && open > 1) inner += "::";
      inner += patterns::spell(rest.subspan(1, open - 1));
      split_declarations(patterns::inside(rest, open), inner, origin, into);
      rest = rest.subspan(patterns::after_brackets(rest, open));
      continue;
    }
    Tokens header;
    if (rest[0].is("template")) {
      header = patterns::inside(rest, 1);
      rest = rest.subspan(patterns::after_brackets(rest, 1));
    }
    const std::size_t parameters = find_parameters(rest);
    const bool is_function = parameters < rest.size();
    std::size_t end = parameters;
    while (end < rest.size() && !rest[end].is_any({"{", ";"})) {
      end = patterns::after_brackets(rest, end);
    }
    if (!is_function) end = patterns::find_outside(rest, ";");
    const Tokens own = rest.first(patterns::after_brackets(rest, end));
    std::vector<Token> tokens(own.begin(), own.end());
    unscope_enum(tokens);
    into.push_back({tokens,
                    is_function ? std::vector{patterns::token_at(rest, parameters - 1).text}
                                : names_in(tokens),
                    scope,
                    origin,
                    is_function,
                    {header.begin(), header.end()}});
    rest = rest.subspan(own.size());
  }
}

}  // namespace

detail::Declaration::Declaration(const Excerpt& excerpt, const char* scope) noexcept {
  const std::lock_guard lock(registry().mutex);
  registry().entries.push_back({this, excerpt, scope});
}

detail::Declaration::~Declaration() {
  const std::lock_guard lock(registry().mutex);
  std::vector<Entry>& entries = registry().entries;
  const auto own = std::find_if(entries.rbegin(), entries.rend(),
                                [&](const Entry& entry) { return entry.owner == this; });
  entries.erase(std::next(own).base());
}

std::vector<Declared> patterns::declared_in(const char* unit) {
  std::vector<Declared> all;
  const std::lock_guard lock(registry().mutex);
  for (const Entry& entry : registry().entries) {
    if (entry.excerpt.unit != unit) continue;
    split_declarations(tokenize(entry.excerpt.text),
                       token_at(tokenize(name_in_signature(entry.scope)), 0).scope,
                       {entry.excerpt.file, entry.excerpt.line}, all);
  }
  return all;
}

Declared patterns::instance_of(const Declared& pattern, const std::string& name,
                               const std::vector<std::string>& arguments) {
  std::map<std::string, std::string> replacements;
  for (const Tokens parameter : split_list(pattern.template_parameters, true)) {
    const std::string& argument = arguments.at(replacements.size());
    replacements[parameter[find_outside(parameter, "=") - 1].text] = argument;
  }
  Declared instance{{}, {name}, pattern.scope, pattern.origin, pattern.is_function};
  bool is_named = false;
  for (const Token& token : pattern.tokens) {
    const auto found = replacements.find(token.text);
    const bool is_member = !instance.tokens.empty() && instance.tokens.back().is_any({".", "->"});
    if (found == replacements.end() || is_member || token.is_qualified) {
      instance.tokens.push_back(token);
      if (token.is(pattern.names[0]) && !std::exchange(is_named, true))
        instance.tokens.back().text = name;
    } else {
      for (Token& part : tokenize(" " + found->second)) instance.tokens.push_back(std::move(part));
    }
  }
  return instance;
}

std::string patterns::name_in_signature(std::string_view signature) {
  signature.remove_prefix(signature.find("T = ") + 4);
  std::string name(signature.substr(0, signature.rfind(']')));
  for (const std::string_view unnamed : {"{anonymous}::", "(anonymous namespace)::"}) {
    for (std::size_t at = name.find(unnamed); at != name.npos; at = name.find(unnamed)) {
      name.erase(at, unnamed.size());
    }
  }
  return name;
}

}  // namespace kiln
