#include "solve/problem.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kiln/forms.hpp"
#include "solve/data.hpp"
#include "solve/memory.hpp"

namespace kiln::solve {
namespace {

Mesh open_if_it_fits(const Device& device, const Problem& problem) {
  const auto check = [&](int dimension, int geometry_order, double elements) {
    check_memory(
        device,
        {dimension, geometry_order, elements, problem.order, problem.reaction.number != 0.0,
         !problem.diffusivity.depends_on_position && !problem.reaction.depends_on_position});
  };
  if (const std::vector<std::int64_t> counts = box_counts(problem.mesh); !counts.empty()) {
    check(static_cast<int>(counts.size()), 1,
          std::accumulate(counts.begin(), counts.end(), 1.0, std::multiplies<double>()));
    return Mesh::open(problem.mesh);
  }
  Mesh mesh = Mesh::read(problem.mesh);
  check(mesh.dimension(), mesh.geometry_order(), mesh.element_count());
  return mesh;
}

/// Sets `u` to the Dirichlet values, and zero elsewhere. Returns the nodes that are fixed. Where
/// faces meet, the stronger condition comes later and so has the node.
std::vector<std::int32_t> impose_dirichlet(const std::vector<Condition>& conditions,
                                           const DataChecker& data, const Numbering& numbering,
                                           const Basis& basis, const Buffer<double>& u) {
  std::vector<std::vector<int>> places(2 * basis.dimension());
  for (int side = 0; side < std::ssize(places); ++side) {
    places[side] = face_nodes(basis.dimension(), basis.order(), side);
  }
  std::vector<double> surface(numbering.interior_start);
  std::vector<std::int32_t> fixed;
  for (const Condition& condition : conditions) {
    if (condition.kind != ConditionKind::dirichlet) continue;
    const auto values = data.values_on_faces(condition.value, condition.faces, basis.nodes());
    auto value = values.begin();
    for (const auto [element, local] : condition.faces) {
      for (const int place : places[local]) {
        fixed.push_back(numbering.element_nodes[element * basis.nodes_per_element() + place]);
        surface[fixed.back()] = *value++;
      }
    }
  }
  u.zero();
  u.write(surface);
  return fixed;
}

/// A source that varies is evaluated once: it is searched for a fault only if the load shows one.
void add_source(const Expression& source, const DataChecker& data, const Space& space,
                const Function& geometry, const Buffer<double>& load) {
  if (source.depends_on_position) {
    add_load(space, geometry, source.code, load);
    const std::vector<double> values = load.download();
    if (std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return;
    (void)data.on_elements(source, Range::finite);
  } else if (source.number != 0.0) {
    add_load(space, geometry, data.on_elements(source, Range::finite).coefficient, load);
  }
}

}  // namespace

System discretise(const Device& device, const Problem& problem) {
  const Mesh mesh = open_if_it_fits(device, problem);
  const std::vector<Condition> conditions = assign_faces(problem.conditions, mesh);
  const Quadrature rule = Quadrature::gauss(problem.order + 2);
  const Function geometry = coordinates(device, mesh, rule);

  const DataChecker data(mesh, geometry);
  const CheckedData k = data.on_elements(problem.diffusivity, Range::not_negative);
  const CheckedData c = data.on_elements(problem.reaction, Range::not_negative);
  check_not_singular(mesh, conditions, k.positive, c.positive);
  if (problem.exact) (void)data.on_elements(*problem.exact, Range::finite);

  Numbering numbering = number_nodes(mesh, problem.order);
  const Space space(device, mesh, numbering, rule);
  const Buffer<double> u = device.allocate<double>(space.size());
  const auto fixed = impose_dirichlet(conditions, data, numbering, space.basis(), u);

  const Buffer<double> load = device.allocate<double>(space.size());
  load.zero();
  add_source(problem.source, data, space, geometry, load);
  for (const Condition& flux : conditions) {
    if (flux.kind != ConditionKind::neumann) continue;
    add_load(space.on_faces(flux.faces), geometry.on_faces(flux.faces),
             data.on_faces(flux.value, flux.faces).coefficient, load);
  }

  const Operator a = helmholtz(space, geometry, {k.coefficient, c.coefficient});
  return {mesh, std::move(numbering), geometry, {space, u}, load, ConjugateGradient(a, fixed)};
}

}  // namespace kiln::solve
