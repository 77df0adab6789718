#include "patterns/rewriter.hpp"

#include <algorithm>
#include <cctype>
#include <numbers>
#include <set>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::patterns {
namespace {

std::string extent_of(const ViewName& view, int dimension) {
  return fmt::format("kiln_{}_extent_{}", view.name, dimension);
}

std::string stride_of(const ViewName& view, int dimension) {
  return dimension == view.unit_dimension ? "1"
                                          : fmt::format("kiln_{}_stride_{}", view.name, dimension);
}

std::string macro_for(const ViewName& view, bool is_checked) {
  std::string indices;
  std::string offset =
      is_checked ? fmt::format("kiln_view_offset({0}, kiln_{0}_label", view.name) : "0";
  for (int i = 0; i < view.rank; ++i) {
    indices += fmt::format("{}kiln_{}", i == 0 ? "" : ", ", i);
    offset += is_checked
                  ? fmt::format(", kiln_{}, {}, {}", i, extent_of(view, i), stride_of(view, i))
                  : fmt::format(" + (kiln_offset)(kiln_{}) * {}", i, stride_of(view, i));
  }
  return fmt::format("#define {0}({1}) {0}[{2}{3}]\n", view.name, indices, offset,
                     is_checked ? ")" : "");
}

bool is_atomic(const Token& name) {
  return name.is_any({"atomic_load", "atomic_store", "atomic_exchange", "atomic_compare_exchange",
                      "atomic_fetch_add", "atomic_add", "atomic_sub", "atomic_mul", "atomic_min",
                      "atomic_max", "atomic_and", "atomic_or", "atomic_xor"});
}

}  // namespace

std::string view_parameters(const ViewName& view, bool is_checked) {
  std::string text = fmt::format("{}* {}", view.element, view.name);
  if (is_checked) text += fmt::format(", const char* kiln_{}_label", view.name);
  for (int i = 0; i < view.rank; ++i) {
    text += fmt::format(
        ", const kiln_offset kiln_{0}_extent_{1}, const kiln_offset kiln_{0}_stride_{1}", view.name,
        i);
  }
  return text;
}

void Rewriter::set_team(std::string name, int team_size, int vector_length) {
  team_ = std::move(name);
  team_members_ = {{"league_rank", "kiln_league_rank"},
                   {"league_size", "kiln_league_size"},
                   {"team_rank", fmt::format("(kiln_thread / {})", vector_length)},
                   {"team_size", std::to_string(team_size)}};
}

std::string Rewriter::with_views(const std::string& code) const {
  std::string before = "\n";
  std::string after = "\n";
  for (const auto& [view_name, view] : views_) {
    before += macro_for(view, is_checked_);
    after += fmt::format("#undef {}\n", view_name);
  }
  return before + code + after;
}

std::string Rewriter::prefetches(const Lambda& lambda, std::size_t rank) {
  const Tokens body = lambda.statements;
  std::vector<Tokens> accesses;
  std::set<std::string> used_elsewhere;
  for (std::size_t at = 0; at < body.size(); ++at) {
    const Tokens indices = token_at(body, at + 1).is("(") ? inside(body, at + 1) : Tokens{};
    const auto is_simple = [&](const Token& token) {
      return token.is_any({"+", "-", "*", ","}) || (token.is_name && token.scope.empty()) ||
             std::isdigit(static_cast<unsigned char>(token.text[0])) != 0;
    };
    if (!indices.empty() && views_.contains(body[at].text) &&
        !token_at(body, at - 1).is_any({".", "->"}) &&
        std::all_of(indices.begin(), indices.end(), is_simple)) {
      accesses.push_back(body.subspan(at, indices.size() + 3));
      at += indices.size() + 2;
    } else if (body[at].is_name) {
      used_elsewhere.insert(body[at].text);
    }
  }
  std::set<std::string> indices;
  for (std::size_t i = 0; i < lambda.parameters.size(); ++i) {
    (i < rank ? indices : used_elsewhere).insert(lambda.parameters[i].name);
  }
  std::set<std::string> statements;
  for (const Tokens access : accesses) {
    const auto is_index = [&](const Token& token) { return indices.contains(token.text); };
    const auto is_unknown = [&](const Token& token) {
      return !is_index(token) && used_elsewhere.contains(token.text);
    };
    if (std::any_of(access.begin() + 1, access.end(), is_index) &&
        std::none_of(access.begin() + 1, access.end(), is_unknown)) {
      statements.insert(fmt::format("prefetch(&{}); ", rewrite(access)));
    }
  }
  constexpr std::size_t most_streams = 4;  // More would crowd out the loads themselves.
  if (is_checked_ || statements.size() > most_streams) return "";
  return join({statements.begin(), statements.end()}, "");
}

void Rewriter::refuse(std::string_view message, Tokens tokens, std::size_t at) const {
  std::size_t first = at;
  while (first > 0 && !tokens[first - 1].is_any({";", "{", "}"})) --first;
  origin_.refuse(message, tokens.subspan(first, find_outside(tokens, ";", at) - first));
}

