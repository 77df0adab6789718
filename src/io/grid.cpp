#include "io/grid.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "io/vtk_cells.hpp"
#include "kiln/comm.hpp"
#include "kiln/vtu.hpp"
#include "mesh/nodal.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

/// For each element and ghost, the number of the smallest group that holds it in the whole mesh, or
/// 0. Collective.
std::vector<std::int32_t> find_materials(const Mesh& mesh) {
  const std::span<const ElementGroup> groups = mesh.element_groups();
  std::vector<std::int64_t> sizes(groups.size());
  std::ranges::transform(groups, sizes.begin(), [&](const ElementGroup& group) {
    return std::ranges::lower_bound(group.elements, mesh.element_count()) - group.elements.begin();
  });
  mesh.comm().reduce(sizes);
  std::vector<std::size_t> largest_first(groups.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::ranges::sort(largest_first, std::greater(),
                    [&](std::size_t i) { return std::pair(sizes[i], groups[i].number); });
  std::vector<std::int32_t> materials(mesh.element_count() + mesh.ghost_count());
  for (const std::size_t i : largest_first) {
    for (const std::int32_t element : groups[i].elements) materials[element] = groups[i].number;
  }
  return materials;
}

std::vector<double> in_space(const Mesh& mesh, std::span<const double> coordinates) {
  const std::size_t width = mesh.space_dimension();
  std::vector<double> points;
  points.reserve(coordinates.size() / width * 3);
  for (std::size_t first = 0; first < coordinates.size(); first += width) {
    Position place = mesh.offset();
    std::copy_n(&coordinates[first], width, place.begin());
    points.insert(points.end(), place.begin(), place.end());
  }
  return points;
}

}  // namespace

VtkGrid io::grid_of(const Mesh& mesh, int order, std::span<const std::int32_t> element_nodes,
                    std::span<const double> coordinates,
                    const std::vector<VtkGrid::Array>& cell_data) {
  const std::vector<std::int32_t> materials = find_materials(mesh);
  VtkGrid grid{in_space(mesh, coordinates)};
  grid.has_materials = !mesh.element_groups().empty() &&
                       std::ranges::count(cell_data, "material", &VtkGrid::Array::name) == 0;
  for (const VtkGrid::Array& array : cell_data) {
    grid.cell_data.push_back({array.name, {}, array.components});
  }
  grid.connectivity.reserve(element_nodes.size());
  const std::int32_t* nodes = element_nodes.data();
  for (const ElementBlock& block : mesh.blocks()) {
    const std::vector<VtkCell> cells = vtk_cells(block.shape, order);
    const std::size_t stride = fe::Collapse(block.shape).lattice(order).size();
    for (std::int32_t e = block.first; e < block.first + block.count; ++e, nodes += stride) {
      for (const VtkCell& cell : cells) {
        for (const int place : cell.nodes) grid.connectivity.push_back(nodes[place]);
        grid.offsets.push_back(static_cast<std::int32_t>(grid.connectivity.size()));
        grid.types.push_back(cell.type);
        if (grid.has_materials) grid.materials.push_back(materials[e]);
        for (std::size_t i = 0; i < cell_data.size(); ++i) {
          const std::size_t width = cell_data[i].components;
          std::copy_n(&cell_data[i].values[e * width], width,
                      std::back_inserter(grid.cell_data[i].values));
        }
      }
    }
  }
  require(grid.connectivity.size() <= INT32_MAX,
          "the cells of a VTU piece have fewer than 2^31 nodes, not {}; use more ranks",
          grid.connectivity.size());
  return grid;
}

void io::check_names(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    require(!name.empty(), "field {} has no name", &name - names.data());
    require(std::ranges::count(names, name) == 1, "two fields have the name '{}'", name);
  }
}

std::string write_vtu(const std::string& path, const Mesh& mesh, const Numbering& numbering,
                      std::span<const double> points, std::span<const NodalField> fields) {
  const std::size_t stride = meshing::check_numbering(mesh, numbering, points);
  std::vector<std::string> names(fields.size());
  std::ranges::transform(fields, names.begin(), &NodalField::name);
  io::check_names(names);
  for (const NodalField& field : fields) {
    require(field.components >= 1 &&
                std::ssize(field.values) == std::int64_t{field.components} * numbering.node_count,
            "field '{}' has {} values, but there are {} nodes with {} components", field.name,
            field.values.size(), numbering.node_count, field.components);
  }
  const std::vector<double> even = fe::line_nodes(numbering.order, fe::Spacing::equispaced);
  VtkGrid grid = io::grid_of(mesh, numbering.order, numbering.element_nodes,
                             node_coordinates(mesh, numbering, even));
  const Shape cell = meshing::single_shape(mesh);
  const fe::Interpolator to_even(cell, points, fe::nodes_from_line(cell, even));
  for (const NodalField& field : fields) {
    grid.point_data.push_back(
        {field.name,
         meshing::resample(to_even, field.values, field.components, numbering.element_nodes, stride,
                           numbering, mesh.element_count()),
         field.components});
  }
  return io::write_grid(path, mesh.comm(), grid);
}

}  // namespace kiln
