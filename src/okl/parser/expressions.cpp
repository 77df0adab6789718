#include <algorithm>

#include "okl/parser/parser.hpp"
#include "okl/tree/builtins.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// The operator from `first` to `last` that is spelled `text`, or `none`.
Op find_operator(std::string_view text, Op first, Op last) {
  for (auto i = static_cast<int>(first); i <= static_cast<int>(last); ++i) {
    if (spelling(static_cast<Op>(i)) == text) return static_cast<Op>(i);
  }
  return Op::none;
}

/// Whether an undeclared value may be one that a vendor's compiler provides.
bool looks_like_a_vendors(std::string_view name) {
  return name.starts_with("__") || name == "threadIdx" || name == "blockIdx" ||
         name == "blockDim" || name == "gridDim" || name == "warpSize";
}

}  // namespace

// expression = assignment ("," assignment)*
const Expr* Parser::expression() {
  const bool was_in_angles = std::exchange(is_in_angles_, false);
  const Expr* result = assignment();
  while (peek().is(",")) {
    Builder build = at(next().place);
    result = build.binary(Op::comma, result, assignment());
  }
  is_in_angles_ = was_in_angles;
  return result;
}

// assignment = conditional (assignment operator (assignment | list))?
const Expr* Parser::assignment() {
  const Expr* target = conditional();
  const std::string_view text = peek().text;
  if (peek().kind != TokenKind::punctuator || !text.ends_with('=')) return target;
  const Nested nested(*this);
  const Op op = find_operator(text.substr(0, text.size() - 1), Op::add, Op::bit_xor);
  Builder build = at(next().place);
  return build.assign(target, peek().is("{") ? braced_list(target->type) : assignment(), op);
}

// conditional = binary ("?" expression ":" assignment)?
const Expr* Parser::conditional() {
  const Expr* test = binary(precedence(Op::logical_or));
  if (!peek().is("?")) return test;
  const Nested nested(*this);
  Builder build = at(next().place);
  const Expr* yes = expression();
  expect(":");
  return build.conditional(test, yes, assignment());
}

const Expr* Parser::binary(int least_precedence) {
  const Expr* result = unary();
  while (peek().kind == TokenKind::punctuator) {
    const Op op = find_operator(peek().text, Op::add, Op::logical_or);
    if (precedence(op) < least_precedence) break;
    if (is_in_angles_ && (op == Op::greater || op == Op::shift_right)) break;
    Builder build = at(next().place);
    result = build.binary(op, result, binary(precedence(op) + 1));
  }
  return result;
}

// unary = ("+" | "-" | "!" | "~" | "*" | "&" | "++" | "--") unary | sizeof | cast | postfix
const Expr* Parser::unary() {
  const Nested nested(*this);
  Builder build = here();
  if (peek().kind == TokenKind::punctuator) {
    if (accept("+")) return unary();
    if (accept("++")) return build.step(ExprKind::pre_step, Op::add, unary());
    if (accept("--")) return build.step(ExprKind::pre_step, Op::subtract, unary());
    if (const Op op = find_operator(peek().text, Op::negate, Op::address); op != Op::none) {
      next();
      return build.unary(op, unary());
    }
    if (peek().is("(") && at_type(1) && !at_construction(1)) return cast();
  }
  if (peek().is("sizeof") || peek().is("alignof") || peek().is("_Alignof")) return size_query();
  return postfix(primary());
}

/// Whether the type that starts there starts a value, as it does in `(double(i) + 1)`.
bool Parser::at_construction(std::size_t ahead) const {
  qualifier_at(ahead);
  return peek(ahead + 1).is("{") || (peek(ahead + 1).is("(") && !peek(ahead + 2).is("*"));
}

// cast = "(" type ")" (unary | list | "(" lane values ")")
const Expr* Parser::cast() {
  const Place place = next().place;
  const Type* type = type_name();
  expect(")");
  if (peek().is("{")) return postfix(braced_list(type));
  if (type->is_vector() && peek().is("(") && !at_type(1)) {
    return construct(place, type, arguments());
  }
  return at(place).cast(type, unary());
}

