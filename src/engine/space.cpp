#include "kiln/space.hpp"

#include "engine/ranks.hpp"
#include "engine/restriction_state.hpp"
#include "engine/schedule.hpp"
#include "mesh/nodal.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

Space continuous_space(const Device& device, const Mesh& mesh, int order, int components) {
  require(order >= 1 && order <= Quadrature::max_points - 2, "a space has order 1 to {}, not {}",
          Quadrature::max_points - 2, order);
  return {device, mesh, number_nodes(mesh, order), Quadrature::gauss(order + 2), components};
}

Basis lobatto_basis(const Mesh& mesh, int order, const Quadrature& rule) {
  require(order >= 0 && order < Quadrature::max_points, "a basis has order 0 to {}, not {}",
          Quadrature::max_points - 1, order);
  return Basis::on_cell(meshing::single_shape(mesh), fe::line_nodes(order, fe::Spacing::lobatto),
                        rule);
}

Restriction point_restriction(const Space& space, int components, OperatorOptions options) {
  if (options.tuning.schedule == Schedule::automatic) {
    const int cubes = 2 * space.restriction().components();
    options.tuning.schedule = engine::default_schedule(space.device().info(), space.basis(), cubes);
  }
  return engine::placed_on(
      space.restriction().state().domain,
      Restriction::at_points(space.device(), space.basis(), space.restriction().element_count(),
                             components, options));
}

}  // namespace

Space::Space(Restriction restriction, Basis basis)
    : restriction_(std::move(restriction)), basis_(std::move(basis)) {
  require(restriction_.nodes_per_element() == basis_.nodes_per_element() &&
              restriction_.state().starts.empty(),
          "the restriction's elements have {} nodes, but the basis has {}",
          restriction_.nodes_per_element(), basis_.nodes_per_element());
}

Space::Space(const Device& device, const Mesh& mesh, int order, int components)
    : Space(continuous_space(device, mesh, order, components)) {}

Space::Space(const Device& device, const Mesh& mesh, const Numbering& numbering,
             const Quadrature& rule, int components, ComponentOrder order)
    : restriction_(Restriction::indexed(device, lobatto_basis(mesh, numbering.order, rule),
                                        numbering.element_nodes, numbering.node_count, components,
                                        order)),
      basis_(lobatto_basis(mesh, numbering.order, rule)) {
  require(restriction_.element_count() == mesh.element_count(),
          "the numbering is for {} elements, but the mesh has {}", restriction_.element_count(),
          mesh.element_count());
  restriction_ = engine::placed_on({mesh}, restriction_);
  if (mesh.part() != nullptr) restriction_ = engine::joined_across(restriction_, mesh, numbering);
}

Space Space::with_rule(const Quadrature& rule) const {
  require(!basis_.nodes().empty(),
          "only a Lagrange basis that was made from its nodes can take another rule");
  return {restriction_, Basis::on_cell(basis_.cell(), basis_.nodes(), rule)};
}

Space Space::on_faces(std::span<const Face> faces) const {
  const engine::RestrictionState& state = restriction_.state();
  const int dimension = basis_.dimension();
  require(!state.is_local() && state.is_exact && state.is_whole() && state.factors.empty() &&
              dimension > 1 && !basis_.nodes().empty() && basis_.nodes().front() == -1 &&
              basis_.nodes().back() == 1,
          "a space on faces needs an indexed restriction in two or three dimensions, and a basis "
          "with nodes at both ends");
  const std::vector<fe::Entity>& facets = fe::reference_cell(basis_.cell()).entities[dimension - 1];
  std::vector<std::vector<int>> sides(facets.size());
  for (int side = 0; side < std::ssize(sides); ++side) {
    sides[side] = face_nodes(basis_.cell(), basis_.order(), side);
  }
  std::vector<std::int32_t> indices;
  for (const Face& face : faces) {
    require(face.element >= 0 && face.element < state.elements && face.local >= 0 &&
                face.local < std::ssize(sides),
            "there is no face {} of element {} among {} elements", face.local, face.element,
            state.elements);
    for (const int node : sides[face.local]) indices.push_back(state.node(face.element, node));
  }
  const Basis basis = Basis::on_cell(facets[0].type, basis_.nodes(), basis_.rule());
  const Restriction restriction = engine::placed_on(
      state.domain.on_faces(faces), Restriction::indexed(device(), basis, indices, state.node_count,
                                                         state.components, state.order()));
  return {restriction.joined_by(state.joined), basis};
}

Function coordinates(const Device& device, const Mesh& mesh, const Quadrature& rule) {
  const int order = mesh.geometry_order();
  const Basis basis = Basis::on_cell(meshing::single_shape(mesh),
                                     fe::line_nodes(order, fe::Spacing::equispaced), rule);
  Restriction restriction = engine::placed_on(
      {mesh}, Restriction::indexed(device, basis, mesh.element_nodes(), mesh.node_count(),
                                   mesh.space_dimension(), ComponentOrder::interleaved));
  if (mesh.part() != nullptr) {
    const std::span<const std::int32_t> indices = mesh.element_nodes();
    restriction = engine::joined_across(
        restriction, mesh,
        {order, mesh.node_count(), mesh.node_count(), {indices.begin(), indices.end()}});
  }
  return {Space(restriction, basis), device.upload(mesh.coordinates())};
}

PointData::PointData(const Space& space, int components, const OperatorOptions& options)
    : restriction(point_restriction(space, components, options)),
      values(engine::allocate_reals(space.device(), restriction.size(), options.precision)) {}

}  // namespace kiln
