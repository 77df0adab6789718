#include <fmt/core.h>

#include <numbers>

#include "cli/values.hpp"
#include "flow/command.hpp"
#include "flow/run.hpp"

namespace kiln::flow {
namespace {

using namespace fe;
using std::numbers::pi;

struct Arguments {
  double reynolds = 1600;
  int elements = 16;
  bool is_periodic = false;
  RunOptions run{.splitting = {.time_order = 3}, .pacing = {.end_time = 10}};
};

Fluid fluid_of(const Arguments& arguments, const Comm& comm) {
  const double side = arguments.is_periodic ? 2 * pi : pi;
  const int n = arguments.elements;
  Fluid fluid{box(n, n, n, Shape::hexahedron, comm).moved([&](const Position& p) {
                return Position{side * p[0], side * p[1], side * p[2]};
              }),
              1 / arguments.reynolds};
  for (const std::string axis : {"x", "y", "z"}) {
    if (arguments.is_periodic) {
      fluid.mesh = fluid.mesh.with_periodic(axis + "min", axis + "max");
    } else {
      for (const char* end : {"min", "max"})
        fluid.sides.push_back({flow::Side::Kind::symmetry, axis + end});
    }
  }
  return fluid;
}

/// The rate at which a signal falls. Over very short steps, that would show the solvers' errors.
Signal decay_of(const Signal& energy) {
  Signal decay{"-dE/dt"};
  for (std::size_t from = 0, to = 1; to < energy.times.size(); ++to) {
    const double span = energy.times[to] - energy.times[from];
    if (span < energy.times.back() / 500) continue;
    decay.times.push_back(energy.times[to] - span / 2);
    decay.values.push_back((energy.values[std::exchange(from, to)] - energy.values[to]) / span);
  }
  return decay;
}

Findings conclude(const History& history, double reynolds) {
  const Signal energy = history[0];
  Findings findings{{{"reynolds", reynolds}, {"energy", energy.values.back()}},
                    fmt::format("energy    {:.8g}\n", energy.values.back()),
                    {.title = fmt::format("The Taylor-Green vortex, Re = {:g}", reynolds),
                     .x_label = "time",
                     .y_label = "dissipation",
                     .is_x_logarithmic = false}};
  const auto add = [&](const char* key, const char* source, const Signal& signal) {
    if (signal.times.empty()) return;
    const Signal::Summary all = signal.since(0);
    const Signal few = signal.thinned(201);
    findings.json.add(key, JsonObject{{"peak", all.greatest},
                                      {"peak_time", all.greatest_time},
                                      {"times", few.times},
                                      {"values", few.values}});
    findings.text += fmt::format("peak      of dissipation {:.6g} at time {:.3f}, from {}\n",
                                 all.greatest, all.greatest_time, source);
    findings.chart.curves.push_back(signal.curve(static_cast<int>(findings.chart.curves.size())));
  };
  add("energy_decay", "-dE/dt", decay_of(energy));
  add("dissipation", "the enstrophy", history[1]);
  return findings;
}

cli::ExitStatus run_vortex(const Arguments& arguments) {
  cli::require_range("--reynolds", arguments.reynolds, 1e-3, 1e9);
  Run run("taylor-green",
          fmt::format("--reynolds {} --elements {}{}", arguments.reynolds, arguments.elements,
                      arguments.is_periodic ? " --periodic" : ""),
          arguments.run);
  run.check_size(std::pow(arguments.elements, 3), 3);
  const Fluid fluid = fluid_of(arguments, run.comm());
  const Expr x = spatial_coordinate(fluid.mesh);
  const Expr start = as_vector({sin(x[0]) * cos(x[1]), -cos(x[0]) * sin(x[1]), 0}) * cos(x[2]);
  const Expr u = run.set_up(fluid, start).velocity();

  const double volume = std::pow(arguments.is_periodic ? 2 * pi : pi, 3);
  const Functional energy(dot(u, u) * dx), enstrophy(dot(curl(u), curl(u)) * dx);
  const auto read = [&] {
    return std::vector{energy() / 2 / volume, fluid.viscosity * enstrophy() / volume};
  };
  return run.march({{"energy", "dissipation"}, read},
                   [&] { return conclude(run.history(), arguments.reynolds); });
}

}  // namespace

void add_taylor_green(cli::Command& flow) {
  cli::Command command =
      flow.subcommand("taylor-green", "The Taylor-Green vortex, which breaks down into turbulence");
  const auto arguments = std::make_shared<Arguments>();
  command.option("--reynolds", arguments->reynolds, "One over the viscosity");
  command.option("--elements", arguments->elements, "Along each side of the box").range(1, 4096);
  command.flag("--periodic", arguments->is_periodic,
               "Take the whole periodic box, and not the eighth between its planes of symmetry");
  arguments->run.add_to(command, [arguments] { return run_vortex(*arguments); });
}

}  // namespace kiln::flow
