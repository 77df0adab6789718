#include "kiln/locate.hpp"

#include <algorithm>
#include <cmath>

#include "mesh/box_tree.hpp"
#include "mesh/element_map.hpp"
#include "mesh/jacobian.hpp"
#include "mesh/tensor.hpp"
#include "mesh/validate.hpp"
#include "mesh/vector3.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using meshing::Bounds;
using meshing::combine;
using meshing::cross;
using meshing::dot;
using meshing::extent_of;
using meshing::length;
using meshing::rounding_in;

/// The step along the axes that are not `held` that best closes `gap`, by least squares.
Position best_step(const std::array<Position, 3>& tangents, const Position& gap,
                   const std::array<bool, 3>& held) {
  std::array<Position, 3> matrix{};
  Position right{};
  for (int row = 0; row < 3; ++row) {
    if (!held[row]) right[row] = dot(tangents[row], gap);
    for (int column = 0; column < 3; ++column) {
      if (!held[row] && !held[column]) matrix[row][column] = dot(tangents[row], tangents[column]);
    }
    if (held[row]) matrix[row][row] = 1;
  }
  const double determinant = dot(matrix[0], cross(matrix[1], matrix[2]));
  Position step{};
  for (int axis = 0; axis < 3 && determinant > 0; ++axis) {
    step[axis] = dot(right, cross(matrix[(axis + 1) % 3], matrix[(axis + 2) % 3])) / determinant;
  }
  return step;
}

/// The place in `element` nearest to `point`: Newton's method, held inside the reference element.
Location nearest_in(const Mesh& mesh, std::int32_t element, const Position& point) {
  Location here{element};
  meshing::MappedPoint mapped = meshing::map_point(mesh, element, here.reference);
  here.distance = length(combine(1, point, -1, mapped.position));
  const auto try_step = [&](const Position& step) {
    for (int halvings = 0; halvings < 6; ++halvings) {
      Position reference = combine(1, here.reference, 1.0 / (1 << halvings), step);
      for (double& r : reference) r = std::clamp(r, -1.0, 1.0);
      const meshing::MappedPoint next = meshing::map_point(mesh, element, reference);
      const double distance = length(combine(1, point, -1, next.position));
      if (!(distance < here.distance * (1 - 1e-9))) continue;
      here = {element, reference, distance};
      mapped = next;
      return true;
    }
    return false;
  };
  for (int iteration = 0; iteration < 50; ++iteration) {
    const Position gap = combine(1, point, -1, mapped.position);
    std::array<bool, 3> held{false, false, mesh.dimension() == 2};
    if (try_step(best_step(mapped.tangents, gap, held))) continue;
    for (int axis = 0; axis < mesh.dimension(); ++axis) {
      const double r = here.reference[axis];
      held[axis] = std::abs(r) == 1 && r * dot(mapped.tangents[axis], gap) > 0;
    }
    if (!try_step(best_step(mapped.tangents, gap, held))) break;
  }
  return here;
}

double distance_to(const Bounds& bounds, const Position& point) {
  Position gap{};
  for (int axis = 0; axis < 3; ++axis) {
    gap[axis] = std::max({bounds.low[axis] - point[axis], point[axis] - bounds.high[axis], 0.0});
  }
  return length(gap);
}

/// Whether `point` lies beyond `place` by at most `share` of the element's extent, and across a
/// thin element by at most that share of its thickness. The pieces of a tetrahedron are not thin.
bool is_near(const Mesh& mesh, const Location& place, const Position& point, double share) {
  const Bounds bounds = meshing::element_bounds(mesh, place.element);
  if (place.distance <= rounding_in(bounds)) return true;
  if (place.distance > share * extent_of(bounds)) return false;
  const meshing::MappedPoint mapped = meshing::map_point(mesh, place.element, place.reference);
  const Position gap = combine(1, point, -1, mapped.position);
  // The tangents at the place itself may be parallel, as at a straight angle.
  const std::array<Position, 3> tangents = meshing::map_point(mesh, place.element, {}).tangents;
  for (int axis = 0; axis < mesh.dimension(); ++axis) {
    const Position normal = cross(tangents[(axis + 1) % 3], tangents[(axis + 2) % 3]);
    const double thickness = 2 * dot(normal, tangents[axis]) / length(normal);
    const bool is_thin = thickness < extent_of(bounds) / 4;
    if (is_thin && std::abs(dot(normal, gap)) / length(normal) > share * thickness) return false;
  }
  return true;
}

