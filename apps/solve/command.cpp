#include "solve/command.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "cli/output_path.hpp"
#include "cli/progress.hpp"
#include "kiln/vtu.hpp"
#include "solve/problem.hpp"
#include "solve/refuse.hpp"
#include "solve/report.hpp"

namespace kiln::solve {
namespace {

struct Arguments {
  std::string mesh;
  int order = 4;
  int refinements = 0;
  std::vector<std::string> diffusivity;
  std::vector<std::string> reaction;
  std::vector<std::string> source;
  ConditionArguments conditions;
  std::vector<std::string> probes;
  std::string exact;
  SolveOptions solver;
  Preconditioning preconditioning;
  std::string device;
  std::string output;
  bool allow_cracks = false;
  bool json = false;
};

Problem read_problem(const Arguments& arguments) {
  if (!(arguments.solver.rtol >= 0 && arguments.solver.rtol < 1)) {
    refuse("--rtol must be at least 0 and below 1, not {}", arguments.solver.rtol);
  }
  if (arguments.solver.max_iterations < 0) refuse("--max-iterations must not be negative");
  Problem problem{arguments.mesh,
                  arguments.order,
                  arguments.refinements,
                  parse_pieces("--diffusivity", arguments.diffusivity, "1"),
                  parse_pieces("--reaction", arguments.reaction, "0"),
                  parse_pieces("--source", arguments.source, "0"),
                  parse_conditions(arguments.conditions),
                  parse_probes(arguments.probes)};
  problem.preconditioning = arguments.preconditioning;
  problem.allows_cracks = arguments.allow_cracks;
  if (!arguments.exact.empty()) problem.exact = parse_expression("--exact", arguments.exact);
  cli::check_output("--output", arguments.output, {arguments.mesh}, {".vtu", ".pvtu"});
  return problem;
}

Solution iterate(const System& system, SolveOptions options) {
  cli::Progress progress("solving");
  options.progress = [&](const SolveResult& state) {
    const double left = relative_residual(state);
    progress.show(std::max(static_cast<double>(state.iterations) /
                               static_cast<double>(options.max_iterations),
                           std::log(left) / std::log(options.rtol)),
                  fmt::format("iteration {}, residual {:.1e}", state.iterations, left));
  };
  Solution solution = find_solution(system, options);
  if (solution.result.status == SolveStatus::not_finite) {
    refuse("the solution overflowed in iteration {}; scale the data nearer to 1",
           solution.result.iterations);
  }
  return solution;
}

std::string explain_failure(const SolveResult& result, const Preconditioning& choice) {
  const char* const advice = choice.is_multigrid() ? "" : ", or use --preconditioner multigrid";
  if (result.status == SolveStatus::iteration_limit)
    return fmt::format("raise --max-iterations{}", advice);
  return fmt::format(
      "{}. See whether --diffusivity vanishes, or spans more than 15 orders of magnitude{}",
      result.status == SolveStatus::stagnated ? "rounding errors keep it from getting closer"
                                              : "the problem is singular to working precision",
      advice);
}

/// Points out a volume that keeps the default k, which is legal but seldom meant.
void note_default_diffusivity(const Arguments& arguments, const Model& model) {
  const Material& k = model.diffusivity;
  if (k.is_uniform() || k.pieces().size() <= arguments.diffusivity.size()) return;
  std::string place;
  for (std::int32_t element = 0; element < model.mesh.element_count() && place.empty(); ++element) {
    if (k.piece_of(element) > 0) continue;
    place = describe_place(model.mesh, element, model.mesh.position(element, {}));
  }
  const Comm& comm = model.mesh.comm();
  const auto finder = static_cast<int>(comm.min(place.empty() ? comm.size() : comm.rank()));
  if (finder == comm.size()) return;
  comm.broadcast(place, finder);
  cli::note("kiln: note: k is 1 where --diffusivity names no group, as at " + place);
}

cli::ExitStatus run(const Arguments& arguments) {
  const auto elapsed = [start = std::chrono::steady_clock::now()] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  const Problem problem = read_problem(arguments);
  const Device device = Comm::world().device(arguments.device);
  const System system = [&] {
    cli::Progress progress("setting up");
    progress.show(0, problem.mesh);
    return discretise(device, problem);
  }();
  device.finish();

  const double setup_seconds = elapsed();
  note_default_diffusivity(arguments, system.model);
  const Solution solution = iterate(system, arguments.solver);

  Report report = measure(problem, system, solution);
  report.setup_seconds = setup_seconds;
  report.solve_seconds = solution.solver_seconds;
  report.peak_device_bytes = device.peak_allocated_bytes();
  std::string written;
  if (report.result.converged() && !arguments.output.empty()) {
    written =
        write_vtu(arguments.output, system.model.mesh, system.level.numbering,
                  system.level.space.basis().nodes(), std::array{NodalField{"u", solution.u}});
  }
  report.seconds = elapsed();

  arguments.json ? print_json(report) : print_text(report);
  if (!written.empty() && !arguments.json) fmt::print("output    {}\n", written);
  if (std::ranges::any_of(report.fluxes, [](const Flux& flux) { return !flux.value; })) {
    cli::note(
        "kiln: note: a flux is unknown, as the last digit of the data would change it. Are two "
        "groups held on one very good conductor?");
  }
  if (report.result.converged()) return cli::success;
  cli::note(fmt::format("kiln: the solver did not converge in {} iterations: {}{}",
                        report.result.iterations,
                        explain_failure(report.result, problem.preconditioning),
                        arguments.output.empty() ? "" : ". No output was written"));
  return cli::work_failed;
}

}  // namespace

void add_command(cli::Command& kiln) {
  cli::Command command = kiln.subcommand("solve", "Solve -div(k grad u) + c u = f on a mesh");
  const auto arguments = std::make_shared<Arguments>();
  command
      .option("MESH", arguments->mesh, "A Gmsh file, or box:NXxNY[xNZ] for the unit square or cube")
      .required();
  command.option("-p,--order", arguments->order, "Polynomial order of the solution").range(1, 15);
  command.option("--refine", arguments->refinements, "Halve the elements this many times")
      .range(0, 15);
  const auto repeated = [&](const char* name, std::vector<std::string>& values, const char* form,
                            const char* help) {
    command.option(name, values, help).value_name(form);
  };
  repeated("--diffusivity", arguments->diffusivity, "[VOLUME=]EXPR", "k; by default 1");
  repeated("--reaction", arguments->reaction, "[VOLUME=]EXPR", "c; by default 0");
  repeated("--source", arguments->source, "[VOLUME=]EXPR", "f; by default 0");
  repeated("--dirichlet", arguments->conditions.dirichlet, "GROUP=EXPR", "u on a group of faces");
  repeated("--neumann", arguments->conditions.neumann, "GROUP=EXPR", "k du/dn on a group of faces");
  repeated("--robin", arguments->conditions.robin, "GROUP=H,G",
           "k du/dn + H u = G on a group of faces; H and G are EXPRs");
  command.flag("--allow-cracks", arguments->allow_cracks,
               "Where the mesh touches itself without being joined, take both sides as boundary");
  repeated("--probe", arguments->probes, "X,Y[,Z]", "Report u at this point");
  command.option("--exact", arguments->exact, "The true solution, to report the L2 error")
      .value_name("EXPR");
  arguments->preconditioning.add_options(command);
  command.option("--rtol", arguments->solver.rtol,
                 "The tolerance, relative to the first residual and to the range of u");
  command.option("--max-iterations", arguments->solver.max_iterations, "Give up after this many");
  command.device_option(arguments->device);
  command.option("-o,--output", arguments->output, "Write u as a VTU file, for ParaView")
      .value_name("FILE");
  command.json_flag(arguments->json);
  command.footer(
      "EXPR is a C expression in x, y and z, with pi and the maths functions; 1/2 is 0.5 and\n"
      "x^2 is a power. VOLUME and GROUP are a physical group's name or number, and `all` is the\n"
      "whole boundary. A box has xmin, xmax, ymin, ymax, zmin and zmax. Options for volumes,\n"
      "groups and probes may be repeated. Faces with no condition are insulated; with no\n"
      "condition at all, u = 0 on the boundary. Periodic faces are joined, unless a condition\n"
      "names them.\n\n"
      "Example: kiln solve bend.msh --source 1 --dirichlet wall=0 --neumann 'inlet=x*y' -o u.vtu");
  command.runs_on_ranks();
  command.on_run([arguments, command] {
    if (command.has("--coarse-solver") && !arguments->preconditioning.is_multigrid())
      refuse("--coarse-solver needs --preconditioner multigrid");
    return run(*arguments);
  });
}

}  // namespace kiln::solve
