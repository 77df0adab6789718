#pragma once
// What `parallel_reduce` and `parallel_scan` combine values with.
#include <type_traits>

#include "kiln/lambda.hpp"

namespace kiln {

/// A value and where it was found.
template <class T, class I = Index>
struct Located {
  T value;
  I index;
};

namespace detail {

template <class T>
struct OfNumbers {
  static_assert(std::is_arithmetic_v<T> && Plain<T>,
                "this reducer takes numbers; define one for a struct with KILN_REDUCER");
  using value_type = T;
};

template <class T>
struct OfIntegers {
  static_assert(Integer<T>, "a bitwise reducer takes integers");
  using value_type = T;
};

template <class T, class I>
struct OfLocations {
  static_assert(Integer<I>, "a location is an integer");
  using value_type = Located<typename OfNumbers<T>::value_type, I>;
};

}  // namespace detail

// clang-format off
template <class T> struct Sum : detail::OfNumbers<T> {};
template <class T> struct Product : detail::OfNumbers<T> {};
template <class T> struct Min : detail::OfNumbers<T> {};
template <class T> struct Max : detail::OfNumbers<T> {};
template <class T = bool> struct LogicalAnd : detail::OfNumbers<T> {};
template <class T = bool> struct LogicalOr : detail::OfNumbers<T> {};
template <class T = bool> struct LogicalXor : detail::OfNumbers<T> {};
template <class T> struct BitAnd : detail::OfIntegers<T> {};
template <class T> struct BitOr : detail::OfIntegers<T> {};
template <class T> struct BitXor : detail::OfIntegers<T> {};
/// Of equal values, these keep the one with the lowest index.
template <class T, class I = Index> struct MinLoc : detail::OfLocations<T, I> {};
template <class T, class I = Index> struct MaxLoc : detail::OfLocations<T, I> {};
// clang-format on

}  // namespace kiln

/// At namespace scope: defines the reducer `Name` from a type, the initialisers of its identity,
/// and a function that joins one value into another.
///
///   KILN_REDUCER(Widest, Bounds, (INFINITY, -INFINITY), (Bounds& into, const Bounds& other) {...})
///
/// The join must be associative, and for a reduction commutative too.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KILN_REDUCER(Name, Type, identity, ...)                                                    \
  KILN_DECLARE(using Name##_value = Type; [[maybe_unused]] inline Name##_value Name##_identity() { \
    return Name##_value{KILN_DETAIL_LIST identity};                                                \
  } [[maybe_unused]] inline void Name##_join __VA_ARGS__)                                          \
  struct Name {                                                                                    \
    using value_type = Name##_value;                                                               \
  };
// NOLINTEND(bugprone-macro-parentheses)
