#include "kiln/element/cell.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "element/algebra.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

/// Each of `parts` has the vertices of an edge or a face as its digits.
ReferenceCell make_cell(Shape type, std::string_view name, int dimension, double volume,
                        std::vector<Point> vertices,
                        std::initializer_list<std::string_view> parts) {
  ReferenceCell cell{type, name, dimension, volume, std::move(vertices)};
  Entity whole{type};
  for (int vertex = 0; vertex < std::ssize(cell.vertices); ++vertex) {
    if (dimension > 0) cell.entities[0].push_back({Shape::point, {vertex}});
    whole.vertices.push_back(vertex);
  }
  for (const std::string_view digits : parts) {
    constexpr std::array types{Shape::line, Shape::triangle, Shape::quadrilateral};
    Entity entity{types[digits.size() - 2]};
    for (const char digit : digits) entity.vertices.push_back(digit - '0');
    cell.entities[digits.size() == 2 ? 1 : 2].push_back(entity);
  }
  cell.entities[dimension].push_back(whole);
  return cell;
}

std::array<ReferenceCell, 8> make_cells() {
  using enum Shape;
  // clang-format off
  return {
      make_cell(point, "point", 0, 1, {{0, 0, 0}}, {}),
      make_cell(line, "line", 1, 2, {{-1, 0, 0}, {1, 0, 0}}, {}),
      make_cell(triangle, "triangle", 2, 0.5, {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}},
                {"12", "02", "01"}),
      make_cell(quadrilateral, "quadrilateral", 2, 4,
                {{-1, -1, 0}, {1, -1, 0}, {-1, 1, 0}, {1, 1, 0}}, {"02", "13", "01", "23"}),
      make_cell(tetrahedron, "tetrahedron", 3, 1.0 / 6,
                {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
                {"23", "13", "12", "03", "02", "01", "123", "023", "013", "012"}),
      make_cell(hexahedron, "hexahedron", 3, 8,
                {{-1, -1, -1}, {1, -1, -1}, {-1, 1, -1}, {1, 1, -1},
                 {-1, -1, 1}, {1, -1, 1}, {-1, 1, 1}, {1, 1, 1}},
                {"01", "02", "04", "13", "15", "23", "26", "37", "45", "46", "57", "67",
                 "0246", "1357", "0145", "2367", "0123", "4567"}),
      make_cell(prism, "prism", 3, 1,
                {{0, 0, -1}, {1, 0, -1}, {0, 1, -1}, {0, 0, 1}, {1, 0, 1}, {0, 1, 1}},
                {"01", "02", "03", "12", "14", "25", "34", "35", "45",
                 "012", "0134", "0235", "1245", "345"}),
      make_cell(pyramid, "pyramid", 3, 4.0 / 3,
                {{-1, -1, 0}, {1, -1, 0}, {-1, 1, 0}, {1, 1, 0}, {0, 0, 1}},
                {"01", "02", "04", "13", "14", "23", "24", "34",
                 "0123", "014", "024", "134", "234"}),
  };
  // clang-format on
}

/// The orders of `count` vertices in which a quadrilateral's opposite corners stay opposite.
std::vector<std::vector<int>> symmetries(int count) {
  std::vector<std::vector<int>> found;
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  do {
    if (count < 4 || order[0] + order[3] == 3) found.push_back(order);
  } while (std::ranges::next_permutation(order).found);
  return found;
}

}  // namespace

Point Embedding::operator()(const Point& point) const noexcept {
  return origin + point[0] * tangents[0] + point[1] * tangents[1] + point[2] * tangents[2];
}

const ReferenceCell& reference_cell(Shape type) {
  static const std::array cells = make_cells();
  return cells.at(static_cast<std::size_t>(type));
}

const Entity& ReferenceCell::entity(int entity_dimension, int index) const {
  require(entity_dimension >= 0 && entity_dimension <= dimension && index >= 0 &&
              index < std::ssize(entities[entity_dimension]),
          "the {} has no entity {} of dimension {}", name, index, entity_dimension);
  return entities[entity_dimension][index];
}

Embedding ReferenceCell::embedding(int entity_dimension, int index, int orientation) const {
  const Entity& part = entity(entity_dimension, index);
  if (entity_dimension == 3 && orientation == 0) return {{}, unit_frame};
  const ReferenceCell& own = reference_cell(part.type);
  const std::vector<std::vector<int>>& all = orientations(part.type);
  require(orientation >= 0 && orientation < std::ssize(all),
          "the {} has orientations 0 to {}, not {}", own.name, all.size() - 1, orientation);
  const auto corner = [&](int j) { return vertices[part.vertices[all[orientation][j]]]; };
  Embedding map{corner(0)};
  for (int axis = 0; axis < entity_dimension; ++axis) {
    const double start = own.vertices[0][axis];
    map.tangents[axis] = 1 / (1 - start) * (corner(axis + 1) - corner(0));
    map.origin = map.origin - start * map.tangents[axis];
  }
  return map;
}

Point ReferenceCell::outward_normal(int facet) const {
  const Embedding map = embedding(dimension - 1, facet);
  const Point normal = facet_normal(map.tangents, dimension);
  double side = 0;
  for (const Point& vertex : vertices) side += dot(normal, map.origin - vertex);
  return std::copysign(1 / std::sqrt(dot(normal, normal)), side) * normal;
}

const std::vector<std::vector<int>>& orientations(Shape entity) {
  static const std::array all{symmetries(1), symmetries(2), symmetries(3), symmetries(4)};
  const ReferenceCell& cell = reference_cell(entity);
  require(cell.dimension < 3, "edges and faces have orientations, but the {} has none", cell.name);
  return all[cell.vertices.size() - 1];
}

int orientation_of(Shape entity, std::span<const std::int64_t> vertex_numbers) {
  const std::vector<std::vector<int>>& all = orientations(entity);
  require(vertex_numbers.size() == all[0].size(), "the {} has {} vertices, not {}",
          reference_cell(entity).name, all[0].size(), vertex_numbers.size());
  for (const std::int64_t number : vertex_numbers) {
    require(std::ranges::count(vertex_numbers, number) == 1,
            "an edge or face that has vertex {} twice has no orientation", number);
  }
  const auto number = [&](int vertex) { return vertex_numbers[vertex]; };
  const auto least = std::ranges::min_element(all, [&](const auto& a, const auto& b) {
    return std::ranges::lexicographical_compare(a, b, {}, number, number);
  });
  return static_cast<int>(least - all.begin());
}

}  // namespace kiln::fe
