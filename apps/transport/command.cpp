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

cli::ExitStatus run(const Options& options) {
  const Comm comm = Comm::world();
  const bool is_root = comm.rank() == 0;
  const Problem problem = options.problem();
  const int most_iterations = options.most_iterations();
  const double wanted_change = options.wanted_change();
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
    for (int i = 0; i < most_iterations && !report.has_converged; ++i) {
      report.particle_counts.push_back(solver->iterate(timers));
      timers.collect();
      if (!std::isfinite(report.particle_counts.back())) {
        cli::refuse(
            "the flux overflowed in iteration {}; does a material scatter more than its "
            "total cross section?",
            i);
      }
      report.has_converged = std::abs(report.change()) < wanted_change;
      options.json ? progress.show((i + 1.0) / most_iterations, fmt::format("iteration {}", i))
                   : print_iteration(report);
    }
  });
  report.timers = timers.collect();
  report.balance = solver->balance();

  if (report.balance.source == 0) {
    cli::note(
        "kiln: warning: no zone has a source; a region that is thinner than a fifth of a zone can "
        "be missed");
  }

  const bool has_failed = wanted_change > 0 && !report.has_converged;
  if (!options.output.empty() && !has_failed) {
    const std::vector<double> flux = solver->scalar_flux();
    if (is_root) write_flux(options.output, problem, flux);
  }
  options.json ? print_json(options, problem, report) : print_ending(problem, report);
  if (has_failed) {
    cli::note(fmt::format(
        "kiln: the particle count did not converge in {} iterations: it last changed by "
        "{:.2e}, above --tolerance {}; raise --niter{}",
        most_iterations, std::abs(report.change()), options.tolerance,
        options.output.empty() ? "" : ". No output was written"));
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
