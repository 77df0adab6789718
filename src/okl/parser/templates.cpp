#include <algorithm>

#include "okl/parser/parser.hpp"

namespace kiln::okl {
namespace {

bool same_kinds(const TemplateText& a, const TemplateText& b) {
  return std::ranges::equal(a.parameters, b.parameters, [](const auto& x, const auto& y) {
    return (x.type_at == 0) == (y.type_at == 0);
  });
}

}  // namespace

// template = "template" "<" parameter,* ">" function
void Parser::template_declaration() {
  TemplateText text{.first = position_};
  next();
  if (!accept("<")) {  // It asks for an instance, which a use will make anyway.
    while (!accept(";")) next();
    return;
  }
  if (accept(">")) return specialization();
  scopes_.emplace_back();
  Pattern pattern;
  do {
    text.parameters.push_back(template_parameter(text.parameters.size()));
  } while (accept(","));
  close_angle();

  text.function = position_;
  const auto [common, declared] = template_function();
  pattern_ = &pattern;
  scopes_.emplace_back();
  for (const Variable* parameter : parameters()) pattern.types.push_back(parameter->type);
  pattern_ = nullptr;
  scopes_.resize(1);
  if (is_kernel(declared)) {
    program_.fail(declared.place, "a kernel cannot be a template; call one from it");
  }
  text.body = position_;
  const bool has_body = !accept(";");
  if (has_body && !peek().is("{")) unexpected("'{'");
  if (has_body) skip_brackets();
  text.end = position_;

  std::vector<Template*>& known = function_symbol(declared).templates;
  const auto earlier = std::ranges::find_if(known, [&](const Template* each) {
    return same_kinds(each->declaration, text) && each->pattern == pattern;
  });
  for (const TemplateParameter& parameter : text.parameters) {
    if (earlier == known.end() || parameter.default_at == 0) continue;
    program_.fail(parameter.place, "a default must stand in the template's first declaration");
  }
  Template* result = earlier != known.end() ? *earlier
                                            : known.emplace_back(&templates_.emplace_back(Template{
                                                  declared.name, text, {}, std::move(pattern)}));
  if (!has_body) return;
  if (result->definition) program_.fail(declared.place, "'{}' is already defined", declared.name);
  result->definition = std::move(text);
}

// parameter = ("class" | "typename") name? ("=" type)?  |  specifiers name? ("=" constant)?
// Its name is bound to a stand-in, which for a value is a variable.
TemplateParameter Parser::template_parameter(std::size_t index) {
  TemplateParameter result{.place = peek().place};
  if (!accept("class") && !accept("typename")) {
    result.type_at = position_;
    const Type* type = specifiers().type;
    if (type == nullptr || !(type->is_integer() || type->is(TypeKind::unknown)) || peek().is("*") ||
        peek().is("&")) {
      program_.fail(result.place, "a template's parameter must be a type, an integer or a bool");
    }
  }
  if (peek().is("...")) program_.fail(peek().place, "OKL has no parameter packs");
  if (at_name()) result.name = next().text;
  if (accept("=")) {
    result.default_at = position_;
    result.type_at == 0 ? static_cast<void>(type_name()) : static_cast<void>(value_in_angles());
  }
  if (result.name.empty()) return result;
  Symbol& symbol = bind(result.name, result.place);
  if (result.type_at == 0) {
    symbol.type = here().type(Pattern::stand_in(index));
  } else {
    symbol.variable = here().variable(result.name, int_type());
    symbol.parameter_index = static_cast<int>(index);
  }
  return result;
}

/// Reads a template's function up to its parameters.
std::pair<Parser::Specifiers, Parser::Declarator> Parser::template_function() {
  const auto refuse = [this, place = peek().place] {
    program_.fail(place, "in OKL only a function can be a template");
  };
  if (peek().is("using") || peek().is("class") ||
      ((peek().is("struct") || peek().is("union")) && (peek(2).is("{") || peek(2).is(";")))) {
    refuse();
  }
  const Specifiers common = specifiers();
  if (common.type == nullptr && at_name()) {
    program_.fail(peek().place, "unknown type '{}'", peek().text);
  }
  if (common.type == nullptr || common.is_typedef) refuse();
  Declarator declared = declarator(common.type);
  if (declared.name.empty() || !(peek().is("(") || peek().is("<"))) refuse();
  declared.attributes.insert(declared.attributes.end(), common.attributes.begin(),
                             common.attributes.end());
  return {common, declared};
}

/// In a pattern, an extent may depend on the template's parameters.
const Type* Parser::pattern_array(Place place, const Type* element) {
  const Symbol* alone = peek(1).is("]") ? find(peek().text) : nullptr;
  const std::optional<std::int64_t> known = conditional()->integer();
  expect("]");
  const Type* array = at(place).array_of(array_suffixes(element, false),
                                         std::max<std::int64_t>(known.value_or(1), 1));
  if (!known) {
    pattern_->open_extents[array] =
        alone != nullptr ? alone->parameter_index : Pattern::not_deduced;
  }
  return array;
}

// specialization = "template" "<" ">" specifiers declarator template arguments? parameters body
void Parser::specialization() {
  const auto [common, declared] = template_function();
  const TemplateArguments written = peek().is("<") ? template_arguments() : TemplateArguments{};
  scopes_.emplace_back();
  const std::vector<Variable*> named = parameters();
  Types types;
  for (Variable* parameter : named) types.push_back(here().use(parameter)->type);
  Instance* instance =
      best_instance(declared.place, function_symbol(declared), written, types, nullptr);
  if (instance == nullptr || !same_parameters(instance->function->parameters, named) ||
      !same_type(instance->function->result, declared.type)) {
    program_.fail(declared.place, "no template '{}' has an instance of this type", declared.name);
  }
  if (instance->state == Instance::used) {
    program_.fail(declared.place, "'{}' is specialised after its use at {}", to_string(*instance),
                  program_.sources->name(instance->use));
  }
  if (instance->state == Instance::declared) program_.functions.push_back(instance->function);
  instance->state = Instance::specialized;
  function_body(*instance->function, common, declared, named);
  scopes_.pop_back();
}

// template arguments = "<" (type | constant),* ">"
TemplateArguments Parser::template_arguments() {
  const Nested nested(*this);
  expect("<");
  TemplateArguments result;
  while (!peek().is(">") && !peek().is(">>")) {
    if (!result.empty() && !accept(",")) unexpected("',' or '>'");
    result.push_back(template_argument());
  }
  close_angle();
  return result;
}

TemplateArgument Parser::template_argument() {
  if (at_type() && !at_construction(0)) return {type_name()};
  const Place place = peek().place;
  const Expr* value = value_in_angles();
  (void)integer_of(value, place, "a template's argument");
  return {.value = value->value};
}

const Expr* Parser::value_in_angles() {
  const bool was = std::exchange(is_in_angles_, true);
  const Expr* value = conditional();
  is_in_angles_ = was;
  return value;
}

/// Reads `>`, or one half of `>>`.
void Parser::close_angle() {
  if (!peek().is(">>")) return expect(">");
  is_half_closed_ = !is_half_closed_;
  if (!is_half_closed_) next();
}

/// `std::is_same_v<A, B>`, `std::is_integral<T>::value` and the like; null for any other name.
const Expr* Parser::type_trait(const Token& word) {
  std::string_view trait = word.text;
  if (trait.ends_with("_v")) trait.remove_suffix(2);
  if (trait != "is_same" && trait != "is_integral" && trait != "is_floating_point") return nullptr;
  expect("<");
  const Type* type = type_name();
  bool holds = type->is_scalar() && type->is_integer() == (trait == "is_integral");
  if (trait == "is_same") {
    expect(",");
    holds = key_of(type) == key_of(type_name());
  }
  close_angle();
  if (trait == word.text) {
    expect("::");
    expect("value");
  }
  return at(word.place).constant({ScalarKind::boolean, std::int64_t{holds}});
}

}  // namespace kiln::okl
