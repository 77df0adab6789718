#include "element/collapse.hpp"

#include <algorithm>
#include <cmath>

namespace kiln::fe {

Jet jacobi(int degree, int alpha, const Jet& x, const Jet& t) {
  Jet previous{1};
  if (degree == 0) return previous;
  Jet current = 0.5 * ((alpha + 2) * x + alpha * t);
  for (int n = 2; n <= degree; ++n) {
    const double sum = 2 * n + alpha;
    const Jet next = (sum - 1) * (sum * (sum - 2) * x + alpha * alpha * t) * current -
                     2 * (n + alpha - 1) * (n - 1) * sum * t * t * previous;
    previous = current;
    current = 1 / (2 * n * (n + alpha) * (sum - 2)) * next;
  }
  return current;
}

Collapse::Collapse(Shape type) : cell_(&reference_cell(type)) {
  for (int b = 0; b < cell_->dimension; ++b) {
    for (int a = 0; a < b; ++a) {
      falls_[a][b] = std::ranges::none_of(
          cell_->vertices, [&](const Point& vertex) { return vertex[a] == 1 && vertex[b] == 1; });
    }
  }
}

Jet Collapse::width(int axis, const Point& point) const {
  Jet result{1};
  for (int b = axis + 1; b < 3; ++b) result = result - falls_[axis][b] * coordinate(point, b);
  return result;
}

int Collapse::narrowed_by(int axis) const { return falls_[0][axis] + falls_[1][axis]; }

std::vector<Index> Collapse::lattice(const Index& steps) const {
  const auto last = [&](int axis, int j, int k) {
    return axis < cell_->dimension ? steps[axis] - falls_[axis][1] * j - falls_[axis][2] * k : 0;
  };
  std::vector<Index> indices;
  for (int k = 0; k <= last(2, 0, 0); ++k) {
    for (int j = 0; j <= last(1, 0, k); ++j) {
      for (int i = 0; i <= last(0, j, k); ++i) indices.push_back({i, j, k});
    }
  }
  return indices;
}

Jet Collapse::orthogonal(const Index& degrees, const Point& point) const {
  // On a pyramid both factors of the base have a power of the same width, and the lesser is
  // removed.
  const int removed = cell_->type == Shape::pyramid ? std::min(degrees[0], degrees[1]) : 0;
  Jet product{1};
  double scale = 1;
  for (int axis = 0; axis < cell_->dimension; ++axis) {
    const Jet x = coordinate(point, axis);
    const Jet t = width(axis, point);
    const int power = falls_[0][axis] * degrees[0] + falls_[1][axis] * degrees[1];
    const int alpha = 2 * (power - (axis == 2 ? removed : 0)) + narrowed_by(axis);
    product = product * jacobi(degrees[axis], alpha, is_centred(axis) ? x : 2 * x - t, t);
    scale *= (2.0 * degrees[axis] + alpha + 1) / (narrowed_by(axis) + 1);
  }
  for (int i = 0; i < removed; ++i) {
    // At the apex, the product and its gradient are 0 already.
    const double t = std::abs(1 - point[2]) < 1e-14 ? 1 : 1 - point[2];
    product = product * Jet{1 / t, {0, 0, 1 / (t * t)}};
  }
  return std::sqrt(scale) * product;
}

}  // namespace kiln::fe
