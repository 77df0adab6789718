#include "transport/command.hpp"

#include <cmath>
#include <memory>
#include <optional>

#include "cli/output_path.hpp"
#include "cli/progress.hpp"
#include "cli/values.hpp"
#include "transport/report.hpp"

namespace kiln::transport {
namespace {

std::string describe_failure(const Goal& goal, const Result& result, bool multiplies) {
  if (result.ending == Ending::supercritical) {
    return "the medium is supercritical, and has no steady flux; or it is nearly so, and needs "
           "more --zones";
  }
  if (result.ending == Ending::unresolved) {
    return "the zones are too thick for this medium: the leakage or the count is negative; use "
           "more --zones";
  }
  const std::string error = std::isfinite(result.error)
                                ? fmt::format("its error may be {:.1e}, above --tolerance {}",
                                              result.error, goal.tolerance)
                                : "its error is not known";
  return fmt::format(
      "the flux did not converge in {} sweeps: {}; {}{}", result.sweeps, error,
      result.ending == Ending::stalled ? "more would not help" : "raise --niter",
      multiplies ? ". The medium multiplies particles, and may be supercritical" : "");
}

void warn(const Options& options, const Goal& goal, const Result& result) {
  if (result.balance.source == 0) cli::note("kiln: warning: no zone has a source");
  if (goal.tolerance == 0 && !options.materials.empty()) {
    cli::note("kiln: warning: --niter alone does not test for convergence; add --tolerance");
  }
  if (result.deepest_dip > goal.tolerance) {
    cli::note(
        "kiln: warning: the flux is negative in places; use more --zones, or more directions");
  }
}

cli::ExitStatus run(const Options& options) {
  const Comm comm = Comm::world();
  const bool is_root = comm.rank() == 0;
  const Problem problem = options.problem();
  const Goal goal = options.goal();
  const Device device = comm.device(options.device_name());
  const Method method = options.method(problem, device, comm);
  if (is_root) cli::check_output("--output", options.output, {options.materials}, {".vti"});

  Timers timers(device);
  std::optional<Solver> solver;
  timers.time("Generate", [&] { solver.emplace(device, problem, method); });
  device.finish();
  comm.barrier();

  Report report{device.name(), comm.size(), letters_of(method.layout)};
  if (!options.json) print_heading(options, problem, report);
  timers.time("Solve", [&] {
    cli::Progress progress("iterating");
    std::vector<double>& counts = report.particle_counts;
    report.result = find_flux(*solver, goal, timers, [&](std::optional<double> count) {
      if (count && !std::isfinite(*count)) {
        cli::refuse(
            "the flux overflowed in iteration {}; does a material scatter more than its "
            "total cross section?",
            counts.size());
      }
      counts.push_back(count ? *count : counts.empty() ? 0 : counts.back());
      if (!options.json) {
        if (count) print_iteration(report);
        return;
      }
      progress.show(1.0 * static_cast<double>(counts.size()) / goal.most_sweeps,
                    fmt::format("iteration {}", counts.size() - 1));
    });
  });
  report.timers = timers.collect();
  warn(options, goal, report.result);

  const bool has_failed = goal.tolerance > 0 && report.result.ending != Ending::converged;
  if (!options.output.empty() && !has_failed) {
    const std::vector<double> flux = solver->scalar_flux();
    if (is_root) write_flux(options.output, problem, flux);
  }
  options.json ? print_json(options, problem, report) : print_ending(problem, report);
  if (has_failed) {
    cli::note("kiln: " + describe_failure(goal, report.result, solver->multiplies()) +
              (options.output.empty() ? "" : ". No output was written"));
  }
  return has_failed ? cli::work_failed : cli::success;
}

}  // namespace

void add_command(cli::Command& kiln) {
  cli::Command command =
      kiln.subcommand("transport", "Solve for neutron flux by discrete ordinates, as Kripke does");
  const auto options = std::make_shared<Options>();
  options->declare(command);
  command.footer(
      "Example: kiln transport --zones 24,40,24 --quad 8:16 --tolerance 1e-6 -o flux.vti");
  command.runs_on_ranks();
  command.on_run([options] { return run(*options); });
}

}  // namespace kiln::transport
