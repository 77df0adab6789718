#include "solve/problem.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "cli/command.hpp"
#include "kiln/vectors.hpp"
#include "solve/memory.hpp"
#include "solve/refuse.hpp"

namespace kiln::solve {
namespace {

/// A crack is seldom meant, and insulates one side from the other.
void refuse_crack(const Mesh& mesh) {
  const std::optional<Face> face = find_crack(mesh);
  if (!face) return;
  Position centre{};
  centre[face->local / 2] = face->local % 2 == 0 ? -1 : 1;
  refuse(
      "the mesh touches or overlaps itself without being joined at {}, so nothing would flow "
      "across. Join the bodies before meshing, with BooleanFragments{{ {}{{:}}; Delete; }}{{}}, or "
      "merge nodes that coincide, with Coherence Mesh. If the crack is meant, add --allow-cracks",
      describe_place(mesh, face->element, mesh.position(face->element, centre)),
      mesh.dimension() == 3 ? "Volume" : "Surface");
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
  const Mesh whole = Mesh::open(problem.mesh).split();
  if (whole.dimension() < 2 || whole.space_dimension() > whole.dimension()) {
    refuse(
        "{}: the mesh is a curve, or a surface in three dimensions. For a solid, mesh with gmsh "
        "-3 and define a Physical Volume",
        problem.mesh);
  }
  if (counts.empty()) {
    check(whole.dimension(), whole.geometry_order(), whole.element_count());
    for (const std::string& note : whole.notes()) cli::note("kiln: note: " + note);
    if (!problem.allows_cracks) refuse_crack(whole);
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
  Joins joins = join_periodic_faces(mesh, conditions);
  const Material k(problem.diffusivity, Range::not_negative, mesh, data);
  const Material c(problem.reaction, Range::not_negative, mesh, data);
  const Material f(problem.source, Range::finite, mesh, data);
  FloatingParts floating(mesh, joins.faces, find_anchors(mesh, conditions, k, c, data));
  if (problem.exact) (void)data.on_elements(*problem.exact, Range::finite);
  return {mesh,
          geometry,
          std::move(conditions),
          std::move(joins),
          k,
          f,
          coefficients_of(k, c, f, geometry.space),
          std::move(floating)};
}

/// For each node on the elements' surfaces, its Dirichlet value or NaN. Where faces meet, the
/// stronger condition comes later and so has the node.
std::vector<double> dirichlet_values(const Model& model, const Level& level,
                                     const DataChecker& data) {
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
  for (std::size_t node = 0; node < surface.size(); ++node) {
    if (strength[node] < strongest[node]) surface[node] = -std::numeric_limits<double>::max();
  }
  combine_on_surfaces(level.space, surface, Comm::Op::max);
  for (std::size_t node = 0; node < surface.size(); ++node) {
    if (strongest[node] < 0) surface[node] = NAN;
  }
  return surface;
}

/// Among the values that the boundary holds u to, the nearest to zero.
double choose_datum(const Model& model, std::span<const double> dirichlet,
                    const DataChecker& data) {
  if (!model.floating.empty()) return 0;
  double least = HUGE_VAL, greatest = -HUGE_VAL;
  const auto include = [&](double value) {
    if (!std::isfinite(value)) return;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  };
  std::ranges::for_each(dirichlet, include);
  least = model.mesh.comm().min(least);
  greatest = model.mesh.comm().max(greatest);
  if (least > greatest && model.coefficients.reaction == Coefficient(0.0)) {
    for (const Condition& film : model.conditions) {
      if (!film.is_film()) continue;
      if (film.value.depends_on_position || film.transfer.depends_on_position) return 0;
      include(data.constant(film.value, Range::finite) /
              data.constant(film.transfer, Range::finite));
    }
  }
  return least > greatest ? 0 : std::clamp(0.0, least, greatest);
}

Buffer<double> zeros_for(const Space& space) {
  Buffer<double> vector = space.device().allocate<double>(space.size());
  vector.zero();
  return vector;
}

/// Takes from `load` what the term (c u, v) gives for u = datum.
void subtract_datum(double datum, const Space& space, const Function& geometry,
                    const std::optional<Function>& parameters, const Coefficient& c,
                    const Buffer<double>& load) {
  if (datum == 0 || c == Coefficient(0.0)) return;
  const Buffer<double> unit = zeros_for(space);
  add_load(space, geometry, parameters, c, unit);
  VectorKernels(space.device()).axpy(-datum, unit, load);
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

/// Adds g - h datum.
void add_flux(const Condition& flux, double datum, const Model& model, const Space& space,
              const DataChecker& data, const Buffer<double>& load) {
  if (flux.value.number == 0.0 && (datum == 0 || !flux.is_film())) return;
  const Space faces = space.on_faces(flux.faces);
  const Function geometry = model.geometry.on_faces(flux.faces);
  const Coefficient g = data.on_faces(flux.value, Range::finite, flux.faces).coefficient;
  if (flux.value.depends_on_position || flux.transfer.depends_on_position) {
    add_load(faces, geometry, g, load);
    subtract_datum(datum, faces, geometry, std::nullopt, coefficient_of(flux.transfer), load);
  } else {
    const double h = data.constant(flux.transfer, Range::finite);
    add_load(faces, geometry, std::fma(-h, datum, std::get<double>(g)), load);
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
  std::vector<double> given = dirichlet_values(model, level, data);
  const double datum = choose_datum(model, given, data);
  std::ranges::replace_if(
      given, [](double value) { return std::isnan(value); }, datum);
  const Buffer<double> load = zeros_for(level.space);
  add_source(model, level.space, data, load);
  subtract_datum(datum, level.space, model.geometry, model.coefficients.parameters,
                 model.coefficients.reaction, load);
  const std::vector<double> source =
      model.floating.empty() ? std::vector<double>() : load.download();
  const bool has_films = std::ranges::any_of(model.conditions, &Condition::is_film);
  const Buffer<double> film_load = has_films ? zeros_for(level.space) : Buffer<double>();
  for (const Condition& condition : model.conditions) {
    if (condition.kind == ConditionKind::dirichlet) continue;
    add_flux(condition, datum, model, level.space, data, condition.is_film() ? film_load : load);
  }
  std::optional<double> imbalance;
  if (!model.floating.empty()) {
    imbalance = model.floating.balance(level.numbering, level.space, model.geometry, source,
                                       film_load, load);
  }

  ConjugateGradient solver = make_solver(model, level, problem.preconditioning);
  const double volume = integrate(model.geometry, 1.0);
  return {std::move(model),  std::move(level),  volume,   datum, std::move(given), load, film_load,
          std::move(solver), std::move(probes), imbalance};
}

}  // namespace kiln::solve
