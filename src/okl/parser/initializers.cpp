#include "okl/parser/parser.hpp"

namespace kiln::okl {
namespace {

constexpr std::size_t max_designated_index = 1 << 16;

bool is_aggregate(const Type* type) {
  return type->is_array() || type->is_vector() || type->record != nullptr;
}

std::size_t capacity(const Type* type) {
  if (type->is_array()) return type->extent < 0 ? SIZE_MAX : type->extent;
  if (type->is_vector()) return type->stored_lanes();
  return type->record->is_union ? 1 : type->record->fields.size();
}

const Type* part_type(const Type* type, std::size_t i) {
  if (type->is_array()) return type->element;
  return type->is_vector() ? scalar_type(type->scalar) : type->record->fields[i].type;
}

}  // namespace

const Expr* Parser::initializer(const Type* type) {
  if (peek().is("{")) return braced_list(type);
  if (type->is_array()) unexpected("'{' to start the array's values");
  return here().converted(assignment(), type);
}

// list = "{" ((designator "=")? (list | assignment)),* "}"
const Expr* Parser::braced_list(const Type* type) {
  const Nested nested(*this);
  expect("{");
  const Expr* result = nullptr;
  if (is_aggregate(type)) {
    const Expr* pending = nullptr;
    result = list_items(type, true, pending);
  } else if (!is_complete(type) || type->is(TypeKind::reference)) {
    program_.fail(peek().place, "cannot make a '{}' from a list", to_string(type));
  } else {
    result = peek().is("}") ? here().zero(type) : here().cast(type, initializer(type));
  }
  accept(",");
  if (!accept("}")) program_.fail(peek().place, "too many values for '{}'", to_string(type));
  return result;
}

/// Reads the parts of an aggregate. Without braces of its own it takes only what it has room for.
/// `pending` is a value that was read already to learn its type.
const Expr* Parser::list_items(const Type* type, bool is_braced, const Expr*& pending) {
  Builder build = here();
  if (type->record != nullptr && !type->record->is_complete) {
    program_.fail(peek().place, "'{}' is not defined", to_string(type));
  }
  Exprs parts;
  std::size_t i = 0;
  for (bool is_first = true; pending != nullptr || !peek().is("}"); is_first = false) {
    if (!is_first) {
      const bool designates = peek(1).is(".") || peek(1).is("[");
      if (peek(1).is("}") || (designates ? !is_braced : i == capacity(type))) break;
      expect(",");
    }
    if (pending == nullptr && (peek().is(".") || peek().is("["))) i = designator(type);
    while (parts.size() <= i) parts.push_back(nullptr);
    parts[i] = list_item(part_type(type, i), pending);
    ++i;
  }
  for (i = 0; i < parts.size(); ++i) {
    if (parts[i] == nullptr) parts[i] = build.zero(part_type(type, i));
  }
  if (type->is_array() && type->extent < 0) {
    if (parts.empty()) program_.fail(build.place(), "an array needs at least one value");
    type = build.array_of(type->element, static_cast<std::int64_t>(parts.size()));
  }
  return build.finish({.kind = ExprKind::list, .type = type, .operands = std::move(parts)});
}

const Expr* Parser::list_item(const Type* type, const Expr*& pending) {
  if (pending == nullptr) {
    if (peek().is("{")) return braced_list(type);
    pending = assignment();
  }
  if (is_aggregate(type) && (type->is_array() || !same_type(type, pending->type))) {
    return list_items(type, false, pending);
  }
  // C++ refuses to narrow in a list, so every conversion is spelled out.
  Builder build = at(pending->place);
  const Expr* value = build.converted(std::exchange(pending, nullptr), type);
  return type->is_scalar() ? build.cast(type, value) : value;
}

// designator = ("." name | "[" constant "]") "="
std::size_t Parser::designator(const Type* type) {
  const Token& opening = next();
  std::size_t i = SIZE_MAX;
  if (opening.is("[")) {
    const std::int64_t index = constant_integer("a designator");
    if (type->is_array() && static_cast<std::size_t>(index) < max_designated_index) i = index;
    expect("]");
  } else {
    const std::string_view member = name().text;
    if (type->is_vector() && member.size() == 1) i = std::string_view("xyzw").find(member);
    for (std::size_t k = 0; type->record != nullptr && k < type->record->fields.size(); ++k) {
      if (type->record->fields[k].name == member) i = k;
    }
  }
  if (i >= capacity(type)) {
    program_.fail(opening.place, "a list cannot set this part of '{}'", to_string(type));
  }
  expect("=");
  return i;
}

}  // namespace kiln::okl
