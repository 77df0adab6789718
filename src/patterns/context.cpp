#include "patterns/context.hpp"

#include <algorithm>
#include <limits>

#include "okl/tree/builtins.hpp"
#include "support/fail.hpp"

namespace kiln::patterns {
namespace {

std::string name_of(ElementType type) { return std::string(to_string(type)); }

/// The type that words such as `long unsigned int` make; `opaque` if they are other words.
ElementType basic_type(Tokens words) {
  using enum ElementType;
  for (const Token& word : words) {
    if (!word.is_any({"char", "short", "int", "long", "signed", "unsigned", "float", "double"})) {
      return opaque;
    }
  }
  const auto has = [&](std::string_view word) { return holds_any(words, {word}); };
  if (has("float")) return float32;
  if (has("double")) return has("long") ? opaque : float64;
  const ElementType with_sign = has("char")    ? int8
                                : has("short") ? int16
                                : has("long")  ? int64
                                               : int32;
  return static_cast<ElementType>(static_cast<int>(with_sign) + int{has("unsigned")});
}

template <class T>
std::string limit_of(std::string_view which) {
  using Limits = std::numeric_limits<T>;
  const std::map<std::string_view, T> limits{{"max", Limits::max()},
                                             {"min", Limits::min()},
                                             {"lowest", Limits::lowest()},
                                             {"epsilon", Limits::epsilon()},
                                             {"infinity", Limits::infinity()},
                                             {"quiet_NaN", Limits::quiet_NaN()},
                                             {"denorm_min", Limits::denorm_min()}};
  const auto found = limits.find(which);
  if (found == limits.end()) return "";
  return fmt::format("(({}){})", to_string(element_type_of<T>()), Define(found->second).text());
}

std::string extreme(const std::string& type, bool is_highest) {
  const ElementType scalar = scalar_named(type);
  if (scalar < ElementType::float32) return numeric_limit(scalar, is_highest ? "max" : "lowest");
  return (is_highest ? "" : "-") + numeric_limit(scalar, "infinity");
}

std::string identifier_for(std::string text) {
  std::replace(text.begin(), text.end(), ' ', '_');
  return text;
}

}  // namespace

ElementType scalar_named(std::string_view name) {
  for (int i = 1; i <= static_cast<int>(ElementType::float64); ++i) {
    if (to_string(static_cast<ElementType>(i)) == name) return static_cast<ElementType>(i);
  }
  return ElementType::opaque;
}

std::string numeric_limit(ElementType type, std::string_view which) {
  constexpr std::array by_type{
      limit_of<bool>,          limit_of<std::int8_t>,   limit_of<std::uint8_t>,
      limit_of<std::int16_t>,  limit_of<std::uint16_t>, limit_of<std::int32_t>,
      limit_of<std::uint32_t>, limit_of<std::int64_t>,  limit_of<std::uint64_t>,
      limit_of<float>,         limit_of<double>};
  return type == ElementType::opaque ? "" : by_type[static_cast<std::size_t>(type) - 1](which);
}

Context::Context(const detail::Site& site)
    : origin_{site.body.file, site.body.line}, declared_(declared_in(site.body.unit)) {
  const std::vector<Token> names = tokenize(site.template_names);
  for (const Tokens name : split_list(inside(names, 0))) {
    if (name.size() != 1 || arguments_.contains(name[0].text)) {
      origin_.refuse("list each template parameter once, by a plain name", names);
    }
    const detail::TemplateArgument argument = site.template_arguments[arguments_.size()];
    arguments_[name[0].text] = argument;
  }
  for (const Declared& each : declared_) {
    for (const std::string& name : each.names) by_name_.emplace(name, &each);
  }
}

bool Context::need(const Token& name) {
  bool is_found = false;
  for (auto [at, end] = by_name_.equal_range(name.text); at != end; ++at) {
    const Declared& declared = *at->second;
    if (!name.scope.empty() && !("::" + declared.scope).ends_with("::" + name.scope)) continue;
    if (scopes_.try_emplace(name.text, declared.scope).first->second != declared.scope) {
      origin_.refuse(fmt::format("'{}' is declared in two namespaces, '{}' and '{}', and a body "
                                 "can see only one of them",
                                 name.text, scopes_[name.text], declared.scope),
                     {&name, 1});
    }
    if (needed_.insert(&declared).second) pending_.push_back(&declared);
    is_found = true;
  }
  return is_found;
}

const Declared* Context::next_needed() {
  if (pending_.empty()) return nullptr;
  const Declared* next = pending_.back();
  pending_.pop_back();
  return next;
}

void Context::define(const std::string& name, const std::string& definition) {
  if (defined_.insert(name).second) support_ += definition + "\n";
}

std::string Context::type_of(const detail::TypeInfo& type) {
  if (type.scalar != ElementType::opaque) return name_of(type.scalar);
  if (type.signature == nullptr) {
    const std::size_t word = std::min<std::size_t>(type.alignment, 8);
    std::string name = fmt::format("kiln_bytes_{}_{}", type.size, word);
    define(name,
           fmt::format("struct {} {{ uint{}_t words[{}]; }};", name, 8 * word, type.size / word));
    return name;
  }
  const bool was_in_declaration = std::exchange(is_in_declaration, true);
  std::string name = type_of(tokenize(name_in_signature(type.signature())));
  is_in_declaration = was_in_declaration;
  host_structs_.push_back({name, &type});
  return name;
}

std::string Context::type_of(Tokens type) {
  std::vector<Token> words(type.begin(), type.end());
  std::erase_if(words, [](const Token& word) { return word.is_any({"const", "&", "struct"}); });
  if (const ElementType basic = basic_type(words); basic != ElementType::opaque && !words.empty()) {
    return name_of(basic);
  }
  if (words.size() > 3 && words[0].is("Located")) return located(inside(words, 1));
  return named_type(words.size() == 1 ? words[0] : Token{}, type);
}

std::string Context::named_type(const Token& name, Tokens whole) {
  if (const auto found = arguments_.find(name.text);
      found != arguments_.end() && !is_in_declaration) {
    return type_of(*found->second.type);
  }
  if (name.scope != "std" && name.scope != "kiln" && need(name)) {
    const auto [first, last] = by_name_.equal_range(name.text);
    const Tokens text = std::find_if(first, last, [&](const auto& entry) {
                          return needed_.contains(entry.second);
                        })->second->tokens;
    if (holds_any(text, {"enum"})) return "int";
    if (!text[0].is_any({"using", "typedef"}) || holds_any(text, {"{", "[", "*", "struct"})) {
      return name.text;
    }
    const bool is_using = text[0].is("using");
    return type_of(text.subspan(is_using ? 3 : 1, text.size() - (is_using ? 4 : 3)));
  }
  if (name.is("Index")) return name_of(ElementType::int64);
  if (const okl::Type* builtin = okl::builtin_type(name.text); builtin && builtin->is_scalar()) {
    return name_of(static_cast<ElementType>(builtin->scalar));
  }
  origin_.refuse(
      "a kernel does not have this type; it has numbers, what KILN_DECLARE declares, and what "
      "KILN_TEMPLATE_LAMBDA lists",
      whole);
}

std::string Context::located(Tokens arguments) {
  const std::vector<Tokens> types = split_list(arguments);
  const std::string value = type_of(types.at(0));
  const std::string index = types.size() > 1 ? type_of(types[1]) : name_of(ElementType::int64);
  std::string name = identifier_for(fmt::format("Located_{}_{}", value, index));
  define(name, fmt::format("struct {} {{ {} value; {} index; }};", name, value, index));
  return name;
}

std::string Context::template_arguments() {
  std::string text;
  for (const auto& [name, argument] : arguments_) {
    const std::string type = type_of(*argument.type);
    text += argument.is_value
                ? fmt::format("const {} {} = {}; ", type, name, Define(argument.value).text())
                : fmt::format("typedef {} {}; ", type, name);
  }
  return text;
}

Reducer Context::reducer_of(const detail::TypeInfo& reducer) {
  return reducer_of(tokenize(name_in_signature(reducer.signature())));
}

Reducer Context::reducer_of(Tokens name) {
  const Token& first = token_at(name, 0);
  const auto part = [&](const char* suffix) {
    return Token{first.text + suffix, first.scope, true};
  };
  if (name.size() == 1 && need(part("_join")) && need(part("_identity"))) {
    return {.type = named_type(part("_value"), name),
            .identity = first.text + "_identity()",
            .join = first.text + "_join",
            .is_commutative = false};
  }
  return own_reducer(first.text, name);
}

Reducer Context::own_reducer(const std::string& operation, Tokens name) {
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
    origin_.refuse("name one of Kiln's reducers here, or one that KILN_REDUCER defines", name);
  }
  const auto [identity, result, collective] = found->second;
  const std::vector<Tokens> arguments = split_list(inside(name, 1));
  const std::string scalar = arguments.empty() ? "bool" : type_of(arguments[0]);
  const std::string start = *identity == '\0' ? extreme(scalar, operation.starts_with("Min"))
                                              : fmt::format("(({}){})", scalar, identity);
  Reducer reducer{.type = scalar, .identity = start, .collective = collective};
  std::string join = fmt::format("a = {};", result);
  if (operation.ends_with("Loc")) {
    reducer.type = located(inside(name, 1));
    reducer.identity =
        fmt::format("{}{{{}, {}}}", reducer.type, start,
                    extreme(arguments.size() > 1 ? type_of(arguments[1]) : "long", true));
    reducer.starts_afresh = true;
    join = fmt::format("if ({} || (b.value == a.value && b.index < a.index)) a = b;", result);
  }
  reducer.join = identifier_for(fmt::format("kiln_{}_{}", operation, reducer.type));
  define(reducer.join, fmt::format("inline void {0}({1}& a, const {1} b) {{ {2} }}", reducer.join,
                                   reducer.type, join));
  return reducer;
}

}  // namespace kiln::patterns
