#include "solve/solve.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "cli/progress.hpp"
#include "kiln/forms.hpp"
#include "kiln/vtu.hpp"
#include "solve/problem.hpp"
#include "solve/refuse.hpp"

namespace kiln::solve {
namespace {

struct Arguments {
  std::string mesh;
  int order = 4;
  std::string diffusivity = "1";
  std::string reaction = "0";
  std::string source = "0";
  std::vector<std::string> dirichlet;
  std::vector<std::string> neumann;
  std::vector<std::string> exact;
  SolveOptions solver;
  std::string device;
  std::string output;
  bool json = false;
};

struct Report {
  std::string device;
  int order = 0;
  std::int32_t elements = 0;
  std::int32_t dofs = 0;
  double volume = 0;
  SolveResult result;
  double least = 0;
  double greatest = 0;
  std::optional<double> l2_error;
  double setup_seconds = 0;
  double solve_seconds = 0;
  double seconds = 0;
};

double relative_residual(const SolveResult& state) {
  return state.initial_residual == 0 ? 0 : state.residual / state.initial_residual;
}

Problem read_problem(const Arguments& arguments) {
  if (!(arguments.solver.rtol >= 0 && arguments.solver.rtol < 1)) {
    refuse("--rtol must be at least 0 and below 1, not {}", arguments.solver.rtol);
  }
  if (arguments.solver.max_iterations < 0) refuse("--max-iterations must not be negative");
  if (arguments.exact.size() > 1) refuse("--exact may be given once");
  Problem problem{arguments.mesh,
                  arguments.order,
                  parse_expression("--diffusivity", arguments.diffusivity),
                  parse_expression("--reaction", arguments.reaction),
                  parse_expression("--source", arguments.source),
                  parse_conditions(arguments.dirichlet, arguments.neumann)};
  if (!arguments.exact.empty()) problem.exact = parse_expression("--exact", arguments.exact[0]);
  if (!arguments.output.empty()) {
    std::error_code ignored;
    if (std::filesystem::equivalent(arguments.output, arguments.mesh, ignored)) {
      refuse("--output {} would overwrite the mesh", arguments.output);
    }
    check_vtu_path(arguments.output);
  }
  return problem;
}

SolveResult iterate(const System& system, SolveOptions options) {
  cli::Progress progress("solving");
  options.progress = [&](const SolveResult& state) {
    const double left = relative_residual(state);
    progress.show(std::max(static_cast<double>(state.iterations) /
                               static_cast<double>(options.max_iterations),
                           std::log(left) / std::log(options.rtol)),
                  fmt::format("iteration {}, residual {:.1e}", state.iterations, left));
  };
  const SolveResult result = system.solver.solve(system.load, system.solution.values, options);
  if (result.status == SolveStatus::not_positive_definite) {
    refuse(
        "the problem is singular: conjugate gradients broke down in iteration {}; does "
        "--diffusivity vanish, or span more than 15 orders of magnitude?",
        result.iterations);
  }
  if (result.status == SolveStatus::not_finite) {
    refuse("the solution overflowed in iteration {}; scale the data nearer to 1",
           result.iterations);
  }
  return result;
}

void print_json(const Report& report) {
  nlohmann::ordered_json json{{"device", report.device},
                              {"order", report.order},
                              {"elements", report.elements},
                              {"dofs", report.dofs},
                              {"volume", report.volume},
                              {"iterations", report.result.iterations},
                              {"converged", report.result.converged()},
                              {"relative_residual", relative_residual(report.result)},
                              {"u_min", report.least},
                              {"u_max", report.greatest},
                              {"seconds", report.seconds},
                              {"setup_seconds", report.setup_seconds},
                              {"solve_seconds", report.solve_seconds}};
  if (report.l2_error) json["l2_error"] = *report.l2_error;
  fmt::print("{}\n", json.dump(2));
}

void print_text(const Report& report) {
  fmt::print("device    {}\n", report.device);
  fmt::print("mesh      {} elements, volume {:.10g}\n", report.elements, report.volume);
  fmt::print("unknowns  {} at order {}\n", report.dofs, report.order);
  fmt::print("solver    {} iterations, relative residual {:.2e}\n", report.result.iterations,
             relative_residual(report.result));
  fmt::print("solution  from {:.10g} to {:.10g}\n", report.least, report.greatest);
  if (report.l2_error) fmt::print("L2 error  {:.6e}\n", *report.l2_error);
  fmt::print("time      {:.3f} s: {:.3f} s to set up, {:.3f} s to solve\n", report.seconds,
             report.setup_seconds, report.solve_seconds);
}

cli::ExitStatus run(const Arguments& arguments) {
  const auto elapsed = [start = std::chrono::steady_clock::now()] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  const Problem problem = read_problem(arguments);
  const Device device(arguments.device);
  const System system = [&] {
    cli::Progress progress("setting up");
    progress.show(0, problem.mesh);
    return discretise(device, problem);
  }();
  device.finish();

  Report report{device.name(), problem.order, system.mesh.element_count(),
                system.numbering.node_count};
  report.setup_seconds = elapsed();
  report.result = iterate(system, arguments.solver);
  report.solve_seconds = elapsed() - report.setup_seconds;

  report.volume = integrate(system.geometry, 1.0);
  if (problem.exact) {
    const std::string squared_error = fmt::format("pow(u - ({}), 2.0)", problem.exact->code);
    report.l2_error = std::sqrt(integrate(system.geometry, system.solution, squared_error));
  }
  const std::vector<double> u = Buffer<double>(system.solution.values).download();
  report.least = *std::min_element(u.begin(), u.end());
  report.greatest = *std::max_element(u.begin(), u.end());
  const bool writes = report.result.converged() && !arguments.output.empty();
  if (writes) {
    write_vtu(arguments.output, system.mesh, system.numbering,
              system.solution.space.basis().nodes(), std::array{NodalField{"u", u}});
  }
  report.seconds = elapsed();

  arguments.json ? print_json(report) : print_text(report);
  if (writes && !arguments.json) fmt::print("output    {}\n", arguments.output);
  if (report.result.converged()) return cli::success;
  std::fflush(stdout);
  fmt::print(stderr,
             "kiln: the solver did not converge in {} iterations: the relative residual is {:.2e}, "
             "above --rtol {:g}; raise --max-iterations{}\n",
             report.result.iterations, relative_residual(report.result), arguments.solver.rtol,
             arguments.output.empty() ? "" : ". No output was written");
  return cli::work_failed;
}

}  // namespace
}  // namespace kiln::solve

