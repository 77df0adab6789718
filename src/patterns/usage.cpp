#include "patterns/usage.hpp"

#include <algorithm>

namespace kiln::patterns {
namespace {

constexpr std::size_t most_light_tokens = 400;

Access read_access(const Lambda& lambda, std::size_t capture, std::size_t at) {
  const Tokens body = lambda.statements;
  const Token& next = token_at(body, after_brackets(body, at));
  Access access{capture, next.is_any({"=", "+=", "-=", "*=", "/="})};
  const std::vector<Tokens> indices = split_list(inside(body, at));
  for (std::size_t d = 0; d < std::min<std::size_t>(indices.size(), max_rank); ++d) {
    for (std::size_t p = 0; p < std::min<std::size_t>(lambda.parameters.size(), max_rank); ++p) {
      if (!holds_any(indices[d], {lambda.parameters[p].name})) continue;
      access.parameters[d] |= 1U << p;
      if (holds_any(indices[d], {"+", "-"})) access.shifted |= 1U << p;
    }
  }
  return access;
}

}  // namespace

Usage::Usage(const detail::Site& site)
    : origin{site.body.file, site.body.line},
      tokens(tokenize(site.body.text)),
      lambda(tokens, origin) {
  const std::vector<Token> list = tokenize(site.capture_names);
  for (const Tokens name : split_list(inside(list, 0))) {
    if (name.size() != 1) origin.refuse("capture variables by their plain names", list);
    capture_names.push_back(name[0].text);
  }
  needs_extents.resize(capture_names.size());
  const Tokens body = lambda.statements;
  bool has_call = false;
  for (std::size_t at = 0; at < body.size(); ++at) {
    const auto found = std::find(capture_names.begin(), capture_names.end(), body[at].text);
    has_call |= found == capture_names.end() && body[at].is_name &&
                !body[at].is_any({"if", "extent", "size"}) && token_at(body, at + 1).is("(");
    if (found == capture_names.end() || token_at(body, at - 1).is_any({".", "->"})) continue;
    const auto capture = static_cast<std::size_t>(found - capture_names.begin());
    if (!token_at(body, at + 1).is("(")) {
      needs_extents[capture] = true;
    } else if (const Access access = read_access(lambda, capture, at + 1);
               std::find(accesses.begin(), accesses.end(), access) == accesses.end()) {
      accesses.push_back(access);
    }
  }
  is_light = body.size() <= most_light_tokens && !holds_any(body, {"for", "while"});
  is_cheap = is_light && !has_call;
  uses_threads = holds_any(body, {"TeamThreadRange", "TeamVectorRange", "team_rank", "team_size"});
  uses_lanes = holds_any(body, {"ThreadVectorRange"});
}

}  // namespace kiln::patterns
