#include "okl/preprocessor/expander.hpp"

#include <algorithm>
#include <array>
#include <ctime>

#include "okl/preprocessor/lexer.hpp"

namespace kiln::okl {
namespace {

/// An empty operand of `##`, which the standard calls a placemarker.
bool is_placemarker(const Token& token) { return token.kind == TokenKind::end; }

void append_escaped(std::string_view text, std::string& result) {
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') result += '\\';
    result += c == '\n' ? 'n' : c;
  }
}

std::string local_time(const char* format) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  localtime_r(&now, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

}  // namespace

Expander::Expander(MacroTable& macros, SourceMap& sources, TokenBudget& budget,
                   std::function<Token()> read, SlipHandler on_slip, bool expand_before_pasting)
    : macros_(macros),
      sources_(sources),
      budget_(budget),
      read_(std::move(read)),
      on_slip_(std::move(on_slip)),
      expand_before_pasting_(expand_before_pasting) {
  for (const std::string_view name :
       {"__FILE__", "__LINE__", "__COUNTER__", "__DATE__", "__TIME__", "__has_include"}) {
    macros_.define({.name = {.text = name}, .is_computed = true});
  }
}

/// Pops the contexts that have been read, and says whether one is left.
bool Expander::has_pending() {
  while (!contexts_.empty()) {
    const Context& top = contexts_.back();
    if (top.next < top.tokens.size() || top.is_closed) return true;
    if (top.macro != nullptr) top.macro->is_expanding = false;
    contexts_.pop_back();
  }
  return false;
}

Token Expander::next_unexpanded() {
  if (!has_pending()) return read_();
  Context& top = contexts_.back();
  if (top.next == top.tokens.size()) return {};
  Token token = top.tokens[top.next++];
  if (token.kind == TokenKind::identifier && !token.never_expands) {
    const Macro* macro = macros_.find(token.text);
    token.never_expands = macro != nullptr && macro->is_expanding;
  }
  return token;
}

Token Expander::next() {
  for (bool follows_space = false;;) {
    Token token = next_unexpanded();
    token.follows_space |= follows_space;
    if (token.kind != TokenKind::identifier || token.never_expands) return token;
    if (in_condition_ && token.is("defined")) return evaluate_defined(token);
    Macro* macro = macros_.use(token, in_condition_);
    if (macro == nullptr) return token;
    if (macro->is_computed) return computed_value(token);
    if (macro->is_function) {
      const Token following = next_unexpanded();
      if (!following.is("(")) {
        if (following.kind != TokenKind::end) contexts_.push_back({.tokens = {following}});
        return token;
      }
    }
    push_replacement(*macro, token);
    follows_space = token.follows_space;
  }
}

std::vector<Token> Expander::expand(std::span<const Token> tokens) {
  if (tokens.empty()) return {};
  if (++depth_ > max_preprocessor_depth) {
    sources_.fail(tokens.front().place, "macro calls nest deeper than the limit of {}",
                  max_preprocessor_depth);
  }
  contexts_.push_back({.tokens = {tokens.begin(), tokens.end()}, .is_closed = true});
  std::vector<Token> result;
  for (Token token = next(); token.kind != TokenKind::end; token = next()) result.push_back(token);
  contexts_.pop_back();
  --depth_;
  return result;
}

std::vector<Token> Expander::expand_condition(std::span<const Token> tokens) {
  in_condition_ = true;
  std::vector<Token> result = expand(tokens);
  in_condition_ = false;
  return result;
}

std::vector<Token> Expander::drain() {
  std::vector<Token> tokens;
  while (has_pending()) tokens.push_back(next_unexpanded());
  return tokens;
}

Token Expander::evaluate_defined(const Token& keyword) {
  Token name = next_unexpanded();
  const bool in_brackets = name.is("(");
  if (in_brackets) name = next_unexpanded();
  if (name.kind != TokenKind::identifier || (in_brackets && !next_unexpanded().is(")"))) {
    sources_.fail(keyword.place, "expected 'defined NAME' or 'defined(NAME)'");
  }
  return {macros_.use(name, true) != nullptr ? "1" : "0", keyword.place, TokenKind::number};
}

Token Expander::computed_value(const Token& name) {
  if (name.is("__has_include")) return name;  // An operator of #if, which counts as defined.
  Token value = name;
  std::string text;
  if (name.is("__LINE__") || name.is("__COUNTER__")) {
    value.kind = TokenKind::number;
    text = name.is("__LINE__") ? std::to_string(sources_.locate(name.place).line)
                               : std::to_string(counter_++);
  } else {
    value.kind = TokenKind::string;
    text = '"';
    if (name.is("__FILE__")) {
      append_escaped(sources_.locate(name.place).file, text);
    } else {
      has_read_clock_ = true;
      text += local_time(name.is("__DATE__") ? "%b %e %Y" : "%T");
    }
    text += '"';
  }
  value.text = sources_.keep(std::move(text));
  budget_.spend(value);
  return value;
}

std::vector<Expander::Argument> Expander::read_arguments(const Macro& macro, const Token& name) {
  std::vector<Argument> arguments(1);
  for (int depth = 0;;) {
    const Token token = next_unexpanded();
    if (token.kind == TokenKind::end) {
      sources_.fail(name.place, "the call of macro '{}' lacks a closing ')'", name.text);
    }
    if (token.is(")") && depth-- == 0) break;
    if (token.is("(")) ++depth;
    budget_.spend(token);
    const bool takes_rest = macro.is_variadic && arguments.size() == macro.parameter_count;
    if (token.is(",") && depth == 0 && !takes_rest) {
      arguments.emplace_back();
    } else {
      arguments.back().raw.push_back(token);
    }
  }
  if (macro.parameter_count == 0 && arguments.size() == 1 && arguments[0].raw.empty()) return {};
  if (macro.is_variadic && arguments.size() + 1 == macro.parameter_count) arguments.emplace_back();
  if (arguments.size() > 1 && arguments.size() == macro.parameter_count + 1 &&
      arguments.back().raw.empty()) {
    on_slip_(name.place,
             fmt::format("the call of macro '{}' has a ',' after its last argument", name.text));
    arguments.pop_back();
  }
  if (arguments.size() != macro.parameter_count) {
    const std::size_t needed = macro.parameter_count - (macro.is_variadic ? 1 : 0);
    sources_.fail(name.place, "macro '{}' takes {}{} argument{}, but got {}", name.text,
                  macro.is_variadic ? "at least " : "", needed, needed == 1 ? "" : "s",
                  arguments.size());
  }
  return arguments;
}

const std::vector<Token>& Expander::expanded(Argument& argument) {
  if (!argument.expanded) argument.expanded = expand(argument.raw);
  return *argument.expanded;
}

void Expander::push_replacement(Macro& macro, const Token& name) {
  Call call{&macro, sources_.add_expansion(name.text, name.place)};
  if (macro.is_function) call.arguments = read_arguments(macro, name);
  budget_.spend(1 + macro.body.size(), name.place);
  std::vector<Token> tokens;
  tokens.reserve(macro.body.size());
  substitute(call, 0, macro.body.size(), tokens);
  std::erase_if(tokens, is_placemarker);
  for (Token& token : tokens) token.starts_line = false;
  if (!tokens.empty()) tokens.front().follows_space = false;  // `next` gives it the name's.
  macro.is_expanding = true;
  contexts_.push_back({.tokens = std::move(tokens), .macro = &macro});
}

/// Appends the replacement of the parts of the body from `first` up to `last`.
void Expander::substitute(Call& call, std::size_t first, std::size_t last,
                          std::vector<Token>& result) {
  const Macro& macro = *call.macro;
  const auto& body = macro.body;
  for (std::size_t i = first; i < last;) {
    if (body[i].token.is("##")) {
      ++i;
      continue;
    }
    const bool is_stringized = macro.is_function && body[i].token.is("#");
    const std::size_t operand = is_stringized ? i + 1 : i;
    const std::size_t end = std::max(operand, body[operand].close) + 1;
    const bool pastes_left = i > first && body[i - 1].token.is("##");
    const bool pastes_right = end < last && body[end].token.is("##");
    const std::size_t start = result.size();
    if (is_stringized) {
      result.push_back(stringize(call, i));
    } else {
      append_operand(call, i, pastes_left || pastes_right, result);
    }
    if (result.size() == start) result.emplace_back();
    result[start].follows_space = body[i].token.follows_space;

    const bool is_rest =
        macro.is_variadic && body[i].parameter + 1 == static_cast<int>(macro.parameter_count);
    if (pastes_left && is_rest && body[i - 2].token.is(",")) {
      // GNU's `, ## __VA_ARGS__` drops the comma if there are no such arguments.
      if (is_placemarker(result[start])) result[start - 1] = {};
    } else if (pastes_left) {
      const Place place{body[i - 1].token.place.offset, call.expansion};
      result[start - 1] = paste(result[start - 1], result[start], place);
      result.erase(result.begin() + static_cast<std::ptrdiff_t>(start));
    }
    i = end;
  }
}

void Expander::append_operand(Call& call, std::size_t index, bool is_pasted,
                              std::vector<Token>& result) {
  const auto append = [&](std::span<const Token> tokens) {
    for (const Token& token : tokens) budget_.spend(token);
    result.insert(result.end(), tokens.begin(), tokens.end());
  };
  const Macro::Part& part = call.macro->body[index];
  if (part.close != 0) {
    if (!expanded(call.arguments.back()).empty()) substitute(call, index + 2, part.close, result);
  } else if (part.parameter >= 0) {
    Argument& argument = call.arguments[part.parameter];
    append(is_pasted && !expand_before_pasting_ ? argument.raw : expanded(argument));
  } else {
    Token token = part.token;
    token.place.expansion = call.expansion;
    if (is_pasted && expand_before_pasting_) {
      call.macro->is_expanding = true;
      append(expand({&token, 1}));
      call.macro->is_expanding = false;
    } else {
      budget_.spend(token.text.size() / 16, token.place);
      result.push_back(token);
    }
  }
}

Token Expander::stringize(Call& call, std::size_t hash_index) {
  const Macro::Part& operand = call.macro->body[hash_index + 1];
  std::vector<Token> tokens;
  if (operand.close != 0) {
    append_operand(call, hash_index + 1, false, tokens);
    std::erase_if(tokens, is_placemarker);
  } else {
    tokens = call.arguments[operand.parameter].raw;
  }
  std::string text = "\"";
  for (const Token& token : tokens) {
    budget_.spend(token);
    if (token.follows_space && &token != tokens.data()) text += ' ';
    if (token.kind == TokenKind::string || token.kind == TokenKind::character) {
      append_escaped(token.text, text);
    } else {
      text += token.text;
    }
  }
  const Place place{operand.token.place.offset, call.expansion};
  const std::vector<Token> made = Lexer(sources_.keep(text + '"'), place, sources_).rest();
  if (made.size() != 1 || made[0].kind != TokenKind::string) {
    sources_.fail(place, "'#' does not make a valid string of this argument");
  }
  return made[0];
}

Token Expander::paste(const Token& left, const Token& right, Place place) {
  Token joined = is_placemarker(left) ? right : left;
  if (!is_placemarker(left) && !is_placemarker(right)) {
    const std::string_view text = sources_.keep(std::string(left.text).append(right.text));
    joined = Lexer(text, place, sources_).next();
    if (joined.text.size() != text.size()) {
      sources_.fail(place, "pasting '{}' and '{}' does not make one token", left.text, right.text);
    }
    budget_.spend(joined);
  }
  joined.follows_space = left.follows_space;
  return joined;
}

}  // namespace kiln::okl
