#include <algorithm>

#include "okl/parser/parser.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {

bool Parser::same_parameters(const std::vector<Variable*>& a, const std::vector<Variable*>& b) {
  return std::equal(
      a.begin(), a.end(), b.begin(), b.end(),
      [](const Variable* x, const Variable* y) { return same_type(x->type, y->type); });
}

void Parser::external_declaration() {
  if (peek().kind == TokenKind::pragma) {
    LoopInfo unused;
    pragma(unused);
  } else if (peek().is("extern") && peek(1).kind == TokenKind::string) {
    const Nested nested(*this);
    position_ += 2;
    if (!accept("{")) return;
    while (!accept("}")) external_declaration();
  } else if (peek().is("template") && find("template") == nullptr) {
    template_declaration();
  } else if (!accept(";") && !ignorable_declaration()) {
    declaration(nullptr, {});
  }
}

/// Reads a declaration that leaves nothing in the tree: `static_assert` or `using`.
bool Parser::ignorable_declaration() {
  const Token& first = peek();
  if (find(first.text) != nullptr) return false;
  if (accept("static_assert") || accept("_Static_assert")) {
    expect("(");
    const bool holds = constant_integer("an assertion") != 0;
    const std::string_view message = accept(",") ? next().text : "";
    if (!holds) program_.fail(first.place, "static assertion failed {}", message);
    while (peek().kind == TokenKind::string) next();
    expect(")");
  } else if (accept("using")) {
    if (peek(1).is("=")) {
      const Token& alias = name();
      next();
      const Type* type = type_name();
      bind(alias.text, alias.place).type = type;
    } else {
      while (!peek().is(";")) next();
    }
  } else if (first.is("class") || first.is("namespace")) {
    program_.fail(first.place, "OKL has no '{}'; use macros, structs and plain functions",
                  first.text);
  } else {
    return false;
  }
  expect(";");
  return true;
}

// declaration = specifiers (declarator ("=" initializer)?),* ";"  |  function
// Variables go to `block`, which is null at file scope.
void Parser::declaration(Block* block, Attributes leading) {
  const Specifiers common = specifiers(std::move(leading));
  if (common.type == nullptr) {
    for (const Attribute& attribute : common.attributes) {
      if (attribute.name == "kernel" && peek(1).is("(")) {
        program_.fail(peek().place, "a kernel needs a return type: write '@kernel void {}(...)'",
                      peek().text);
      }
    }
    if (at_name()) program_.fail(peek().place, "unknown type '{}'", peek().text);
    unexpected("a declaration");
  }
  if (accept(";")) return;
  do {
    Declarator declared = declarator(common.type);
    if (declared.name.empty()) unexpected("a name");
    declared.attributes.insert(declared.attributes.begin(), common.attributes.begin(),
                               common.attributes.end());
    if (peek().is("(") && !common.is_typedef &&
        (block == nullptr ? peek(1).kind != TokenKind::number : at_type(1) || peek(1).is(")"))) {
      function(common, declared);
      return;
    }
    if (common.is_typedef) {
      Symbol& symbol = scopes_.back().names[declared.name];
      if (symbol.variable != nullptr || !symbol.functions.empty() || !symbol.templates.empty() ||
          symbol.enumerator != nullptr ||
          (symbol.type != nullptr && !same_type(symbol.type, declared.type))) {
        program_.fail(declared.place, "'{}' is already declared as something else", declared.name);
      }
      symbol.type = declared.type;
      symbol.attributes = declared.attributes;
      if (!program_.records.empty() && program_.records.back() == declared.type->record &&
          declared.type->record->name.empty()) {
        program_.records.back()->name = declared.name;
      }
    } else {
      declare_variable(block, common, std::move(declared));
    }
  } while (accept(","));
  expect(";");
}

void Parser::declare_variable(Block* block, const Specifiers& common, Declarator declared) {
  Builder build = at(declared.place);
  if (common.is_constexpr) declared.type = build.with_const(declared.type);
  const bool is_global = block == nullptr || common.is_static;
  Variable* variable =
      build.variable(declared.name, declared.type, is_global ? Storage::file : Storage::local);
  variable->alignment = std::max(common.alignment, declared.alignment);
  Symbol& symbol = bind(declared.name, declared.place);
  symbol.variable = variable;

  const Expr* value = nullptr;
  if (common.is_auto) {
    expect("=");
    value = assignment();
    const Type* deduced = build.value_type(value->type);
    if (declared.type->is(TypeKind::reference)) {
      deduced = build.reference_to(qualified(value->type, common.is_const, false));
    } else if (declared.type->is_pointer() && deduced->is_pointer()) {
      deduced = build.pointer_to(qualified(deduced->element, common.is_const, false));
    }
    variable->type = declared.type->is_const ? build.with_const(deduced) : deduced;
  } else if (accept("=") || peek().is("{")) {
    value = initializer(variable->type);
    if (variable->type->is_array()) variable->type = value->type;  // It may give the extent.
  } else if (peek().is("(")) {
    value = construct(declared.place, variable->type, arguments());
  }
  apply_to_variable(declared.attributes, *variable, symbol);

  const bool is_const = innermost(variable->type)->is_const;
  if (!is_complete(variable->type)) {
    program_.fail(declared.place, "the size of '{}' is not known", declared.name);
  }
  if (value == nullptr && (is_const || variable->type->is(TypeKind::reference))) {
    program_.fail(declared.place, "'{}' needs an initial value", declared.name);
  }
  if (variable->storage != Storage::file) {
    if (is_const && variable->storage == Storage::local) variable->value = value;
    block->push_back(build.declare(variable, value));
    return;
  }
  if (block != nullptr && !is_const) {
    program_.fail(declared.place, "a static variable in a function must be const");
  }
  const auto is_not_fixed = [](const Expr& part) {
    return part.is(ExprKind::call) || part.stores() ||
           (part.is(ExprKind::variable) && part.variable->storage != Storage::file);
  };
  if (const Expr* part = find_expression(value, is_not_fixed)) {
    program_.fail(part->place, "the initial value of '{}' must be a constant", declared.name);
  }
  variable->value = value;
  program_.globals.push_back(variable);
}

