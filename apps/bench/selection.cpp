#include "bench/selection.hpp"

#include <algorithm>

#include "bench/bakeoff/bakeoff.hpp"
#include "bench/bakeoff/nekbone.hpp"
#include "bench/blas1/blas1.hpp"
#include "bench/flow/flow.hpp"
#include "bench/forms/forms.hpp"
#include "bench/patterns/patterns.hpp"
#include "bench/portability/portability.hpp"
#include "cli/value_list.hpp"
#include "cli/values.hpp"

namespace kiln::bench {
namespace {

using Names = std::vector<std::string>;

template <Equation Which>
Benchmark form_benchmark(const char* name) {
  return {.name = name,
          .plan = [](const Device& device,
                     const Options& options) { return plan_form(Which, device, options); },
          .options = {"--order", "--dofs", "--mesh", "--cell", "--storage", "--deterministic",
                      "--tuning", "--trials", "--libceed", "--libceed-resource"},
          .has_fp32 = true};
}

std::vector<Benchmark> other_benchmarks() {
  return {
      form_benchmark<Equation::poisson>("poisson"),
      form_benchmark<Equation::elasticity>("elasticity"),
      form_benchmark<Equation::neo_hookean>("neo-hookean"),
      {.name = "nekbone",
       .plan = plan_nekbone,
       .options = {"--order", "--dofs", "--elements", "--mesh", "--dim", "--geometry",
                   "--deterministic", "--tuning", "--tune", "--trials", "--iterations"},
       .has_fp32 = true,
       .runs_on_ranks = true},
      {.name = "blas1",
       .plan = plan_blas1,
       .options = {"--dofs", "--kernel", "--trials"},
       .has_fp32 = true},
      {"flow",
       plan_flow,
       {"--order", "--mesh", "--deterministic", "--tuning", "--tune", "--trials"}},
      {"patterns", plan_patterns, {"--dofs", "--kernel", "--trials"}},
      {"portability", plan_portability, {"--dofs", "--kernel", "--tuning", "--tune", "--trials"}}};
}

Names options_of(Problem problem, const Options& options) {
  problem.mass_term = options.mass_term;
  Names names{"--order",  "--dofs",     "--elements",  "--mesh",
              "--dim",    "--geometry", "--mass-term", "--deterministic",
              "--tuning", "--startup",  "--apply-only"};
  if (has_ceed_baseline(problem, options.startup))
    names.insert(names.end(), {"--libceed", "--libceed-resource"});
  if (options.startup) return names;
  names.insert(names.end(), {"--trials", "--tune", "--variant"});
  if (!problem.element_local && !options.apply_only)
    names.insert(names.end(), {"--iterations", "--jacobi"});
  return names;
}

void require_taken(const Selection& selection, const Options& options) {
  Names taken{"BENCHMARKS", "--device", "--precision", "--json", "--report"};
  const auto add = [&](const Names& names) {
    taken.insert(taken.end(), names.begin(), names.end());
  };
  for (const Problem& problem : selection.problems) add(options_of(problem, options));
  for (const Benchmark& benchmark : selection.others) add(benchmark.options);
  std::string command = options.benchmarks;
  for (const std::string mode : {"--startup", "--apply-only", "--mass-term"}) {
    if (options.has(mode) && !selection.problems.empty()) command += " " + mode;
  }
  for (const std::string& option : options.given) {
    if (std::ranges::count(taken, option) == 0)
      cli::refuse("'{}' does not take {}", command, option);
  }
}

}  // namespace

Selection select_benchmarks(const Options& options, int ranks) {
  const std::vector<Benchmark> others = other_benchmarks();
  Names names = Problem::names();
  const std::size_t first_other = names.size();
  for (const Benchmark& benchmark : others) names.push_back(benchmark.name);
  Selection selection;
  for (const std::size_t place : cli::parse_names("benchmark", options.benchmarks, names)) {
    if (const auto problem = Problem::named(names[place])) {
      selection.problems.push_back(*problem);
    } else {
      selection.others.push_back(others[place - first_other]);
    }
  }
  require_taken(selection, options);
  if (options.has("--libceed-resource") && !options.has("--libceed"))
    cli::refuse("--libceed-resource needs --libceed");
  for (const Benchmark& benchmark : selection.others) {
    if (options.precision() == Precision::fp32 && !benchmark.has_fp32) {
      cli::refuse("{} does not take --precision {}", benchmark.name, options.precision_name);
    }
    if (ranks > 1 && !benchmark.runs_on_ranks)
      cli::refuse("{} runs on one rank alone", benchmark.name);
  }
  for (const char* option : {"--startup", "--libceed", "--variant"}) {
    if (ranks > 1 && options.has(option)) cli::refuse("{} is for one rank alone", option);
  }
  return selection;
}

}  // namespace kiln::bench