const Expr* Parser::size_query() {
  const Token& keyword = next();
  const Type* type = nullptr;
  if (peek().is("(") && at_type(1)) {
    next();
    type = type_name();
    expect(")");
  } else {
    type = unary()->type;
  }
  if (!is_complete(type)) {
    program_.fail(keyword.place, "the size of '{}' is not known", to_string(type));
  }
  const std::size_t bytes = keyword.is("sizeof") ? size_of(type) : alignment_of(type);
  return at(keyword.place).constant({ScalarKind::uint64, static_cast<std::int64_t>(bytes)});
}

// postfix = primary ("[" expression "]" | "." name | "->" name | "++" | "--")*
const Expr* Parser::postfix(const Expr* base) {
  while (peek().kind == TokenKind::punctuator) {
    Builder build = here();
    if (accept("[")) {
      base = build.index(base, expression());
      expect("]");
    } else if (accept(".")) {
      base = build.member(base, name().text);
    } else if (accept("->")) {
      base = build.member(build.unary(Op::dereference, base), name().text);
    } else if (peek().is("++") || peek().is("--")) {
      base = build.step(ExprKind::post_step, next().is("++") ? Op::add : Op::subtract, base);
    } else if (peek().is("(")) {
      program_.fail(peek().place, "only a function, or an array that has @dim, can be called");
    } else {
      break;
    }
  }
  return base;
}

const Expr* Parser::primary() {
  Builder build = here();
  if (peek().kind == TokenKind::number || peek().kind == TokenKind::character) {
    return build.constant(read_literal(program_, next()));
  }
  if (peek().kind == TokenKind::string) {
    std::string text(next().text);
    while (peek().kind == TokenKind::string) text.append(" ").append(next().text);
    return build.finish({.kind = ExprKind::string,
                         .type = build.pointer_to(build.with_const(scalar_type(ScalarKind::int8))),
                         .text = program_.sources->keep(std::move(text))});
  }
  if (accept("(")) {
    const Expr* inside = expression();
    expect(")");
    return inside;
  }
  if (at_type()) {
    const Type* type = specifiers().type;
    if (type != nullptr && peek().is("{")) return braced_list(type);
    if (type == nullptr || !peek().is("(")) {
      program_.fail(build.place(), "expected a value, not a type");
    }
    return construct(build.place(), type, arguments());
  }
  if (peek(1).is("<") &&
      (accept("static_cast") || accept("reinterpret_cast") || accept("const_cast"))) {
    next();
    const Type* type = type_name();
    expect(">");
    if (!peek().is("(")) unexpected("'('");
    return build.cast(type, primary());
  }
  return identifier();
}

const Expr* Parser::identifier() {
  const Qualifier qualifier = read_qualifier();
  if (!at_name()) unexpected("a value");
  const Token& word = next();
  Builder build = at(word.place);
  const Symbol* symbol = find(word.text, qualifier);
  if (symbol != nullptr && symbol->variable != nullptr) {
    const bool indexes = peek().is("(") && !symbol->extents.empty();
    return indexes ? dim_access(word, *symbol) : build.use(symbol->variable);
  }
  if (symbol != nullptr && symbol->enumerator != nullptr) {
    return build.constant(symbol->enumerator->value);
  }
  const bool is_template = symbol != nullptr && !symbol->templates.empty();
  if (peek().is("(") || (is_template && peek().is("<"))) return call(word, symbol);
  if (symbol != nullptr) program_.fail(word.place, "'{}' is not a value", word.text);
  if (const Expr* value = builtin_constant(build, word.text)) return value;
  if (const Expr* value = type_trait(word)) return value;
  if (!looks_like_a_vendors(word.text)) {
    program_.fail(word.place, "'{}' is not declared", word.text);
  }
  return build.finish({.kind = ExprKind::external, .type = unknown_type(), .text = word.text});
}

