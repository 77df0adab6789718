#pragma once
#include <cmath>

// The host's side of OKL's vector types. As in OCCA, a 3-vector is the 4-vector type.
namespace occa {

template <class T>
struct type2 {
  using value_type = T;
  type2(T all = T()) : x(all), y(all) {}
  type2(T first, T second) : x(first), y(second) {}

  template <class Operation>
  [[nodiscard]] type2 combine(const type2& other, Operation apply) const {
    return type2(apply(x, other.x), apply(y, other.y));
  }
  [[nodiscard]] T sum() const { return x + y; }

  T x, y;
};

template <class T>
struct type4 {
  using value_type = T;
  type4(T all = T()) : x(all), y(all), z(all), w(all) {}
  type4(T first, T second, T third = T(), T fourth = T())
      : x(first), y(second), z(third), w(fourth) {}

  template <class Operation>
  [[nodiscard]] type4 combine(const type4& other, Operation apply) const {
    return type4(apply(x, other.x), apply(y, other.y), apply(z, other.z), apply(w, other.w));
  }
  [[nodiscard]] T sum() const { return x + y + z + w; }

  T x, y, z, w;
};

namespace detail {
template <class V>
struct VectorTraits {};
template <class T>
struct VectorTraits<type2<T>> {
  using Vector = type2<T>;
};
template <class T>
struct VectorTraits<type4<T>> {
  using Vector = type4<T>;
};

/// `V` if that is a vector type. As a parameter it is not deduced, so it takes a scalar too.
template <class V>
using Vector = typename VectorTraits<V>::Vector;
}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators and types.
#define OCCA_VECTOR_OPERATOR(op)                                              \
  template <class V>                                                          \
  V operator op(const V& a, const detail::Vector<V>& b) {                     \
    return a.combine(b, [](auto left, auto right) { return left op right; }); \
  }                                                                           \
  template <class V>                                                          \
  detail::Vector<V> operator op(typename V::value_type a, const V& b) {       \
    return V(a) op b;                                                         \
  }                                                                           \
  template <class V>                                                          \
  V& operator op##=(V& a, const detail::Vector<V>& b) {                       \
    return a = a op b;                                                        \
  }
OCCA_VECTOR_OPERATOR(+)
OCCA_VECTOR_OPERATOR(-)
OCCA_VECTOR_OPERATOR(*)
OCCA_VECTOR_OPERATOR(/)
#undef OCCA_VECTOR_OPERATOR

#define OCCA_VECTOR_TYPES(name, T) \
  using name##2 = type2<T>;        \
  using name##3 = type4<T>;        \
  using name##4 = type4<T>;
OCCA_VECTOR_TYPES(char, char)
OCCA_VECTOR_TYPES(uchar, unsigned char)
OCCA_VECTOR_TYPES(short, short)
OCCA_VECTOR_TYPES(ushort, unsigned short)
OCCA_VECTOR_TYPES(int, int)
OCCA_VECTOR_TYPES(uint, unsigned int)
OCCA_VECTOR_TYPES(long, long)
OCCA_VECTOR_TYPES(ulong, unsigned long)
OCCA_VECTOR_TYPES(float, float)
OCCA_VECTOR_TYPES(double, double)
#undef OCCA_VECTOR_TYPES
// NOLINTEND(bugprone-macro-parentheses)

template <class V>
detail::Vector<V> operator-(const V& a) {
  return V() - a;
}

template <class V>
typename V::value_type dot(const V& a, const detail::Vector<V>& b) {
  return (a * b).sum();
}

template <class V>
typename detail::Vector<V>::value_type length(const V& a) {
  return std::sqrt(dot(a, a));
}

template <class V>
detail::Vector<V> normalize(const V& a) {
  return a / length(a);
}

template <class T>
type4<T> cross(const type4<T>& a, const type4<T>& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

}  // namespace occa
