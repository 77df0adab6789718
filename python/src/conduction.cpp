// The model that `kiln solve` solves.
#include "kiln/model/conduction.hpp"

#include <nanobind/stl/tuple.h>

#include "bindings.hpp"
#include "kiln/write_file.hpp"

namespace kiln::python {
namespace {

using fe::Condition;
using fe::Conduction;
using Values = std::vector<std::pair<std::optional<std::string>, std::string>>;

void set_materials(Conduction& problem, const Values& diffusivity, const Values& reaction,
                   const Values& source) {
  for (const auto& [group, text] : diffusivity) problem.diffusivity.push_back({group, text});
  for (const auto& [group, text] : reaction) problem.reaction.push_back({group, text});
  for (const auto& [group, text] : source) problem.source.push_back({group, text});
}

/// The solution, the report as JSON, and why the solver failed if it did.
std::tuple<fe::Function, std::string, std::string> solve(Conduction problem,
                                                         const std::string& mesh,
                                                         const std::string& device,
                                                         const Comm& comm, nb::handle note) {
  problem.note = [note](const std::string& text) {
    const nb::gil_scoped_acquire locked;
    note(text_of(text));
  };
  problem.progress = [](std::string_view /*phase*/, double /*share*/) { check_signals(); };
  problem.solver.progress = [](const SolveResult& /*so_far*/) { check_signals(); };
  const nb::gil_scoped_release unlocked;
  const fe::ConductionResult result = fe::solve(problem, mesh, device, comm);
  return {result.u, result.report.json(), result.report.failure};
}

/// The values, points, connectivity, offsets, types and materials of VTK's cells.
nb::tuple grid_of(const fe::Function& u) {
  const VtkGrid grid = unlocked([&] { return fe::vtk_grid({{"u", u}}); });
  return nb::make_tuple(
      array_of<double>(grid.point_data.at(0).values), array_of<double>(grid.points, 3),
      array_of<std::int32_t>(grid.connectivity), array_of<std::int32_t>(grid.offsets),
      array_of<std::uint8_t>(grid.types),
      grid.has_materials ? nb::cast(array_of<std::int32_t>(grid.materials)) : nb::none());
}

}  // namespace

void bind_conduction(FormScope& scope) {
  nb::enum_<Condition::Kind>(scope, "ConditionKind")
      .value("neumann", Condition::Kind::neumann)
      .value("robin", Condition::Kind::robin)
      .value("dirichlet", Condition::Kind::dirichlet);
  nb::class_<Conduction>(scope, "Conduction")
      .def(nb::init<>())
      .def_rw("probes", &Conduction::probes)
      .def_rw("order", &Conduction::order)
      .def_rw("refinements", &Conduction::refinements)
      .def_rw("splits_cells", &Conduction::splits_cells)
      .def_rw("allows_cracks", &Conduction::allows_cracks)
      .def_rw("preconditioner", &Conduction::preconditioner)
      .def_rw("coarse_solver", &Conduction::coarse_solver)
      .def("set_materials", set_materials)
      .def("add_condition",
           [](Conduction& self, Condition::Kind kind, const std::string& group,
              const std::string& value, const std::string& transfer) {
             self.conditions.push_back({kind, group, value, transfer});
           })
      .def("set_exact", [](Conduction& self, const std::string& text) { self.exact = text; })
      .def(
          "set_limits",
          [](Conduction& self, std::optional<double> rtol, std::optional<std::int64_t> iterations) {
            self.solver.rtol = rtol.value_or(self.solver.rtol);
            self.solver.max_iterations = iterations.value_or(self.solver.max_iterations);
          },
          "rtol"_a.none(), "iterations"_a.none())
      .def("solve", solve);
  scope.def_static("grid_of", grid_of).def_static("check_writable", check_writable);
}

}  // namespace kiln::python
