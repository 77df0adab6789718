// The control flow of a team's body.
#include <algorithm>

#include "patterns/teams.hpp"
#include "support/fail.hpp"

namespace kiln::patterns {
namespace {

bool starts_pattern(Tokens tokens, std::size_t at) {
  return token_at(tokens, at + 1).is("(") &&
         (tokens[at].is_any({"parallel_for", "parallel_reduce", "parallel_scan"}) ||
          (tokens[at].is("single") && (tokens[at].scope == "kiln" ||
                                       token_at(tokens, at + 2).is_any({"PerTeam", "PerThread"}))));
}

/// The statements in the braces at `at`, or else the simple statement that starts there.
Tokens branch_at(Tokens tokens, std::size_t at) {
  if (token_at(tokens, at).is("{")) return inside(tokens, at);
  if (token_at(tokens, at).is_any({"if", "for", "while", "switch", "do"})) return {};
  return tokens.subspan(at, std::min(find_outside(tokens, ";", at) + 1, tokens.size()) - at);
}

std::size_t after_branch(Tokens tokens, std::size_t at) {
  return at + branch_at(tokens, at).size() + (token_at(tokens, at).is("{") ? 2 : 0);
}

}  // namespace

std::string TeamTranslator::lambda_body(Tokens tokens) {
  const std::string label = fmt::format("kiln_end_{}", ++ids_);
  const std::string outer = std::exchange(exit_, label);
  const bool had_exit = std::exchange(has_exit_, false);
  std::string text = "{" + statements(tokens, {{"return", ""}}) + "}";
  if (has_exit_) text = fmt::format("{{{} {}:;}}", text, label);
  exit_ = outer;
  has_exit_ = had_exit;
  return text;
}

/// No jump may cross a barrier, so `if (c) { a; return; } b` becomes `if (c) { a; } else { b }`.
std::string TeamTranslator::statements(Tokens tokens, const Exits& exits) {
  std::string text;
  std::size_t open = 0;
  for (std::size_t at = 0; at < tokens.size();) {
    const bool is_if = tokens[at].is("if") && token_at(tokens, at + 1).is("(");
    const std::size_t start = is_if ? after_brackets(tokens, at + 1) : at;
    const Tokens branch = is_if ? branch_at(tokens, start) : Tokens{};
    const auto exit = exits.find(token_at(branch, branch.size() - 2).text);
    if (exit == exits.end() || !token_at(branch, branch.size() - 3).is_any({"", ";", "}"}) ||
        token_at(tokens, after_branch(tokens, start)).is("else")) {
      text += statement(tokens, at);
      continue;
    }
    text += origin_.directive() + rewriter_.rewrite(tokens.subspan(at, start - at));
    text +=
        fmt::format("{{{}{}}} else {{", statements(branch.first(branch.size() - 2)), exit->second);
    ++open;
    at = after_branch(tokens, start);
  }
  return text + std::string(open, '}');
}

std::string TeamTranslator::statement(Tokens tokens, std::size_t& at) {
  const Token& first = token_at(tokens, at);
  const std::size_t start = at;
  const auto taken = [&] {
    return origin_.directive() + rewriter_.rewrite(tokens.subspan(start, at - start));
  };
  const auto needs_votes = [&](std::size_t body) {
    return votes_ && holds_any(branch_at(tokens, body), {"parallel_for", "parallel_reduce",
                                                         "parallel_scan", "single", "barrier"});
  };
  if (first.is("{")) {
    at = after_brackets(tokens, at);
    return "{" + statements(inside(tokens, start)) + "}";
  }
  if (first.is_any({"if", "for", "while", "switch"})) {
    at = after_brackets(tokens, at + (token_at(tokens, at + 1).is("constexpr") ? 2 : 1));
    if (first.is_any({"for", "while"}) && needs_votes(at)) {
      const Tokens body = branch_at(tokens, at);
      at = after_branch(tokens, at);
      return loop_with_votes(inside(tokens, start + 1), body, true);
    }
    std::string text = taken();
    text += substatement(tokens, at);
    if (first.is("if") && token_at(tokens, at).is("else"))
      text += " else " + substatement(tokens, ++at);
    return text;
  }
  if (first.is("do") && needs_votes(start + 1)) {
    const std::size_t header = after_branch(tokens, start + 1) + 1;
    at = after_brackets(tokens, header) + 1;
    return loop_with_votes(inside(tokens, header), branch_at(tokens, start + 1), false);
  }
  if (first.is("do")) {
    const std::string text = "do " + substatement(tokens, ++at);
    return text + simple_statement(tokens, at);
  }
  if (first.is_any({"case", "default"})) {
    at = std::min(find_outside(tokens, ":", at) + 1, tokens.size());
    return taken();
  }
  return simple_statement(tokens, at);
}

std::string TeamTranslator::substatement(Tokens tokens, std::size_t& at) {
  return token_at(tokens, at).is("{") ? statement(tokens, at) : "{" + statement(tokens, at) + "}";
}

std::string TeamTranslator::loop_with_votes(Tokens header, Tokens body, bool tests_first) {
  Tokens start;
  Tokens step;
  if (const std::size_t first = find_outside(header, ";"); first < header.size()) {
    const std::size_t second = find_outside(header, ";", first + 1);
    start = header.first(first);
    step = header.subspan(second + 1);
    header = header.subspan(first + 1, second - first - 1);
  }
  const std::string going = fmt::format("kiln_going_{}", ++ids_);
  const std::string condition = header.empty() ? "true" : rewriter_.rewrite(header);
  const std::string trip = statements(body, {{"break", going + " = false;"}, {"continue", ""}});
  return fmt::format("{}{{{}; {}}}", origin_.directive(), rewriter_.rewrite(start),
                     tests_first
                         ? voting(going, condition, trip, rewriter_.rewrite(step))
                         : voting(going, "true", trip, fmt::format("{} = ({})", going, condition)));
}

std::string TeamTranslator::voting(const std::string& going, const std::string& condition,
                                   const std::string& body, const std::string& step) {
  return fmt::format(
      "bool {0} = true; for (long {0}_trip = 0; {0}_trip < LONG_MAX; ++{0}_trip) {{ "
      "if ({0}) {0} = ({1}); if (group_max((int){0}) <= 0) break; "
      "if ({0}) {{{2}}} if ({0}) {{ {3}; }} }}",
      going, condition, body, step);
}

/// A nested pattern runs before the statement that holds it, and its result takes its place.
std::string TeamTranslator::simple_statement(Tokens tokens, std::size_t& at) {
  const Tokens own = tokens.subspan(at, find_outside(tokens, ";", at) - at);
  at += own.size() + 1;
  if (own.size() == 1 && own[0].is("return")) {
    has_exit_ = true;
    return fmt::format("{}goto {};", origin_.directive(), exit_);
  }
  if (own.size() == 5 && own[0].is(rewriter_.team()) && own[2].is("barrier")) {
    return shape_.block == 1 ? "" : barrier("");
  }
  std::string before;
  std::vector<Token> rest;
  for (std::size_t i = 0; i < own.size();) {
    if (!starts_pattern(own, i)) {
      rest.push_back(own[i++]);
      continue;
    }
    if (holds_any(rest, {"?", "&&", "||", "and", "or"}) || find_outside(rest, ",") < rest.size()) {
      origin_.refuse("give this nested pattern a statement of its own", own);
    }
    const std::string result = fmt::format("kiln_result_{}", ++ids_);
    before += origin_.directive() + pattern(own[i], split_list(inside(own, i + 1)), result);
    if (own[i].is_any({"parallel_reduce", "parallel_scan"}))
      rest.push_back({result, "", true, true});
    i = after_brackets(own, i + 1);
  }
  if (!before.empty() && rest.size() <= 1) return before;
  return before + origin_.directive() + rewriter_.rewrite(rest) + ";";
}

std::string TeamTranslator::barrier(std::string_view kind) {
  ++meetings_;
  return fmt::format("{}@barrier{};", origin_.directive(), kind);
}

}  // namespace kiln::patterns
