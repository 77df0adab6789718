#pragma once
#include <type_traits>

#include "occa.h"
#include "occa/scope.hpp"

// Conversions between `occaType` and the C++ interface.
namespace occa::c {

template <class T>
inline constexpr int tag = OCCA_UNDEFINED;
template <>
inline constexpr int tag<device> = OCCA_DEVICE;
template <>
inline constexpr int tag<kernel> = OCCA_KERNEL;
template <>
inline constexpr int tag<kernelBuilder> = OCCA_KERNELBUILDER;
template <>
inline constexpr int tag<memory> = OCCA_MEMORY;
template <>
inline constexpr int tag<memoryPool> = OCCA_MEMORYPOOL;
template <>
inline constexpr int tag<stream> = OCCA_STREAM;
template <>
inline constexpr int tag<streamTag> = OCCA_STREAMTAG;
template <>
inline constexpr int tag<dtype_t> = OCCA_DTYPE;
template <>
inline constexpr int tag<scope> = OCCA_SCOPE;
template <>
inline constexpr int tag<json> = OCCA_JSON;

[[nodiscard]] occaType with_pointer(int type, const void* pointer, bool needs_free) noexcept;

/// `value.type`, or `OCCA_UNDEFINED` if the value was not made by this library.
[[nodiscard]] int type_of(const occaType& value) noexcept;

/// Throws unless `value` has the tag `type`.
void require_type(const occaType& value, int type);

/// The object behind a JSON, dtype, scope or kernel-builder value.
template <class T>
T& object(const occaType& value) {
  require_type(value, tag<T>);
  return *reinterpret_cast<T*>(value.value.ptr);
}

[[nodiscard]] occaType from_handle(int type, const detail::Handle& handle);
[[nodiscard]] detail::Handle to_handle(const occaType& value, int type);

/// A device, kernel, memory, pool, stream or tag; empty for `occaNull` and `occaUndefined`.
template <class H>
H handle(const occaType& value) {
  H result;
  static_cast<detail::Handle&>(result) = to_handle(value, tag<H>);
  return result;
}

/// A value that `occaFree` releases.
template <class T>
occaType owned(T value) {
  if constexpr (std::is_base_of_v<detail::Handle, T>) {
    return from_handle(tag<T>, value);
  } else {
    return with_pointer(tag<T>, new T(std::move(value)), true);
  }
}

/// A value that is valid as long as its owner, and that `occaFree` leaves alone.
inline occaType borrowed(const json& value) { return with_pointer(OCCA_JSON, &value, false); }

/// No properties for `occaDefault`.
[[nodiscard]] const json& props(const occaJson& value);
[[nodiscard]] std::string text(const char* string);
/// A copy that the caller releases with `free`.
[[nodiscard]] const char* duplicate(const std::string& string);

/// Calls `use` with the number in `value`, as its own C type. Throws if it holds no number.
template <class Use>
auto with_number(const occaType& value, const Use& use) {
  const auto& number = value.value;
  switch (type_of(value)) {
    case OCCA_BOOL:
      return use(number.uint8_ != 0);
    case OCCA_INT8:
      return use(number.int8_);
    case OCCA_UINT8:
      return use(number.uint8_);
    case OCCA_INT16:
      return use(number.int16_);
    case OCCA_UINT16:
      return use(number.uint16_);
    case OCCA_UINT32:
      return use(number.uint32_);
    case OCCA_INT64:
      return use(number.int64_);
    case OCCA_UINT64:
      return use(number.uint64_);
    case OCCA_FLOAT:
      return use(number.float_);
    case OCCA_DOUBLE:
      return use(number.double_);
    default:
      require_type(value, OCCA_INT32);
      return use(number.int32_);
  }
}

/// Passes the exception being handled to the error handler, or throws it on if there is none.
void report_failure();

/// The body of a C function: `action()`, or after a reported failure a zero value.
template <class Action>
auto guarded(const Action& action) -> decltype(action()) {
  try {
    return action();
  } catch (const std::exception&) {
    report_failure();
    return decltype(action())();
  }
}

}  // namespace occa::c