void kiln::cli::add_solve(Command& kiln) {
  Command command = kiln.subcommand("solve", "Solve -div(k grad u) + c u = f on a mesh");
  const auto arguments = std::make_shared<solve::Arguments>();
  command
      .option("MESH", arguments->mesh, "A Gmsh file, or box:NXxNY[xNZ] for the unit square or cube")
      .required();
  command.option("--order", arguments->order, "Polynomial order of the solution").range(1, 15);
  command.option("--diffusivity", arguments->diffusivity, "k").value_name("EXPR");
  command.option("--reaction", arguments->reaction, "c").value_name("EXPR");
  command.option("--source", arguments->source, "f").value_name("EXPR");
  command.option("--dirichlet", arguments->dirichlet, "u on a group of faces; may be repeated")
      .value_name("GROUP=EXPR");
  command.option("--neumann", arguments->neumann, "k du/dn on a group of faces; may be repeated")
      .value_name("GROUP=EXPR");
  command.option("--exact", arguments->exact, "The true solution, to report the L2 error")
      .value_name("EXPR");
  command.option("--rtol", arguments->solver.rtol,
                 "Stop when the residual has shrunk by this factor");
  command.option("--max-iterations", arguments->solver.max_iterations, "Give up after this many");
  command.option("--device", arguments->device,
                 "As `kiln info` lists it; by default, the best one");
  command.option("-o,--output", arguments->output, "Write u as a VTU file, for ParaView")
      .value_name("FILE");
  command.flag("--json", arguments->json, "Print the report as one JSON object");
  command.footer(
      "EXPR is a C expression in x, y and z, with pi and the maths functions; 1/2 is 0.5 and x^2 "
      "is\n"
      "a power. GROUP is a physical group's name or number, or `all` for the whole boundary. A "
      "box\n"
      "has xmin, xmax, ymin, ymax, zmin and zmax. Faces with no condition are insulated; with no\n"
      "condition at all, u = 0 on the boundary.\n\n"
      "Example: kiln solve bend.msh --source 1 --dirichlet wall=0 --neumann 'inlet=x*y' -o u.vtu");
  command.on_run([arguments] { return solve::run(*arguments); });
}
