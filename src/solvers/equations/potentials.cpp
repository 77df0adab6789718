#include "solvers/equations/potentials.hpp"

#include "solvers/equations/de_rham.hpp"
#include "solvers/equations/linear_solver.hpp"
#include "solvers/equations/terms.hpp"

namespace kiln::solvers {
namespace {

System on_potentials(const System& mass) {
  const fe::FunctionSpace &space = mass.space(), potentials = potentials_of(space);
  return {replace(mass.form(), {{test(space), field_of(test(potentials), space)},
                                {trial(space), field_of(trial(potentials), space)}}),
          potentials, mass.conditions_on(potentials)};
}

}  // namespace

bool has_null_fields(const System& system) {
  return system.field_count() == 1 && system.layout().map->has_rows() &&
         !is_mass_like(system.form()) && is_zero(value_terms(system.form()));
}

Potentials::Potentials(const System& mass, bool may_factorise)
    : mass_(mass),
      laplacian_(on_potentials(mass)),
      derivative_(interpolation(laplacian_, mass)),
      field_(mass.zeros()),
      load_(mass.zeros()) {
  const bool is_direct = may_factorise && prefers_direct(laplacian_, true);
  solver_ = std::make_shared<LinearSolver>(
      laplacian_,
      fe::SolverOptions{.solver = is_direct ? fe::Solver::direct : fe::Solver::iterative});
  solver_->update();
}

void Potentials::match(const Memory& load, double rtol) const {
  const Memory b = laplacian_.zeros(), potential = laplacian_.zeros();
  derivative_.transposed().apply(load, b);
  fe::Report unused;
  // The derivative's entries are about 1, so that is where rounding starts.
  solver_->solve(b, potential, {.rtol = rtol, .atol = 1e-14 * mass_.unknowns().norm(load)}, unused);
  derivative_.apply(potential, field_);
}

void Potentials::remove(const Memory& values, double rtol) const {
  mass_.a().apply(values, load_);
  match(load_, rtol);
  mass_.unknowns().add(std::vector{-1.0}, {&field_, 1}, values);
}

double Potentials::balance(const Memory& load) const {
  const double before = mass_.unknowns().norm(load);
  match(load, 1e-12);
  mass_.a().apply(field_, load_);
  mass_.unknowns().add(std::vector{-1.0}, {&load_, 1}, load);
  return before > 0 ? mass_.unknowns().norm(load_) / before : 0;
}

}  // namespace kiln::solvers
