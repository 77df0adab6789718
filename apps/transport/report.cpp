#include "transport/report.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "cli/command.hpp"
#include "cli/image_file.hpp"

namespace kiln::transport {
namespace {

std::int64_t unknowns(const Problem& problem) {
  return std::ssize(problem.directions) * problem.medium.groups * problem.zones[0] *
         problem.zones[1] * problem.zones[2];
}

double grind_seconds(const Problem& problem, const Report& report) {
  const Timers::Total& solve = report.timers.at("Solve");
  return solve.seconds / static_cast<double>(report.particle_counts.size()) /
         static_cast<double>(unknowns(problem));
}

double sweep_efficiency(const Report& report) {
  return report.timers.at("SweepSubdomain").seconds / report.timers.at("SweepSolver").seconds;
}

}  // namespace

double Report::change() const {
  const double count = particle_counts.back();
  const double previous = particle_counts.size() > 1 ? particle_counts.end()[-2] : 0;
  return count == previous ? 0 : (count - previous) / count;
}

void print_heading(const Options& options, const Problem& problem, const Report& report) {
  fmt::print("{}: {} x {} x {} zones, {} groups, {} directions, Legendre order {}\n", options.name,
             problem.zones[0], problem.zones[1], problem.zones[2], problem.medium.groups,
             problem.directions.size(), problem.order);
  fmt::print("device {}, ranks {}, layout {}, products by {}\n\n", report.device, options.procs,
             report.layout, options.rhs);
}

void print_iteration(const Report& report) {
  fmt::print("  iter {}: particle count={:e}, change={:e}\n", report.particle_counts.size() - 1,
             report.particle_counts.back(), report.change());
  std::fflush(stdout);
}

void print_ending(const Problem& problem, const Report& report) {
  fmt::print("\n  source={:e}, absorption={:e}, leakage={:e}\n", report.result.balance.source,
             report.result.balance.absorption, report.result.balance.leakage);
  if (report.result.ending == Ending::converged) {
    fmt::print("  converged in {} sweeps, to an error of {:.1e} or less\n", report.result.sweeps,
               report.result.error);
  }
  fmt::print("\n  {:<16}  {:>12}  {:>12}\n", "Timer", "Count", "Seconds");
  std::string names;
  std::string data;
  for (const auto& [name, total] : report.timers) {
    fmt::print("  {:<16}  {:>12}  {:>12.5f}\n", name, total.count, total.seconds);
    names += "," + name;
    data += fmt::format(",{:f}", total.seconds);
  }
  fmt::print("\nTIMER_NAMES:{}\nTIMER_DATA:{}\n\n", names.substr(1), data.substr(1));
  const double grind = grind_seconds(problem, report);
  fmt::print("  Throughput:         {:e} [unknowns/(second/iteration)]\n", 1 / grind);
  fmt::print("  Grind time :        {:e} [(seconds/iteration)/unknowns]\n", grind);
  fmt::print("  Sweep efficiency :  {:.5f} [%]\n", 100 * sweep_efficiency(report));
  fmt::print("  Number of unknowns: {}\n", unknowns(problem));
}

void print_json(const Options& options, const Problem& problem, const Report& report) {
  JsonObject timers, bytes, flops;
  for (const auto& [name, total] : report.timers) timers.add(name, total.seconds);
  for (const auto& [name, cost] : step_costs(problem)) {
    bytes.add(name, cost.bytes);
    flops.add(name, cost.flops);
  }
  JsonObject json{{"name", options.name},
                  {"device", report.device},
                  {"ranks", report.ranks},
                  {"layout", report.layout},
                  {"rhs", options.rhs},
                  {"unknowns", unknowns(problem)},
                  {"iterations", report.particle_counts.size()},
                  {"particle_counts", report.particle_counts},
                  {"source", report.result.balance.source},
                  {"absorption", report.result.balance.absorption},
                  {"leakage", report.result.balance.leakage},
                  {"grind_seconds", grind_seconds(problem, report)},
                  {"sweep_efficiency", sweep_efficiency(report)},
                  {"timers", timers},
                  {"bytes", bytes},
                  {"flops", flops}};
  if (!options.tolerance.empty() || !options.materials.empty()) {
    json.add("converged", report.result.ending == Ending::converged);
  }
  if (std::isfinite(report.result.error)) json.add("error", report.result.error);
  cli::print_json(json);
}

void write_flux(const std::string& path, const Problem& problem, const std::vector<double>& flux) {
  const int groups = problem.medium.groups;
  std::vector<double> sums(flux.size() / groups);
  for (std::size_t i = 0; i < flux.size(); ++i) sums[i / groups] += flux[i];
  cli::write_image(path, {.extents = problem.zones,
                          .origin = problem.medium.domain.low,
                          .spacing = {problem.width(0), problem.width(1), problem.width(2)},
                          .is_in_cells = true,
                          .fields = {{"scalar_flux", sums}, {"group_flux", flux, groups}}});
}

}  // namespace kiln::transport
