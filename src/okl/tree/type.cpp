#include "okl/tree/type.hpp"

#include <algorithm>
#include <array>

namespace kiln::okl {
namespace {

constexpr std::size_t scalar_count = static_cast<std::size_t>(ScalarKind::float64) + 1;

constexpr std::array<Type, scalar_count> scalar_types = [] {
  std::array<Type, scalar_count> types;
  for (std::size_t i = 1; i < scalar_count; ++i) {
    types[i] = {.kind = TypeKind::scalar, .scalar = static_cast<ScalarKind>(i)};
  }
  return types;
}();

}  // namespace

const Type* unknown_type() { return scalar_types.data(); }

const Type* void_type() {
  static constexpr Type type{.kind = TypeKind::void_type};
  return &type;
}

const Type* scalar_type(ScalarKind kind) { return &scalar_types[static_cast<std::size_t>(kind)]; }

const Type* innermost(const Type* type) {
  while (type->is_array()) type = type->element;
  return type;
}

bool is_complete(const Type* type) {
  if (type->is_array()) return type->extent >= 0 && is_complete(type->element);
  if (type->record != nullptr) return type->record->is_complete;
  return !type->is(TypeKind::void_type) && !type->is(TypeKind::unknown);
}

bool holds_pointers(const Type* type) {
  type = innermost(type);
  return type->element != nullptr || (type->record != nullptr && type->record->holds_pointers);
}

int depth_of(const Type* type) {
  int depth = 0;
  for (; type->element != nullptr; type = type->element) ++depth;
  return depth + (type->record != nullptr ? type->record->depth + 1 : 0);
}

bool same_type(const Type* a, const Type* b) {
  return a->kind == b->kind && a->scalar == b->scalar && a->lanes == b->lanes &&
         a->extent == b->extent && a->record == b->record &&
         (a->element == nullptr || same_type(a->element, b->element));
}

std::size_t size_of(const Type* type) {
  if (type->is_array()) return std::max<std::int64_t>(type->extent, 0) * size_of(type->element);
  if (type->record != nullptr) return type->record->size;
  if (type->element != nullptr) return sizeof(void*);
  return is_complete(type) ? size_of(type->scalar) * type->stored_lanes() : 0;
}

std::size_t alignment_of(const Type* type) {
  type = innermost(type);
  if (type->record != nullptr) return type->record->alignment;
  return std::clamp<std::size_t>(size_of(type), 1, 16);
}

std::string short_name(ScalarKind kind, int lanes) {
  constexpr std::array<const char*, scalar_count> names{"void",  "bool",   "char",  "uchar",
                                                        "short", "ushort", "int",   "uint",
                                                        "long",  "ulong",  "float", "double"};
  return names[static_cast<std::size_t>(kind)] + (lanes > 1 ? std::to_string(lanes) : "");
}

std::string to_string(const Type* type) {
  if (type->is_array()) {
    std::string text = to_string(innermost(type));
    for (; type->is_array(); type = type->element) {
      text += type->extent < 0 ? "[]" : fmt::format("[{}]", type->extent);
    }
    return text;
  }
  if (type->element != nullptr) return to_string(type->element) + (type->is_pointer() ? "*" : "&");
  if (type->is(TypeKind::unknown)) return "an unknown type";
  return (type->is_const ? "const " : "") + (type->record != nullptr
                                                 ? std::string(type->record->name)
                                                 : short_name(type->scalar, type->lanes));
}

}  // namespace kiln::okl
