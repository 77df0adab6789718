#include "kiln/locate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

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

double length(const Position& vector) { return std::hypot(vector[0], vector[1], vector[2]); }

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

bool holds(const Bounds& bounds, const Position& point) {
  for (int axis = 0; axis < 3; ++axis) {
    if (!(point[axis] >= bounds.low[axis] && point[axis] <= bounds.high[axis])) return false;
  }
  return true;
}

}  // namespace

/// Halves the elements again and again across their longest side. The branch with the leaves
/// [first, last) has its box at the index of its middle leaf.
class Locator::Tree {
 public:
  Tree(Mesh mesh, std::span<const std::int32_t> elements, double tolerance)
      : mesh_(std::move(mesh)), branches_(elements.size()) {
    leaves_.reserve(elements.size());
    for (const std::int32_t element : elements) {
      const Bounds bounds = meshing::element_bounds(mesh_, element);
      const double extent = std::ranges::max(bounds.sides());
      const double rounding = 1e-14 * (extent + length(bounds.low));
      const double reach = tolerance * extent + rounding;
      leaves_.push_back(
          {{combine(1, bounds.low, -reach, {1, 1, 1}), combine(1, bounds.high, reach, {1, 1, 1})},
           reach,
           element});
    }
    build(0, leaves_.size());
  }

  [[nodiscard]] std::optional<Location> find(Position point) const {
    if (mesh_.dimension() == 2) point[2] = 0;
    std::optional<Location> best;
    search(0, leaves_.size(), point, best);
    return best;
  }

 private:
  struct Leaf {
    Bounds bounds;
    double reach = 0;
    std::int32_t element = 0;
  };

  void build(std::size_t first, std::size_t last) {
    if (first == last) return;
    const std::size_t middle = (first + last) / 2;
    for (std::size_t i = first; i < last; ++i) branches_[middle].include(leaves_[i].bounds);
    const Position sides = branches_[middle].sides();
    const auto axis = std::max_element(sides.begin(), sides.end()) - sides.begin();
    std::nth_element(leaves_.data() + first, leaves_.data() + middle, leaves_.data() + last,
                     [axis](const Leaf& a, const Leaf& b) {
                       return a.bounds.low[axis] + a.bounds.high[axis] <
                              b.bounds.low[axis] + b.bounds.high[axis];
                     });
    build(first, middle);
    build(middle + 1, last);
  }

  void search(std::size_t first, std::size_t last, const Position& point,
              std::optional<Location>& best) const {
    const std::size_t middle = (first + last) / 2;
    if (first == last || !holds(branches_[middle], point)) return;
    if (const Leaf& leaf = leaves_[middle]; holds(leaf.bounds, point)) {
      const Location found = nearest_in(mesh_, leaf.element, point);
      if (found.distance <= (best ? std::min(best->distance, leaf.reach) : leaf.reach))
        best = found;
    }
    search(first, middle, point, best);
    search(middle + 1, last, point, best);
  }

  Mesh mesh_;
  std::vector<Bounds> branches_;
  std::vector<Leaf> leaves_;
};

Locator::Locator(Mesh mesh, double tolerance) {
  require(tolerance >= 0 && tolerance <= 1, "the tolerance must be from 0 to 1, not {}", tolerance);
  std::vector<std::int32_t> elements(mesh.element_count());
  std::iota(elements.begin(), elements.end(), 0);
  tree_ = std::make_shared<const Tree>(std::move(mesh), elements, tolerance);
}

std::optional<Location> Locator::find(const Position& point) const { return tree_->find(point); }

std::optional<Face> find_crack(const Mesh& mesh) {
  std::vector<std::int32_t> elements;
  for (const Face face : mesh.boundary_faces()) {
    if (elements.empty() || elements.back() != face.element) elements.push_back(face.element);
  }
  const Locator::Tree tree(mesh, elements, 0);
  for (const Face face : mesh.boundary_faces()) {
    Position behind{};
    behind[face.local / 2] = face.local % 2 == 0 ? -1.001 : 1.001;
    const std::optional<Location> found = tree.find(mesh.position(face.element, behind));
    if (found && found->element != face.element) return face;
  }
  return std::nullopt;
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
