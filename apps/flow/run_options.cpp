#include "cli/values.hpp"
#include "flow/run.hpp"

namespace kiln::flow {

void RunOptions::add_to(cli::Command& command, const std::function<cli::ExitStatus()>& action) {
  command.option("-p,--order", splitting.order, "Polynomial order").range(2, 15);
  command.option("--time-order", splitting.time_order, "Of the backward differences").range(2, 3);
  cli::Option end = command.option("--end-time", pacing.end_time, "Where the run stops");
  if (pacing.end_time == 0) end.required();
  command.option("--dt", pacing.step, "A fixed step; 0 leaves it to --cfl");
  command.option("--cfl", pacing.cfl, "The CFL number that sets the step");
  command.option("--max-dt", pacing.longest,
                 "The longest step that --cfl sets; 0 means 1/200 of the run");
  command.option("--max-steps", max_steps, "Stop after this many; 0 means no limit")
      .range(0, INT32_MAX);
  command.option("--filter", splitting.filter, "The rate at which elements' highest modes decay");
  command.option("--rtol", splitting.tolerance, "Of residuals, relative to their equations' terms");
  command.option("--pressure-residual", pressure_residual,
                 "An absolute residual in place of --rtol");
  command.option("--velocity-residual", velocity_residual, "The same for the velocity");
  command.option("--advection", advection, "Its precision").choices({"fp32", "fp64"});
  command.option("--average-from", average_from, "The time at which statistics start")
      .value_name("TIME");
  command.option("--sample-steps", sample_steps, "Steps between samples of the history")
      .range(1, INT32_MAX);
  keeping.add_to(command);
  command.device_option(device);
  command.option("-o,--output", output, "For ParaView: the last flow as .vtu, or a series as .pvd")
      .value_name("FILE");
  command.option("--output-interval", output_interval,
                 "The time between a series' frames; 0 means 1/20 of the run");
  command.option("--history", history, "Write the samples as a table").value_name("FILE.csv");
  command.option("--plot", plot, "Plot the main result").value_name("FILE.svg");
  command.json_flag(json);
  command.runs_on_ranks();

  // An option overrides the defaults of those that stand in its place.
  command.on_run([this, command, action] {
    for (const char* name : {"--cfl", "--max-dt"}) {
      if (!command.has(name)) continue;
      if (command.has("--dt") && pacing.step > 0) cli::refuse("give --dt or {}, not both", name);
      pacing.step = 0;
    }
    const auto residual = [&](const char* name, double value) {
      const bool holds = cli::require_range(name, value, 0, 1e12) > 0 &&
                         (command.has(name) || !command.has("--rtol"));
      return holds ? std::optional(value) : std::nullopt;
    };
    splitting.pressure_residual = residual("--pressure-residual", pressure_residual);
    splitting.velocity_residual = residual("--velocity-residual", velocity_residual);
    splitting.advection = advection == "fp32" ? Precision::fp32 : Precision::fp64;
    cli::require_range("--end-time", pacing.end_time, 1e-12, 1e12);
    if (pacing.step != 0) cli::require_range("--dt", pacing.step, 1e-10 * pacing.end_time, 1e12);
    if (pacing.longest != 0)
      cli::require_range("--max-dt", pacing.longest, 1e-10 * pacing.end_time, 1e12);
    cli::require_range("--cfl", pacing.cfl, 1e-3, 4);
    cli::require_range("--filter", splitting.filter, 0, 1e12);
    cli::require_range("--rtol", splitting.tolerance, 1e-14, 0.5);
    cli::require_range("--average-from", average_from, 0, INFINITY);
    cli::require_range("--output-interval", output_interval, 0, 1e12);
    if (output_interval == 0) output_interval = pacing.end_time / 20;
    return action();
  });
}

}  // namespace kiln::flow
