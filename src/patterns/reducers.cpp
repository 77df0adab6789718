#include "patterns/reducers.hpp"

#include <fmt/core.h>

namespace kiln::patterns {
namespace {

std::string extreme(const std::string& type, bool is_highest) {
  const ElementType scalar = scalar_named(type);
  if (scalar < ElementType::float32) return numeric_limit(scalar, is_highest ? "max" : "lowest");
  return (is_highest ? "" : "-") + numeric_limit(scalar, "infinity");
}

Reducer own_reducer(Context& context, const std::string& operation, Tokens name) {
  static const std::map<std::string_view, std::array<const char*, 3>> table{
      {"Sum", {"0", "a + b", "sum"}},
      {"Product", {"1", "a * b", ""}},
      {"Min", {"", "b < a ? b : a", "min"}},
      {"Max", {"", "a < b ? b : a", "max"}},
      {"LogicalAnd", {"1", "a && b", ""}},
      {"LogicalOr", {"0", "a || b", ""}},
      {"LogicalXor", {"0", "!a != !b", ""}},
      {"BitAnd", {"-1", "a & b", ""}},
      {"BitOr", {"0", "a | b", ""}},
      {"BitXor", {"0", "a ^ b", ""}},
      {"MinLoc", {"", "b.value < a.value", ""}},
      {"MaxLoc", {"", "a.value < b.value", ""}}};
  const auto found = table.find(operation);
  if (found == table.end()) {
    context.origin().refuse("name one of Kiln's reducers here, or one that KILN_REDUCER defines",
                            name);
  }
  const auto [identity, result, collective] = found->second;
  const std::vector<Tokens> arguments = split_list(inside(name, 1));
  const std::string scalar = arguments.empty() ? "bool" : context.type_of(arguments[0]);
  const std::string start = *identity == '\0' ? extreme(scalar, operation.starts_with("Min"))
                                              : fmt::format("(({}){})", scalar, identity);
  Reducer reducer{.type = scalar, .identity = start, .collective = collective};
  std::string join = fmt::format("a = {};", result);
  if (operation.ends_with("Loc")) {
    reducer.type = context.located(inside(name, 1));
    reducer.identity =
        fmt::format("{}{{{}, {}}}", reducer.type, start,
                    extreme(arguments.size() > 1 ? context.type_of(arguments[1]) : "long", true));
    reducer.starts_afresh = true;
    join = fmt::format("if ({} || (b.value == a.value && b.index < a.index)) a = b;", result);
  }
  reducer.join = identifier_for(fmt::format("kiln_{}_{}", operation, reducer.type));
  context.define(reducer.join, fmt::format("inline void {0}({1}& a, const {1} b) {{ {2} }}",
                                           reducer.join, reducer.type, join));
  return reducer;
}

}  // namespace

Reducer reducer_named(Context& context, Tokens name) {
  const Token& first = token_at(name, 0);
  const auto part = [&](const char* suffix) {
    return Token{first.text + suffix, first.scope, true};
  };
  if (name.size() != 1 || !context.need(part("_join")) || !context.need(part("_identity"))) {
    return own_reducer(context, first.text, name);
  }
  return {.type = context.type_of(std::array{part("_value")}),
          .identity = first.text + "_identity()",
          .join = first.text + "_join",
          .is_commutative = false};
}

}  // namespace kiln::patterns
