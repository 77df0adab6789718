#include "bench/bakeoff/libceed.hpp"

#include <fmt/core.h>

namespace kiln::bench {
namespace {

Handle basis_of(const CeedContext& ceed, const Problem& problem, int components, int order) {
  return ceed.tensor_basis(problem.dimension, components, order, problem.points_1d(),
                           problem.is_collocated());
}

Handle gallery_operator(const CeedContext& ceed, const std::string& name) {
  return ceed.operator_of(ceed.create("CeedQFunction", "InteriorByName", name.c_str()));
}

/// The geometric factors at every point, computed by libCEED and stored in its own layout.
struct PointData {
  Handle restriction;
  Handle values;
};

PointData build_point_data(const CeedContext& ceed, const Problem& problem, const Mesh& mesh) {
  const int dimension = problem.dimension;
  const std::size_t size = static_cast<std::size_t>(mesh.element_count()) *
                           problem.element_points() * problem.values_per_point();
  PointData data{
      ceed.create("CeedElemRestriction", "Strided", mesh.element_count(), problem.element_points(),
                  problem.values_per_point(), static_cast<std::ptrdiff_t>(size),
                  ceed.library().symbol("CEED_STRIDES_BACKEND")),
      ceed.vector(size)};
  std::vector<std::int32_t> offsets(mesh.element_nodes().begin(), mesh.element_nodes().end());
  for (std::int32_t& offset : offsets) offset *= dimension;
  const Handle nodes =
      ceed.restriction(mesh.nodes_per_element(), dimension, 1, mesh.coordinates().size(), offsets);
  const Handle basis = basis_of(ceed, problem, dimension, mesh.geometry_order());
  const Handle op = gallery_operator(
      ceed, fmt::format("{}{}DBuild", problem.has_stiffness() ? "Poisson" : "Mass", dimension));
  void* const active = ceed.constant("CEED_VECTOR_ACTIVE");
  ceed.call("CeedOperatorSetField", op.get(), "dx", nodes.get(), basis.get(), active);
  ceed.call("CeedOperatorSetField", op.get(), "weights", ceed.constant("CEED_ELEMRESTRICTION_NONE"),
            basis.get(), ceed.constant("CEED_VECTOR_NONE"));
  ceed.call("CeedOperatorSetField", op.get(), "qdata", data.restriction.get(),
            ceed.constant("CEED_BASIS_NONE"), active);
  ceed.apply(op, ceed.vector(mesh.coordinates()), data.values);
  return data;
}

}  // namespace

CeedBaseline gallery_baseline(const LibCeed& libceed, const Discretisation& discretisation,
                              std::span<const std::int64_t> box, std::span<const double> input) {
  const Problem& problem = discretisation.problem;
  const Nodes nodes{discretisation.element_nodes, problem.element_nodes(),
                    discretisation.node_count,    problem.components(),
                    discretisation.layout,        discretisation.fixed};
  CeedBaseline baseline(libceed, nodes);
  const CeedContext& ceed = baseline.ceed();
  const PointData data = build_point_data(ceed, problem, discretisation.mesh);
  const Handle basis = basis_of(ceed, problem, problem.components(), problem.order);
  const auto make = [&](const Handle& restriction) {
    const bool poisson = problem.has_stiffness();
    Handle op = gallery_operator(
        ceed, fmt::format("{}{}Apply", problem.components() == 3 ? "Vector3" : "",
                          poisson ? fmt::format("Poisson{}D", problem.dimension) : "Mass"));
    for (const char* field : {poisson ? "du" : "u", poisson ? "dv" : "v"}) {
      ceed.call("CeedOperatorSetField", op.get(), field, restriction.get(), basis.get(),
                ceed.constant("CEED_VECTOR_ACTIVE"));
    }
    ceed.call("CeedOperatorSetField", op.get(), "qdata", data.restriction.get(),
              ceed.constant("CEED_BASIS_NONE"), data.values.get());
    return op;
  };
  baseline.add("first use", by_first_use(nodes), input, make);
  if (!box.empty()) {
    baseline.add("lexicographic", lexicographic(nodes, problem.order, box), input, make);
  }
  return baseline;
}

}  // namespace kiln::bench
