#include "solve/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cli/json_report.hpp"

namespace kiln::solve {

double relative_residual(const SolveResult& state) {
  return state.initial_residual == 0 ? 0 : state.residual / state.initial_residual;
}

Report measure(const Problem& problem, const System& system, const Solution& solution) {
  const std::vector<double>& u = solution.u;
  const Model& model = system.model;
  const Level& level = system.level;
  const Comm& comm = model.mesh.comm();
  Report report{level.space.device().name(),
                comm.size(),
                problem.order,
                model.mesh.whole_element_count(),
                level.space.gather_scatter().count_unknowns(u.size()),
                system.volume,
                solution.result};
  report.least = comm.min(u.empty() ? INFINITY : *std::min_element(u.begin(), u.end()));
  report.greatest = comm.max(u.empty() ? -INFINITY : *std::max_element(u.begin(), u.end()));
  if (problem.exact) {
    const std::string squared_error = fmt::format("pow(u - ({}), 2.0)", problem.exact->code);
    report.l2_error = std::sqrt(integrate(
        model.geometry, Function{level.space, level.space.device().upload(u)}, squared_error));
  }
  report.imbalance = system.imbalance;
  report.periodic = model.joins.pairs;
  report.fluxes = solution.fluxes;
  report.flux_error = solution.flux_error;
  for (const Probe& probe : system.probes) {
    const std::vector<double>& nodes = level.space.basis().nodes();
    const double value =
        probe.location ? value_at(model.mesh, level.numbering, nodes, u, *probe.location) : 0;
    report.probes.push_back({probe.coordinates, comm.sum(value)});
  }
  return report;
}

void print_json(const Report& report) {
  cli::JsonObject json{{"device", report.device},
                       {"ranks", report.ranks},
                       {"order", report.order},
                       {"elements", report.elements},
                       {"dofs", report.dofs},
                       {"volume", report.volume},
                       {"iterations", report.result.iterations},
                       {"converged", report.result.converged()},
                       {"relative_residual", relative_residual(report.result)},
                       {"u_min", report.least},
                       {"u_max", report.greatest},
                       {"seconds", report.seconds},
                       {"setup_seconds", report.setup_seconds},
                       {"solve_seconds", report.solve_seconds},
                       {"peak_device_bytes", report.peak_device_bytes}};
  if (report.l2_error) json.add("l2_error", *report.l2_error);
  if (report.imbalance) json.add("imbalance", *report.imbalance);
  cli::JsonObject fluxes;
  for (const Flux& flux : report.fluxes)
    fluxes.add(flux.group, flux.value ? cli::JsonItem(*flux.value) : nullptr);
  json.add("flux", fluxes);
  if (report.result) json.add("flux_error", report.flux_error);
  std::vector<cli::JsonObject> probes;
  probes.reserve(report.probes.size());
  for (const auto& [position, u] : report.probes)
    probes.push_back({{"position", position}, {"u", u}});
  json.add("probes", probes);
  std::vector<cli::JsonObject> periodic;
  periodic.reserve(report.periodic.size());
  for (const auto& [source, copy] : report.periodic)
    periodic.push_back({{"source", source}, {"copy", copy}});
  json.add("periodic", periodic);
  cli::print_json(json);
}

void print_text(const Report& report) {
  fmt::print("device    {}{}\n", report.device,
             report.ranks > 1 ? fmt::format(", on {} ranks", report.ranks) : "");
  fmt::print("mesh      {} elements, volume {:.10g}\n", report.elements, report.volume);
  const char* label = "periodic";
  for (const auto& [source, copy] : report.periodic) {
    fmt::print("{:10}{} is joined to {}\n", std::exchange(label, ""), copy, source);
  }
  fmt::print("unknowns  {} at order {}\n", report.dofs, report.order);
  fmt::print("solver    {} iterations, relative residual {:.2e}\n", report.result.iterations,
             relative_residual(report.result));
  fmt::print("solution  from {:.10g} to {:.10g}\n", report.least, report.greatest);
  if (report.imbalance) {
    fmt::print("          with zero mean where nothing fixes it; the data balance to {:.1e}\n",
               *report.imbalance);
  }
  label = "flux in";
  for (const Flux& flux : report.fluxes) {
    fmt::print("{:10}{:17} through {}\n", std::exchange(label, ""),
               flux.value ? fmt::format("{: .10g}", *flux.value) : " unknown", flux.group);
  }
  if (report.result && report.flux_error > 0) {
    fmt::print("{:10} to within {:.1e} of the discrete problem's\n", "", report.flux_error);
  }
  label = "u";
  for (const auto& [position, u] : report.probes) {
    fmt::print("{:10}{:< 17.10g} at ({}, {}{})\n", std::exchange(label, ""), u, position[0],
               position[1], position.size() == 3 ? fmt::format(", {}", position[2]) : "");
  }
  if (report.l2_error) fmt::print("L2 error  {:.6e}\n", *report.l2_error);
  fmt::print("time      {:.3f} s: {:.3f} s to set up, {:.3f} s to solve\n", report.seconds,
             report.setup_seconds, report.solve_seconds);
}

}  // namespace kiln::solve
