// Linear and nonlinear solvers.
#include <fmt/core.h>
#include <nanobind/stl/tuple.h>

#include "bindings.hpp"
#include "kiln/cg.hpp"
#include "kiln/gmres.hpp"
#include "kiln/multigrid.hpp"
#include "kiln/newton.hpp"

namespace kiln::python {
namespace {

constexpr auto interruptible = [](const auto& /*so_far*/) { check_signals(); };

/// Runs `solve` without the GIL, and raises unless it converges.
template <class Solve>
auto converged_result(const Solve& solve) {
  const auto result = unlocked(solve);
  if (!result.converged()) raise_unsolved(nb::cast(result, nb::rv_policy::copy));
  return result;
}

/// A solver, and the operator whose vectors it takes.
template <class Method>
struct Solver {
  Operator a;
  Method method;
};

using AnyPreconditioner = std::variant<std::string, LinearOperator>;

template <class Method, class... Rest>
Solver<Method> make_solver(const Operator& a, nb::handle fixed, const AnyPreconditioner& wanted,
                           Rest... rest) {
  const std::vector<std::int32_t> entries = indices_from(fixed);
  const nb::gil_scoped_release unlocked;
  if (const auto* given = std::get_if<LinearOperator>(&wanted)) {
    return {a, Method(a, entries, *given, rest...)};
  }
  const auto& name = std::get<std::string>(wanted);
  if (name != "jacobi" && name != "none") {
    refuse(fmt::format("a preconditioner is 'jacobi', 'none' or a Preconditioner, not '{}'", name));
  }
  return {a, Method(a, entries, name == "none" ? Preconditioner::none : Preconditioner::jacobi,
                    rest...)};
}

template <class Method>
nb::class_<Solver<Method>> bind_krylov(nb::module_& module, const char* name, const char* summary) {
  return nb::class_<Solver<Method>>(module, name, summary)
      .def(
          "solve",
          [](const Solver<Method>& self, nb::handle b, nb::handle x, double rtol,
             std::int64_t max_iterations, double atol) {
            Loan loan(self.a.device());
            const Memory load = loan.borrow(b, false, output_components(self.a));
            const Memory solution = loan.borrow(x, true, input_components(self.a));
            return converged_result([&] {
              return self.method.solve(load, solution, {rtol, max_iterations, interruptible, atol});
            });
          },
          "b"_a, "x"_a, "rtol"_a = SolveOptions().rtol,
          "max_iterations"_a = SolveOptions().max_iterations, "atol"_a = SolveOptions().atol,
          "Solves A x = b in place, starting from x. The fixed entries keep their values. "
          "Raises SolveError if it does not converge.");
}

template <class Result>
nb::class_<Result> bind_result(nb::module_& module, const char* name) {
  return nb::class_<Result>(module, name, "How a solve ended.")
      .def_prop_ro("converged", &Result::converged)
      .def("__bool__", &Result::converged)
      .def_ro("status", &Result::status)
      .def_ro("iterations", &Result::iterations)
      .def_ro("initial_residual", &Result::initial_residual)
      .def_ro("residual", &Result::residual)
      .def("__repr__", [](const Result& self) {
        return fmt::format("<{} after {} iterations, residual {:.3g}>",
                           nb::str(nb::cast(self.status).attr("name")).c_str(), self.iterations,
                           self.residual);
      });
}

LinearOperator multigrid(int order, const nb::callable& levels) {
  const nb::gil_scoped_release unlocked;
  return Multigrid(order, [&](int level_order, const Quadrature& rule, Precision precision) {
    const nb::gil_scoped_acquire locked;
    std::tuple<const MeshSpace*, const Operator*, nb::object> parts;
    const nb::object level = levels(level_order, Quadrature(rule), dtype_of(precision));
    const auto& [space, a, fixed] = parts;
    if (!nb::try_cast(level, parts) || space == nullptr || a == nullptr) {
      refuse("`levels` must return (space, operator, fixed)");
    }
    return MultigridLevel{space->space, *a, indices_from(fixed)};
  });
}

Solver<Newton> make_newton(const Operator& residual, nb::handle fixed, bool is_direct) {
  return {residual,
          Newton(residual, indices_from(fixed), is_direct ? sparse_lu : point_block_jacobi)};
}

NewtonResult solve_nonlinear(const Solver<Newton>& self, nb::handle u, double rtol, double atol,
                             int max_iterations) {
  Loan loan(self.a.device());
  const Memory solution = loan.borrow(u, true, input_components(self.a));
  return converged_result([&] {
    return self.method.solve(
        solution,
        {.rtol = rtol, .atol = atol, .max_iterations = max_iterations, .progress = interruptible});
  });
}

void bind_newton(nb::module_& module) {
  nb::enum_<NewtonStatus>(module, "NewtonStatus")
      .value("converged", NewtonStatus::converged)
      .value("iteration_limit", NewtonStatus::iteration_limit)
      .value("no_descent", NewtonStatus::no_descent)
      .value("not_finite", NewtonStatus::not_finite);
  bind_result<NewtonResult>(module, "NewtonResult");
  const NewtonOptions defaults;
  nb::class_<Solver<Newton>>(module, "Newton", "Solves residual(u) = 0, with a derived Jacobian.")
      .def(nb::new_(&make_newton), "residual"_a, "fixed"_a = nb::tuple(), "direct"_a = false,
           "GMRES is preconditioned by point-block Jacobi, or with `direct` by a sparse LU on the "
           "host.")
      .def("solve", solve_nonlinear, "u"_a, "rtol"_a = defaults.rtol, "atol"_a = defaults.atol,
           "max_iterations"_a = defaults.max_iterations,
           "Starts from u, and leaves the best iterate there. Raises SolveError if it does not "
           "converge.");
}

}  // namespace

void bind_solvers(nb::module_& module) {
  bind_newton(module);
  nb::enum_<SolveStatus>(module, "SolveStatus")
      .value("converged", SolveStatus::converged)
      .value("iteration_limit", SolveStatus::iteration_limit)
      .value("not_positive_definite", SolveStatus::not_positive_definite)
      .value("not_finite", SolveStatus::not_finite)
      .value("stagnated", SolveStatus::stagnated);
  bind_result<SolveResult>(module, "SolveResult");
  const nb::class_<LinearOperator> preconditioner(module, "Preconditioner",
                                                  "An approximate inverse, for a solver.");
  module.def("multigrid", multigrid, "order"_a, "levels"_a,
             "A V-cycle over the order. `levels(order, rule, dtype)` discretises the problem, and "
             "returns (space, operator, fixed).");

  bind_krylov<ConjugateGradient>(module, "ConjugateGradient",
                                 "For symmetric positive definite operators.")
      .def(nb::new_(&make_solver<ConjugateGradient>), "a"_a, "fixed"_a = nb::tuple(),
           "preconditioner"_a = "jacobi");
  bind_krylov<Gmres>(module, "Gmres", "Restarted flexible GMRES, for any nonsingular operator.")
      .def(nb::new_(&make_solver<Gmres, int>), "a"_a, "fixed"_a = nb::tuple(),
           "preconditioner"_a = "none", "restart"_a = 30);
}

}  // namespace kiln::python
