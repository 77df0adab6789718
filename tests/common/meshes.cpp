#include "common/meshes.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "kiln/cells.hpp"

namespace kiln::test {
namespace {

using Vertices = std::vector<std::int32_t>;

int dimension_of(Cells cells) {
  if (cells == Cells::lines) return 1;
  return cells <= Cells::quadrilaterals || cells == Cells::mixed_flat ? 2 : 3;
}

/// The cells of one step of the grid, by its corners 0 to 7 and its centre 8. Where they are mixed,
/// a column along z has triangles between all its steps, or quadrilaterals.
std::vector<std::pair<Shape, std::string>> pieces_of(Cells cells, int column, int layer) {
  const auto each = [](Shape shape, const std::vector<std::string>& lists) {
    std::vector<std::pair<Shape, std::string>> pieces;
    pieces.reserve(lists.size());
    for (const std::string& list : lists) pieces.emplace_back(shape, list);
    return pieces;
  };
  switch (cells) {
    case Cells::lines:
      return each(Shape::line, {"01"});
    case Cells::triangles:
      return each(Shape::triangle, {"013", "032"});
    case Cells::quadrilaterals:
      return each(Shape::quadrilateral, {"0123"});
    case Cells::tetrahedra:
      return each(Shape::tetrahedron, {"0137", "0157", "0237", "0267", "0457", "0467"});
    case Cells::hexahedra:
      return each(Shape::hexahedron, {"01234567"});
    case Cells::prisms:
      return each(Shape::prism, {"013457", "032476"});
    case Cells::pyramids:
      return each(Shape::pyramid, {"02468", "13578", "01458", "23678", "01238", "45678"});
    case Cells::mixed_flat:
      return pieces_of(column % 2 == 0 ? Cells::triangles : Cells::quadrilaterals, 0, 0);
    default:
      break;
  }
  if (column % 2 == 0) return pieces_of(layer % 2 == 0 ? Cells::hexahedra : Cells::pyramids, 0, 0);
  if (layer % 2 == 0) return pieces_of(Cells::prisms, 0, 0);
  auto pieces = each(Shape::tetrahedron, {"0138", "0328", "4578", "4768"});
  std::copy_n(pieces_of(Cells::pyramids, 0, 0).begin(), 4, std::back_inserter(pieces));
  return pieces;
}

/// The orders of a cell's vertices that keep its edges.
const std::vector<std::vector<int>>& symmetries(Shape shape) {
  static std::map<Shape, std::vector<std::vector<int>>> known;
  std::vector<std::vector<int>>& found = known[shape];
  if (!found.empty()) return found;
  const fe::ReferenceCell& cell = fe::reference_cell(shape);
  std::array<std::array<bool, 8>, 8> is_edge{};
  for (const fe::Entity& edge : cell.entities[1]) {
    is_edge[edge.vertices[0]][edge.vertices[1]] = is_edge[edge.vertices[1]][edge.vertices[0]] =
        true;
  }
  std::vector<int> order(cell.vertices.size());
  std::iota(order.begin(), order.end(), 0);
  const auto is_kept = [&](const fe::Entity& edge) {
    return is_edge[order[edge.vertices[0]]][order[edge.vertices[1]]];
  };
  do {
    if (std::all_of(cell.entities[1].begin(), cell.entities[1].end(), is_kept)) {
      found.push_back(order);
    }
  } while (std::next_permutation(order.begin(), order.end()));
  return found;
}

class Builder {
 public:
  Builder(int dimension, int n) : dimension_(dimension), side_(2 * n + 1) {
    numbers_.resize(static_cast<std::size_t>(std::pow(side_, dimension)));
    std::iota(numbers_.begin(), numbers_.end(), 0);
    std::shuffle(numbers_.begin(), numbers_.end(), random_);
    points_.resize(dimension * numbers_.size());
  }

  /// A cell of the step that starts at `step`, and its entities that are in a group.
  void add_cell(Shape shape, const std::string& corners, const std::array<int, 3>& step) {
    const auto& orders = symmetries(shape);
    Vertices vertices;
    for (const int i : orders[random_() % orders.size()]) {
      vertices.push_back(vertex(step, corners[i] - '0'));
    }
    add(shape, vertices, 4 * step[0] + 2 < side_ - 1 ? 11 : 12);
    for (int d = 0; d < dimension_; ++d) {
      for (const fe::Entity& entity : fe::reference_cell(shape).entities[d]) {
        Vertices own;
        for (const int i : entity.vertices) own.push_back(vertices[i]);
        add_marks(entity.type, d, own);
      }
    }
  }

  [[nodiscard]] Mesh mesh() const {
    std::vector<GroupName> names{
        {dimension_, 11, "left"}, {dimension_, 12, "right"}, {0, 21, "origin"}};
    if (dimension_ == 3) names.push_back({1, 22, "x_axis"});
    for (int side = 0; side < 2 * dimension_; ++side) {
      names.push_back(
          {dimension_ - 1, side + 1, "xyz"[side / 2] + std::string(side % 2 == 0 ? "min" : "max")});
    }
    std::vector<CellArray> arrays;
    for (const auto& [shape, array] : arrays_) arrays.push_back(array);
    return mesh_from_arrays(points_, dimension_, arrays, names);
  }

