// `kiln flow incompressible`.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "cli/text.hpp"
#include "cli/values.hpp"
#include "flow/command.hpp"
#include "flow/run.hpp"
#include "flow/sides.hpp"

namespace kiln::flow {
namespace {

using namespace fe;
using cli::refuse;
using Texts = std::vector<std::string>;

struct Arguments {
  std::string mesh;
  int refinements = 0;
  double viscosity = 0;
  Texts inflows, outflows, symmetries, walls, periodic, forces, probes;
  std::string force, mean_velocity, initial, exact, profile;
  RunOptions run{.splitting = {.time_order = 3}};

  /// Those that a restart must repeat. The saved functions know their mesh.
  [[nodiscard]] std::string flags() const {
    std::string text = fmt::format("--viscosity {}", viscosity);
    const auto add = [&](const char* option, const Texts& values) {
      for (const std::string& value : values)
        text += value.empty() ? "" : fmt::format(" {} {}", option, value);
    };
    add("--inflow", inflows), add("--outflow", outflows), add("--symmetry", symmetries),
        add("--wall", walls);
    add("--periodic", periodic), add("--force", {force}), add("--mean-velocity", {mean_velocity});
    add("--forces-on", forces), add("--probe", probes);
    return text;
  }
};

/// Walls come last, and so hold where they meet an inflow.
std::vector<Condition> conditions_of(const Arguments& arguments) {
  std::vector<Condition> all;
  const auto add = [&](flow::Side::Kind kind, const char* option, const Texts& texts,
                       bool has_value) {
    for (const std::string& text : texts) {
      const auto [group, value] = cli::read_group(has_value ? text : "");
      all.push_back({kind, option, text, group.value_or(cli::trimmed(text)), value});
    }
  };
  add(flow::Side::Kind::velocity, "--inflow", arguments.inflows, true);
  for (const Condition& inflow : all) {
    if (inflow.value == 0)
      refuse("--inflow '{}': write GROUP=U,V[,W], such as inlet=1-y^2,0", inflow.text);
  }
  add(flow::Side::Kind::outflow, "--outflow", arguments.outflows, true);
  add(flow::Side::Kind::symmetry, "--symmetry", arguments.symmetries, false);
  add(flow::Side::Kind::velocity, "--wall", arguments.walls, false);
  return all;
}

/// The formulas in `text` from `start` on: one for each axis, and up to `spare` more.
std::vector<Expr> formulas(const Fluid& fluid, const std::string& option, const std::string& text,
                           std::size_t start = 0, int spare = 0) {
  std::vector<Expr> all;
  for (std::size_t end = 0; end != std::string::npos; start = end + 1) {
    end = cli::find_separator(text, start);
    all.push_back(parse(text, fluid.mesh, {{"t", fluid.time}}, {option, start, end}));
  }
  if (const int axes = fluid.mesh.dimension();
      std::ssize(all) < axes || std::ssize(all) > axes + spare) {
    refuse("{} '{}': the mesh has {} dimensions, so write as many formulas with commas between",
           option, text, axes);
  }
  return all;
}

Mesh mesh_of(const Arguments& arguments, const std::vector<Condition>& conditions, const Run& run) {
  const auto check_size = [&](double elements, int dimension) {
    run.check_size(std::ldexp(elements, dimension * arguments.refinements), dimension);
  };
  if (run.comm().rank() > 0) return Mesh::box(1, 1).partitioned(run.comm(), arguments.refinements);
  if (const std::vector<std::int64_t> counts = box_counts(arguments.mesh); !counts.empty()) {
    check_size(std::accumulate(counts.begin(), counts.end(), 1.0, std::multiplies()),
               static_cast<int>(counts.size()));
  }
  Mesh mesh = Mesh::open(arguments.mesh);
  for (const std::string& note : mesh.notes()) cli::note("kiln: note: " + note);
  for (const std::string& text : arguments.periodic) {
    const auto [source, copy] = cli::read_group(text);
    if (!source) refuse("--periodic '{}': write GROUP=GROUP, such as xmin=xmax", text);
    mesh = mesh.with_periodic(*source, cli::trimmed(text.substr(copy)));
  }
  mesh = with_conditions(mesh, conditions);
  check_size(mesh.element_count(), mesh.dimension());
  if (!arguments.mean_velocity.empty() && mesh.periodic_pairs().empty())
    refuse("--mean-velocity needs periodic faces");
  return mesh.partitioned(run.comm(), arguments.refinements);
}

Fluid fluid_of(const Arguments& arguments, const std::vector<Condition>& conditions,
               const Run& run) {
  Fluid fluid{mesh_of(arguments, conditions, run), arguments.viscosity};
  for (const auto& [kind, option, text, group, value] : conditions) {
    flow::Side side{kind, group};
    if (value > 0) {
      side.value = kind == flow::Side::Kind::velocity
                       ? as_vector(formulas(fluid, option, text, value))
                       : parse(text, fluid.mesh, {{"t", fluid.time}}, {option, value});
    }
    if (run.comm().total(std::ssize(fluid.mesh.face_group(group).faces)) > 0)
      fluid.sides.push_back(side);
  }
  if (!arguments.force.empty())
    fluid.force = as_vector(formulas(fluid, "--force", arguments.force));
  if (!arguments.mean_velocity.empty()) {
    fluid.mean_velocity =
        cli::read_numbers("--mean-velocity", arguments.mean_velocity, fluid.mesh.dimension());
    if (std::ranges::all_of(fluid.mean_velocity, [](double u) { return u == 0; }))
      refuse("--mean-velocity needs a direction, so it cannot be zero");
  }
  return fluid;
}

/// `count` points from the first of `ends` to the last, all of which must be in the mesh.
std::vector<Position> points_of(const Mesh& mesh, const char* option, const Texts& ends,
                                int count) {
  const std::vector<double> from = cli::read_numbers(option, ends.front(), mesh.dimension());
  const std::vector<double> to = cli::read_numbers(option, ends.back(), mesh.dimension());
  std::vector<Position> points(count, mesh.offset());
  for (int i = 0; i < count; ++i) {
    for (int axis = 0; axis < mesh.dimension(); ++axis) {
      points[i].at(axis) = std::lerp(from[axis], to[axis], i / std::max(count - 1.0, 1.0));
    }
  }
  try {
    (void)probe(spatial_coordinate(mesh), points);
  } catch (const Error& error) {
    refuse("{} {}: {}", option, cli::join(ends, ":"), error.what());
  }
  return points;
}

/// The kinetic energy, the driving force, the forces on groups, and the flow at the probes.
Gauges gauges_of(const Arguments& arguments, const Fluid& fluid, const Incompressible& solver,
                 const std::vector<Position>& probes) {
  const int axes = fluid.mesh.dimension();
  const Expr u = solver.velocity(), p = solver.pressure(), n = facet_normal(fluid.mesh);
  Texts names{"energy"};
  const bool is_driven = !fluid.mean_velocity.empty();
  if (is_driven) names.emplace_back("driving force");
  const Constant direction({axes}, std::vector<double>(axes));
  std::vector<Functional> forces;
  for (const std::string& group : arguments.forces) {
    forces.emplace_back(dot(p * n - 2 * fluid.viscosity * sym(grad(u)) * n, direction) * ds(group));
    for (int axis = 0; axis < axes; ++axis)
      names.push_back(fmt::format("force {} on {}", "xyz"[axis], group));
  }
  std::vector<Expr> fields;
  for (int axis = 0; axis <= axes; ++axis) fields.push_back(axis < axes ? u[axis] : p);
  for (const std::string& place : arguments.probes) {
    for (int axis = 0; axis <= axes; ++axis)
      names.push_back(fmt::format("{} at {}", axis < axes ? "uvw"[axis] : 'p', place));
  }
  return {names, [=, energy = Functional(dot(u, u) / 2 * dx)] {
            std::vector values{energy()};
            if (is_driven) values.push_back(solver.driving_force());
            for (const Functional& force : forces) {
              for (int axis = 0; axis < axes; ++axis) {
                std::vector<double> unit(axes);
                unit[axis] = 1;
                direction.set(unit);
                values.push_back(force());
              }
            }
            if (!probes.empty())
              std::ranges::copy(probe(as_vector(fields), probes), std::back_inserter(values));
            return values;
          }};
}

/// The plot has the forces, or else the probes, or else the energy.
Findings summarise(const History& history, double start) {
  Findings findings{.text = fmt::format("\n{:<24}{:>14}{:>14}{:>14}{:>10}{:>14}{:>10}\n",
                                        fmt::format("from time {:g}", start), "last", "mean", "min",
                                        "at", "max", "at"),
                    .chart = {.title = "History", .x_label = "time", .is_x_logarithmic = false}};
  const auto is_force = [](const std::string& name) { return name.starts_with("force"); };
  const bool has_forces = std::ranges::any_of(history.names, is_force);
  JsonObject all;
  for (std::size_t i = 0; i < history.names.size(); ++i) {
    const Signal signal = history[i];
    const Signal::Summary s = signal.since(start);
    all.add(signal.name, s.json());
    findings.text +=
        fmt::format("{:<24}{:14.6g}{:14.6g}{:14.6g}{:10.4g}{:14.6g}{:10.4g}\n", signal.name, s.last,
                    s.mean, s.least, s.least_time, s.greatest, s.greatest_time);
    if (has_forces ? is_force(signal.name) : i > 0 || history.names.size() == 1) {
      findings.chart.curves.push_back(signal.curve(static_cast<int>(findings.chart.curves.size())));
    }
  }
  findings.json = {{"average_from", start}, {"history", all}};
  return findings;
}

void add_profile(Findings& findings, const Expr& velocity, const std::vector<Position>& line) {
  const std::vector<double> values = probe(velocity, line);
  const std::size_t axes = values.size() / line.size();
  findings.chart = {
      .title = "Velocity along a line", .x_label = "distance", .is_x_logarithmic = false};
  Signal along;
  for (const Position& p : line)
    along.times.push_back(std::hypot(p[0] - line[0][0], p[1] - line[0][1], p[2] - line[0][2]));
  JsonObject profile{{"distance", along.times}};
  for (std::size_t axis = 0; axis < axes; ++axis) {
    along.name = "uvw"[axis];
    along.values.clear();
    for (std::size_t i = axis; i < values.size(); i += axes) along.values.push_back(values[i]);
    profile.add(along.name, along.values);
    findings.chart.curves.push_back(along.curve(static_cast<int>(axis)));
  }
  findings.json.add("profile", profile);
}

/// The pressure's error, if `exact` has one, leaves out its mean.
void add_errors(Findings& findings, const Incompressible& solver, std::vector<Expr> exact) {
  const Mesh& mesh = solver.velocity().space().mesh();
  const auto integral = [&](const Expr& value) -> double { return assemble(value * dx(mesh)); };
  const auto add = [&](const char* name, const Expr& error) {
    const double norm = std::sqrt(integral(inner(error, error)));
    findings.json.add(fmt::format("{}_error", name), norm);
    findings.text += fmt::format("L2 error  {:.6e} of the {}\n", norm, name);
  };
  const Expr pressure = solver.pressure() - exact.back();
  const bool has_pressure = std::ssize(exact) > mesh.dimension();
  exact.resize(mesh.dimension());
  add("velocity", solver.velocity() - as_vector(exact));
  if (has_pressure) add("pressure", pressure - Constant(integral(pressure) / integral(1)));
}

cli::ExitStatus run_on_mesh(const Arguments& arguments) {
  cli::require_range("--viscosity", arguments.viscosity, 1e-15, 1e15);
  const std::vector<Condition> conditions = conditions_of(arguments);
  const Texts ends = cli::split(arguments.profile, ':');
  if (!arguments.profile.empty() && ends.size() != 2) {
    refuse("--profile '{}': write two points with ':' between, such as 0,0:0,1", arguments.profile);
  }
  Run run("incompressible", arguments.flags(), arguments.run, arguments.mesh);
  const Fluid fluid = fluid_of(arguments, conditions, run);
  const Mesh& mesh = fluid.mesh;
  for (const std::string& group : arguments.forces) (void)mesh.region(group, mesh.dimension() - 1);
  std::vector<Position> probes, line;
  for (const std::string& text : arguments.probes)
    probes.push_back(points_of(mesh, "--probe", {text}, 1)[0]);
  if (!arguments.profile.empty()) line = points_of(mesh, "--profile", ends, 201);
  std::vector<Expr> exact;
  if (!arguments.exact.empty()) exact = formulas(fluid, "--exact", arguments.exact, 0, 1);

  const Incompressible& solver =
      run.set_up(fluid, arguments.initial.empty()
                            ? zero({mesh.dimension()})
                            : as_vector(formulas(fluid, "--initial", arguments.initial)));
  return run.march(gauges_of(arguments, fluid, solver, probes), [&] {
    Findings findings =
        summarise(run.history(), std::isinf(arguments.run.average_from) ? 0 : run.mean_start());
    if (!line.empty()) add_profile(findings, run.mean_velocity(), line);
    if (!exact.empty()) add_errors(findings, solver, exact);
    return findings;
  });
}

}  // namespace

void add_own_mesh(cli::Command& flow) {
  cli::Command command =
      flow.subcommand("incompressible", "A fluid of density 1 in a mesh of your own");
  const auto arguments = std::make_shared<Arguments>();
  const auto option = [&](const char* name, auto& value, const char* form, const char* help) {
    command.option(name, value, help).value_name(form);
  };
  command
      .option("MESH", arguments->mesh, "A Gmsh file, or box:NXxNY[xNZ] for the unit square or cube")
      .required();
  command.option("--refine", arguments->refinements, "Halve the elements this many times")
      .range(0, 15);
  command.option("--viscosity", arguments->viscosity, "The kinematic viscosity").required();
  option("--wall", arguments->walls, "GROUP", "A wall at rest");
  option("--inflow", arguments->inflows, "GROUP=U,V[,W]",
         "A given velocity: an inflow, or a wall that slides");
  option("--outflow", arguments->outflows, "GROUP[=P]", "An open end, by default at pressure 0");
  option("--symmetry", arguments->symmetries, "GROUP", "A plane that the fluid slides along");
  option("--periodic", arguments->periodic, "GROUP=GROUP", "Join a group to its shifted copy");
  option("--force", arguments->force, "FX,FY[,FZ]", "On each unit of the fluid's volume");
  option("--mean-velocity", arguments->mean_velocity, "U,V[,W]",
         "Numbers, held by a uniform force along them");
  option("--initial", arguments->initial, "U,V[,W]", "The first velocity; by default 0");
  option("--exact", arguments->exact, "U,V[,W][,P]", "The true flow, to report the L2 errors");
  option("--forces-on", arguments->forces, "GROUP", "Follow the fluid's force on these faces");
  option("--probe", arguments->probes, "X,Y[,Z]",
         "Follow the velocity and the pressure at this point");
  option("--profile", arguments->profile, "X,Y[,Z]:X,Y[,Z]",
         "Report the mean velocity along this line");
  command.footer(
      "Velocities, forces and pressures are C expressions in x, y, z and t, as in kiln solve. "
      "Each\n"
      "face of the boundary is periodic or has one condition; the group `all` has those that are\n"
      "left. Options for groups and probes may be repeated.\n\n"
      "Example: kiln flow incompressible box:8x8 --viscosity 0.01 --inflow ymax=1,0 --wall all \\\n"
      "           --end-time 10 -o cavity.pvd");
  arguments->run.add_to(command, [arguments] { return run_on_mesh(*arguments); });
}

}  // namespace kiln::flow
