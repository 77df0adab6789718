#include "io/vtk_cells.hpp"

#include <algorithm>
#include <map>
#include <string_view>

#include "element/collapse.hpp"

namespace kiln::io {
namespace {

using fe::Index;
using Indices = std::vector<Index>;
using Parts = std::vector<std::string_view>;

/// `from`, moved some of the `order` steps that lead from `start` to `end`.
Index moved(Index from, const Index& start, const Index& end, int order, int steps) {
  for (int axis = 0; axis < 3; ++axis) from[axis] += (end[axis] - start[axis]) / order * steps;
  return from;
}

Indices corners_of(std::string_view digits, const Indices& corners) {
  Indices chosen;
  for (const char digit : digits.substr(0, digits.find('t')))
    chosen.push_back(corners[digit - '0']);
  return chosen;
}

/// The nodes inside the box that a corner and its neighbours span, with the first axis fastest. A
/// part that ends in 't' is a triangle along its first two axes.
void add_inside(std::string_view part, const Indices& all, int order, Indices& nodes) {
  Indices corners = corners_of(part, all);
  std::array<int, 3> ends{2, 2, 2};
  std::fill_n(ends.begin(), corners.size() - 1, order);
  corners.resize(4, Index(corners[0]));
  for (int k = 1; k < ends[2]; ++k) {
    for (int j = 1; j < ends[1]; ++j) {
      const Index row = moved(moved(corners[0], corners[0], corners[3], order, k), corners[0],
                              corners[2], order, j);
      for (int i = 1; i < ends[0] - (part.ends_with('t') ? j : 0); ++i) {
        nodes.push_back(moved(row, corners[0], corners[1], order, i));
      }
    }
  }
}

/// The corners of the simplex that is made of the nodes inside another.
Indices shrunk(const Indices& corners, int order) {
  Indices inner = corners;
  for (std::size_t i = 0; i < corners.size(); ++i) {
    for (const Index& other : corners) inner[i] = moved(inner[i], corners[i], other, order, 1);
  }
  return inner;
}

/// A triangle or a tetrahedron is its surface, and then a smaller one.
void add_simplex(const Indices& corners, int order, Indices& nodes) {
  if (order == 0) nodes.push_back(corners[0]);
  if (order <= 0) return;
  nodes.insert(nodes.end(), corners.begin(), corners.end());
  for (const char* edge : {"01", "12", "20"}) add_inside(edge, corners, order, nodes);
  if (corners.size() == 4) {
    for (const char* edge : {"03", "13", "23"}) add_inside(edge, corners, order, nodes);
    for (const char* face : {"013", "231", "032", "021"}) {
      add_simplex(shrunk(corners_of(face, corners), order), order - 3, nodes);
    }
  }
  add_simplex(shrunk(corners, order), order - static_cast<int>(corners.size()), nodes);
}

/// The vertices, edges, faces and inside of the other cells, in VTK's order. The last two edges of
/// a hexahedron are as in version 1.0, which VTK 9 exchanges as it reads.
Parts parts_of(Shape shape) {
  if (shape == Shape::line) return {"0", "1", "01"};
  if (shape == Shape::quadrilateral) return {"0", "1", "3", "2", "01", "13", "23", "02", "012"};
  if (shape == Shape::prism) {
    return {"0",  "1",  "2",  "3",  "4",    "5",    "01",  "12",  "20",  "34",   "45",
            "53", "03", "14", "25", "012t", "345t", "013", "124", "205", "0123t"};
  }
  return {"0",  "1",  "3",  "2",  "4",  "5",  "7",   "6",   "01",  "13",  "23",  "02",  "45",  "57",
          "67", "46", "04", "15", "26", "37", "024", "135", "014", "236", "012", "456", "0124"};
}

std::vector<Indices> pyramid_pieces(int order) {
  std::vector<Indices> pieces;
  for (const auto [i, j, k] : fe::Collapse(Shape::pyramid).lattice(order - 1)) {
    const Index apex{i, j, k + 1};
    const Index far{i + 1, j + 1, k};
    const bool has_next_x = i + k + 1 < order;
    const bool has_next_y = j + k + 1 < order;
    pieces.push_back({{i, j, k}, {i + 1, j, k}, far, {i, j + 1, k}, apex});
    if (has_next_x) pieces.push_back({far, {i + 1, j, k}, {i + 1, j, k + 1}, apex});
    if (has_next_y) pieces.push_back({{i, j + 1, k}, far, {i, j + 1, k + 1}, apex});
    if (has_next_x && has_next_y) {
      pieces.push_back({apex, {i, j + 1, k + 1}, {i + 1, j + 1, k + 1}, {i + 1, j, k + 1}, far});
    }
  }
  return pieces;
}

Indices lagrange_nodes(const fe::ReferenceCell& cell, int order) {
  Indices corners;
  for (const fe::Point& vertex : cell.vertices) {
    Index& corner = corners.emplace_back();
    for (int axis = 0; axis < 3; ++axis) corner[axis] = vertex[axis] == 1 ? order : 0;
  }
  Indices nodes;
  if (cell.is_simplex() && cell.dimension > 1) {
    add_simplex(corners, order, nodes);
  } else {
    for (const std::string_view part : parts_of(cell.type)) add_inside(part, corners, order, nodes);
  }
  return nodes;
}

}  // namespace

std::vector<VtkCell> vtk_cells(Shape shape, int order) {
  std::map<Index, int> places;
  for (const Index& index : fe::Collapse(shape).lattice(order)) {
    places.emplace(index, static_cast<int>(places.size()));
  }
  std::vector<VtkCell> cells;
  const auto add = [&](std::uint8_t type, const Indices& nodes) {
    cells.push_back({type});
    for (const Index& node : nodes) cells.back().nodes.push_back(places.at(node));
  };
  if (shape == Shape::pyramid) {
    constexpr std::uint8_t tetrahedron = 10;
    constexpr std::uint8_t pyramid = 14;
    for (const Indices& piece : pyramid_pieces(order)) {
      add(piece.size() == 4 ? tetrahedron : pyramid, piece);
    }
  } else {
    constexpr std::array<std::uint8_t, 7> lagrange_types{1, 68, 69, 70, 71, 72, 73};
    add(lagrange_types.at(static_cast<std::size_t>(shape)),
        lagrange_nodes(fe::reference_cell(shape), order));
  }
  return cells;
}

}  // namespace kiln::io
