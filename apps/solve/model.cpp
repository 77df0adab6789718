#include "solve/model.hpp"

#include "kiln/partition.hpp"

namespace kiln::solve {

Level Model::level(int order, const Quadrature& rule, Precision precision) const {
  Numbering numbering = number_nodes(mesh, order);
  Space space(geometry.space.device(), mesh, numbering, rule);
  if (!joins.pairs.empty()) {
    const SharedNodes tied = find_joined_nodes(mesh, numbering, joins.faces);
    space = {space.restriction().joined_by(
                 {space.device(), mesh.comm(), space.size(), tied.nodes, tied.labels}),
             space.basis()};
  }
  std::vector<std::int32_t> fixed = floating.pinned_nodes(numbering);
  for (const Condition& condition : conditions) {
    if (condition.kind != ConditionKind::dirichlet) continue;
    const std::vector<std::int32_t> nodes = nodes_on(condition.faces, mesh.dimension(), numbering);
    fixed.insert(fixed.end(), nodes.begin(), nodes.end());
  }
  return {std::move(numbering), space, operator_on(space, precision), std::move(fixed)};
}

Operator Model::operator_on(const Space& space, Precision precision) const {
  const OperatorOptions options{.precision = precision};
  std::vector<Operator> terms{helmholtz(space, geometry,
                                        {.diffusivity = coefficients.diffusivity,
                                         .reaction = coefficients.reaction,
                                         .parameters = coefficients.parameters},
                                        options)};
  for (const Condition& condition : conditions) {
    if (!condition.is_film()) continue;
    terms.push_back(helmholtz(space.on_faces(condition.faces), geometry.on_faces(condition.faces),
                              {0.0, coefficient_of(condition.transfer)}, options));
  }
  return terms.size() == 1 ? terms[0] : Operator::sum(terms);
}

void combine_on_surfaces(const Space& space, std::vector<double>& values, Comm::Op op) {
  if (space.gather_scatter().shared().empty() && space.gather_scatter().copies().empty()) return;
  const Buffer<double> vector = space.device().allocate<double>(space.size());
  vector.write(values);
  space.gather_scatter().combine(vector, op);
  vector.read(values);
}

std::vector<std::int32_t> nodes_on(std::span<const Face> faces, int dimension,
                                   const Numbering& numbering) {
  std::vector<std::vector<int>> places(2 * dimension);
  for (int side = 0; side < 2 * dimension; ++side) {
    places[side] = face_nodes(dimension, numbering.order, side);
  }
  const std::size_t stride = places[0].size() * (numbering.order + 1);
  std::vector<std::int32_t> nodes;
  nodes.reserve(faces.size() * places[0].size());
  for (const auto [element, local] : faces) {
    for (const int place : places[local]) {
      nodes.push_back(numbering.element_nodes[element * stride + place]);
    }
  }
  return nodes;
}

}  // namespace kiln::solve
