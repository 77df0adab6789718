#include "mesh/cell_map.hpp"

namespace kiln::meshing {
namespace {

/// A flat mesh has the axes that it lacks as its normals, so that its determinants have signs.
void add_normals(Frame& tangents, int dimension, int space_dimension) {
  if (dimension == 3) return;
  if (dimension == space_dimension) {
    std::copy(fe::unit_frame.begin() + dimension, fe::unit_frame.end(), &tangents[dimension]);
    return;
  }
  if (dimension == 1) {
    const bool is_upright = std::abs(tangents[0][2]) > 0.7 * length(tangents[0]);
    tangents[1] = unit(cross(fe::unit_frame[is_upright ? 0 : 2], tangents[0]));
  }
  tangents[2] = unit(cross(tangents[0], tangents[1]));
}

}  // namespace

CellMap::CellMap(Shape shape, int order)
    : element(fe::Family::lagrange, shape, order, fe::Spacing::equispaced),
      is_affine(order == 1 && cell().is_simplex()),
      centre(centre_of(cell(), ~0U)),
      at_centre(element.tabulate({&centre, 1})) {
  for (int vertex = 0; vertex < std::ssize(cell().vertices); ++vertex) {
    corners.push_back(element.entity_dofs(0, vertex)[0]);
  }
  const std::vector<fe::Point>& points = element.interpolation_points();
  for (const auto [x, y, z] : points) {
    const fe::Point image = shape == Shape::line ? fe::Point{-x, 0, 0} : fe::Point{y, x, z};
    const auto is_image = [&](const fe::Point& point) { return length(point - image) < 1e-9; };
    mirror.push_back(static_cast<int>(std::ranges::find_if(points, is_image) - points.begin()));
  }
  for (int facet = 0; facet < std::ssize(cell().entities[cell().dimension - 1]); ++facet) {
    const fe::Point normal = cell().outward_normal(facet);
    const auto height = [&](const fe::Point& vertex) { return dot(normal, vertex); };
    const auto [low, high] = std::ranges::minmax(cell().vertices, {}, height);
    walls.push_back({normal, height(high), height(high) - height(low)});
  }
}

std::vector<Stencil> CellMap::stencils(std::span<const fe::Point> points) const {
  const DenseMatrix values = element.tabulate(points).values;
  std::vector<Stencil> result(points.size());
  for (int point = 0; point < values.rows; ++point) {
    for (int node = 0; node < element.dof_count(); ++node) {
      if (std::abs(values(point, node)) > 1e-13)
        result[point].push_back({node, values(point, node)});
    }
  }
  return result;
}

double CellMap::excess(const fe::Point& point) const {
  double most = -1;
  for (const Wall& wall : walls) most = std::max(most, dot(wall.normal, point) - wall.height);
  return most;
}

MappedPoint CellMap::map(std::span<const Position> nodes, int space_dimension,
                         const fe::Table& table, int point) const {
  const auto sum = [&](const DenseMatrix& matrix, std::size_t row) {
    const double* weights = &matrix.entries[row * nodes.size()];
    Position result{};
    for (std::size_t i = 1; i < nodes.size(); ++i) {
      result = result + weights[i] * (nodes[i] - nodes[0]);
    }
    return result;
  };
  const int dimension = cell().dimension;
  MappedPoint mapped{nodes[0] + sum(table.values, point)};
  for (int axis = 0; axis < dimension; ++axis) {
    mapped.tangents[axis] = sum(table.derivatives, axis * table.values.rows + point);
  }
  add_normals(mapped.tangents, dimension, space_dimension);
  return mapped;
}

const CellMap& cell_map(Shape shape, int order) {
  static const std::array<std::array<Lazy<CellMap>, Mesh::max_geometry_order>, 8> maps{};
  return maps[static_cast<std::size_t>(shape)][order - 1].get(
      [&] { return CellMap(shape, order); });
}

fe::Point centre_of(const fe::ReferenceCell& cell, unsigned vertices) {
  fe::Point sum{};
  double count = 0;
  for (std::size_t vertex = 0; vertex < cell.vertices.size(); ++vertex) {
    if ((vertices >> vertex & 1U) == 0) continue;
    sum = sum + cell.vertices[vertex];
    ++count;
  }
  return {sum[0] / count, sum[1] / count, sum[2] / count};
}

unsigned bits_of(const fe::Entity& entity) {
  unsigned bits = 0;
  for (const int vertex : entity.vertices) bits |= 1U << vertex;
  return bits;
}

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): zeroing would cost more than the rest.
ElementMap::ElementMap(const Arrays& mesh, std::int32_t element)
    : kind(cell_map(mesh.topology->blocks[block_of(mesh.topology->blocks, element)].shape,
                    mesh.order)),
      space_dimension(mesh.space_dimension) {
  for (const std::int32_t node : mesh.nodes[element]) nodes_[count_++] = mesh.node(node);
}

MappedPoint ElementMap::at(const fe::Point& reference) const {
  fe::Point point{};
  std::copy_n(reference.begin(), kind.cell().dimension, point.begin());
  if (!kind.is_affine) return at(kind.element.tabulate({&point, 1}), 0);
  const Frame tangents = centre().tangents;
  return {nodes_[0] + times(tangents, point - kind.cell().vertices[0]), tangents};
}

}  // namespace kiln::meshing
