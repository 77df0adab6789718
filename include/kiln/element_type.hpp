#pragma once
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace kiln {

/// The scalar type of a buffer's entries or of a kernel's parameter.
enum class ElementType : std::uint8_t {
  opaque,  ///< Raw bytes or a struct: matches any pointer parameter.
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float32,
  float64,
};

/// The type's name in a kernel, such as "unsigned int".
[[nodiscard]] std::string_view to_string(ElementType type) noexcept;

/// The bytes in one entry; 1 for `opaque`.
[[nodiscard]] std::size_t size_of(ElementType type) noexcept;

template <class T>
[[nodiscard]] constexpr ElementType element_type_of() noexcept {
  using enum ElementType;
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<Plain, bool>) {
    return boolean;
  } else if constexpr (std::is_same_v<Plain, float>) {
    return float32;
  } else if constexpr (std::is_same_v<Plain, double>) {
    return float64;
  } else if constexpr (std::is_integral_v<Plain>) {
    constexpr bool is_signed = std::is_signed_v<Plain>;
    if (sizeof(T) == 1) return is_signed ? int8 : uint8;
    if (sizeof(T) == 2) return is_signed ? int16 : uint16;
    if (sizeof(T) == 4) return is_signed ? int32 : uint32;
    return is_signed ? int64 : uint64;
  } else {
    return opaque;
  }
}

}  // namespace kiln
