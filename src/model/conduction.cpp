#include "kiln/model/conduction.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <future>

#include "model/open_mesh.hpp"
#include "model/probes.hpp"
#include "model/solution.hpp"

namespace kiln::model {
namespace {

constexpr int most_order = fe::Element::max_lagrange_order;
constexpr int most_refinements = 15;

void check_problem(const fe::Conduction& problem) {
  const SolveOptions& solver = problem.solver;
  require(solver.rtol >= 0 && solver.rtol < 1, "--rtol must be at least 0 and below 1, not {}",
          solver.rtol);
  require(solver.max_iterations >= 0, "--max-iterations must not be negative");
  require(problem.order >= 0 && problem.order <= most_order, "--order is 1 to {}, not {}",
          most_order, problem.order);
  require(problem.refinements >= 0 && problem.refinements <= most_refinements,
          "--refine is 0 to {}, not {}", most_refinements, problem.refinements);
  const std::string& kind = problem.preconditioner;
  require(kind == "multigrid" || kind == "jacobi" || kind == "none",
          "--preconditioner is multigrid, jacobi or none, not '{}'", kind);
  require(problem.coarse_solver == "embedded" || problem.coarse_solver == "hypre",
          "--coarse-solver is embedded or hypre, not '{}'", problem.coarse_solver);
  require(problem.coarse_solver == "embedded" || kind == "multigrid",
          "--coarse-solver needs --preconditioner multigrid");
  for (const auto& piece : problem.diffusivity) check_syntax(piece.value, "--diffusivity");
  for (const auto& piece : problem.reaction) check_syntax(piece.value, "--reaction");
  for (const auto& piece : problem.source) check_syntax(piece.value, "--source");
  for (const fe::Condition& condition : problem.conditions) {
    check_syntax(condition.transfer, option_of(condition.kind));
    check_syntax(condition.value, option_of(condition.kind));
  }
  if (problem.exact) check_syntax(*problem.exact, "--exact");
}

/// Times the phases, and tells of each.
class Stopwatch {
 public:
  explicit Stopwatch(const fe::Conduction& problem) : progress_(problem.progress) {}

  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }
  void start(std::string_view phase) {
    constexpr double count = 7;
    stop();
    if (progress_) progress_(phase, static_cast<double>(phases_.size()) / count);
    phases_.emplace_back(phase, 0);
  }
  const std::vector<std::pair<std::string, double>>& stop() {
    const double before = std::exchange(last_, seconds());
    if (!phases_.empty()) phases_.back().second = last_ - before;
    return phases_;
  }

