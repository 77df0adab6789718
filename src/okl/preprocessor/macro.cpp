#include "okl/preprocessor/macro.hpp"

#include <algorithm>

namespace kiln::okl {
namespace {

using ParameterIndices = std::unordered_map<std::string_view, int>;

/// Consumes "(a, b, ...)" from the front of `rest`.
ParameterIndices take_parameters(std::span<const Token>& rest, Macro& macro,
                                 const SourceMap& sources) {
  const auto take = [&] {
    if (rest.empty()) sources.fail(macro.name.place, "the macro's parameters lack a closing ')'");
    const Token token = rest.front();
    rest = rest.subspan(1);
    return token;
  };
  ParameterIndices indices;
  take();
  Token token = take();
  if (token.is(")")) return indices;
  for (;; token = take()) {
    macro.is_variadic = token.is("...");
    if (!macro.is_variadic && token.kind != TokenKind::identifier) {
      sources.fail(token.place, "expected a parameter name");
    }
    const std::string_view name = macro.is_variadic ? "__VA_ARGS__" : token.text;
    if (!indices.emplace(name, static_cast<int>(indices.size())).second) {
      sources.fail(token.place, "the macro has two parameters named '{}'", name);
    }
    token = take();
    if (token.is("...") && !macro.is_variadic) {  // GNU's named form, `rest...`.
      macro.is_variadic = true;
      token = take();
    }
    if (token.is(")")) return indices;
    if (macro.is_variadic) sources.fail(token.place, "expected ')' after '...'");
    if (!token.is(",")) sources.fail(token.place, "expected ',' or ')' after a parameter");
  }
}

void check_pastes(std::span<const Macro::Part> parts, const SourceMap& sources) {
  if (parts.empty()) return;
  for (const Token& edge : {parts.front().token, parts.back().token}) {
    if (edge.is("##")) sources.fail(edge.place, "'##' needs a token on each side");
  }
}

/// The index of the bracket that closes the `__VA_OPT__` at `first`.
std::size_t close_of_option(std::span<const Macro::Part> body, std::size_t first,
                            const SourceMap& sources) {
  int depth = 0;
  for (std::size_t i = first + 1; i < body.size(); ++i) {
    const Token& token = body[i].token;
    if (token.is("__VA_OPT__")) sources.fail(token.place, "'__VA_OPT__' cannot be nested");
    if (token.is("(")) ++depth;
    if (depth == 0) break;
    if (token.is(")") && --depth == 0) return i;
  }
  sources.fail(body[first].token.place, "'__VA_OPT__' needs its tokens in brackets");
}

void check_operators(Macro& macro, const SourceMap& sources) {
  const std::span<Macro::Part> body = macro.body;
  check_pastes(body, sources);
  for (std::size_t i = 0; macro.is_variadic && i < body.size(); ++i) {
    if (!body[i].token.is("__VA_OPT__") || body[i].parameter >= 0) continue;
    body[i].close = close_of_option(body, i, sources);
    check_pastes(body.subspan(i + 2, body[i].close - i - 2), sources);
  }
  for (std::size_t i = 0; macro.is_function && i < body.size(); ++i) {
    if (!body[i].token.is("#")) continue;
    if (i + 1 == body.size() || (body[i + 1].parameter < 0 && body[i + 1].close == 0)) {
      sources.fail(body[i].token.place, "'#' must be followed by a parameter of the macro");
    }
  }
}

}  // namespace

bool Macro::means_the_same(const Macro& other) const {
  return is_function == other.is_function && is_variadic == other.is_variadic &&
         parameter_count == other.parameter_count &&
         std::equal(body.begin(), body.end(), other.body.begin(), other.body.end(),
                    [](const Part& a, const Part& b) {
                      return a.token.text == b.token.text && a.parameter == b.parameter;
                    });
}

Macro parse_macro(std::span<const Token> line, Place directive, const SourceMap& sources) {
  if (line.empty() || line.front().kind != TokenKind::identifier || line.front().is("defined")) {
    sources.fail(line.empty() ? directive : line.front().place, "expected a macro name");
  }
  Macro macro{.name = line.front()};
  line = line.subspan(1);
  macro.is_function = !line.empty() && line.front().is("(") && !line.front().follows_space;
  ParameterIndices indices;
  if (macro.is_function) indices = take_parameters(line, macro, sources);
  macro.parameter_count = indices.size();
  macro.body.reserve(line.size());
  for (const Token& token : line) {
    const auto found = indices.find(token.text);
    macro.body.push_back({token, found == indices.end() ? -1 : found->second});
  }
  check_operators(macro, sources);
  return macro;
}

}  // namespace kiln::okl
