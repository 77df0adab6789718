#include "fem/assembly/relabelling.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "element/algebra.hpp"
#include "element/catalogue.hpp"

namespace kiln::fem {
namespace {

using fe::operator+;
using fe::operator*;

/// The images of points under the affine map that takes each vertex to `images[vertex]`.
std::vector<fe::Point> mapped(const fe::ReferenceCell& cell, const std::vector<int>& images,
                              std::span<const fe::Point> points) {
  const DenseMatrix shares = element_of(fe::Family::lagrange, cell.type, 1).tabulate(points).values;
  std::vector<fe::Point> results(points.size());
  for (int p = 0; p < shares.rows; ++p) {
    for (int vertex = 0; vertex < shares.columns; ++vertex)
      results[p] = results[p] + shares(p, vertex) * cell.vertices[images[vertex]];
  }
  return results;
}

bool is_rotation(const fe::ReferenceCell& cell, const std::vector<int>& images) {
  for (const fe::Entity& edge : cell.entities[1]) {
    const auto [low, high] = std::minmax(images[edge.vertices[0]], images[edge.vertices[1]]);
    const auto is_image = [low = low, high = high](const fe::Entity& other) {
      return other.vertices[0] == low && other.vertices[1] == high;
    };
    if (std::ranges::none_of(cell.entities[1], is_image)) return false;
  }
  const std::vector<fe::Point> corners =
      mapped(cell, images, std::array<fe::Point, 4>{{{0.5, 0, 0}, {0, 0.5, 0}, {0, 0, 0.5}, {}}});
  fe::Frame frame = fe::unit_frame;
  for (int axis = 0; axis < cell.dimension; ++axis) frame[axis] = corners[axis] + -1.0 * corners[3];
  return fe::determinant(frame) > 0;
}

/// The cell's vertices, in the order of the face's own.
std::vector<int> vertices_at(const fe::ReferenceCell& cell, const Seat& seat) {
  const fe::Entity& facet = cell.entity(cell.dimension - 1, seat.facet);
  std::vector<int> vertices = fe::orientations(facet.type)[seat.orientation];
  for (int& vertex : vertices) vertex = facet.vertices[vertex];
  return vertices;
}

}  // namespace

const Relabelling& Relabelling::of(Shape cell) {
  using enum Shape;
  static const std::array all{Relabelling(line),          Relabelling(triangle),
                              Relabelling(quadrilateral), Relabelling(tetrahedron),
                              Relabelling(hexahedron),    Relabelling(prism),
                              Relabelling(pyramid)};
  return all.at(static_cast<std::size_t>(cell) - 1);
}

Relabelling::Relabelling(Shape cell) : shape_(cell) {
  const fe::ReferenceCell& reference = fe::reference_cell(cell);
  std::vector<int> images(reference.vertices.size());
  std::iota(images.begin(), images.end(), 0);
  do {
    if (is_rotation(reference, images)) rotations_.push_back(images);
  } while (std::ranges::next_permutation(images).found);

  std::vector<Seat> seats;
  for (const fe::Entity& facet : reference.entities[reference.dimension - 1]) {
    const int count = static_cast<int>(fe::orientations(facet.type).size());
    for (int orientation = 0; orientation < count; ++orientation)
      seats.push_back({static_cast<int>(choices_.size()), orientation});
    choices_.emplace_back(count);
  }
  std::map<std::vector<int>, Choice> reached;
  for (const Seat& seat : seats) {
    for (int rotation = 0; rotation < std::ssize(rotations_); ++rotation) {
      std::vector<int> vertices = vertices_at(reference, seat);
      for (int& vertex : vertices) vertex = rotations_[rotation][vertex];
      reached.try_emplace(vertices, Choice{seat, rotation});
    }
    choices_[seat.facet][seat.orientation] = reached.at(vertices_at(reference, seat));
  }
}

std::vector<std::vector<int>> Relabelling::nodes_at(const fe::Element& element,
                                                    std::span<const fe::Point> points) const {
  const auto rounded = [](const fe::Point& point) {
    return std::array{std::lround(point[0] * 1e5), std::lround(point[1] * 1e5),
                      std::lround(point[2] * 1e5)};
  };
  std::map<std::array<long, 3>, int> nodes;
  for (const fe::Point& node : element.interpolation_points())
    nodes.emplace(rounded(node), nodes.size());
  std::vector<std::vector<int>> found;
  for (const std::vector<int>& images : rotations_) {
    found.emplace_back();
    for (const fe::Point& image : mapped(fe::reference_cell(shape_), images, points))
      found.back().push_back(nodes.at(rounded(image)));
  }
  return found;
}

int reoriented(Shape face, int second, int from, int to) {
  const std::vector<std::vector<int>>& all = fe::orientations(face);
  std::array<int, 4> order{};
  for (std::size_t j = 0; j < all[0].size(); ++j)
    order[j] = all[second][std::ranges::find(all[from], all[to][j]) - all[from].begin()];
  const auto is_it = [&](const std::vector<int>& each) {
    return std::equal(each.begin(), each.end(), order.begin());
  };
  return static_cast<int>(std::ranges::find_if(all, is_it) - all.begin());
}

}  // namespace kiln::fem
