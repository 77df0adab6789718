#include "mesh/jacobian.hpp"

#include <cmath>

#include "mesh/tensor.hpp"
#include "mesh/vector3.hpp"

namespace kiln::meshing {
namespace {

constexpr int halvings = 4;
/// How far below zero rounding may take a determinant, relative to that at the centre.
constexpr double tolerance = 1e-6;

/// The columns of a Jacobian. In two dimensions the third is the unit vector along z.
using Frame = std::array<Position, 3>;

double determinant(const Frame& frame) { return dot(frame[0], cross(frame[1], frame[2])); }

constexpr int binomial(int n, int k) { return k == 0 ? 1 : binomial(n - 1, k - 1) * n / k; }

/// Row i has the Bernstein coefficients of the Lagrange polynomial of the ith equispaced node.
template <int Order>
constexpr auto bernstein_coefficients() {
  std::array<std::array<double, Order + 1>, Order + 1> rows{};
  for (int i = 0; i <= Order; ++i) {
    // Multiplies the polynomial's linear factors, as sums of t^k (1 - t)^(degree - k).
    std::array<double, Order + 1>& row = rows[i];
    row[0] = 1;
    for (int root = 0; root <= Order; ++root) {
      for (int k = Order; k >= 0 && root != i; --k) {
        row[k] = ((k > 0 ? row[k - 1] * (Order - root) : 0) - row[k] * root) / (i - root);
      }
    }
    for (int k = 0; k <= Order; ++k) row[k] /= binomial(Order, k);
  }
  return rows;
}

/// The Bezier control points of an element, or of a piece of one.
template <int Dimension, int Order>
class ControlNet {
 public:
  ControlNet(const MeshView& data, std::int32_t element) {
    const std::int32_t* nodes = &data.element_nodes[static_cast<std::size_t>(element) * count];
    for (int i = 0; i < count; ++i) {
      for (int axis = 0; axis < Dimension; ++axis) {
        points_[i][axis] = data.coordinates[static_cast<std::size_t>(nodes[i]) * Dimension + axis];
      }
    }
    static constexpr auto coefficients = bernstein_coefficients<Order>();
    for (int axis = 0; axis < Dimension && Order > 1; ++axis) {
      for_each_line(axis, [&](int first, int step) {
        std::array<Position, side> line{};
        for (int k = 0; k < side; ++k) {
          for (int i = 0; i < side; ++i) {
            line[k] = combine(1, line[k], coefficients[i][k], points_[first + i * step]);
          }
        }
        for (int k = 0; k < side; ++k) points_[first + k * step] = line[k];
      });
    }
  }

  [[nodiscard]] std::span<const Position> points() const { return points_; }

  [[nodiscard]] Frame central_frame() const {
    Frame frame{Position{}, Position{}, Position{0, 0, Dimension == 2 ? 1 : 0}};
    for (int axis = 0; axis < Dimension; ++axis) {
      for_each_line(axis, [&](int first, int step) {
        // At the centre, the Bernstein polynomials of degree n are the binomials over 2^n.
        double weight = 2.0 * Order / power(2, Order * Dimension);
        for (const int at : grid_place(first, side)) weight *= binomial(Order, at);
        for (int i = 0; i < Order; ++i) {
          const Position edge =
              combine(1, points_[first + (i + 1) * step], -1, points_[first + i * step]);
          frame[axis] = combine(1, frame[axis], weight * binomial(Order - 1, i), edge);
        }
      });
    }
    return frame;
  }

  /// `least` is the determinant that counts as folded.
  [[nodiscard]] std::optional<Position> find_tangle(double least, int depth) const {
    const Frame centre = central_frame();
    if (!(determinant(centre) > 0)) return points_[0];
    if (stays_near(centre)) return std::nullopt;
    for (int corner = 0; corner < 1 << Dimension; ++corner) {
      if (determinant(corner_frame(corner)) < least) return points_[corner_node(corner, Order)];
    }
    for (int corner = 0; corner < 1 << Dimension && depth > 0; ++corner) {
      if (auto place = piece(corner).find_tangle(least / (1 << Dimension), depth - 1)) return place;
    }
    return std::nullopt;
  }

 private:
  static constexpr int side = Order + 1;
  static constexpr int count = power(side, Dimension);

