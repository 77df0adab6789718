#include <algorithm>

#include "model/open_mesh.hpp"
#include "model/system.hpp"

namespace kiln::model {
namespace {

/// Tensor cells get order + 2 points along each axis. Other solids have no sum factorisation, so
/// their points are dear.
int degree_for(const Mesh& mesh, int order) {
  const auto is_cheap = [&](const ElementBlock& block) {
    return mesh.dimension() < 3 || block.shape == Shape::hexahedron;
  };
  const bool has_more = mesh.geometry_order() > 1 || std::ranges::all_of(mesh.blocks(), is_cheap);
  return 2 * order + (has_more ? 3 : 1);
}

/// For each element, whether a reaction or a condition in it rules out adding a constant to u.
std::vector<std::uint8_t> check_data(const Model& model) {
  const Mesh& mesh = model.mesh;
  const std::vector<std::uint8_t> diffuses = model.diffusivity.check(model.degree);
  std::vector<std::uint8_t> anchors = model.reaction.check(model.degree);
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    if (diffuses[element] || anchors[element]) continue;
    refuse("the problem is singular: --diffusivity and --reaction are both zero around {}",
           describe_place(mesh, element));
  }
  for (const Wall& wall : model.walls) {
    for (const auto& patch : fem::patches_of(mesh, wall.region.dimension, wall.region.entities)) {
      std::vector<fe::Point> points;
      if (wall.is_dirichlet()) {
        const fe::Element& element = model.dofs().element(patch.shape);
        for (const int dof : element.closure_dofs(patch.dimension, patch.index)) {
          points.push_back(element.interpolation_points()[dof]);
        }
        for (const std::int32_t held : patch.elements) anchors[held] = 1;
      } else {
        points = rule_on(patch, model.degree).points;
      }
      wall.transfer.check(mesh, patch, points, anchors);
      wall.value.check(mesh, patch, points);
    }
  }
  return anchors;
}

FloatingParts floating_parts(const Model& model) {
  const std::vector<std::uint8_t> anchors = check_data(model);
  return {model.space, model.parts.get(), anchors};
}

}  // namespace

Model::Model(const fe::Conduction& problem, const Mesh& own_mesh, const Device& device)
    : mesh(join_unnamed(own_mesh, problem)),
      parts(tasks.start([this] { return solvers::Parts::find(mesh, true); })),
      space(mesh, fe::lagrange(order_for(problem, mesh)), {device}),
      degree(degree_for(mesh, space.fields()[0].order)),
      walls(assign_faces(problem.conditions, mesh)),
      diffusivity(problem.diffusivity, "--diffusivity", 1, Range::not_negative, mesh),
      reaction(problem.reaction, "--reaction", 0, Range::not_negative, mesh),
      source(problem.source, "--source", 0, Range::finite, mesh),
      floating(floating_parts(*this)) {}

std::vector<std::int32_t> Model::nodes_on(int dimension, Face entity) const {
  std::vector<std::int32_t> nodes =
      dofs().element(mesh.shape(entity.element)).closure_dofs(dimension, entity.local);
  for (std::int32_t& node : nodes) node = dofs().nodes(entity.element)[node];
  return nodes;
}

void Model::combine(std::vector<double>& values, Comm::Op op) const {
  if (mesh.comm().size() == 1) return;
  const Buffer<double> vector = space.device().allocate<double>(space.vector_size());
  vector.write(values);
  space.gather_scatter().combine(vector, op);
  vector.read(values);
}

}  // namespace kiln::model
