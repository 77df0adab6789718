#pragma once
#include <memory>
#include <type_traits>

#include <occa/dtype_list.h>
#include <occa/json.hpp>
#include <occa/vectors.hpp>

namespace occa {

namespace detail {
struct TypeDescription;
struct Access;
}  // namespace detail

/// The type of a memory's entries: built in, opaque, a tuple or a struct. It sets the size of an
/// entry, and is checked against a kernel's parameters. Copies of a registered type share it.
class dtype_t {
 public:
  dtype_t();
  dtype_t(const std::string& type_name, int size_bytes = 0, bool registered = false);
  dtype_t(const std::string& type_name, const dtype_t& other, bool registered = false);
  static dtype_t tuple(const dtype_t& element, int size, bool registered = false);
  /// `dtype::none` if no built-in type has that name.
  static const dtype_t& getBuiltin(const std::string& type_name);

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] int bytes() const;
  void registerType();
  [[nodiscard]] bool isRegistered() const;

  /// Makes it a struct, with no padding between fields.
  dtype_t& addField(const std::string& field, const dtype_t& type, int count = 1);
  [[nodiscard]] bool isStruct() const;
  [[nodiscard]] int structFieldCount() const;
  [[nodiscard]] const strVector& structFieldNames() const;
  [[nodiscard]] bool isTuple() const;
  [[nodiscard]] int tupleSize() const;

  /// Whether the two are one type; `matches` also admits separate types of the same structure.
  bool operator==(const dtype_t& other) const;
  bool operator!=(const dtype_t& other) const { return !(*this == other); }
  [[nodiscard]] bool matches(const dtype_t& other) const;

  [[nodiscard]] std::string toString() const { return name(); }

 private:
  friend struct detail::Access;
  detail::TypeDescription& edit();
  std::shared_ptr<detail::TypeDescription> description_;
};

std::ostream& operator<<(std::ostream& out, const dtype_t& type);

namespace dtype {

extern const dtype_t none, void_, byte;
#define OCCA_DECLARE(name, ...) extern const dtype_t name;
OCCA_SCALAR_DTYPES(OCCA_DECLARE)
#undef OCCA_DECLARE
#define OCCA_DECLARE(stem, ...) extern const dtype_t stem##2, stem##3, stem##4;
OCCA_VECTOR_DTYPES(OCCA_DECLARE)
#undef OCCA_DECLARE

}  // namespace dtype

namespace detail {
/// The built-in vector type with these lanes, or `dtype::none`.
const dtype_t& vector_dtype(const dtype_t& lane, int lanes);

template <class T>
const dtype_t& builtin_dtype(const T* /*tag*/) {
  if constexpr (std::is_same_v<T, bool>) {
    return dtype::bool_;
  } else if constexpr (std::is_same_v<T, float>) {
    return dtype::float_;
  } else if constexpr (std::is_same_v<T, double>) {
    return dtype::double_;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr bool is_signed = std::is_signed_v<T> || std::is_same_v<T, char>;
    if (sizeof(T) == 1) return is_signed ? dtype::char_ : dtype::uint8;
    if (sizeof(T) == 2) return is_signed ? dtype::short_ : dtype::uint16;
    if (sizeof(T) == 4) return is_signed ? dtype::int_ : dtype::uint32;
    return is_signed ? dtype::long_ : dtype::uint64;
  } else {
    return std::is_void_v<T> ? dtype::void_ : dtype::none;
  }
}

template <class T>
const dtype_t& builtin_dtype(const type2<T>* /*tag*/) {
  return vector_dtype(builtin_dtype(static_cast<const T*>(nullptr)), 2);
}

template <class T>
const dtype_t& builtin_dtype(const type4<T>* /*tag*/) {
  return vector_dtype(builtin_dtype(static_cast<const T*>(nullptr)), 4);
}
}  // namespace detail

namespace dtype {

/// The type for `T`, or for what it points to; `none` if there is no built-in one.
template <class T>
dtype_t get() {
  using Plain = std::remove_pointer_t<std::remove_reference_t<T>>;
  return detail::builtin_dtype(static_cast<const std::remove_cv_t<Plain>*>(nullptr));
}

}  // namespace dtype

namespace detail {
/// The type of an allocation of `T`: bytes for `void`, and an opaque type for an unknown struct.
template <class T>
dtype_t entry_dtype() {
  if constexpr (std::is_void_v<T>) {
    return dtype::byte;
  } else {
    const dtype_t known = dtype::get<T>();
    return known.bytes() == sizeof(T) && !std::is_pointer_v<T> ? known
                                                               : dtype_t("", sizeof(T), true);
  }
}
}  // namespace detail

}  // namespace occa