  /// Calls `visit(first, step)` for each line of points along `axis`.
  template <class Visit>
  static void for_each_line(int axis, Visit visit) {
    const int step = power(side, axis);
    for (int slab = 0; slab < count; slab += step * side) {
      for (int first = slab; first < slab + step; ++first) visit(first, step);
    }
  }

  /// Each column of the Jacobian is a mean of the net's edges along its axis. If every edge points
  /// mostly along its own column of `frame`, the Jacobian in that frame is diagonally dominant
  /// throughout, and so its determinant is positive.
  [[nodiscard]] bool stays_near(const Frame& frame) const {
    const Frame dual{cross(frame[1], frame[2]), cross(frame[2], frame[0]),
                     cross(frame[0], frame[1])};
    bool dominant = true;
    for (int axis = 0; axis < Dimension; ++axis) {
      for_each_line(axis, [&](int first, int step) {
        for (int i = first; i < first + Order * step; i += step) {
          const Position edge = combine(1, points_[i + step], -1, points_[i]);
          dominant &= dot(dual[axis], edge) > std::abs(dot(dual[(axis + 1) % 3], edge)) +
                                                  std::abs(dot(dual[(axis + 2) % 3], edge));
        }
      });
    }
    return dominant;
  }

  [[nodiscard]] Frame corner_frame(int corner) const {
    Frame frame{Position{}, Position{}, Position{0, 0, 1}};
    const int here = corner_node(corner, Order);
    for (int axis = 0; axis < Dimension; ++axis) {
      const int inward = (corner >> axis) % 2 == 0 ? 1 : -1;
      frame[axis] = combine(inward * Order, points_[here + inward * power(side, axis)],
                            -inward * Order, points_[here]);
    }
    return frame;
  }

  /// The half, along every axis, that holds `corner`, by de Casteljau's algorithm.
  [[nodiscard]] ControlNet piece(int corner) const {
    ControlNet result = *this;
    for (int axis = 0; axis < Dimension; ++axis) {
      const bool high = (corner >> axis) % 2 == 1;
      for_each_line(axis, [&](int first, int step) {
        const auto point = [&](int i) -> Position& {
          return result.points_[first + (high ? Order - i : i) * step];
        };
        for (int level = 1; level <= Order; ++level) {
          for (int i = Order; i >= level; --i) point(i) = combine(0.5, point(i), 0.5, point(i - 1));
        }
      });
    }
    return result;
  }

  std::array<Position, count> points_{};
};

template <int Order = 1, class Visit>
auto with_net(const MeshView& data, std::int32_t element, Visit visit) {
  if constexpr (Order < Mesh::max_geometry_order) {
    if (data.geometry_order > Order) return with_net<Order + 1>(data, element, visit);
  }
  return data.dimension == 2 ? visit(ControlNet<2, Order>(data, element))
                             : visit(ControlNet<3, Order>(data, element));
}

}  // namespace

Bounds element_bounds(const MeshView& data, std::int32_t element) {
  return with_net(data, element, [](const auto& net) {
    Bounds bounds;
    for (const Position& point : net.points()) bounds.include({point, point});
    return bounds;
  });
}

Hull element_hull(const MeshView& data, std::int32_t element) {
  return with_net(data, element, [](const auto& net) {
    const Frame frame = net.central_frame();
    Hull hull{.normals = {unit(cross(frame[1], frame[2])), unit(cross(frame[2], frame[0])),
                          unit(cross(frame[0], frame[1]))}};
    for (const Position& point : net.points()) {
      const Position heights = hull.heights(point);
      hull.bounds.include({point, point});
      hull.slabs.include({heights, heights});
    }
    const double margin = rounding_in(hull.bounds);
    for (Bounds* box : {&hull.bounds, &hull.slabs}) {
      *box = {combine(1, box->low, -margin, {1, 1, 1}), combine(1, box->high, margin, {1, 1, 1})};
    }
    return hull;
  });
}

double central_determinant(const MeshView& data, std::int32_t element) {
  return with_net(data, element, [](const auto& net) { return determinant(net.central_frame()); });
}

std::optional<Position> find_tangle(const MeshView& data, std::int32_t element) {
  return with_net(data, element, [](const auto& net) {
    return net.find_tangle(-tolerance * determinant(net.central_frame()), halvings);
  });
}

}  // namespace kiln::meshing