 private:
  std::int32_t vertex(const std::array<int, 3>& step, int corner) {
    std::array<int, 3> place{};
    for (int axis = 0; axis < dimension_; ++axis) {
      place[axis] = 2 * step[axis] + (corner == 8 ? 1 : 2 * (corner >> axis & 1));
    }
    const std::int32_t number = numbers_[place[0] + side_ * (place[1] + side_ * place[2])];
    for (int axis = 0; axis < dimension_; ++axis) {
      points_[dimension_ * number + axis] = place[axis] / (side_ - 1.0);
    }
    return number;
  }

  void add_marks(Shape shape, int dimension, const Vertices& vertices) {
    const auto lies_at = [&](int axis, double x) {
      return axis >= dimension_ || std::all_of(vertices.begin(), vertices.end(), [&](int vertex) {
               return points_[dimension_ * vertex + axis] == x;
             });
    };
    for (int side = 0; side < 2 * dimension_ && dimension + 1 == dimension_; ++side) {
      if (lies_at(side / 2, side % 2)) add(shape, vertices, side + 1);
    }
    if (!lies_at(1, 0) || !lies_at(2, 0)) return;
    if (lies_at(0, 0)) add(shape, vertices, 21);
    if (dimension == 1 && dimension_ == 3) add(shape, vertices, 22);
  }

  void add(Shape shape, Vertices vertices, int group) {
    if (shape == Shape::quadrilateral || shape == Shape::hexahedron || shape == Shape::pyramid) {
      std::swap(vertices[2], vertices[3]);
    }
    if (shape == Shape::hexahedron) std::swap(vertices[6], vertices[7]);
    CellArray& array = arrays_[shape];
    array.shape = shape;
    array.nodes.insert(array.nodes.end(), vertices.begin(), vertices.end());
    array.groups.push_back(group);
  }

  int dimension_;
  int side_;
  std::mt19937 random_{7};
  Vertices numbers_;
  std::vector<double> points_;
  std::map<Shape, CellArray> arrays_;
};

/// It keeps each side of the box in its plane, and opposite sides alike.
Position warped(const Position& p, int dimension) {
  Position moved = p;
  for (int axis = 0; axis < dimension; ++axis) {
    const double other = p[(axis + 1) % dimension];
    moved[axis] += 0.25 * p[axis] * (1 - p[axis]) * (0.4 + 4 * other * (1 - other)) / (1 + axis);
  }
  return moved;
}

}  // namespace

std::vector<Cells> all_cells() {
  using enum Cells;
  return {lines,  triangles, quadrilaterals, tetrahedra, hexahedra,
          prisms, pyramids,  mixed_flat,     mixed_solid};
}

std::string name_of(Cells cells) {
  constexpr std::array names{"lines",  "triangles", "quadrilaterals", "tetrahedra", "hexahedra",
                             "prisms", "pyramids",  "mixed_flat",     "mixed_solid"};
  return names.at(static_cast<std::size_t>(cells));
}

Mesh shuffled_mesh(Cells cells, int n, Warp warp, const Comm& comm) {
  const int dimension = dimension_of(cells);
  Builder builder(dimension, n);
  for (int index = 0; index < std::pow(n, dimension); ++index) {
    const std::array step{index % n, index / n % n, index / n / n};
    for (const auto& [shape, corners] : pieces_of(cells, step[0] + step[1], step[2])) {
      builder.add_cell(shape, corners, step);
    }
  }
  Mesh mesh = builder.mesh();
  if (warp == Warp::curved) mesh = mesh.quadratic();
  if (warp != Warp::none)
    mesh = mesh.moved([&](const Position& p) { return warped(p, dimension); });
  return comm.size() > 1 ? mesh.partitioned(comm).with_ghosts() : mesh;
}

Mesh sector(Cells cells, int n, double angle, double inner) {
  const auto turned = [](const Position& p, double by) {
    return Position{p[0] * std::cos(by) - p[1] * std::sin(by),
                    p[0] * std::sin(by) + p[1] * std::cos(by), p[2]};
  };
  return shuffled_mesh(cells, n)
      .quadratic()
      .moved([&](const Position& p) {
        return turned({inner + (1 - inner) * p[0], 0, p[2]}, angle * p[1]);
      })
      .with_periodic("ymin", "ymax", [&](const Position& p) { return turned(p, angle); });
}

std::vector<Position> scattered_points(int dimension, int count) {
  std::mt19937 random(3);
  std::vector<Position> points(count);
  for (Position& point : points) {
    for (int axis = 0; axis < dimension; ++axis)
      point[axis] = 0x1p-32 * static_cast<double>(random());
  }
  return points;
}

}  // namespace kiln::test
