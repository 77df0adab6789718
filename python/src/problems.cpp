// Assembly, and the solvers over forms.
#include "kiln/solvers/problems.hpp"

#include <nanobind/stl/tuple.h>

#include <algorithm>

#include "bindings.hpp"
#include "kiln/solvers/eigenpairs.hpp"
#include "kiln/vectors.hpp"

namespace kiln::python {
namespace {

using fe::Form;
using fe::Report;
using fe::SolverOptions;
using Conditions = std::vector<fe::Dirichlet>;
using Dictionary = nb::typed<nb::dict, nb::str, nb::any>;

Dictionary dictionary_of(const Report& report) {
  return nb::cast<Dictionary>(nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(
      "method"_a = report.method, "converged"_a = report.converged,
      "iterations"_a = report.iterations, "newton_iterations"_a = report.newton_iterations,
      "load_steps"_a = report.load_steps, "null_dimension"_a = report.null_dimension,
      "initial_residual"_a = report.initial_residual, "residual"_a = report.residual,
      "setup_seconds"_a = report.setup_seconds, "solve_seconds"_a = report.solve_seconds));
}

template <class Solve>
Dictionary report_of(const Solve& solve) {
  return dictionary_of(unlocked(solve));
}

/// Ctrl-C ends a solve with these options, and `listener` hears of its progress unless it is None.
SolverOptions options_for(nb::handle listener) {
  // The library copies and drops the options without the GIL.
  const std::shared_ptr<PyObject> held(listener.inc_ref().ptr(), [](PyObject* object) {
    if (!nb::is_alive()) return;
    const nb::gil_scoped_acquire locked;
    Py_DECREF(object);
  });
  return {.progress = [held](const Report& so_far) {
    check_signals();
    const nb::gil_scoped_acquire locked;
    if (held.get() != Py_None) nb::handle(held.get())(dictionary_of(so_far));
  }};
}

fe::Dirichlet make_condition(const fe::FunctionSpace& space, const fe::Expr& value,
                             const std::variant<std::string, Region>& place, bool is_normal) {
  return std::visit(
      [&](const auto& where) {
        return is_normal ? fe::Dirichlet::normal(space, value, where)
                         : fe::Dirichlet(space, value, where);
      },
      place);
}

void apply_matrix(const fe::Matrix& a, nb::handle x, nb::handle y) {
  Loan loan(a.test_space().device());
  const Memory input = loan.borrow(x, false, input_components(a.engine()));
  const Memory output = loan.borrow(y, true, output_components(a.engine()));
  unlocked([&] { a.apply(input, output); });
}

void bind_assembly(FormScope& scope) {
  nb::enum_<fe::Storage>(scope, "Storage")
      .value("automatic", fe::Storage::automatic)
      .value("linearisation", fe::Storage::linearisation)
      .value("intermediates", fe::Storage::intermediates)
      .value("nothing", fe::Storage::nothing);
  nb::class_<fe::Functional>(scope, "Functional")
      .def(nb::init<const Form&>(), Unlocked())
      .def("__call__", &fe::Functional::operator(), Unlocked());
  nb::class_<fe::Load>(scope, "Load")
      .def(nb::init<const Form&>(), Unlocked())
      .def(
          "__call__",
          [](const fe::Load& self) {
            Memory vector = self.space().device().allocate<double>(self.space().vector_size());
            self(vector);
            return vector;
          },
          Unlocked());
  nb::class_<fe::Matrix>(scope, "Matrix")
      .def(nb::new_([](const Form& form, fe::Storage storage) {
        return unlocked([&] { return fe::Matrix(form, {.storage = storage}); });
      }))
      .def("apply", apply_matrix)
      .def("update", &fe::Matrix::update, Unlocked())
      .def("diagonal", &fe::Matrix::diagonal, Unlocked())
      .def("transposed", &fe::Matrix::transposed, Unlocked())
      .def("block", &fe::Matrix::block, Unlocked())
      .def("is_symmetric", &fe::Matrix::is_symmetric, Unlocked())
      .def("explain", &fe::Matrix::explain, Unlocked())
      .def("sparse", [](const fe::Matrix& self) {
        const Sparse a = unlocked([&] { return self.sparse(); });
        return std::tuple(array_of<double>(a.values), array_of<std::int32_t>(a.columns),
                          array_of<std::int64_t>(a.starts));
      });
}

void bind_options(FormScope& scope) {
  nb::enum_<fe::Solver>(scope, "Solver")
      .value("automatic", fe::Solver::automatic)
      .value("direct", fe::Solver::direct)
      .value("iterative", fe::Solver::iterative)
      .value("cg", fe::Solver::cg)
      .value("minres", fe::Solver::minres)
      .value("gmres", fe::Solver::gmres);
  nb::enum_<fe::Preconditioning>(scope, "Preconditioning")
      .value("automatic", fe::Preconditioning::automatic)
      .value("none", fe::Preconditioning::none)
      .value("jacobi", fe::Preconditioning::jacobi);
  nb::enum_<TimeScheme>(scope, "TimeScheme")
      .value("backward_euler", TimeScheme::backward_euler)
      .value("bdf2", TimeScheme::bdf2);
  nb::class_<SolverOptions>(scope, "SolverOptions")
      .def(nb::new_(&options_for), "listener"_a.none())
      .def_rw("rtol", &SolverOptions::rtol)
      .def_rw("atol", &SolverOptions::atol)
      .def_rw("max_iterations", &SolverOptions::max_iterations)
      .def_rw("max_newton_iterations", &SolverOptions::max_newton_iterations)
      .def_rw("solver", &SolverOptions::solver)
      .def_rw("preconditioner", &SolverOptions::preconditioner)
      .def_rw("preconditioner_form", &SolverOptions::preconditioner_form);
  nb::class_<fe::Dirichlet>(scope, "Dirichlet").def(nb::new_(&make_condition));
}

template <class Problem>
Dictionary solve_adjoint(const Problem& problem, const Memory& load, const fe::Function& z) {
  return report_of([&] { return problem.solve_adjoint(load, z); });
}

bool is_zero(const fe::Expr& value) { return as_number(inner(value, value)) == 0; }

/// What gradients are made of, beside forms and `solve_adjoint`.
void bind_gradients(FormScope& scope) {
  nb::class_<fe::Constraints>(scope, "Constraints")
      .def(nb::init<const fe::FunctionSpace&, Conditions>(), Unlocked())
      .def(
          "impose",
          [](const fe::Constraints& self, const Memory& values) {
            self.to_axes(values);
            self.impose(values);
            self.from_axes(values);
          },
          Unlocked());
  nb::class_<VectorKernels>(scope, "VectorKernels")
      .def(nb::init<const Device&>())
      .def("axpy", &VectorKernels::axpy, Unlocked());
  scope.def_static("is_zero", is_zero).def_static("is_zero", [](const Form& form) {
    return std::ranges::all_of(form.integrals(), is_zero, &fe::Integral::integrand);
  });
}

}  // namespace

void bind_problems(FormScope& scope) {
  bind_assembly(scope);
  bind_options(scope);
  bind_gradients(scope);
  nb::class_<fe::LinearProblem>(scope, "LinearProblem")
      .def(nb::new_([](const Form& a, const Form& load, const Conditions& fixed,
                       const SolverOptions& options) {
        return unlocked([&] { return fe::LinearProblem(a == load, fixed, options); });
      }))
      .def(
          "solve",
          [](const fe::LinearProblem& self, const std::optional<Memory>& load,
             const fe::Function& u) {
            return report_of([&] { return load ? self.solve(*load, u) : self.solve(u); });
          },
          "load"_a.none(), "u"_a)
      .def("solve_adjoint", solve_adjoint<fe::LinearProblem>)
      .def("matrix", &fe::LinearProblem::matrix, nb::rv_policy::copy);
  nb::class_<fe::NonlinearProblem>(scope, "NonlinearProblem")
      .def(nb::new_([](const Form& f, const fe::Function& u, const Conditions& fixed,
                       const SolverOptions& options) {
        return unlocked([&] { return fe::NonlinearProblem(f == 0, u, fixed, options); });
      }))
      .def("solve",
           [](const fe::NonlinearProblem& self) { return report_of([&] { return self.solve(); }); })
      .def("solve_adjoint", solve_adjoint<fe::NonlinearProblem>);
  nb::class_<fe::TransientProblem>(scope, "TransientProblem")
      .def(nb::new_([](const Form& f, const fe::Function& u, const fe::Function& rate,
                       const fe::Constant& time, const Conditions& fixed, TimeScheme scheme,
                       const SolverOptions& options) {
        return unlocked(
            [&] { return fe::TransientProblem(f == 0, u, rate, time, fixed, scheme, options); });
      }))
      .def("advance", [](const fe::TransientProblem& self, double step) {
        return report_of([&] { return self.advance(step); });
      });
  scope.def_static("eigenpairs", [](const Form& a, const Form& m, int count,
                                    const Conditions& fixed, const SolverOptions& options) {
    const fe::Eigenpairs pairs =
        unlocked([&] { return fe::eigenpairs(a, m, count, fixed, options); });
    return std::tuple(pairs.values, pairs.functions, dictionary_of(pairs.report));
  });
}

}  // namespace kiln::python