std::vector<meshing::BoxTree::Leaf> boxes_of(const Mesh& mesh) {
  std::vector<meshing::BoxTree::Leaf> leaves(mesh.element_count());
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    leaves[element] = {meshing::element_bounds(mesh, element), element};
  }
  return leaves;
}

}  // namespace

class Locator::Tree {
 public:
  Tree(Mesh mesh, double tolerance)
      : mesh_(std::move(mesh)), tolerance_(tolerance), tree_(boxes_of(mesh_)) {
    for (const meshing::BoxTree::Leaf& leaf : tree_.leaves) {
      reach_ = std::max(reach_, tolerance * extent_of(leaf.bounds));
      rounding_ = std::max(rounding_, rounding_in(leaf.bounds));
    }
  }

  [[nodiscard]] std::optional<Location> nearest(const Position& point, double radius) const {
    Search state{flattened(point), radius};
    if (std::isfinite(dot(state.point, {1, 1, 1}))) search(0, tree_.leaves.size(), state);
    return state.best;
  }

  [[nodiscard]] std::optional<Location> find(const Position& point) const {
    const std::optional<Location> best = nearest(point, reach_);
    return best && is_near(mesh_, *best, flattened(point), tolerance_) ? best : std::nullopt;
  }

 private:
  struct Search {
    Position point{};
    double radius = 0;
    std::optional<Location> best;
  };

  [[nodiscard]] Position flattened(Position point) const {
    point = mesh_.plane().from_space(point);
    if (mesh_.dimension() == 2) point[2] = 0;
    return point;
  }

  [[nodiscard]] double distance(std::size_t first, std::size_t last, const Position& point) const {
    return first == last ? INFINITY : distance_to(tree_.branches[(first + last) / 2], point);
  }

  /// Takes the nearer half first, which soon leaves a small radius.
  void search(std::size_t first, std::size_t last, Search& state) const {
    if (first == last || distance(first, last, state.point) > state.radius + rounding_) return;
    const std::size_t middle = (first + last) / 2;
    std::pair near{first, middle}, far{middle + 1, last};
    if (distance(middle + 1, last, state.point) < distance(first, middle, state.point)) {
      std::swap(near, far);
    }
    search(near.first, near.second, state);
    if (distance_to(tree_.leaves[middle].bounds, state.point) <= state.radius + rounding_) {
      const Location found = nearest_in(mesh_, tree_.leaves[middle].item, state.point);
      if (found.distance <= state.radius + (state.best ? 0 : rounding_)) {
        state.best = found;
        state.radius = found.distance;
      }
    }
    search(far.first, far.second, state);
  }

  Mesh mesh_;
  double tolerance_;
  double reach_ = 0;  // The farthest that any element accepts a point.
  double rounding_ = 0;
  meshing::BoxTree tree_;
};

Locator::Locator(Mesh mesh, double tolerance) {
  require(tolerance >= 0 && tolerance <= 1, "the tolerance must be from 0 to 1, not {}", tolerance);
  tree_ = std::make_shared<const Tree>(std::move(mesh), tolerance);
}

std::optional<Location> Locator::find(const Position& point) const { return tree_->find(point); }

std::optional<Location> Locator::nearest(const Position& point) const {
  return tree_->nearest(point, INFINITY);
}

double value_at(const Mesh& mesh, const Numbering& numbering, std::span<const double> points,
                std::span<const double> values, const Location& location) {
  meshing::check_numbering(mesh, numbering, points);
  meshing::check_element(mesh, location.element);
  require(std::ssize(values) == numbering.node_count, "there are {} values for {} nodes",
          values.size(), numbering.node_count);
  const int side = numbering.order + 1;
  const std::size_t stride = meshing::power(side, mesh.dimension());
  const auto nodes = std::span(numbering.element_nodes).subspan(location.element * stride, stride);
  meshing::check_nodes(numbering, nodes);
  std::array<std::vector<double>, 3> weights{{{}, {}, {1.0}}};
  for (int axis = 0; axis < mesh.dimension(); ++axis) {
    weights[axis] = meshing::lagrange_values(points, location.reference[axis]);
  }
  double sum = 0;
  for (std::size_t local = 0; local < stride; ++local) {
    const auto [i, j, k] = meshing::grid_place(static_cast<int>(local), side);
    sum += weights[0][i] * weights[1][j] * weights[2][k] * values[nodes[local]];
  }
  return sum;
}

}  // namespace kiln
