#include "mesh/jacobian.hpp"

#include <cmath>

#include "mesh/tensor.hpp"

namespace kiln::meshing {
namespace {

constexpr int halvings = 4;
/// How far below zero rounding may take a determinant, relative to that at the centre.
constexpr double tolerance = 1e-6;

/// The columns of a Jacobian. In two dimensions the third is the unit vector along z.
using Frame = std::array<Position, 3>;

Position combine(double a, const Position& u, double b, const Position& v) {
  return {a * u[0] + b * v[0], a * u[1] + b * v[1], a * u[2] + b * v[2]};
}

double dot(const Position& u, const Position& v) { return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]; }

Position cross(const Position& u, const Position& v) {
  return {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
}

double determinant(const Frame& frame) { return dot(frame[0], cross(frame[1], frame[2])); }

/// The Bezier control points of an element, or of a piece of one.
template <int Dimension, int Order>
class ControlNet {
 public:
  ControlNet(const MeshData& data, std::int32_t element) {
    const std::int32_t* nodes = &data.element_nodes[static_cast<std::size_t>(element) * count];
    for (int i = 0; i < count; ++i) {
      for (int axis = 0; axis < Dimension; ++axis) {
        points_[i][axis] = data.coordinates[static_cast<std::size_t>(nodes[i]) * Dimension + axis];
      }
    }
    if constexpr (Order == 2) {
      for (int axis = 0; axis < Dimension; ++axis) {
        for_each_line(axis, [&](int first, int step) {
          const Position ends = combine(0.5, points_[first], 0.5, points_[first + 2 * step]);
          points_[first + step] = combine(2, points_[first + step], -1, ends);
        });
      }
    }
  }

  [[nodiscard]] Frame central_frame() const {
    Frame frame{Position{}, Position{}, Position{0, 0, Dimension == 2 ? 1 : 0}};
    for (int axis = 0; axis < Dimension; ++axis) {
      for_each_line(axis, [&](int first, int step) {
        // The Bernstein polynomials at the centre are (1, 1) / 2 or (1, 2, 1) / 4.
        double weight = 1.0 / power(2 * Order, Dimension - 1);
        for (const int at : grid_place(first, side)) weight *= at % Order == 0 ? 1 : 2;
        const Position chord = combine(1, points_[first + Order * step], -1, points_[first]);
        frame[axis] = combine(1, frame[axis], weight, chord);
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

template <class Visit>
auto with_net(const MeshData& data, std::int32_t element, Visit visit) {
  if (data.dimension == 2) {
    return data.geometry_order == 1 ? visit(ControlNet<2, 1>(data, element))
                                    : visit(ControlNet<2, 2>(data, element));
  }
  return data.geometry_order == 1 ? visit(ControlNet<3, 1>(data, element))
                                  : visit(ControlNet<3, 2>(data, element));
}

}  // namespace

double central_determinant(const MeshData& data, std::int32_t element) {
  return with_net(data, element, [](const auto& net) { return determinant(net.central_frame()); });
}

std::optional<Position> find_tangle(const MeshData& data, std::int32_t element) {
  return with_net(data, element, [](const auto& net) {
    return net.find_tangle(-tolerance * determinant(net.central_frame()), halvings);
  });
}

}  // namespace kiln::meshing
