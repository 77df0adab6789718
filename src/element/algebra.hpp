#pragma once
#include "kiln/element/cell.hpp"

namespace kiln::fe {

inline constexpr Frame unit_frame{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

constexpr Point operator+(const Point& a, const Point& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}
constexpr Point operator*(double a, const Point& b) { return {a * b[0], a * b[1], a * b[2]}; }
constexpr Point operator-(const Point& a, const Point& b) { return a + -1 * b; }
constexpr double dot(const Point& a, const Point& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
constexpr Point cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
constexpr double determinant(const Frame& frame) {
  return dot(frame[0], cross(frame[1], frame[2]));
}

/// The normal that follows a facet's `tangents`, and is as long as they make the facet large.
constexpr Point facet_normal(const Frame& tangents, int cell_dimension) {
  if (cell_dimension == 1) return unit_frame[0];
  return cross(tangents[0], cell_dimension == 2 ? unit_frame[2] : tangents[1]);
}

/// A value with its gradient.
struct Jet {
  double value = 0;
  Point slope{};
};

constexpr Jet coordinate(const Point& point, int axis) { return {point[axis], unit_frame[axis]}; }
constexpr Jet operator+(const Jet& a, const Jet& b) {
  return {a.value + b.value, a.slope + b.slope};
}
constexpr Jet operator*(double a, const Jet& b) { return {a * b.value, a * b.slope}; }
constexpr Jet operator-(const Jet& a, const Jet& b) { return a + -1 * b; }
constexpr Jet operator*(const Jet& a, const Jet& b) {
  return {a.value * b.value, b.value * a.slope + a.value * b.slope};
}

}  // namespace kiln::fe
