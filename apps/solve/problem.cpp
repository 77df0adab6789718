#include "solve/problem.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "cli/command.hpp"
#include "solve/memory.hpp"
#include "solve/refuse.hpp"

namespace kiln::solve {
namespace {

/// A crack is legal, but seldom meant.
void note_crack(const Mesh& mesh) {
  const std::optional<Face> face = find_crack(mesh);
  if (!face) return;
  Position centre{};
  centre[face->local / 2] = face->local % 2 == 0 ? -1 : 1;
  cli::note(fmt::format(
      "kiln: note: the mesh touches itself without being joined at {}, so that is boundary. To "
      "join volumes, use Gmsh's BooleanFragments or Coherence",
      describe_place(mesh, face->element, mesh.position(face->element, centre))));
}

Mesh open_if_it_fits(const Device& device, const Problem& problem) {
  const Comm world = Comm::world();
  const auto is_constant = [](const std::vector<Piece>& pieces) {
    return pieces.size() == 1 && !pieces[0].value.depends_on_position;
  };
  const auto check = [&](int dimension, int geometry_order, double elements) {
    check_memory(device, {dimension, geometry_order,
                          std::ldexp(elements, dimension * problem.refinements) / world.size(),
                          problem.order,
                          problem.reaction.size() > 1 || problem.reaction[0].value.number != 0.0,
                          is_constant(problem.diffusivity) && is_constant(problem.reaction),
                          problem.preconditioning.is_multigrid()});
  };
  const std::vector<std::int64_t> counts = box_counts(problem.mesh);
  if (!counts.empty()) {
    check(static_cast<int>(counts.size()), 1,
          std::accumulate(counts.begin(), counts.end(), 1.0, std::multiplies<double>()));
    if (problem.refinements == 0) return Mesh::open(problem.mesh, world);
  }
  if (world.rank() != 0) return Mesh::box(1, 1).partitioned(world, problem.refinements);
  const Mesh whole = Mesh::open(problem.mesh);
  if (counts.empty()) {
    check(whole.dimension(), whole.geometry_order(), whole.element_count());
    note_crack(whole);
  }
  return whole.partitioned(world, problem.refinements);
}

/// For each element, whether a reaction or a condition in it rules out adding a constant to u.
std::vector<bool> find_anchors(const Mesh& mesh, const std::vector<Condition>& conditions,
                               const Material& k, const Material& c, const DataChecker& data) {
  const std::vector<bool> diffuses = k.check(data);
  std::vector<bool> anchors = c.check(data);
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    if (diffuses[element] || anchors[element]) continue;
    refuse("the problem is singular: --diffusivity and --reaction are both zero around {}",
           describe_place(mesh, element, mesh.position(element, {})));
  }
  for (const Condition& condition : conditions) {
    if (condition.kind == ConditionKind::neumann) continue;
    const std::vector<bool> holds =
        condition.kind == ConditionKind::dirichlet
            ? std::vector(condition.faces.size(), true)
            : data.on_faces(condition.transfer, Range::not_negative, condition.faces).positive;
    for (std::size_t i = 0; i < holds.size(); ++i) {
      if (holds[i]) anchors[condition.faces[i].element] = true;
    }
  }
  return anchors;
}

Model make_model(const Mesh& mesh, const Function& geometry, const Problem& problem) {
  const DataChecker data(mesh, geometry);
  std::vector<Condition> conditions = assign_faces(problem.conditions, mesh);
  const Material k(problem.diffusivity, Range::not_negative, mesh, data);
  const Material c(problem.reaction, Range::not_negative, mesh, data);
  const Material f(problem.source, Range::finite, mesh, data);
  FloatingParts floating(mesh, find_anchors(mesh, conditions, k, c, data));
  if (problem.exact) (void)data.on_elements(*problem.exact, Range::finite);
  return {mesh,
          geometry,
          std::move(conditions),
          k,
          f,
          coefficients_of(k, c, f, geometry.space),
          std::move(floating)};
}

/// The Dirichlet values, and zero elsewhere. Where faces meet, the stronger condition comes later
/// and so has the node.
Buffer<double> first_guess(const Model& model, const Level& level, const DataChecker& data) {
  std::vector<double> surface(level.numbering.interior_start);
  std::vector<double> strength(surface.size(), -1);
  for (const Condition& condition : model.conditions) {
    if (condition.kind != ConditionKind::dirichlet) continue;
    const auto nodes = nodes_on(condition.faces, model.mesh.dimension(), level.numbering);
    const auto values =
        data.values_on_faces(condition.value, condition.faces, level.space.basis().nodes());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      surface[nodes[i]] = values[i];
      strength[nodes[i]] = static_cast<double>(&condition - model.conditions.data());
    }
  }
  std::vector<double> strongest = strength;
  combine_on_surfaces(level.space, strongest, Comm::Op::max);
  for (const std::int32_t node : level.space.gather_scatter().shared()) {
    if (strength[node] < strongest[node]) surface[node] = -std::numeric_limits<double>::max();
  }
  combine_on_surfaces(level.space, surface, Comm::Op::max);
  Buffer<double> u = level.space.device().allocate<double>(level.space.size());
  u.zero();
  u.write(surface);
  return u;
}

/// A source that varies is evaluated once: it is searched for a fault only if the load shows one.
void add_source(const Model& model, const Space& space, const DataChecker& data,
                const Buffer<double>& load) {
  if (model.coefficients.source == Coefficient(0.0)) return;
  add_load(space, model.geometry, model.coefficients.parameters, model.coefficients.source, load);
  if (!model.source.depends_on_position()) return;
  const std::vector<double> values = load.download();
  if (std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return;
  (void)model.source.check(data);
}

void add_fluxes(const Model& model, const Space& space, const DataChecker& data,
                const Buffer<double>& load) {
  for (const Condition& flux : model.conditions) {
    if (flux.kind == ConditionKind::dirichlet || flux.value.number == 0.0) continue;
    add_load(space.on_faces(flux.faces), model.geometry.on_faces(flux.faces),
             data.on_faces(flux.value, Range::finite, flux.faces).coefficient, load);
  }
}

}  // namespace

System discretise(const Device& device, const Problem& problem) {
  const Mesh mesh = open_if_it_fits(device, problem);
  std::vector<Probe> probes = locate_probes(problem.probes, mesh);
  const Quadrature rule = Quadrature::gauss(problem.order + 2);
  Model model = make_model(mesh, coordinates(device, mesh, rule), problem);
  Level level = model.level(problem.order, rule);

  const DataChecker data(mesh, model.geometry);
  const Function solution{level.space, first_guess(model, level, data)};
  const Buffer<double> load = device.allocate<double>(level.space.size());
  load.zero();
  add_source(model, level.space, data, load);
  const std::vector<double> source =
      model.floating.empty() ? std::vector<double>() : load.download();
  add_fluxes(model, level.space, data, load);
  std::optional<double> imbalance;
  if (!model.floating.empty()) {
    imbalance = model.floating.balance(level.numbering, level.space, model.geometry, source, load);
  }

  ConjugateGradient solver = make_solver(model, level, problem.preconditioning);
  return {std::move(model),  std::move(level),  solution, load,
          std::move(solver), std::move(probes), imbalance};
}

}  // namespace kiln::solve
