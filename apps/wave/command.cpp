#include "wave/command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "cli/command.hpp"
#include "cli/image_file.hpp"
#include "cli/output_path.hpp"
#include "cli/progress.hpp"
#include "kiln/runtime/require_memory.hpp"
#include "kiln/write_file.hpp"
#include "wave/options.hpp"

namespace kiln::wave {
namespace {

/// The device is timed, and progress is shown, after at most this many steps.
constexpr int batch = 50;

struct Report {
  std::string device;
  int steps = 0;
  double stepping_seconds = 0;
  std::vector<std::string> files;
};

/// For "shot.vti" and step 50 of 400, "shot_050.vti". ParaView opens such files as one series.
std::string snapshot_path(const Options& options, int step, int steps) {
  if (options.output_every == 0) return options.output;
  std::filesystem::path path = options.output;
  return path.replace_filename(fmt::format("{}_{:0{}}{}", path.stem().string(), step,
                                           std::to_string(steps).size(),
                                           path.extension().string()));
}

void write_traces(const std::string& path, const Model& model, const Shot& shot,
                  const std::vector<float>& samples) {
  std::string text = "time";
  for (const auto& [x, y, z] : shot.receivers) {
    text +=
        fmt::format(",p({:g} {:g} {:g})", x * model.spacing, y * model.spacing, z * model.spacing);
  }
  for (std::size_t i = 0, step = 0; i < samples.size(); ++i) {
    if (i % shot.receivers.size() == 0) {
      text += fmt::format("\n{:.12g}", static_cast<double>(step++) * shot.time_step);
    }
    text += fmt::format(",{}", samples[i]);
  }
  write_file(path, text + "\n");
}

void print(const Options& options, const Model& model, const Shot& shot, const Report& report) {
  const double step_seconds = report.stepping_seconds / report.steps / shot.substeps;
  const double rate = static_cast<double>(model.point_count()) / step_seconds;
  const auto [x, y, z] = shot.source;
  const std::vector<double> source{x * model.spacing, y * model.spacing, z * model.spacing};
  if (options.json) {
    cli::print_json({{"device", report.device},
                     {"points", model.point_count()},
                     {"steps", report.steps},
                     {"dt", shot.time_step},
                     {"substeps", shot.substeps},
                     {"source", source},
                     {"largest_stable_dt", model.largest_stable_step()},
                     {"step_seconds", step_seconds},
                     {"points_per_second", rate},
                     {"gb_per_second", 16e-9 * rate}});
    return;
  }
  fmt::print("device    {}\n", report.device);
  fmt::print("grid      {} x {} x {} points, {:g} m apart; {:g} to {:g} m/s\n", model.extents[0],
             model.extents[1], model.extents[2], model.spacing, model.slowest, model.fastest);
  fmt::print("source    at {:g}, {:g}, {:g} m\n", source[0], source[1], source[2]);
  fmt::print("time      {} steps of {:.6g} s, which is {:.0f}% of the largest stable step{}\n",
             report.steps, shot.time_step, 100 * shot.time_step / model.largest_stable_step(),
             shot.substeps > 1 ? fmt::format(", each in {} parts", shot.substeps) : "");
  fmt::print("speed     {:.4g} ms a step: {:.4g} billion points a second, {:.4g} GB/s\n",
             1e3 * step_seconds, 1e-9 * rate, 16e-9 * rate);
  for (const std::string& path : report.files) fmt::print("output    {}\n", path);
}

cli::ExitStatus run(const Options& options) {
  const Device device(options.device);
  const Grid grid(options.extents(), choose_tiles(device.info(), options.tuning));
  const double field_bytes = 4.0 * static_cast<double>(grid.size);
  require_memory(device, 3 * field_bytes + MatchedLayers::bytes(options.extents(), options.absorb),
                 "--grid " + options.grid);
  const Model model = options.model();
  const Shot shot = options.shot(model);
  Report report{device.name(), options.step_count(shot)};
  const int every = options.output_every > 0 ? options.output_every : report.steps;
  const std::size_t receivers = shot.receivers.size();
  require_host_memory(50.0 * report.steps * static_cast<double>(receivers), "--traces");
  cli::check_output("--traces", options.traces, {options.model_file}, {".csv"});
  cli::check_output("--output", snapshot_path(options, report.steps, report.steps),
                    {options.model_file, options.traces}, {".vti"});

  Propagator propagator(device, model, shot, grid);
  const Buffer<float> samples = device.allocate<float>((report.steps + 1) * receivers);
  samples.zero();
  {
    cli::Progress progress("propagating");
    for (int step = 0; step < report.steps;) {
      const int stop = std::min({step + batch, (step / every + 1) * every, report.steps});
      const Event start = device.record();
      while (step < stop) propagator.step(samples.slice(++step * receivers, receivers));
      report.stepping_seconds += seconds_between(start, device.record());
      progress.show(1.0 * step / report.steps, fmt::format("step {}", step));
      if (options.output.empty() || (step % every != 0 && step != report.steps)) continue;
      const std::vector<float> pressure = propagator.pressure();
      cli::write_image(report.files.emplace_back(snapshot_path(options, step, report.steps)),
                       {.extents = model.extents,
                        .spacing = {model.spacing, model.spacing, model.spacing},
                        .fields = {{"pressure", pressure}}});
    }
  }
  if (receivers > 0) {
    write_traces(report.files.emplace_back(options.traces), model, shot, samples.download());
  }
  print(options, model, shot, report);
  return cli::success;
}

}  // namespace

void add_command(cli::Command& kiln) {
  cli::Command command =
      kiln.subcommand("wave", "Propagate an acoustic wave through a velocity model in 3D");
  const auto options = std::make_shared<Options>();
  options->declare(command);
  command.footer(
      "Example: kiln wave --layer 800:2500 --receiver 640,640,300 --traces p.csv -o p.vti");
  command.on_run([options] { return run(*options); });
}

}  // namespace kiln::wave
