#include "mesh/jacobian.hpp"

#include <cmath>

#include "mesh/pattern.hpp"
#include "mesh/tensor.hpp"

namespace kiln::meshing {
namespace {

constexpr int halvings = 4;
/// How far below zero rounding may take a determinant, relative to that at the centre.
constexpr double tolerance = 1e-6;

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
  /// `node(i)` is a position. The columns of `frame` beyond the element's own are its normals.
  template <class Node>
  ControlNet(const Node& node, const Frame& frame) {
    std::copy(frame.begin() + Dimension, frame.end(), normals_.begin() + Dimension);
    for (int i = 0; i < count; ++i) points_[i] = node(i);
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
    Frame frame = normals_;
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
    const Frame dual = cofactors(frame);
    bool dominant = true;
    for (int axis = 0; axis < Dimension; ++axis) {
      for_each_line(axis, [&](int first, int step) {
        for (int i = first; i < first + Order * step; i += step) {
          const Position edge = combine(1, points_[i + step], -1, points_[i]);
          double others = 0;
          for (int k = 1; k < Dimension; ++k)
            others += std::abs(dot(dual[(axis + k) % Dimension], edge));
          dominant &= dot(dual[axis], edge) > others;
        }
      });
    }
    return dominant;
  }

  [[nodiscard]] Frame corner_frame(int corner) const {
    Frame frame = normals_;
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
  Frame normals_{};
};

/// The nodes of each of the tensor cells that cover a cell. A pyramid is cut into layers, of which
/// the last has its apex, where the determinant is zero.
std::vector<std::vector<Stencil>> make_patches(const CellMap& kind) {
  const fe::ReferenceCell& cell = kind.cell();
  std::vector<std::vector<Stencil>> patches;
  if (cell.is_tensor()) return {kind.stencils(kind.element.interpolation_points())};
  if (cell.type != Shape::pyramid) {
    for (const Child& child : children_of(cell.type, Cut::corners)) {
      patches.push_back(child_nodes(kind, child.shape, corner_points(cell.type, child)));
    }
    return patches;
  }
  for (int layer = 0; layer <= halvings; ++layer) {
    std::vector<fe::Point> corners;
    for (const auto [x, y, z] : fe::reference_cell(Shape::hexahedron).vertices) {
      const double width =
          z > 0 && layer == halvings ? 0 : std::ldexp(1.0, z > 0 ? -1 - layer : -layer);
      corners.push_back({width * x, width * y, 1 - width});
    }
    patches.push_back(child_nodes(kind, Shape::hexahedron, corners));
  }
  return patches;
}

/// Calls `visit(net, has_apex)` for each patch of an element.
template <int Order = 1, class Visit>
void each_net(const ElementMap& element, const Frame& frame, const Visit& visit) {
  const CellMap& kind = element.kind;
  if constexpr (Order < Mesh::max_geometry_order) {
    if (kind.element.order() > Order) return each_net<Order + 1>(element, frame, visit);
  }
  static const std::array<Lazy<std::vector<std::vector<Stencil>>>, 8> all{};
  const Shape shape = kind.cell().type;
  const auto& patches =
      all[static_cast<std::size_t>(shape)].get([&] { return make_patches(kind); });
  for (const std::vector<Stencil>& patch : patches) {
    const auto node = [&](int i) {
      return evaluate(patch[i], [&](int at) { return element.nodes()[at]; });
    };
    const bool has_apex = shape == Shape::pyramid && &patch == &patches.back();
    if (kind.cell().dimension == 1) visit(ControlNet<1, Order>(node, frame), has_apex);
    if (kind.cell().dimension == 2) visit(ControlNet<2, Order>(node, frame), has_apex);
    if (kind.cell().dimension == 3) visit(ControlNet<3, Order>(node, frame), has_apex);
  }
}

/// Whether no node is farther from where `centre` would put it than `share` of the reference cell.
bool is_nearly_affine(const ElementMap& element, const MappedPoint& centre, double share) {
  const Frame dual = cofactors(centre.tangents);
  const double volume = determinant(centre.tangents);
  const Position* node = element.nodes().data();
  for (const fe::Point& point : element.kind.element.interpolation_points()) {
    const Position gap =
        products(dual, *node++ - centre.position) - volume * (point - element.kind.centre);
    if (!(std::abs(gap[0]) + std::abs(gap[1]) + std::abs(gap[2]) < share * volume)) return false;
  }
  return true;
}

/// Calls `visit(points)` with points whose convex hull holds the element.
void each_control(const ElementMap& element,
                  const std::function<void(std::span<const Position>)>& visit) {
  if (element.kind.element.order() == 1 || is_nearly_affine(element, element.centre(), 1e-13)) {
    return visit(element.nodes());
  }
  each_net(element, {}, [&](const auto& net, bool) { visit(net.points()); });
}

}  // namespace

Bounds element_bounds(const ElementMap& element) {
  Bounds bounds;
  each_control(element, [&](std::span<const Position> points) {
    for (const Position& point : points) bounds.include({point, point});
  });
  return bounds;
}

Hull element_hull(const ElementMap& element, double margin) {
  const Frame dual = cofactors(element.centre().tangents);
  const fe::ReferenceCell& cell = element.kind.cell();
  Hull hull;
  const auto add = [&](const Position& normal) {
    hull.all[hull.count++] = {unit(normal), Bounds::far, -Bounds::far};
  };
  for (std::size_t facet = 0; facet < element.kind.walls.size();
       facet += cell.is_tensor() ? 2 : 1) {
    add(times(dual, element.kind.walls[facet].normal));
  }
  for (int axis = cell.dimension; axis < element.space_dimension; ++axis) add(dual[axis]);
  each_control(element, [&](std::span<const Position> points) {
    for (const Position& point : points) {
      hull.bounds.include({point, point});
      for (auto& [normal, low, high] : std::span(hull.all).first(hull.count)) {
        low = std::min(low, dot(normal, point) - margin);
        high = std::max(high, dot(normal, point) + margin);
      }
    }
  });
  hull.bounds = hull.bounds.widened(margin);
  return hull;
}

std::optional<Position> find_tangle(const ElementMap& element) {
  const MappedPoint centre = element.centre();
  const auto& [a, b, c] = centre.tangents;
  if (!(determinant(centre.tangents) > 1e-15 * length(a) * length(b) * length(c)))
    return centre.position;
  if (element.kind.is_affine || is_nearly_affine(element, centre, 1e-4)) return std::nullopt;
  std::optional<Position> place;
  each_net(element, centre.tangents, [&](const auto& net, bool has_apex) {
    if (place || has_apex) return;
    place = net.find_tangle(-tolerance * determinant(net.central_frame()), halvings);
  });
  return place;
}

}  // namespace kiln::meshing
