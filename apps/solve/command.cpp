#include "solve/command.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "cli/output_path.hpp"
#include "cli/progress.hpp"
#include "cli/values.hpp"
#include "solve/arguments.hpp"
#include "solve/report.hpp"

namespace kiln::solve {
namespace {

fe::ConductionResult solve_with_progress(fe::Conduction problem, const Arguments& arguments) {
  std::optional<cli::Progress> bar("setting up");
  problem.note = [](const std::string& note) { cli::note("kiln: note: " + note); };
  problem.progress = [&](std::string_view phase, double done) {
    if (phase == "solve") return (void)bar.emplace("solving");
    bar->show(done, phase);
  };
  problem.solver.progress = [&](const SolveResult& state) {
    const double left = fe::relative_residual(state);
    bar->show(std::max(static_cast<double>(state.iterations) /
                           static_cast<double>(problem.solver.max_iterations),
                       std::log(left) / std::log(problem.solver.rtol)),
              fmt::format("iteration {}, residual {:.1e}", state.iterations, left));
  };
  return fe::solve(problem, arguments.mesh, arguments.device);
}

cli::ExitStatus run(const Arguments& arguments) {
  const fe::Conduction problem = arguments.read();
  cli::check_output("--output", arguments.output, {arguments.mesh}, {".vtu", ".pvtu"});
  auto [u, report] = solve_with_progress(problem, arguments);
  std::string written;
  if (report.result && !arguments.output.empty()) {
    const auto start = std::chrono::steady_clock::now();
    written = fe::write(arguments.output, {{"u", u}});
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    report.phases.emplace_back("output", time.count());
    report.seconds += time.count();
  }

  if (arguments.json) {
    fmt::print("{}\n", report.json());
  } else {
    print_text(report);
    if (!written.empty()) fmt::print("output    {}\n", written);
  }
  if (report.result) return cli::success;
  cli::note(fmt::format("kiln: {}{}", report.failure,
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
  fe::Conduction& problem = arguments->problem;
  command.option("-p,--order", problem.order, "Polynomial order; by default 4, or 3 on tetrahedra")
      .range(1, 15);
  command.flag("--split", problem.splits_cells, "Cut the cells into quadrilaterals or hexahedra");
  command.option("--refine", problem.refinements, "Halve the elements this many times")
      .range(0, 15);
  const auto repeated = [&](const char* name, std::vector<std::string>& values, const char* form,
                            const char* help) {
    command.option(name, values, help).value_name(form);
  };
  repeated("--diffusivity", arguments->diffusivity, "[VOLUME=]EXPR", "k; by default 1");
  repeated("--reaction", arguments->reaction, "[VOLUME=]EXPR", "c; by default 0");
  repeated("--source", arguments->source, "[VOLUME=]EXPR", "f; by default 0");
  repeated("--dirichlet", arguments->dirichlet, "GROUP=EXPR",
           "u on a group of faces, curves or points");
  repeated("--neumann", arguments->neumann, "GROUP=EXPR", "k du/dn on a group of faces");
  repeated("--robin", arguments->robin, "GROUP=H,G",
           "k du/dn + H u = G on a group of faces; H and G are EXPRs");
  command.flag("--allow-cracks", problem.allows_cracks,
               "Where the mesh touches itself without being joined, take both sides as boundary");
  repeated("--probe", arguments->probes, "X[,Y[,Z]]", "Report u at this point");
  command.option("--exact", arguments->exact, "The true solution, to report the L2 error")
      .value_name("EXPR");
  command.option("--preconditioner", problem.preconditioner, "Of conjugate gradients")
      .choices({"multigrid", "jacobi", "none"});
  command.option("--coarse-solver", problem.coarse_solver, "For multigrid's level of order 1")
      .choices({"embedded", "hypre"});
  command.option("--rtol", problem.solver.rtol,
                 "The tolerance, relative to the first residual and to the range of u");
  command.option("--max-iterations", problem.solver.max_iterations, "Give up after this many");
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
    if (command.has("--coarse-solver") && arguments->problem.preconditioner != "multigrid")
      cli::refuse("--coarse-solver needs --preconditioner multigrid");
    return run(*arguments);
  });
}

}  // namespace kiln::solve
