#include "mesh/pattern.hpp"

#include <bit>

#include "support/text.hpp"

namespace kiln::meshing {
namespace {

/// Commas part the children, and spaces their corners, whose digits are vertices of the parent.
std::vector<Child> parse(Shape shape, std::string_view text) {
  std::vector<Child> children;
  for (const std::string& corners : split(text, ",")) {
    Child& child = children.emplace_back(Child{shape});
    for (const std::string& digits : split(corners, " ")) {
      unsigned& bits = child.corners.emplace_back();
      for (const char digit : digits) bits |= 1U << (digit - '0');
    }
  }
  return children;
}

void append(std::vector<Child>& children, const std::vector<Child>& more) {
  children.insert(children.end(), more.begin(), more.end());
}

/// The halves of a cell that is another times a line, from those of the other, its base.
std::vector<Child> extruded(const std::vector<Child>& bases, Shape shape) {
  std::vector<Child> children;
  for (const int layer : {0, 1}) {
    for (const Child& base : bases) {
      Child& child = children.emplace_back(Child{shape});
      for (const int level : {layer, layer + 1}) {
        for (const unsigned bits : base.corners) {
          child.corners.push_back((level < 2 ? bits : 0) |
                                  (level > 0 ? bits << base.corners.size() : 0));
        }
      }
    }
  }
  return children;
}

std::vector<Child> halves(Shape shape) {
  using enum Shape;
  if (shape == line) return parse(line, "0 01,01 1");
  if (shape == triangle) return parse(triangle, "0 01 02,01 1 12,02 12 2,12 02 01");
  if (shape == quadrilateral) return extruded(halves(line), shape);
  if (shape == hexahedron) return extruded(halves(quadrilateral), shape);
  if (shape == prism) return extruded(halves(triangle), shape);
  std::vector<Child> children;
  if (shape == pyramid) {
    children = parse(pyramid,
                     "0 01 02 0123 04,01 1 0123 13 14,02 0123 2 23 24,0123 13 23 3 34,"
                     "04 14 24 34 4,04 24 14 34 0123");
    append(children, parse(tetrahedron, "01 0123 04 14,02 0123 04 24,13 0123 14 34,23 0123 24 34"));
    return children;
  }
  for (const char* around : {"23 01 02 03,23 01 03 13,23 01 13 12,23 01 12 02",
                             "13 02 01 03,13 02 03 23,13 02 23 12,13 02 12 01",
                             "12 03 01 02,12 03 02 23,12 03 23 13,12 03 13 01"}) {
    append(children, parse(tetrahedron, "0 01 02 03,01 1 12 13,02 12 2 23,03 13 23 3"));
    append(children, parse(tetrahedron, around));
  }
  return children;
}

/// Its axes run along the edges that meet at `corner`. The vertex that lies out along some of them
/// is the centre of the least entity that holds those edges.
Child child_at(const fe::ReferenceCell& cell, int corner) {
  std::vector<unsigned> edges;
  for (const fe::Entity& edge : cell.entities[1]) {
    if ((bits_of(edge) >> corner & 1U) != 0) edges.push_back(bits_of(edge));
  }
  Child child{cell.dimension == 2 ? Shape::quadrilateral : Shape::hexahedron};
  for (unsigned vertex = 0; vertex < 1U << cell.dimension; ++vertex) {
    unsigned held = 1U << corner;
    for (int axis = 0; axis < cell.dimension; ++axis) held |= (vertex >> axis & 1U) * edges[axis];
    for (const fe::Entity& entity : cell.entities[std::popcount(vertex)]) {
      if ((bits_of(entity) & held) == held) child.corners.push_back(bits_of(entity));
    }
  }
  return child;
}

std::vector<Child> unoriented(const fe::ReferenceCell& cell, Cut cut) {
  using enum Shape;
  if (cut == Cut::halves) return halves(cell.type);
  if (cut == Cut::prisms) return parse(prism, "0 1 3 4 5 7,0 3 2 4 7 6");
  if (cut == Cut::simplices) {
    return cell.dimension == 2
               ? parse(triangle, "0 1 3,0 3 2")
               : parse(tetrahedron, "0 1 3 7,0 3 2 7,0 2 6 7,0 6 4 7,0 4 5 7,0 5 1 7");
  }
  std::vector<Child> children;
  if (cut == Cut::corners) {
    for (int corner = 0; corner < std::ssize(cell.vertices); ++corner) {
      children.push_back(child_at(cell, corner));
    }
    return children;
  }
  for (const fe::Entity& base : cell.entities[2]) {
    Child& child = children.emplace_back(Child{pyramid});
    for (const int vertex : base.vertices) child.corners.push_back(1U << vertex);
    child.corners.push_back(bits_of(cell.entities[3][0]));
  }
  return children;
}

MappedPoint centre_in(Shape parent, const Child& child) {
  const CellMap& straight = cell_map(child.shape, 1);
  return straight.map(corner_points(parent, child), straight.cell().dimension, straight.at_centre);
}

}  // namespace

std::vector<Child> children_of(Shape parent, Cut cut) {
  std::vector<Child> children = unoriented(fe::reference_cell(parent), cut);
  for (Child& child : children) {
    if (determinant(centre_in(parent, child).tangents) > 0) continue;
    const std::vector<unsigned> before = child.corners;
    std::ranges::transform(cell_map(child.shape, 1).mirror, child.corners.begin(),
                           [&](int corner) { return before[corner]; });
  }
  return children;
}

std::vector<fe::Point> corner_points(Shape parent, const Child& child) {
  std::vector<fe::Point> points;
  points.reserve(child.corners.size());
  for (const unsigned bits : child.corners) {
    points.push_back(centre_of(fe::reference_cell(parent), bits));
  }
  return points;
}

std::vector<Stencil> child_nodes(const CellMap& parent, Shape child,
                                 std::span<const fe::Point> corners) {
  std::vector<fe::Point> points;
  const fe::Element& element = cell_map(child, parent.element.order()).element;
  for (const Stencil& stencil : cell_map(child, 1).stencils(element.interpolation_points())) {
    points.push_back(evaluate(stencil, [&](int corner) { return corners[corner]; }));
  }
  return parent.stencils(points);
}

}  // namespace kiln::meshing

std::vector<kiln::ChildPlace> kiln::child_places(Shape parent) {
  using namespace meshing;
  std::vector<ChildPlace> places;
  if (parent == Shape::point) return places;
  for (const Child& child : children_of(parent, Cut::halves)) {
    auto [centre, tangents] = centre_in(parent, child);
    std::fill(tangents.begin() + fe::reference_cell(parent).dimension, tangents.end(), Position{});
    const Position origin = centre - times(tangents, cell_map(child.shape, 1).centre);
    places.push_back({child.shape, {origin, tangents}});
  }
  return places;
}
