#include "model/system.hpp"

#include <algorithm>
#include <cmath>

#include "kiln/vectors.hpp"
#include "solvers/multigrid/from_form.hpp"

namespace kiln::model {
namespace {

using fe::Expr;
using fe::Form;

fe::Measure faces_of(const Wall& wall, const Model& model) {
  return fe::ds(wall.region).with_rule(model.degree);
}

Form inner_form(const Model& model) {
  const Expr u = trial(model.space), v = test(model.space);
  const bool is_plain = model.reaction.is_zero() && !model.diffusivity.depends_on_position();
  return (model.diffusivity.coefficient() * dot(grad(u), grad(v)) +
          model.reaction.coefficient() * u * v) *
         (is_plain ? fe::dx : fe::dx.with_rule(model.degree));
}

Form film_form(const Model& model) {
  Form form;
  for (const Wall& wall : model.walls) {
    if (!wall.is_film()) continue;
    form = form + wall.transfer.coefficient() * trial(model.space) * test(model.space) *
                      faces_of(wall, model);
  }
  return form;
}

/// The datum as a constant of a form, unless it is zero.
Expr shift_by(double datum) { return datum == 0 ? Expr(0) : fe::Constant(datum); }

Form source_form(const Model& model, double datum) {
  if (model.source.is_zero() && (datum == 0 || model.reaction.is_zero())) return {};
  return (model.source.coefficient() - model.reaction.coefficient() * shift_by(datum)) *
         test(model.space) * fe::dx.with_rule(model.degree);
}

/// G - H datum, on the Robin or on the Neumann faces.
Form flux_form(const Model& model, double datum, bool of_films) {
  Form form;
  for (const Wall& wall : model.walls) {
    if (wall.is_dirichlet() || wall.is_film() != of_films) continue;
    if (wall.value.number == 0.0 && (datum == 0 || !of_films)) continue;
    const Expr flux =
        wall.value.number && wall.transfer.number
            ? fe::Constant(std::fma(-*wall.transfer.number, datum, *wall.value.number))
            : wall.value.coefficient() - wall.transfer.coefficient() * shift_by(datum);
    form = form + flux * test(model.space) * faces_of(wall, model);
  }
  return form;
}

Buffer<double> load_of(const Form& form, const Model& model) {
  return form.integrals().empty() ? fe::Function(model.space).values()
                                  : Buffer<double>(assemble(form));
}

fe::Constraints constraints_of(const Model& model) {
  std::vector<fe::Dirichlet> conditions;
  for (const Wall& wall : model.walls) {
    if (wall.is_dirichlet()) conditions.emplace_back(model.space, wall.value.value, wall.region);
  }
  if (!model.floating.empty()) {
    conditions.emplace_back(model.space, 0, model.floating.pinned_vertices());
  }
  return {model.space, conditions};
}

/// Among the values that the boundary holds u to, the nearest to zero.
double choose_datum(const Model& model, std::span<const double> given) {
  if (!model.floating.empty()) return 0;
  double least = HUGE_VAL, greatest = -HUGE_VAL;
  const auto include = [&](double value) {
    if (!std::isfinite(value)) return;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  };
  std::ranges::for_each(given, include);
  least = model.mesh.comm().min(least);
  greatest = model.mesh.comm().max(greatest);
  if (least > greatest && model.reaction.is_zero()) {
    for (const Wall& film : model.walls) {
      if (!film.is_film()) continue;
      if (!film.value.number || !film.transfer.number) return 0;
      include(*film.value.number / *film.transfer.number);
    }
  }
  return least > greatest ? 0 : std::clamp(0.0, least, greatest);
}

/// Of the source and the Neumann faces.
Buffer<double> main_load(const Model& model, double datum) {
  Buffer<double> load = load_of(source_form(model, datum) + flux_form(model, datum, false), model);
  // A source that varies is evaluated once: it is searched for a fault only if the load shows one.
  if (model.source.depends_on_position() &&
      !std::isfinite(VectorKernels(model.space.device()).norm(load))) {
    (void)model.source.check(model.degree);
  }
  return load;
}

ConjugateGradient make_solver(const fe::Conduction& problem, const solvers::AwaitedMatrix& a,
                              const fe::Constraints& constraints) {
  if (problem.preconditioner != "multigrid") {
    return ConjugateGradient(
        a.get(), constraints.fixed(),
        problem.preconditioner == "jacobi" ? Preconditioner::jacobi : Preconditioner::none);
  }
  MultigridOptions options;
  if (problem.coarse_solver == "hypre") options.coarse_solver = CoarseSolver::hypre;
  const Multigrid cycle = multigrid_of(a, constraints, options);
  return {a.get(), constraints.fixed(), cycle};
}

}  // namespace

Held::Held(const Model& model)
    : constraints(constraints_of(model)), nodes(model.space.device().upload(constraints.fixed())) {
  const Buffer<double> u = model.space.device().allocate<double>(model.space.vector_size());
  constraints.impose(u);
  given = model.passes.pick(u, nodes);
  datum = choose_datum(model, given);
}

System discretise(const fe::Conduction& problem, const Model& model, const Held& held,
                  const StartPhase& start) {
  const Form inner = inner_form(model), films = film_form(model), whole = inner + films;
  const bool has_films = !films.integrals().empty();
  const double datum = held.datum;
  const auto matrix = [&](const Form& form) {
    return model.tasks.start([form] { return fe::Matrix(form); });
  };
  const auto a = matrix(whole);
  const auto load = model.tasks.start([&] { return main_load(model, datum); });
  const auto film_load = model.tasks.start(
      [&] { return has_films ? load_of(flux_form(model, datum, true), model) : Buffer<double>(); });
  const auto of_cells = has_films ? matrix(inner) : a, of_films = has_films ? matrix(films) : a;
  // hypre starts MPI, which belongs to the calling thread.
  const solvers::Tasks tasks = problem.coarse_solver == "hypre" ? solvers::Tasks() : model.tasks;
  const auto solver = tasks.start([&] {
    return make_solver(problem, {whole, {}, [a] { return a.get(); }}, held.constraints);
  });
  a.get();

  start("load");
  load.get();
  film_load.get();
  std::optional<double> imbalance;
  if (!model.floating.empty()) {
    imbalance = model.floating.balance(load_of(source_form(model, datum), model).download(),
                                       film_load.get(), load.get());
  }

  start("preconditioner");
  return {of_cells.get().engine(),
          has_films ? std::optional(of_films.get().engine()) : std::nullopt,
          load.get(),
          film_load.get(),
          solver.get(),
          imbalance};
}

}  // namespace kiln::model
