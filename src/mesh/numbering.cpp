#include "kiln/numbering.hpp"

#include <algorithm>
#include <numeric>

#include "element/catalogue.hpp"
#include "kiln/locate.hpp"
#include "mesh/dof_map.hpp"
#include "mesh/nodal.hpp"
#include "support/fail.hpp"
#include "support/parallel.hpp"

namespace kiln {
namespace {

void check_order(int order) {
  constexpr int greatest = 255;
  require(order >= 1 && order <= greatest, "the order must be from 1 to {}, not {}", greatest,
          order);
}

meshing::DofMap continuous_map(const Mesh& mesh, int order) {
  check_order(order);
  static_cast<void>(meshing::single_shape(mesh));
  return {mesh, {.order = order, .spacing = fe::Spacing::equispaced}};
}

}  // namespace

Shape meshing::single_shape(const Mesh& mesh) {
  constexpr std::array tensor_cells{Shape::line, Shape::quadrilateral, Shape::hexahedron};
  const std::span<const ElementBlock> blocks = mesh.blocks();
  if (blocks.empty()) return tensor_cells.at(mesh.dimension() - 1);
  const fe::ReferenceCell& cell = fe::reference_cell(blocks.back().shape);
  require(
      blocks.size() == 1 && (cell.is_tensor() || cell.is_simplex()),
      "this mesh has {} cells{}, but a Numbering or a Space needs one kind of simplex or tensor "
      "cell; use mesh.split(), or forms (kiln::fe::FunctionSpace), which take any mesh",
      cell.name, blocks.size() > 1 ? " among others" : "");
  return cell.type;
}

std::size_t meshing::check_numbering(const Mesh& mesh, const Numbering& numbering) {
  check_order(numbering.order);
  const fe::ReferenceCell& cell = fe::reference_cell(single_shape(mesh));
  std::size_t stride = 1;
  for (int d = 1; d <= cell.dimension; ++d) {
    stride = cell.is_tensor() ? stride * (numbering.order + 1) : stride * (numbering.order + d) / d;
  }
  require(numbering.element_nodes.size() == mesh.element_count() * stride,
          "the numbering was made for another mesh");
  require(numbering.node_count >= 0, "a numbering cannot have {} nodes", numbering.node_count);
  return stride;
}

std::size_t meshing::check_numbering(const Mesh& mesh, const Numbering& numbering,
                                     std::span<const double> points) {
  const std::size_t stride = check_numbering(mesh, numbering);
  require(std::ssize(points) == numbering.order + 1, "order {} needs {} points, but {} were given",
          numbering.order, numbering.order + 1, points.size());
  for (const double point : points) {
    require(std::ranges::count(points, point) < 2,
            "two of an element's nodes lie at the same point, {}", point);
  }
  return stride;
}

void meshing::check_nodes(const Numbering& numbering, std::span<const std::int32_t> nodes) {
  const auto stray = std::ranges::find_if(
      nodes, [&](std::int32_t node) { return node < 0 || node >= numbering.node_count; });
  if (stray == nodes.end()) return;
  fail(ErrorKind::invalid_argument, "the numbering refers to node {}, but has {} nodes", *stray,
       numbering.node_count);
}

std::vector<double> meshing::resample(const fe::Interpolator& map, std::span<const double> values,
                                      int components, std::span<const std::int32_t> from,
                                      std::size_t stride, const Numbering& numbering,
                                      std::size_t elements) {
  const std::vector<std::int32_t>& to = numbering.element_nodes;
  check_nodes(numbering, to);
  const std::size_t width = components;
  std::vector<double> result(numbering.node_count * width);
  if (elements == 0) return result;
  std::vector<std::int32_t> last_slots(numbering.node_count);
  for (std::int32_t slot = 0; slot < std::ssize(to); ++slot) last_slots[to[slot]] = slot;
  const std::size_t points = to.size() / elements;
  in_parallel(static_cast<std::int64_t>(elements), 256, [&](std::size_t first, std::size_t end) {
    std::vector<double> in(stride * width);
    std::vector<double> out(points * width);
    for (std::size_t element = first; element < end; ++element) {
      for (std::size_t i = 0; i < stride; ++i) {
        std::copy_n(&values[from[element * stride + i] * width], width, &in[i * width]);
      }
      map(in.data(), width, out.data());
      for (std::size_t i = 0, slot = element * points; i < points; ++i, ++slot) {
        if (std::cmp_not_equal(last_slots[to[slot]], slot)) continue;
        std::copy_n(&out[i * width], width, &result[to[slot] * width]);
      }
    }
  });
  return result;
}

Numbering number_nodes(const Mesh& mesh, int order) {
  meshing::DofMap map = continuous_map(mesh, order);
  Numbering numbering{order, map.node_count(), map.interior_start()};
  numbering.element_nodes = std::move(map).take_nodes();
  return numbering;
}

std::vector<int> face_nodes(int dimension, int order, int local_face) {
  require(dimension >= 1 && dimension <= 3 && local_face >= 0 && local_face < 2 * dimension,
          "an element in {} dimensions has no face {}", dimension, local_face);
  constexpr std::array cells{Shape::line, Shape::quadrilateral, Shape::hexahedron};
  return face_nodes(cells[dimension - 1], order, local_face);
}

std::vector<int> face_nodes(Shape cell, int order, int local_face) {
  check_order(order);
  return fe::element_of(fe::Family::lagrange, cell, order, fe::Spacing::equispaced)
      .closure_dofs(fe::reference_cell(cell).dimension - 1, local_face);
}

std::vector<double> node_coordinates(const Mesh& mesh, const Numbering& numbering,
                                     std::span<const double> points) {
  meshing::check_numbering(mesh, numbering, points);
  const Shape cell = meshing::single_shape(mesh);
  const fe::Element& geometry =
      fe::element_of(fe::Family::lagrange, cell, mesh.geometry_order(), fe::Spacing::equispaced);
  return meshing::resample({geometry, fe::nodes_from_line(cell, points)}, mesh.coordinates(),
                           mesh.space_dimension(), mesh.element_nodes(), geometry.dof_count(),
                           numbering, mesh.element_count());
}

double value_at(const Mesh& mesh, const Numbering& numbering, std::span<const double> points,
                std::span<const double> values, const Location& location) {
  const std::size_t stride = meshing::check_numbering(mesh, numbering, points);
  require(location.element >= 0 && location.element < mesh.element_count(),
          "a mesh of {} elements has none at index {}", mesh.element_count(), location.element);
  require(std::ssize(values) == numbering.node_count, "there are {} values for {} nodes",
          values.size(), numbering.node_count);
  const auto nodes = std::span(numbering.element_nodes).subspan(location.element * stride, stride);
  meshing::check_nodes(numbering, nodes);
  std::vector<double> own(stride);
  std::ranges::transform(nodes, own.begin(), [&](std::int32_t node) { return values[node]; });
  double value = 0;
  fe::Interpolator(meshing::single_shape(mesh), points, {&location.reference, 1})(own.data(), 1,
                                                                                  &value);
  return value;
}

SharedNodes find_shared_nodes(const Mesh& mesh, const Numbering& numbering) {
  meshing::check_numbering(mesh, numbering);
  meshing::check_nodes(numbering, numbering.element_nodes);
  if (mesh.part() == nullptr) return {};
  const meshing::DofMap map = continuous_map(mesh, numbering.order);
  std::vector<std::int64_t> labels = map.labels();
  const std::span<const std::int32_t> nodes = map.nodes(0, mesh.element_count());
  SharedNodes shared;
  for (std::size_t slot = 0; slot < nodes.size(); ++slot) {
    if (labels[nodes[slot]] < 0) continue;
    shared.nodes.push_back(numbering.element_nodes[slot]);
    shared.labels.push_back(std::exchange(labels[nodes[slot]], -1));
  }
  return shared;
}

}  // namespace kiln