 private:
  std::function<void(std::string_view, double)> progress_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double last_ = 0;
  std::vector<std::pair<std::string, double>> phases_;
};

/// Points out a volume that keeps the default k, which is legal but seldom meant.
void note_default_diffusivity(const fe::Conduction& problem, const Model& model) {
  const std::int32_t element = model.diffusivity.element_left_out();
  const Comm& comm = model.mesh.comm();
  const auto finder = static_cast<int>(comm.min(element < 0 ? comm.size() : comm.rank()));
  if (finder == comm.size()) return;
  std::string place = element < 0 ? "" : describe_place(model.mesh, element);
  comm.broadcast(place, finder);
  if (problem.note && comm.rank() == 0) {
    problem.note("k is 1 where --diffusivity names no group, as at " + place);
  }
}

std::string explain_failure(const SolveResult& result, const fe::Conduction& problem) {
  if (result) return {};
  const char* const cause = result.status == SolveStatus::stagnated
                                ? "rounding errors keep it from getting closer"
                                : "the problem is singular to working precision";
  return fmt::format(
      "the solver did not converge in {} iterations: {}{}", result.iterations,
      result.status == SolveStatus::iteration_limit
          ? "raise --max-iterations"
          : fmt::format("{}. See whether --diffusivity vanishes, or spans more than 15 orders of "
                        "magnitude",
                        cause),
      problem.preconditioner == "multigrid" ? "" : ", or use --preconditioner multigrid");
}

double error_of(const fe::Function& u, const Data& exact, const Model& model) {
  const int degree = std::max(model.degree, 2 * model.space.fields()[0].order + 2);
  const fe::Expr difference = u - exact.coefficient();
  const double squares = assemble(difference * difference * fe::dx.with_rule(degree));
  if (std::isfinite(squares)) return std::sqrt(squares);
  for (const fem::Patch& patch : fem::patches_of(model.mesh)) {
    exact.check(model.mesh, patch, rule_on(patch, degree).points);
  }
  return squares;
}

void describe(const Model& model, const Solution& solution, fe::ConductionReport& report) {
  const Comm& comm = model.mesh.comm();
  report.device = model.space.device().name();
  report.ranks = comm.size();
  report.order = model.space.fields()[0].order;
  report.elements = model.mesh.whole_element_count();
  report.dofs = model.space.size();
  report.result = solution.result;
  std::tie(report.least, report.greatest) = model.passes.extremes(solution.u);
  report.fluxes = solution.fluxes;
  report.flux_error = solution.flux_error;
  report.solve_seconds = solution.solver_seconds;
  for (const PeriodicPair& pair : model.mesh.periodic_pairs())
    report.periodic.push_back(pair.names);
}

}  // namespace
}  // namespace kiln::model

namespace kiln::fe {

ConductionResult solve(const Conduction& problem, const std::string& mesh,
                       const std::string& device, const Comm& comm) {
  model::check_problem(problem);
  model::Stopwatch watch(problem);
  watch.start("mesh");
  // A GPU takes as long to open as a large file does to read.
  const std::shared_future<Device> opened =
      std::async(comm.size() == 1 ? std::launch::async : std::launch::deferred,
                 [&] { return comm.device(device); });
  const Mesh part = model::open_mesh(
      problem, mesh, [&] { return opened.get(); }, comm);
  const auto probes = model::locate_probes(problem.probes, part);

  watch.start("space");
  const model::Model model(problem, part, opened.get());
  std::optional<model::Data> exact;
  if (problem.exact) exact.emplace(*problem.exact, "--exact", model.mesh);

  watch.start("operator");
  const auto volume = model.tasks.start([&] { return Functional(1 * dx(model.mesh))(); });
  const model::Held held(model);
  const auto meter = model.tasks.start([&] { return model::FluxMeter(model, held); });
  const model::System system =
      discretise(problem, model, held, [&](std::string_view phase) { watch.start(phase); });
  ConductionReport report{.volume = volume.get(), .imbalance = system.imbalance};
  report.setup_seconds = watch.seconds();
  model::note_default_diffusivity(problem, model);

  watch.start("solve");
  const model::Solution solution =
      find_solution(model, held, system, meter.get(), report.volume, problem.solver);
  require(solution.result.status != SolveStatus::not_finite,
          "the solution overflowed in iteration {}; scale the data nearer to 1",
          solution.result.iterations);

  watch.start("report");
  const Function u(model.space, solution.u, "u");
  model::describe(model, solution, report);
  report.failure = model::explain_failure(solution.result, problem);
  if (exact) report.l2_error = model::error_of(u, *exact, model);
  for (const double value : model::read_probes(probes, u)) {
    report.probes.push_back({problem.probes[report.probes.size()], value});
  }
  if (problem.note && comm.rank() == 0 &&
      std::ranges::any_of(report.fluxes, [](const Flux& flux) { return !flux.value; })) {
    problem.note(
        "a flux is unknown, as the last digit of the data would change it. Are two groups held on "
        "one very good conductor?");
  }
  report.peak_device_bytes = model.space.device().peak_allocated_bytes();
  report.phases = watch.stop();
  report.seconds = watch.seconds();
  return {u, std::move(report)};
}

}  // namespace kiln::fe
