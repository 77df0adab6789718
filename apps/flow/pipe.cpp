#include "flow/pipe.hpp"

#include <fmt/core.h>

#include <numbers>

#include "cli/text.hpp"
#include "cli/values.hpp"
#include "flow/command.hpp"
#include "flow/run.hpp"

namespace kiln::flow {
namespace {

using namespace fe;
using std::numbers::pi;

struct Arguments {
  Pipe pipe;
  std::string mesh = "8x5x35";
  std::string start = "wave";
  RunOptions run{.splitting = {.filter = 10},
                 .pacing = {.end_time = 100, .step = 6e-3},
                 .advection = "fp32",
                 .pressure_residual = 1e-4,
                 .velocity_residual = 1e-6,
                 .sample_steps = 5,
                 .average_from = 50};
};

/// The wall's stress balances the driving force.
double friction_velocity(double force) {
  return std::copysign(std::sqrt(std::abs(force) * Pipe::radius / 2), force);
}

/// The mean of `speed` over the cylinder at each distance from the wall.
std::vector<double> profile_of(const Expr& speed, const Pipe& pipe,
                               const std::vector<double>& distances) {
  constexpr int samples = 987;  // A Fibonacci lattice.
  std::vector<Position> points;
  for (const double distance : distances) {
    for (int i = 0; i < samples; ++i) {
      const double r = Pipe::radius - distance, angle = 2 * pi * std::numbers::phi * i;
      points.push_back(
          {r * std::cos(angle), r * std::sin(angle), pipe.length * (i + 0.5) / samples});
    }
  }
  const std::vector<double> values = probe(speed, points);
  std::vector<double> means(distances.size());
  for (std::size_t i = 0; i < values.size(); ++i) means[i / samples] += values[i] / samples;
  return means;
}

Findings conclude(const Run& run, const Pipe& pipe) {
  const double friction = friction_velocity(run.history()[0].since(run.mean_start()).mean);
  const double unit = 1 / (std::abs(friction) * pipe.reynolds),
               friction_reynolds = Pipe::radius / unit;
  std::vector<double> distances;
  for (int i = 24; i >= 0; --i) distances.push_back(Pipe::radius * std::pow(2, -i / 2.6));
  const std::vector<double> speeds = profile_of(run.mean_velocity()[2], pipe, distances);

  std::vector<JsonObject> profile;
  std::string table = fmt::format("\n{:>10}{:>10}{:>12}\n", "y+", "u+", "Reichardt");
  cli::Curve found{"Kiln", 0, cli::Stroke::none}, law{"Reichardt", 7};
  for (std::size_t i = 0; i < distances.size(); ++i) {
    const double y = distances[i] / unit, u = speeds[i] / friction;
    profile.push_back({{"y", distances[i]}, {"u", speeds[i]}, {"y_plus", y}, {"u_plus", u}});
    found.points.push_back({y, u, fmt::format("{:.3g}, {:.3f}", y, u)});
    law.points.push_back({y, reichardt(1 - distances[i] / Pipe::radius, friction_reynolds)});
    if (i % 2 == 0) table += fmt::format("{:10.2f}{:10.3f}{:12.3f}\n", y, u, law.points.back().y);
  }
  const Signal past = run.history()[1].thinned(201);
  return {{{"reynolds", pipe.reynolds},
           {"average_from", run.mean_start()},
           {"friction_velocity", friction},
           {"friction_reynolds", friction_reynolds},
           {"history", JsonObject{{"times", past.times},
                                  {"friction_velocity", past.values},
                                  {"cross_flow", run.history()[2].thinned(201).values}}},
           {"profile", profile}},
          fmt::format(
              "friction  velocity {:.5f} and Reynolds number {:.1f}, from time {:g} to {:g}\n{}",
              friction, friction_reynolds, run.mean_start(), past.times.back(), table),
          {.title = fmt::format("Mean velocity in a pipe, Re = {:g}", pipe.reynolds),
           .x_label = "y+",
           .y_label = "u+",
           .curves = {law, found}}};
}

cli::ExitStatus run_pipe(const Arguments& arguments) {
  Pipe pipe = arguments.pipe;
  const std::vector<int> counts =
      cli::read_integers("--mesh", cli::lower_case(arguments.mesh), 3, 1, 10000, 'x');
  pipe.side = counts[0], pipe.rings = counts[1], pipe.layers = counts[2];
  if (pipe.side < 2 || pipe.rings < 2)
    cli::refuse("--mesh needs 2x2x1 elements or more, not {}", arguments.mesh);
  cli::require_range("--reynolds", pipe.reynolds, 1e-3, 1e9);
  cli::require_range("--length", pipe.length, 1e-2, 1e4);
  cli::require_range("--wall-ring", pipe.wall_ring, 1e-5, 0.1);
  Run run("pipe",
          fmt::format("--reynolds {} --length {} --mesh {}x{}x{} --wall-ring {}", pipe.reynolds,
                      pipe.length, pipe.side, pipe.rings, pipe.layers, pipe.wall_ring),
          arguments.run);
  run.check_size(pipe.side * (pipe.side + 4.0 * pipe.rings) * pipe.layers, 3);
  const Comm& comm = run.comm();
  const Fluid fluid{
      .mesh = (comm.rank() == 0 ? pipe_mesh(pipe) : Mesh::box(1, 1)).partitioned(comm),
      .viscosity = 1 / pipe.reynolds,
      .sides = {{flow::Side::Kind::velocity, "wall"}},
      .mean_velocity = {0, 0, 1}};
  const Incompressible& solver =
      run.set_up(fluid, pipe_start(pipe, arguments.start, spatial_coordinate(fluid.mesh)));

  const Expr u = solver.velocity();
  const Functional across((u[0] * u[0] + u[1] * u[1]) *
                          dx.with_rule(2 * arguments.run.splitting.order - 1, Scheme::lobatto));
  const double volume = pi * Pipe::radius * Pipe::radius * pipe.length;
  const auto read = [&] {
    const double force = solver.driving_force();
    return std::vector{force, friction_velocity(force), std::sqrt(across() / volume)};
  };
  return run.march({{"driving force", "friction velocity", "cross flow"}, read},
                   [&] { return conclude(run, pipe); });
}

}  // namespace

void add_pipe(cli::Command& flow) {
  cli::Command command =
      flow.subcommand("pipe", "Turbulence in a periodic pipe of diameter 1, at a mean speed of 1");
  const auto arguments = std::make_shared<Arguments>();
  command.option("--reynolds", arguments->pipe.reynolds, "One over the viscosity");
  command.option("--length", arguments->pipe.length, "Of the pipe");
  command
      .option("--mesh", arguments->mesh,
              "Elements along a side of the core, from it to the wall, and along the pipe")
      .value_name("NxRINGSxNZ");
  command.option("--wall-ring", arguments->pipe.wall_ring,
                 "The thickness of the elements at the wall");
  command
      .option("--start", arguments->start,
              "A blunt profile with a wave, a turbulent one with eddies, or Poiseuille's")
      .choices({"wave", "turbulent", "laminar"});
  arguments->run.add_to(command, [arguments] { return run_pipe(*arguments); });
}

}  // namespace kiln::flow
