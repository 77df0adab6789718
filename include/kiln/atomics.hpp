#pragma once
// Atomic operations on numbers of 32 and 64 bits, for bodies and for the host. They order no other
// memory.
#include <type_traits>

namespace kiln {
namespace detail {

template <class T>
concept Atomic = std::is_arithmetic_v<T> &&(sizeof(T) == 4 || sizeof(T) == 8);

template <class T>
using Same = std::type_identity_t<T>;

}  // namespace detail

template <detail::Atomic T>
[[nodiscard]] T atomic_load(const T* target) {
  T seen;
  __atomic_load(target, &seen, __ATOMIC_RELAXED);
  return seen;
}

/// Stores `value` if the target has the bits of `expected`. Returns what it held.
template <detail::Atomic T>
T atomic_compare_exchange(T* target, detail::Same<T> expected, detail::Same<T> value) {
  __atomic_compare_exchange(target, &expected, &value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

namespace detail {

template <class T, class Change>
T update(T* target, Change change) {
  for (T seen = atomic_load(target);;) {
    T next = change(seen);
    if (__atomic_compare_exchange(target, &seen, &next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      return seen;
    }
  }
}

}  // namespace detail

/// These two return what the target held.
template <detail::Atomic T>
T atomic_exchange(T* target, detail::Same<T> value) {
  return detail::update(target, [=](T) { return value; });
}

template <detail::Atomic T>
T atomic_fetch_add(T* target, detail::Same<T> value) {
  return detail::update(target, [=](T old) { return old + value; });
}

#define KILN_DETAIL_ATOMIC(name, result)                                         \
  template <detail::Atomic T>                                                    \
  void name(T* target, detail::Same<T> b) {                                      \
    detail::update(target, [=]([[maybe_unused]] T a) -> T { return (result); }); \
  }
// clang-format off
KILN_DETAIL_ATOMIC(atomic_store, b)
KILN_DETAIL_ATOMIC(atomic_add, a + b)
KILN_DETAIL_ATOMIC(atomic_sub, a - b)
KILN_DETAIL_ATOMIC(atomic_mul, a * b)
KILN_DETAIL_ATOMIC(atomic_min, b < a ? b : a)
KILN_DETAIL_ATOMIC(atomic_max, a < b ? b : a)
KILN_DETAIL_ATOMIC(atomic_and, a & b)
KILN_DETAIL_ATOMIC(atomic_or, a | b)
KILN_DETAIL_ATOMIC(atomic_xor, a ^ b)
// clang-format on
#undef KILN_DETAIL_ATOMIC

}  // namespace kiln