std::string Rewriter::rewrite(Tokens tokens) {
  std::string text;
  int parentheses = 0;
  for (std::size_t at = 0; at < tokens.size();) {
    const Token& token = tokens[at];
    const Token& before = token_at(tokens, at - 1);
    if (token.follows_space) text += ' ';
    if (token.is_name && !before.is_any({".", "->"})) {
      text += name(tokens, at);
      continue;
    }
    if (token.is("[") && token_at(tokens, at + 1).is("[")) {
      at = after_brackets(tokens, at);
      continue;
    }
    if (token.is("[") && before.is_any({"=", "(", ",", "{", ";", ""})) {
      refuse("a kernel has lambdas only as the bodies of a team's nested patterns", tokens, at);
    }
    if (token.is("[")) context_.resists_simd = true;
    text += token.text;
    parentheses += int{token.is("(")} - int{token.is(")")};
    if (token.is(";") && parentheses == 0) text += origin_.directive();
    ++at;
  }
  return text;
}

std::string Rewriter::name(Tokens tokens, std::size_t& at) {
  const Token& word = tokens[at];
  const Token& next = token_at(tokens, at + 1);
  if (word.is_any({"new", "delete", "throw", "try", "this", "template", "class", "virtual",
                   "operator", "decltype", "typeid", "dynamic_cast", "thread_local", "asm"})) {
    refuse(fmt::format("a kernel cannot use '{}'", word.text), tokens, at);
  }
  if (word.is("printf")) context_.resists_simd = true;
  if (word.scope == "std" || word.scope == "std::numbers") return standard_name(tokens, at);
  // Declarations lose their namespaces, so `::` keeps a local name from hiding one.
  const bool needs_colons =
      word.is_qualified && !token_at(tokens, at - 1).is_any({"::", "struct", "union", "enum"});
  const std::string prefix = needs_colons ? " ::" : "";
  if (!word.is_qualified) {
    if (const auto view = views_.find(word.text); view != views_.end()) {
      return view_use(view->second, tokens, at);
    }
    if (word.is(team_)) return team_use(tokens, at);
    if (context_.is_template_argument(word.text)) {
      return tokens[at++].text;
    }
  }
  if (word.is("constexpr") && token_at(tokens, at - 1).is("if")) return ++at, "";
  if (std::string instance = context_.instantiate(tokens.subspan(at)); !instance.empty()) {
    at = after_brackets(tokens, at + 1);
    return instance;
  }
  if (word.scope != "kiln" && context_.need(word, next.is("("))) return prefix + tokens[at++].text;
  if (word.scope.empty() || word.scope == "kiln") {
    if (is_atomic(word) && next.is("(")) {
      context_.uses_atomics = true;
      return "kiln_do_" + tokens[at++].text;
    }
    if (word.is("Index") || (word.is("Located") && next.is("<"))) {
      const std::size_t first = at;
      at = word.is("Index") ? at + 1 : after_brackets(tokens, at + 1);
      return context_.type_of(tokens.subspan(first, at - first));
    }
    if (word.is_any({"parallel_for", "parallel_reduce", "parallel_scan"})) {
      refuse("patterns nest only in the body of a pattern over kiln::Teams", tokens, at);
    }
  }
  if (!word.scope.empty()) {
    // The last of the qualifiers may be an enum.
    const std::size_t colons = word.scope.rfind("::");
    const bool is_nested = colons != std::string::npos;
    const Token type{word.scope.substr(is_nested ? colons + 2 : 0),
                     is_nested ? word.scope.substr(0, colons) : ""};
    for (const std::string& enumerator : {type.text + "_" + word.text, word.text}) {
      if (context_.need(type, false) && context_.need({enumerator, type.scope}, false))
        return ++at, prefix + enumerator;
    }
    refuse(
        fmt::format("a kernel does not have '{}'; declare it with KILN_DECLARE", spell({&word, 1})),
        tokens, at);
  }
  return prefix + tokens[at++].text;
}

std::string Rewriter::view_use(const ViewName& view, Tokens tokens, std::size_t& at) {
  const Token& next = token_at(tokens, at + 1);
  if (next.is("(")) return tokens[at++].text;
  if (next.is_any({",", ")"}) && token_at(tokens, at - 1).is_any({",", "("})) {
    std::string arguments = tokens[at++].text;
    if (is_checked_) arguments += fmt::format(", kiln_{}_label", view.name);
    for (int i = 0; i < view.rank; ++i) {
      arguments += fmt::format(", {}, {}", extent_of(view, i), stride_of(view, i));
    }
    return arguments;
  }
  const Token& member = token_at(tokens, at + 2);
  if (!next.is(".") || !member.is_any({"extent", "size"})) {
    refuse(fmt::format("a kernel can index the view '{}', ask for its extent() or size(), or pass "
                       "it to a function",
                       view.name),
           tokens, at);
  }
  const std::string dimension = rewrite(inside(tokens, at + 3));
  at = after_brackets(tokens, at + 3);
  std::string value;
  for (int i = 0; i < view.rank; ++i) {
    value += member.is("size")
                 ? fmt::format("(long){} * ", extent_of(view, i))
                 : fmt::format("({}) == {} ? (long){} : ", dimension, i, extent_of(view, i));
  }
  return fmt::format("({}1L)", value);
}