// function = specifiers declarator "(" parameters ")" (";" | compound)
void Parser::function(const Specifiers& common, const Declarator& declared) {
  scopes_.emplace_back();
  const std::vector<Variable*> named = parameters();
  function_body(*declare_function(declared, named), common, declared, named);
  scopes_.pop_back();
}

/// Reads the attributes that follow a function's parameters.
bool Parser::is_kernel(const Declarator& declared) {
  Attributes all = declared.attributes;
  std::size_t unused = 0;
  do {
    attributes(all);
  } while (vendor_attribute(unused) || accept("noexcept"));
  for (const Attribute& attribute : all) {
    if (attribute.name != "kernel") misplaced(attribute);
  }
  return !all.empty();
}

/// Reads all that follows the parameters. A result of `auto` is unknown until the first `return`.
void Parser::function_body(Function& function, const Specifiers& common, const Declarator& declared,
                           const std::vector<Variable*>& named) {
  if (declared.type->is_array()) program_.fail(declared.place, "a function cannot return an array");
  function.is_inline = function.is_inline || common.is_inline || common.is_constexpr;
  if (is_kernel(declared)) {
    if (!declared.type->is(TypeKind::void_type)) {
      program_.fail(declared.place, "a kernel must return void, not '{}'",
                    to_string(declared.type));
    }
    function.role = FunctionRole::kernel;
  }
  if (common.is_auto && (!declared.type->is(TypeKind::unknown) || !peek().is("{"))) {
    program_.fail(declared.place, "this function must name its return type");
  }
  if (accept(";")) return;
  if (function_ != nullptr) program_.fail(declared.place, "functions cannot be nested");
  if (function.is_defined) program_.fail(declared.place, "'{}' is already defined", declared.name);
  function.is_defined = true;
  function.place = declared.place;
  function.parameters = named;
  function_ = &function;
  function.body = compound();
  function_ = nullptr;
  if (function.result->is(TypeKind::unknown)) function.result = void_type();
}

std::vector<Variable*> Parser::parameters() {
  expect("(");
  if (peek().is("void") && peek(1).is(")")) next();
  std::vector<Variable*> result;
  std::vector<Attributes> pending;
  while (!accept(")")) {
    if (!result.empty()) expect(",");
    const Specifiers common = specifiers();
    if (common.type == nullptr || common.is_auto) {
      if (at_name()) program_.fail(peek().place, "unknown type '{}'", peek().text);
      unexpected("a parameter's type");
    }
    const Declarator declared = declarator(common.type, true);
    Builder build = at(declared.place);
    const Type* type = declared.type->is_array() ? build.value_type(declared.type) : declared.type;
    if (!is_complete(type)) {
      program_.fail(declared.place, "a parameter cannot have the type '{}'", to_string(type));
    }
    const bool has_name = !declared.name.empty();
    result.push_back(build.variable(has_name ? declared.name : "unused", type, Storage::parameter));
    if (has_name) bind(declared.name, declared.place).variable = result.back();
    Attributes& all = pending.emplace_back();
    if (!has_name) continue;
    all = common.attributes;
    all.insert(all.end(), declared.attributes.begin(), declared.attributes.end());
  }
  // Only now, since @dim may name a later parameter.
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (!pending[i].empty()) apply_to_variable(pending[i], *result[i], *find(result[i]->name));
  }
  return result;
}

Parser::Symbol& Parser::function_symbol(const Declarator& declared) {
  Symbol& symbol = scopes_.front().names[declared.name];
  if (symbol.variable != nullptr || symbol.type != nullptr || symbol.enumerator != nullptr) {
    program_.fail(declared.place, "'{}' is already declared as something else", declared.name);
  }
  return symbol;
}

/// The function that has this name and these parameter types, which is made if it is new.
Function* Parser::declare_function(const Declarator& declared,
                                   const std::vector<Variable*>& parameters) {
  Symbol& symbol = function_symbol(declared);
  for (const auto& [earlier, declared_at] : symbol.functions) {
    if (!same_parameters(earlier->parameters, parameters)) continue;
    if (!same_type(earlier->result, declared.type)) {
      program_.fail(declared.place, "'{}' was declared to return '{}'", declared.name,
                    to_string(earlier->result));
    }
    return earlier;
  }
  Function* result = &program_.nodes.functions.emplace_back(Function{.name = declared.name,
                                                                     .place = declared.place,
                                                                     .result = declared.type,
                                                                     .parameters = parameters});
  symbol.functions.emplace_back(result, position_);
  program_.functions.push_back(result);
  return result;
}

}  // namespace kiln::okl
