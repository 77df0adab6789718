#include "bench/command.hpp"

#include <fmt/core.h>

#include "bench/bakeoff/bakeoff.hpp"
#include "bench/measure/ceilings.hpp"
#include "bench/report/report.hpp"
#include "bench/selection.hpp"
#include "cli/output_path.hpp"
#include "kiln/write_file.hpp"

namespace kiln::bench {
namespace {

Results run_benchmarks(const Options& options) {
  const Comm world = Comm::world();
  const Selection selection = select_benchmarks(options, world.size());
  if (world.rank() == 0) cli::check_output("--report", options.report, {options.mesh}, {".html"});
  Results results;
  if (options.startup) results.runs = run_startup(selection.problems, options);
  const Device device = world.device(options.device);
  // All are planned before any is run, so that a mistake in the last costs no time.
  std::vector<Job> jobs;
  if (!options.startup && !selection.problems.empty())
    jobs.push_back(plan_bakeoff(device, selection.problems, options));
  for (const Benchmark& benchmark : selection.others)
    jobs.push_back(benchmark.plan(device, options));
  for (const Job& job : jobs) {
    const std::vector<Run> runs = job();
    results.runs.insert(results.runs.end(), runs.begin(), runs.end());
  }
  results.device = device.name();
  results.description = device.info().description;
  results.ranks = world.size();
  results.compute_units = static_cast<int>(world.total(device.info().compute_units));
  results.ceilings = measure_ceilings(device, options.precision());
  return results;
}

}  // namespace

void add_case_options(cli::Command& command, Options& options) {
  command.device_option(options.device);
  command.option("-p,--order", options.orders, "Polynomial orders, 1 to 15 (default 4)")
      .value_name("LIST");
  command.option("--dofs", options.dofs, "Sizes in DoFs (default 9M on a GPU, 2M on a CPU)")
      .value_name("LIST");
  command.option("--elements", options.elements, "Sizes in elements").value_name("LIST");
  command.option("--mesh", options.mesh, "A Gmsh file or box:NXxNY[xNZ], refined to each size")
      .value_name("MESH");
  command.option("--dim", options.dimension, "The dimension of the default mesh").range(2, 3);
  command.option("--precision", options.precision_name, "The type of vectors and arithmetic")
      .choices({"fp64", "fp32", "double", "float", "single"});
  command.option("--geometry", options.geometry, "Whether geometric factors are loaded or computed")
      .choices({"stored", "recomputed"});
  command.flag("--mass-term", options.mass_term, "Add a mass term to the Poisson problems");
  command.flag("--deterministic", options.deterministic, "Sum in a fixed order");
  command.json_flag(options.json);
  command.footer(
      "A LIST has values and ranges: 4 or 1..8 or 30k,9M or 1000..8000:1000. A range of sizes\n"
      "without a step doubles.");
}

void add_command(cli::Command& kiln) {
  const auto options = std::make_shared<Options>();
  cli::Command command =
      kiln.subcommand("bench", "Check and time the CEED bake-off problems and other kernels");
  command
      .option("BENCHMARKS", options->benchmarks,
              "One or more of bp1 to bp6, bk1 to bk6, poisson, elasticity, neo-hookean, nekbone, "
              "blas1, flow, patterns and portability, with commas")
      .required();
  add_case_options(command, *options);
  command.option("--trials", options->trials, "Timed batches for each case").range(1, 100'000);
  command.option("--tuning", options->tunings, "Kernel settings, such as batch=2; may repeat")
      .value_name("SETTINGS");
  command.flag("--tune", options->tune, "Search for each case's best settings before timing it");
  command.option("--variant", options->variants, "For bk5: specialised, generic, gemm or all")
      .value_name("NAMES");
  command
      .option("--kernel", options->kernels,
              "For blas1, patterns or portability: which (default all)")
      .value_name("NAMES");
  command.option("--cell", options->cells, "For a form: tetrahedron, hexahedron or all (default)")
      .value_name("NAMES");
  command
      .option("--storage", options->storages,
              "For a form: automatic (default), linearisation, intermediates, nothing or all")
      .value_name("NAMES");
  command.flag("--apply-only", options->apply_only, "Time a BP's operator without the solver");
  command.option("--iterations", options->iterations, "The length of a timed solve; 0 chooses it")
      .range(0, 1'000'000);
  command.flag("--jacobi", options->jacobi, "Precondition the solver with the diagonal");
  command.flag("--startup", options->startup,
               "Time how soon an operator is ready, cold and cached");
  command.option("--libceed", options->libceed, "Also time the libCEED installed here")
      .value_name("PREFIX");
  command.option(
      "--libceed-resource", options->libceed_resource,
      fmt::format("Its back end (default {} or {})", LibCeed::gpu_resource, LibCeed::cpu_resource));
  command.option("--report", options->report, "Write a page with plots").value_name("FILE.html");
  command.runs_on_ranks();
  command.on_run([options, command] {
    options->given = command.given();
    const Results results = run_benchmarks(*options);
    // The figures are printed first, so that they outlive a report that cannot be written.
    options->json ? cli::print_json(to_json(results)) : fmt::print("{}", to_text(results));
    if (!options->report.empty() && Comm::world().rank() == 0)
      write_file(options->report, to_html(results));
    return cli::success;
  });
}

}  // namespace kiln::bench