std::string Rewriter::team_use(Tokens tokens, std::size_t& at) {
  const auto member = team_members_.find(token_at(tokens, at + 2).text);
  if (!token_at(tokens, at + 1).is(".") || member == team_members_.end()) {
    refuse(
        "a team gives its ranks and sizes, has barrier() as a statement, and goes to nested "
        "ranges; it cannot be copied or passed to a function",
        tokens, at);
  }
  at = after_brackets(tokens, at + 3);
  return member->second;
}

std::string Rewriter::standard_name(Tokens tokens, std::size_t& at) {
  static const std::map<std::string_view, double> numbers{
      {"pi", std::numbers::pi},         {"e", std::numbers::e},
      {"inv_pi", std::numbers::inv_pi}, {"sqrt2", std::numbers::sqrt2},
      {"sqrt3", std::numbers::sqrt3},   {"ln2", std::numbers::ln2},
      {"ln10", std::numbers::ln10},     {"phi", std::numbers::phi}};
  const Token& word = tokens[at];
  const bool is_template = token_at(tokens, at + 1).is("<");
  const std::size_t end = is_template ? after_brackets(tokens, at + 1) : at + 1;
  if (word.scope == "std::numbers" && numbers.contains(word.text)) {
    ++at;
    return Define(numbers.at(word.text)).text();
  }
  if (word.is("swap") && !is_template) {
    context_.define("kiln_swap", "KILN_SWAPS");
    return ++at, "kiln_swap";
  }
  if (word.scope == "std" && !is_template) return "std::" + tokens[at++].text;
  if (word.is("numeric_limits") && token_at(tokens, end + 2).is("(")) {
    const ElementType type = scalar_named(context_.type_of(inside(tokens, at + 1)));
    if (std::string limit = numeric_limit(type, tokens[end + 1].text); !limit.empty()) {
      at = end + 4;
      return limit;
    }
  }
  if (word.is_any({"min", "max", "clamp"}) && token_at(tokens, end).is("(")) {
    const std::string type = context_.type_of(inside(tokens, at + 1));
    std::string arguments;
    for (const Tokens argument : split_list(inside(tokens, end))) {
      arguments +=
          fmt::format("{}({})({})", arguments.empty() ? "" : ", ", type, rewrite(argument));
    }
    at = after_brackets(tokens, end);
    return fmt::format("std::{}({})", word.text, arguments);
  }
  refuse(fmt::format("a kernel does not have '{}'", spell({&word, 1})), tokens, at);
}

std::string Rewriter::rewrite(Context& context, const Declared& declared, bool is_checked) {
  const Tokens tokens = declared.tokens;
  Rewriter rewriter(context, declared.origin, is_checked);
  std::string text = declared.origin.directive();
  if (!declared.is_function) {
    const Tokens head =
        tokens.first(std::min(find_outside(tokens, "{"), find_outside(tokens, "=")));
    const bool is_type = holds_any(head, {"struct", "class", "union", "enum"}) &&
                         (token_at(tokens, tokens.size() - 2).is("}") || tokens.size() == 3);
    if (!is_type && !holds_any(head, {"const", "constexpr", "using", "typedef"})) {
      declared.origin.refuse("a kernel cannot share a variable with the host; capture it", tokens);
    }
    return text + rewriter.rewrite(tokens);
  }
  std::size_t open = 0;
  while (!tokens[open++].is(declared.names[0]) || !token_at(tokens, open).is("(")) {
  }
  text += rewriter.rewrite(tokens.first(open)) + "(";
  for (const Parameter& parameter : read_parameters(inside(tokens, open))) {
    if (!text.ends_with('(')) text += ", ";
    const std::size_t first = token_at(parameter.type, 0).is("const") ? 1 : 0;
    if (!token_at(parameter.type, first).is_any({"View", "Scratch"})) {
      text += rewriter.rewrite(parameter.all);
      continue;
    }
    const std::vector<Tokens> arguments = split_list(inside(parameter.type, first + 1), true);
    const std::string rank = arguments.size() > 1 ? spell(arguments[1]) : "1";
    if (arguments.empty() || rank.size() != 1 || rank < "0" || rank > "8") {
      declared.origin.refuse("write the rank of this view as a digit", parameter.all);
    }
    const ViewName view{
        parameter.name,
        (holds_any(arguments[0], {"const"}) ? "const " : "") + context.type_of(arguments[0]),
        rank[0] - '0'};
    rewriter.add_view(view);
    text += view_parameters(view, is_checked);
  }
  return text + ")" +
         rewriter.with_views(declared.origin.directive() +
                             rewriter.rewrite(tokens.subspan(after_brackets(tokens, open))));
}

}  // namespace kiln::patterns
