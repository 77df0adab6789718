#include "solve/report.hpp"

#include <fmt/core.h>

#include <utility>

namespace kiln::solve {

void print_text(const fe::ConductionReport& report) {
  fmt::print("device    {}{}\n", report.device,
             report.ranks > 1 ? fmt::format(", on {} ranks", report.ranks) : "");
  fmt::print("mesh      {} elements, volume {:.10g}\n", report.elements, report.volume);
  const char* label = "periodic";
  for (const auto& [source, copy] : report.periodic) {
    fmt::print("{:10}{} is joined to {}\n", std::exchange(label, ""), copy, source);
  }
  fmt::print("unknowns  {} at order {}\n", report.dofs, report.order);
  fmt::print("solver    {} iterations, relative residual {:.2e}\n", report.result.iterations,
             fe::relative_residual(report.result));
  fmt::print("solution  from {:.10g} to {:.10g}\n", report.least, report.greatest);
  if (report.imbalance) {
    fmt::print("          with zero mean where nothing fixes it; the data balance to {:.1e}\n",
               *report.imbalance);
  }
  label = "flux in";
  for (const fe::Flux& flux : report.fluxes) {
    fmt::print("{:10}{:17} through {}\n", std::exchange(label, ""),
               flux.value ? fmt::format("{: .10g}", *flux.value) : " unknown", flux.group);
  }
  if (report.result && report.flux_error > 0) {
    fmt::print("{:10} to within {:.1e} of the discrete problem's\n", "", report.flux_error);
  }
  label = "u";
  for (const auto& [position, u] : report.probes) {
    std::string place;
    for (const double x : position) place += fmt::format("{}{}", place.empty() ? "" : ", ", x);
    fmt::print("{:10}{:< 17.10g} at ({})\n", std::exchange(label, ""), u, place);
  }
  if (report.l2_error) fmt::print("L2 error  {:.6e}\n", *report.l2_error);
  fmt::print("time      {:.3f} s: {:.3f} s to set up, {:.3f} s to solve\n", report.seconds,
             report.setup_seconds, report.solve_seconds);
}

}  // namespace kiln::solve
