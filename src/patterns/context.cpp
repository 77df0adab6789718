#include "patterns/context.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <limits>

#include "okl/tree/builtins.hpp"
#include "patterns/validate.hpp"
#include "support/fail.hpp"

namespace kiln::patterns {
namespace {

constexpr int most_depth = 200;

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

}  // namespace

std::string identifier_for(std::string text) {
  std::replace(text.begin(), text.end(), ' ', '_');
  std::replace(text.begin(), text.end(), '-', 'm');
  return text;
}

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

Context::Context(const detail::Site& site, Translator translate)
    : origin_{site.body.file, site.body.line},
      translate_(std::move(translate)),
      declared_(declared_in(site.body.unit)) {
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

std::vector<const Declared*> Context::find(const Token& name) {
  std::vector<const Declared*> found;
  for (auto [at, end] = by_name_.equal_range(name.text); at != end; ++at) {
    const Declared& declared = *at->second;
    if (current_ != nullptr && &declared > current_ && declared.is_function) continue;
    if (!name.scope.empty() && !("::" + declared.scope).ends_with("::" + name.scope)) continue;
    if (scopes_.try_emplace(name.text, declared.scope).first->second != declared.scope) {
      origin_.refuse(fmt::format("'{}' is declared in two namespaces, '{}' and '{}', and a body "
                                 "can see only one of them",
                                 name.text, scopes_[name.text], declared.scope),
                     {&name, 1});
    }
    found.push_back(&declared);
  }
  return found;
}

std::string Context::translate(const Declared& declared, const Declared& source) {
  if (++depth_ > most_depth) {
    declared.origin.refuse(
        fmt::format("declarations depend on each other more than {} deep", most_depth),
        declared.tokens);
  }
  const Declared* outer = std::exchange(current_, &source);
  std::string text = translate_(*this, declared);
  current_ = outer;
  --depth_;
  return text;
}

bool Context::need(const Token& name, bool may_be_function) {
  std::vector<const Declared*> found = find(name);
  if (!may_be_function)
    std::erase_if(found, [](const Declared* each) { return each->is_function; });
  for (const Declared* declared : found) {
    if (!needed_.insert(declared).second) continue;
    if (declared->template_parameters.empty()) {
      const std::string text = translate(*declared, *declared);
      definitions_ += text + "\n";
    } else if (declared->is_function) {
      define_for_numbers(*declared);
    }
  }
  return !found.empty();
}

void Context::define_for_numbers(const Declared& function) {
  const Tokens parameters = function.template_parameters;
  if (parameters.size() != 2 || !parameters[0].is_any({"class", "typename"})) {
    function.origin.refuse("a body must write out the arguments of this template", function.tokens);
  }
  std::string text;
  bool suits_any = false;
  for (const char* type : {"bool", "int8_t", "uint8_t", "short", "uint16_t", "int", "uint32_t",
                           "long", "uint64_t", "float", "double"}) {
    text = translate(instance_of(function, function.names[0], {type}), function) + "\n";
    if (!is_valid(definitions_ + text)) continue;
    definitions_ += text;
    suits_any = true;
  }
  if (!suits_any) definitions_ += text;  // So that its fault is reported.
}

std::string Context::instantiate(Tokens tokens) {
  if (!token_at(tokens, 1).is("<")) return "";
  std::vector<const Declared*> found = find(tokens[0]);
  std::erase_if(found, [](const Declared* each) { return each->template_parameters.empty(); });
  if (found.empty()) return "";
  const std::vector<Tokens> given = split_list(inside(tokens, 1), true);
  std::vector<std::string> arguments;
  std::string name = tokens[0].text;
  for (const Tokens parameter : split_list(found[0]->template_parameters, true)) {
    const std::size_t equals = find_outside(parameter, "=");
    if (found.size() > 1 || (arguments.size() >= given.size() && equals == parameter.size())) {
      origin_.refuse("write out all the arguments of a template, which cannot be overloaded",
                     tokens.first(after_brackets(tokens, 1)));
    }
    const Tokens argument =
        arguments.size() < given.size() ? given[arguments.size()] : parameter.subspan(equals + 1);
    const bool is_type = parameter[0].is_any({"class", "typename"});
    arguments.push_back(is_type ? type_of(argument) : constant(argument));
    name += "_" + identifier_for(arguments.back());
    // As one word, a type can stand before a bracket.
    if (is_type && arguments.back().starts_with("unsigned ")) {
      arguments.back() = fmt::format("uint{}_t", 8 * size_of(scalar_named(arguments.back())));
    }
  }
  if (defined_.insert(name).second) {
    const std::string text = translate(instance_of(*found[0], name, arguments), *found[0]);
    definitions_ += text + "\n";
  }
  return name;
}

/// A template's argument that is a number, or names one.
std::string Context::constant(Tokens value) {
  const Token& word = token_at(value, 0);
  if (value.size() == 1 && !word.is_qualified && is_template_argument(word.text))
    return std::to_string(arguments_.at(word.text).value);
  if (value.size() == 1 && word.is_any({"true", "false"})) return word.is("true") ? "1" : "0";
  if (const auto found = find(word); value.size() == 1 && !found.empty() && found[0] != current_) {
    const Tokens text = found[0]->tokens;
    const std::size_t first = std::min(find_outside(text, "=") + 1, text.size() - 1);
    return constant(text.subspan(first, text.size() - 1 - first));
  }
  if (value.size() != (word.is("-") ? 2U : 1U) ||
      std::isdigit(static_cast<unsigned char>(value.back().text[0])) == 0) {
    origin_.refuse("a template's argument must be a type, an integer, or the name of one", value);
  }
  return std::to_string(std::strtoll(spell(value).c_str(), nullptr, 0));
}

void Context::define(const std::string& name, const std::string& definition) {
  if (defined_.insert(name).second) definitions_ += definition + "\n";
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
  ++depth_;  // The name is not one of the body's.
  std::string name = type_of(tokenize(name_in_signature(type.signature())));
  --depth_;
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
  if (std::string instance = instantiate(words); !instance.empty()) return instance;
  return named_type(words.size() == 1 ? words[0] : Token{}, type);
}

std::string Context::named_type(const Token& name, Tokens whole) {
  if (!name.is_qualified && is_template_argument(name.text))
    return type_of(*arguments_.at(name.text).type);
  if (defined_.contains(name.text)) return name.text;
  if (name.scope != "std" && name.scope != "kiln" && need(name)) {
    const Tokens text = find(name)[0]->tokens;
    if (holds_any(text.first(find_outside(text, "{")), {"enum"})) return "int";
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

}  // namespace kiln::patterns