Exprs Parser::arguments() {
  expect("(");
  const bool was_in_angles = std::exchange(is_in_angles_, false);
  Exprs values;
  while (!accept(")")) {
    if (!values.empty() && !accept(",")) unexpected("',' or ')'");
    values.push_back(assignment());
  }
  is_in_angles_ = was_in_angles;
  return values;
}

/// `T(a)` is a cast, `T()` is zero, and `double2(a, b)` sets each lane.
const Expr* Parser::construct(Place place, const Type* type, const Exprs& values) {
  Builder build = at(place);
  if (values.size() == 1) return build.cast(type, values[0]);
  if (values.empty() && is_complete(type)) return build.zero(type);
  if (!type->is_vector() || values.size() > static_cast<std::size_t>(type->stored_lanes())) {
    program_.fail(place, "cannot make '{}' from {} values", to_string(type), values.size());
  }
  Exprs lanes;
  for (const Expr* value : values) lanes.push_back(build.cast(scalar_type(type->scalar), value));
  return build.finish({.kind = ExprKind::list, .type = build.value_type(type), .operands = lanes});
}

const Expr* Parser::call(const Token& callee, const Symbol* symbol) {
  Builder build = at(callee.place);
  const bool has_angles = peek().is("<");
  const TemplateArguments written = has_angles ? template_arguments() : TemplateArguments{};
  Exprs values = arguments();
  Function* function = nullptr;
  if (symbol != nullptr) {
    Types types;
    for (const Expr* value : values) {
      types.push_back(is_lvalue(value) ? value->type : build.with_const(value->type));
    }
    if (!has_angles) function = best_function(*symbol, types);
    if (Instance* instance = best_instance(callee.place, *symbol, written, types, function)) {
      return build.call(use_instance(callee.place, *instance), std::move(values));
    }
  }
  // A prototype such as `double sqrt(double);` does not hide the built-in function.
  if (function != nullptr && (function->is_defined || !is_math_function(callee.text))) {
    return build.call(function, std::move(values));
  }
  if (const Expr* result = call_builtin(build, callee.text, values)) return result;
  if (symbol != nullptr && instance_ != nullptr) {
    program_.fail(callee.place, "no helper '{}' is declared before this template", callee.text);
  }
  if (symbol != nullptr) program_.fail(callee.place, "only the host can launch '{}'", callee.text);
  if (callee.text.starts_with("make_")) {
    if (const Type* type = builtin_type(callee.text.substr(5))) {
      return construct(callee.place, type, values);
    }
  }
  return build.finish({.kind = ExprKind::external_call,
                       .type = unknown_type(),
                       .operands = std::move(values),
                       .text = callee.text});
}

/// With `@dim(m, n)`, `a(i, j)` is `a[i + m * j]`.
const Expr* Parser::dim_access(const Token& array, const Symbol& symbol) {
  Builder build = at(array.place);
  const Exprs indices = arguments();
  if (indices.size() != symbol.extents.size()) {
    program_.fail(array.place, "'{}' has {} dimension(s), but is given {} index(es)", array.text,
                  symbol.extents.size(), indices.size());
  }
  const Expr* offset = indices[symbol.order.back()];
  for (auto position = symbol.order.rbegin() + 1; position != symbol.order.rend(); ++position) {
    offset = build.add(indices[*position], build.multiply(symbol.extents[*position], offset));
  }
  return build.index(build.use(symbol.variable), offset);
}

std::int64_t Parser::constant_integer(std::string_view what) {
  const Place place = peek().place;
  return integer_of(conditional(), place, what);
}

std::int64_t Parser::integer_of(const Expr* value, Place place, std::string_view what) const {
  if (const auto integer = value->integer()) return *integer;
  if (const Expr* variable =
          find_expression(value, [](const Expr& part) { return part.is(ExprKind::variable); })) {
    program_.fail(variable->place, "{} must be a constant, but '{}' is only known at run time",
                  what, variable->variable->name);
  }
  program_.fail(place, "{} must be a constant integer", what);
}

}  // namespace kiln::okl
