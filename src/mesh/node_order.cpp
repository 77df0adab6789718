#include "mesh/node_order.hpp"

#include <bit>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::meshing {
namespace {

using LatticePoint = std::array<int, 3>;

/// The digits of each word are corners, going round an edge or a face.
struct Listing {
  std::string_view plural;
  std::string_view corners;  ///< Here the digits are coordinates.
  std::string_view gmsh;
  std::string_view vtk;  ///< Empty if it is as in Gmsh.
};

// clang-format off
constexpr std::array<Listing, 8> listings{{
    {"points", "000"},
    {"lines", "000 100"},
    {"triangles", "000 100 010", "01 12 20"},
    {"quadrilaterals", "000 100 110 010", "01 12 23 30"},
    {"tetrahedra", "000 100 010 001", "01 12 20 30 32 31 021 013 032 312", "01 12 20 03 13 23"},
    {"hexahedra", "000 100 110 010 001 101 111 011",
     "01 03 04 12 15 23 26 37 45 47 56 67 0321 0154 0473 1265 2376 4567",
     "01 12 23 30 45 56 67 74 04 15 26 37 0374 1265 0154 3267 0123 4567"},
    {"prisms", "000 100 010 001 101 011", "01 02 03 12 14 25 34 35 45 021 345 0143 0352 1254",
     "01 12 20 34 45 53 03 14 25 0143 1254 2035"},
    {"pyramids", "000 100 110 010 001", "01 03 04 12 14 23 24 34 014 304 124 234 0321",
     "01 12 23 30 04 14 24 34 0123"},
}};
// clang-format on

const Listing& listing_of(Shape shape) { return listings.at(static_cast<std::size_t>(shape)); }

std::vector<LatticePoint> lattice(Shape shape, int order);

/// The nodes that are not on a cell's surface. They form a smaller cell of the same shape.
std::vector<LatticePoint> inner_lattice(Shape shape, int order) {
  std::vector<LatticePoint> points;
  if (shape == Shape::line) {
    for (int i = 1; i < order; ++i) points.push_back({i, 0, 0});
  } else if (shape == Shape::prism) {
    for (const LatticePoint& base : inner_lattice(Shape::triangle, order)) {
      for (const LatticePoint& height : lattice(Shape::line, order - 2)) {
        points.push_back({base[0], base[1], height[0] + 1});
      }
    }
  } else {
    const fe::ReferenceCell& cell = fe::reference_cell(shape);
    points = lattice(shape, order - (cell.is_tensor() ? 2 : shape == Shape::tetrahedron ? 4 : 3));
    for (LatticePoint& point : points) {
      for (int axis = 0; axis < cell.dimension; ++axis) ++point[axis];
    }
  }
  return points;
}

/// A cell's nodes in Gmsh's order, times its order: the corners, and the inside of each entity.
std::vector<LatticePoint> lattice(Shape shape, int order) {
  if (order <= 0) return std::vector<LatticePoint>(order == 0 ? 1 : 0);
  std::vector<LatticePoint> points;
  for (const std::string& corner : split(listing_of(shape).corners, " ")) {
    points.push_back(
        {order * (corner[0] - '0'), order * (corner[1] - '0'), order * (corner[2] - '0')});
  }
  for (const std::string& entity : split(listing_of(shape).gmsh, " ")) {
    const LatticePoint origin = points[entity[0] - '0'], along = points[entity[1] - '0'];
    const LatticePoint across = points[entity.back() - '0'];
    static constexpr std::array shapes{Shape::line, Shape::triangle, Shape::quadrilateral};
    for (const auto [i, j, unused] : inner_lattice(shapes[entity.size() - 2], order)) {
      LatticePoint& point = points.emplace_back(origin);
      for (int axis = 0; axis < 3; ++axis) {
        point[axis] +=
            (i * (along[axis] - origin[axis]) + j * (across[axis] - origin[axis])) / order;
      }
    }
  }
  const std::vector<LatticePoint> inner = inner_lattice(shape, order);
  points.insert(points.end(), inner.begin(), inner.end());
  return points;
}

/// For each node of a complete cell of order 2, a bit for each corner that it is the centre of.
std::vector<unsigned> centres(Shape shape, std::string_view entities) {
  const fe::ReferenceCell& cell = fe::reference_cell(shape);
  std::vector<unsigned> found;
  for (std::size_t corner = 0; corner < cell.vertices.size(); ++corner)
    found.push_back(1U << corner);
  for (const std::string& entity : split(entities, " ")) {
    if (entity.size() == 3) continue;
    unsigned& bits = found.emplace_back();
    for (const char digit : entity) bits |= 1U << (digit - '0');
  }
  if (cell.is_tensor()) found.push_back((1U << cell.vertices.size()) - 1);
  return found;
}

/// Where a quadratic cell has no node at the centre of an entity, its polynomials put that centre
/// at a sum over the entity's corners and edges.
Stencil completed(Shape shape, int listed, std::size_t node) {
  const std::vector<unsigned> all = centres(shape, listing_of(shape).gmsh);
  Stencil stencil;
  for (int other = 0; other < listed; ++other) {
    if ((all[other] & ~all[node]) != 0) continue;
    stencil.push_back(
        {other, std::has_single_bit(all[other]) ? -0.25 : 2.0 / std::popcount(all[node])});
  }
  return stencil;
}

int order_with(Shape shape, int count) {
  const fe::ReferenceCell& cell = fe::reference_cell(shape);
  for (int order = 1; order <= Mesh::max_geometry_order; ++order) {
    if (count == std::ssize(lattice(shape, order)) ||
        (order == 2 && count == std::ssize(cell.vertices) + std::ssize(cell.entities[1]))) {
      return order;
    }
  }
  fail(ErrorKind::invalid_argument, "{} of order 1 to {} never have {} nodes", plural_of(shape),
       Mesh::max_geometry_order, count);
}

}  // namespace

std::string_view plural_of(Shape shape) { return listing_of(shape).plural; }

ListedCell::ListedCell(Shape shape, int count) : map(&cell_map(shape, order_with(shape, count))) {
  // The element has the same nodes, with x fastest.
  const std::vector<LatticePoint> points = lattice(shape, map->element.order());
  std::vector<int> listed(points.size());
  std::iota(listed.begin(), listed.end(), 0);
  std::ranges::sort(listed, {}, [&](int i) {
    return LatticePoint{points[i][2], points[i][1], points[i][0]};
  });
  for (const int node : listed) {
    nodes.push_back(node < count ? Stencil{{node, 1}} : completed(shape, count, node));
  }
}

std::vector<int> places_in_vtk(Shape shape, int count) {
  const Listing& listing = listing_of(shape);
  const bool differs = !listing.vtk.empty() && order_with(shape, count) == 2;
  std::vector<int> places(count);
  std::iota(places.begin(), places.end(), 0);
  if (!differs) return places;
  const std::vector<unsigned> gmsh = centres(shape, listing.gmsh),
                              vtk = centres(shape, listing.vtk);
  for (int& place : places)
    place = static_cast<int>(std::ranges::find(vtk, gmsh[place]) - vtk.begin());
  return places;
}

}  // namespace kiln::meshing
