#include "kiln/locate.hpp"

#include <algorithm>
#include <cmath>

#include "mesh/box_tree.hpp"
#include "mesh/jacobian.hpp"
#include "mesh/validate.hpp"
#include "mesh/vector3.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using namespace meshing;

/// The factors of the first `count` of `tangents` that best make up `gap`, by least squares.
Position best_factors(Frame tangents, int count, const Position& gap) {
  if (count == 0) return {};
  if (count == 1) return {dot(tangents[0], gap) / dot(tangents[0], tangents[0])};
  if (count == 2) tangents[2] = cross(tangents[0], tangents[1]);
  const Position factors = 1 / determinant(tangents) * products(cofactors(tangents), gap);
  return {factors[0], factors[1], count == 3 ? factors[2] : 0};
}

/// The point of the reference cell that is nearest to `gap` from `here`, if the map were linear. It
/// is the nearest in the plane of some entity, so each is tried.
fe::Point nearest_if_linear(const CellMap& kind, const fe::Point& here, const Frame& tangents,
                            const Position& gap) {
  const fe::ReferenceCell& cell = kind.cell();
  const fe::Point free = here + best_factors(tangents, cell.dimension, gap);
  const auto is_inside = [&](const fe::Point& point) {
    return std::isfinite(dot(point, point)) && kind.excess(point) <= 1e-14;
  };
  if (is_inside(free)) return free;
  fe::Point best = here;
  double least = Bounds::far;
  for (int dimension = 0; dimension < cell.dimension; ++dimension) {
    for (const fe::Entity& entity : cell.entities[dimension]) {
      const fe::Point& origin = cell.vertices[entity.vertices[0]];
      Frame axes{}, images{};
      for (int i = 0; i < dimension; ++i) {
        axes[i] = cell.vertices[entity.vertices[i + 1]] - origin;
        images[i] = times(tangents, axes[i]);
      }
      const Position rest = gap - times(tangents, origin - here);
      const Position factors = best_factors(images, dimension, rest);
      const Position left = rest - times(images, factors);
      if (!(dot(left, left) < least) || !is_inside(origin + times(axes, factors))) continue;
      least = dot(left, left);
      best = origin + times(axes, factors);
    }
  }
  return best;
}

/// The place in `element` nearest to `point`: Newton's method, held inside the reference element.
Location nearest_in(const Arrays& mesh, std::int32_t element, const Position& point) {
  const ElementMap map(mesh, element);
  MappedPoint mapped = map.centre();
  Location here{element, map.kind.centre, length(point - mapped.position)};
  const auto try_step = [&](const Position& step) {
    for (int halvings = 0; halvings < 6 && dot(step, step) > 1e-30; ++halvings) {
      const Position reference = here.reference + 1.0 / (1 << halvings) * step;
      const MappedPoint next = map.at(reference);
      const double distance = length(point - next.position);
      if (!(distance < here.distance * (1 - 1e-9))) continue;
      here = {element, reference, distance};
      mapped = next;
      return true;
    }
    return false;
  };
  for (int left = map.kind.is_affine ? 1 : 50; left > 0; --left) {
    const Position gap = point - mapped.position;
    if (!try_step(nearest_if_linear(map.kind, here.reference, mapped.tangents, gap) -
                  here.reference))
      break;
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
/// thin element by at most that share of its thickness.
bool is_near(const Arrays& mesh, const Location& place, const Position& point, double share) {
  const ElementMap map(mesh, place.element);
  const Bounds bounds = element_bounds(map);
  if (place.distance <= rounding_in(bounds)) return true;
  if (place.distance > share * extent_of(bounds)) return false;
  const Position gap = point - map.at(place.reference).position;
  // The tangents at the place itself may be parallel, as at a straight angle.
  const Frame tangents = map.centre().tangents;
  return std::ranges::none_of(map.kind.walls, [&](const CellMap::Wall& wall) {
    const Position normal = times(cofactors(tangents), wall.normal);
    const double thickness = wall.thickness * determinant(tangents) / length(normal);
    return thickness < extent_of(bounds) / 4 &&
           std::abs(dot(unit(normal), gap)) > share * thickness;
  });
}

std::vector<BoxTree::Leaf> boxes_of(const Mesh& mesh) {
  std::vector<BoxTree::Leaf> leaves(mesh.element_count());
  each_element(mesh.blocks(), [&](std::int32_t element, const auto&) {
    leaves[element] = {element_bounds({mesh.state(), element}), element};
  });
  return leaves;
}

}  // namespace

class Locator::Tree {
 public:
  Tree(Mesh mesh, double tolerance)
      : mesh_(std::move(mesh)), tolerance_(tolerance), tree_(boxes_of(mesh_)) {
    for (const BoxTree::Leaf& leaf : tree_.leaves) {
      reach_ = std::max(reach_, tolerance * extent_of(leaf.bounds));
      rounding_ = std::max(rounding_, rounding_in(leaf.bounds));
    }
  }

  [[nodiscard]] std::optional<Location> nearest(const Position& point, double radius) const {
    Search state{mesh_.state().from_space(point), radius};
    if (std::isfinite(dot(state.point, {1, 1, 1}))) search(0, tree_.leaves.size(), state);
    return state.best;
  }

  [[nodiscard]] std::optional<Location> find(const Position& point) const {
    const std::optional<Location> best = nearest(point, reach_);
    return best && is_near(mesh_.state(), *best, mesh_.state().from_space(point), tolerance_)
               ? best
               : std::nullopt;
  }

 private:
  struct Search {
    Position point{};
    double radius = 0;
    std::optional<Location> best;
    double rounding = 0;  ///< Within which the best is as good as any.
  };

  [[nodiscard]] double distance(std::size_t first, std::size_t last, const Position& point) const {
    return first == last ? INFINITY : distance_to(tree_.branches[(first + last) / 2], point);
  }

  /// Takes the nearer half first, which soon leaves a small radius.
  void search(std::size_t first, std::size_t last, Search& state) const {
    if (state.best && state.radius <= state.rounding) return;
    if (first == last || distance(first, last, state.point) > state.radius + rounding_) return;
    const std::size_t middle = (first + last) / 2;
    std::pair near{first, middle}, far{middle + 1, last};
    if (distance(middle + 1, last, state.point) < distance(first, middle, state.point)) {
      std::swap(near, far);
    }
    search(near.first, near.second, state);
    if (distance_to(tree_.leaves[middle].bounds, state.point) <= state.radius + rounding_) {
      const Location found = nearest_in(mesh_.state(), tree_.leaves[middle].item, state.point);
      if (found.distance <= state.radius + (state.best ? 0 : rounding_)) {
        state.best = found;
        state.radius = found.distance;
        state.rounding = rounding_in(tree_.leaves[middle].bounds) / 16;
      }
    }
    search(far.first, far.second, state);
  }

  Mesh mesh_;
  double tolerance_;
  double reach_ = 0;  // The farthest that any element accepts a point.
  double rounding_ = 0;
  BoxTree tree_;
};

Locator::Locator(Mesh mesh, double tolerance) {
  require(tolerance >= 0 && tolerance <= 1, "the tolerance must be from 0 to 1, not {}", tolerance);
  tree_ = std::make_shared<const Tree>(std::move(mesh), tolerance);
}

std::optional<Location> Locator::find(const Position& point) const { return tree_->find(point); }

std::optional<Location> Locator::nearest(const Position& point) const {
  return tree_->nearest(point, INFINITY);
}

}  // namespace kiln
