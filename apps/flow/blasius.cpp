#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "cli/output_path.hpp"
#include "cli/text.hpp"
#include "cli/values.hpp"
#include "flow/command.hpp"
#include "flow/layer.hpp"
#include "flow/march.hpp"
#include "flow/report.hpp"
#include "kiln/runtime/require_memory.hpp"
#include "kiln/write_file.hpp"

namespace kiln::flow {
namespace {

using cli::refuse;

struct Arguments {
  Plate plate;
  std::string mesh;
  Marching marching;
  std::string device;
  std::string output;
  std::string plot;
  bool json = false;
};

/// Refuses a run that cannot fit, before anything is allocated.
void check_size(const Plate& plate, const Marching& marching, const Device& device, int ranks) {
  double nodes = 1, elements = 1;
  for (const std::int64_t count : plate.elements) {
    nodes *= static_cast<double>(count * plate.order + 1);
    elements *= static_cast<double>(count);
  }
  const double entries = elements * std::pow(unknowns * std::pow(plate.order + 1, 3), 2) / ranks;
  const double bytes =
      marching.preconditioner == "lu" ? 100 * entries : 3500 * unknowns * nodes / ranks;
  require_memory(device, bytes, "this --mesh and --preconditioner");
  if (nodes * unknowns > INT32_MAX) refuse("--mesh gives more than {} unknowns", INT32_MAX);
}

Plate read_plate(const Arguments& arguments) {
  Plate plate = arguments.plate;
  const Marching& marching = arguments.marching;
  cli::require_range("--mach", plate.mach, 1e-4, 0.7);
  cli::require_range("--reynolds", plate.reynolds, 10, 1e8);
  cli::require_range("--dt", marching.step, 1e-12, 1e12);
  cli::require_range("--end-time", marching.end_time, 1e-12, 1e12);
  cli::require_range("--rtol", marching.rtol, 1e-14, 0.5);
  std::vector<std::int64_t> counts{48 / plate.order, 32 / plate.order};
  if (!arguments.mesh.empty()) {
    counts =
        box_counts(cli::lower_case(arguments.mesh).starts_with("box:") ? arguments.mesh
                                                                       : "box:" + arguments.mesh);
  }
  counts.resize(3, 1);
  if (counts[0] < 4 || counts[1] < 2)
    refuse("--mesh needs 4x2 elements or more, not {}", arguments.mesh);
  std::ranges::copy(counts, plate.elements.begin());
  cli::check_output("--output", arguments.output,
                    {marching.keeping.checkpoint, marching.keeping.restart}, {".vtu", ".pvtu"});
  cli::check_output("--plot", arguments.plot,
                    {marching.keeping.checkpoint, marching.keeping.restart, arguments.output},
                    {".svg"});
  return plate;
}

cli::ExitStatus run_blasius(const Arguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  const Plate plate = read_plate(arguments);
  const Comm comm = Comm::world();
  Keeper keeper(comm, "blasius",
                fmt::format("--mach {} --reynolds {} --mesh {} --order {} --scheme {}", plate.mach,
                            plate.reynolds, plate.mesh(), plate.order, arguments.marching.scheme),
                arguments.marching.keeping);
  const Device device = comm.device(arguments.device);
  check_size(plate, arguments.marching, device, comm.size());
  const Discretisation flow(device, comm, plate);
  const auto u = device.allocate<double>(flow.residual().input_size());
  const Lattice& lattice = flow.lattice();
  Report report{device.name(), comm.size(), lattice.node_count() * unknowns,
                march(flow, arguments.marching, keeper, u)};

  const std::vector<double> solution = flow.whole(u);
  report.wall = wall_friction(plate, lattice, solution);
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  (arguments.json ? print_json : print_text)(plate, arguments.marching, report);

  const Outcome& outcome = report.outcome;
  if (outcome.status != NewtonStatus::converged) {
    return keeper.stop(outcome.steps, outcome.status == NewtonStatus::iteration_limit
                                          ? "raise --max-steps"
                                          : "no step reduces the residual; try a finer --mesh, a "
                                            "shorter --dt or a looser --rtol");
  }
  if (!arguments.output.empty()) flow.write(arguments.output, u);
  if (!arguments.plot.empty() && comm.rank() == 0) {
    write_file(arguments.plot, profile_plot(plate, lattice, solution));
  }
  return cli::success;
}

}  // namespace

void add_blasius(cli::Command& flow) {
  cli::Command command =
      flow.subcommand("blasius", "The compressible boundary layer on a flat plate");
  const auto arguments = std::make_shared<Arguments>();
  Marching& marching = arguments->marching;
  command.option("--mach", arguments->plate.mach, "The free stream's Mach number");
  command.option("--reynolds", arguments->plate.reynolds,
                 "The Reynolds number of the plate's length");
  command
      .option("--mesh", arguments->mesh,
              "Elements along, above and across the plate (default 48x32x1, over the order)")
      .value_name("NXxNY[xNZ]");
  command.option("-p,--order", arguments->plate.order, "Polynomial order").range(1, 3);
  command
      .option("--scheme", marching.scheme,
              "Pseudo-time steps to the steady state, or a scheme that follows time")
      .choices({"steady", "euler", "bdf2"});
  command.option("--dt", marching.step,
                 "The time step, or the first one; the stream passes the plate in 1");
  command.option("--end-time", marching.end_time, "Where euler and bdf2 stop");
  command.option("--rtol", marching.rtol, "The factor by which the residual must shrink");
  command
      .option("--max-steps", marching.max_steps,
              "Stop after this many; 0 means 200 for steady, and else no limit")
      .range(0, INT32_MAX);
  command
      .option("--preconditioner", marching.preconditioner,
              "Sparse LU on the host, or point-block Jacobi on the device")
      .choices({"lu", "jacobi"});
  marching.keeping.add_to(command);
  command.device_option(arguments->device);
  command.option("-o,--output", arguments->output, "Write the flow as a VTU file, for ParaView")
      .value_name("FILE");
  command.option("--plot", arguments->plot, "Plot the velocity profile over Blasius's")
      .value_name("FILE.svg");
  command.json_flag(arguments->json);
  command.runs_on_ranks();
  command.on_run([arguments, command] {
    if (command.has("--end-time") && arguments->marching.scheme == "steady")
      refuse("--end-time needs --scheme euler or bdf2");
    return run_blasius(*arguments);
  });
}

}  // namespace kiln::flow
