#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "okl/source.hpp"
#include "okl/tree/value.hpp"

namespace kiln::okl {

struct Type;

struct Field {
  std::string_view name;
  const Type* type = nullptr;
  std::size_t offset = 0;
  std::size_t alignment = 1;
};

/// A struct or a union. All of them are printed at file scope.
struct Record {
  std::string_view name;
  Place place;
  bool is_union = false;
  bool is_complete = false;
  bool holds_pointers = false;
  int depth = 0;  ///< Of its most deeply nested field.
  std::vector<Field> fields;
  std::size_t size = 0;
  std::size_t alignment = 1;
};

enum class TypeKind : std::uint8_t {
  unknown,  ///< Of a name that only the vendor's compiler knows.
  void_type,
  scalar,
  vector,
  pointer,
  reference,
  array,
  record,
};

/// Where an object lives, for dialects that must say so. The front end leaves it `generic`.
enum class AddressSpace : std::uint8_t { generic, global, shared, constant, thread };

/// A C type. Typedefs are resolved by the parser, and every enum is `int`. Types are immutable.
struct Type {
  TypeKind kind = TypeKind::unknown;
  ScalarKind scalar = ScalarKind::none;  ///< Of a scalar, or of a vector's lanes.
  int lanes = 1;
  bool is_const = false;  ///< An array's qualifiers are on its element.
  bool is_volatile = false;
  bool is_restrict = false;
  AddressSpace space = AddressSpace::generic;
  const Type* element = nullptr;  ///< Of a pointer, a reference or an array.
  std::int64_t extent = -1;       ///< Of an array; -1 if not given.
  const Record* record = nullptr;

  [[nodiscard]] bool is(TypeKind other) const { return kind == other; }
  [[nodiscard]] bool is_scalar() const { return kind == TypeKind::scalar; }
  [[nodiscard]] bool is_integer() const { return is_scalar() && !is_floating(scalar); }
  [[nodiscard]] bool is_array() const { return kind == TypeKind::array; }
  [[nodiscard]] bool is_pointer() const { return kind == TypeKind::pointer; }
  [[nodiscard]] bool is_vector() const { return kind == TypeKind::vector; }
  /// Whether it is a pointer, or an array that decays to one.
  [[nodiscard]] bool points() const { return is_pointer() || is_array(); }
  /// A vector of three takes the room of four.
  [[nodiscard]] int stored_lanes() const { return lanes == 3 ? 4 : lanes; }
};

[[nodiscard]] const Type* unknown_type();
[[nodiscard]] const Type* void_type();
[[nodiscard]] const Type* scalar_type(ScalarKind kind);
[[nodiscard]] inline const Type* int_type() { return scalar_type(ScalarKind::int32); }
[[nodiscard]] inline const Type* long_type() { return scalar_type(ScalarKind::int64); }
[[nodiscard]] inline const Type* bool_type() { return scalar_type(ScalarKind::boolean); }

/// The type under all array extents.
[[nodiscard]] const Type* innermost(const Type* type);
[[nodiscard]] bool is_complete(const Type* type);
[[nodiscard]] bool holds_pointers(const Type* type);
/// How many pointers, extents and records nest in it.
[[nodiscard]] int depth_of(const Type* type);
/// Whether the two are equal but for qualifiers.
[[nodiscard]] bool same_type(const Type* a, const Type* b);

/// Layout is the same on every back end: natural, but a vector is aligned to at most 16 bytes.
[[nodiscard]] std::size_t size_of(const Type* type);
[[nodiscard]] std::size_t alignment_of(const Type* type);
[[nodiscard]] constexpr std::size_t round_up(std::size_t size, std::size_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

/// OKL's name for a scalar or vector type: "uint", "double4".
[[nodiscard]] std::string short_name(ScalarKind kind, int lanes = 1);
/// The type as a message shows it: "const double*".
[[nodiscard]] std::string to_string(const Type* type);

}  // namespace kiln::okl
