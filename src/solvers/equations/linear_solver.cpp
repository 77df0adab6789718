#include "solvers/equations/linear_solver.hpp"

#include <algorithm>
#include <cmath>

#include "kiln/cg.hpp"
#include "kiln/gmres.hpp"
#include "kiln/la/algebra.hpp"
#include "kiln/solvers/minres.hpp"
#include "solvers/method.hpp"
#include "support/fail.hpp"

namespace kiln::solvers {
namespace {

using fe::Solver;

/// As long a cycle as a third of the memory holds.
int restart_for(const System& system) {
  const DeviceInfo& info = system.space().device().info();
  const double bytes =
      static_cast<double>(info.memory_bytes) / (info.is_gpu ? 1 : system.comm().size());
  const double fit = bytes / 3 / (16 * static_cast<double>(system.space().vector_size() + 1));
  return static_cast<int>(std::clamp(system.comm().min(fit), 20.0, 200.0));
}

std::string describe(const SolveResult& result) {
  switch (result.status) {
    case SolveStatus::not_positive_definite:
      return "found the operator indefinite or singular";
    case SolveStatus::not_finite:
      return "overflowed";
    default:
      return fmt::format("{} after {} iterations at {:.1e} of the first residual",
                         result.status == SolveStatus::stagnated ? "stagnated" : "stopped",
                         result.iterations, result.residual / result.initial_residual);
  }
}

bool is_finite(const System& system, const Memory& vector) {
  return std::isfinite(system.unknowns().norm(vector));
}

/// Whether the equations of some field sum to zero, as a conservation law's do in a closed domain.
bool conserves(const System& system) {
  const Memory x = system.zeros(), image = system.zeros();
  system.draw(1, x);
  system.a().apply(x, image);
  for (int f = 0; f < system.field_count(); ++f) {
    const Buffer<double> own = system.slice(x, f);
    x.zero();
    own.write(std::vector(own.size(), 1.0));
    const double sum = system.unknowns().dots(x, {&image, 1})[0];
    own.copy_from(system.slice(image, f));
    if (std::abs(sum) <= 1e-9 * system.unknowns().norm(x)) return true;
  }
  return false;
}

double digits_of(double rtol) { return std::clamp(-std::log10(rtol), 1.0, 16.0); }

}  // namespace

LinearSolver::LinearSolver(System system, fe::SolverOptions options)
    : system_(std::move(system)),
      options_(std::move(options)),
      scaling_(system_),
      b_(system_.zeros()),
      y_(system_.zeros()),
      reference_(system_.zeros()) {
  check_options(options_);
  require(!options_.preconditioner_form || space_of(*options_.preconditioner_form, 2,
                                                    "the preconditioner's form") == system_.space(),
          "the preconditioner's form must be on the problem's space");
}

void LinearSolver::probe(const Memory& result) const {
  system_.draw(1, y_);
  scaling_.of_operator(system_.a()).apply(y_, result);
}

void LinearSolver::update(bool stays_regular) {
  if (!system_.update() && null_space_) return;
  std::optional<fe::NullSpace> before = std::exchange(null_space_, std::nullopt);
  if (!inverse_) scaling_.measure();
  probe(b_);
  la::Unknowns& unknowns = system_.unknowns();
  if (!is_finite(system_, b_)) {
    throw fe::NotConverged("the bilinear form has a coefficient that is NaN or infinite");
  }
  if (inverse_) {
    unknowns.combine(1, b_, -1, reference_, b_);
    const double change = unknowns.norm(b_);
    drift_ = change > 0 ? change / unknowns.norm(reference_) : 0;
  }

  if (before && (before->state().is_held ||
                 (stays_regular && left_null_space().dimension() + before->dimension() == 0))) {
    null_space_ = before;
    return;
  }
  const fe::Matrix& a = system_.matrix();
  null_space_ = left_null_space_ = fe::NullSpace(a, system_.constraints());
  if (!null_space().state().is_held && !a.is_symmetric() &&
      (null_space().dimension() > 0 || conserves(system_))) {
    left_null_space_.emplace(a.transposed(), system_.constraints());
  }
  if (before && before->dimension() != null_space().dimension()) drift_ = HUGE_VAL;
}

std::string LinearSolver::method_name() const {
  const Solver solver = attempt().solver;
  const char* name = solver == Solver::direct   ? "direct"
                     : solver == Solver::cg     ? "CG"
                     : solver == Solver::minres ? "MINRES"
                                                : "GMRES";
  if (!inverse_) return name;
  return fmt::format("{}{} {}", name, solver == Solver::direct ? ", by" : " with", inverse_->name);
}

void LinearSolver::move_to(std::size_t attempt) {
  present_ = attempt;
  runs_ = {};
  inverse_.reset();
}

void LinearSolver::prepare() {
  if (attempts_.empty()) {
    attempts_ = plan(system_, options_, [this] {
      return (null_space().dimension() > 0 ? null_space() : left_null_space()).state().pins();
    });
  }
  if (inverse_ && drift_ <= most_drift_) return;
  if (inverse_) {
    scaling_.measure();
    inverse_->update();
  } else {
    inverse_ = attempt().make();
  }
  probe(reference_);
  drift_ = 0;
}

LinearOperator LinearSolver::preconditioner() {
  prepare();
  return inverse_.value().map;
}

LinearSolver::Run LinearSolver::make_run(bool is_transposed) const {
  const LinearOperator& inverse = inverse_.value().map;
  const LinearOperator a = scaling_.of_operator(is_transposed ? system_.transposed() : system_.a());
  const LinearOperator p = scaling_.of_inverse(is_transposed ? inverse.transposed() : inverse);
  const auto run_of = [](const auto& solver) -> Run {
    return [solver](const auto&... arguments) { return solver.solve(arguments...); };
  };
  if (attempt().solver == Solver::minres) return run_of(Minres(a, system_.fixed(), p));
  if (attempt().solver != Solver::cg)
    return run_of(Gmres(a, system_.fixed(), p, restart_for(system_)));
  if (attempt().sign > 0) return run_of(ConjugateGradient(a, system_.fixed(), p));
  return
      [cg = ConjugateGradient(-1 * a, system_.fixed(), p), system = system_,
       negated = system_.zeros()](const Memory& b, const Memory& x, const SolveOptions& options) {
        system.unknowns().scale(-1, b, negated);
        return cg.solve(negated, x, options);
      };
}

SolveResult LinearSolver::iterate(const Memory& b, const Memory& y, double rtol, std::int64_t limit,
                                  const Goal& goal, fe::Report& report) {
  Run& run = runs_.at(goal.is_transposed ? 1 : 0);
  if (!run) run = make_run(goal.is_transposed);
  if (goal.is_transposed) (void)system_.transposed();  // Brings the run's operator up to date.
  SolveOptions options{.rtol = rtol, .max_iterations = limit, .atol = goal.atol};
  if (options_.progress) {
    options.progress = [&](const SolveResult& state) {
      fe::Report so_far = report;
      so_far.iterations += state.iterations;
      so_far.residual = state.residual;
      if (so_far.initial_residual == 0) so_far.initial_residual = state.initial_residual;
      options_.progress(so_far);
    };
  }
  const SolveResult result = run(b, y, options);
  report.iterations += result.iterations;
  return result;
}

void LinearSolver::balance(const Memory& b, const Goal& goal) const {
  const fe::NullSpace& modes = goal.is_transposed ? null_space() : left_null_space();
  if (modes.state().is_empty()) return;
  const double before = system_.unknowns().norm(b);
  modes.balance(b);
  // Of a load that is all imbalance, only rounding errors are left, and they do not balance.
  if (system_.unknowns().norm(b) < 1e-6 * before) modes.balance(b);
}

/// Methods allow for the rounding errors of the solution, so they would accept an enormous one of a
/// singular problem. Its true residual is then large, and calls for as large a correction. Rounding
/// errors may hide that, but they do no work on the solution, as a load that is left over does.
bool LinearSolver::is_settled(const Goal& goal, double first_residual, fe::Report& report) {
  la::Unknowns& unknowns = system_.unknowns();
  const Memory r = system_.zeros();
  scaling_.of_operator(goal.is_transposed ? system_.transposed() : system_.a()).apply(y_, r);
  unknowns.combine(1, b_, -1, r, r);
  const double load = std::max(first_residual, unknowns.norm(b_));
  if (unknowns.norm(r) <= std::max(std::max(1e-6, 10 * goal.rtol) * load, 2 * goal.atol))
    return true;
  const std::vector<double> work = unknowns.dots(y_, std::vector{r, b_});
  const double most_work = unknowns.norm(y_) * unknowns.norm(b_);
  if (std::abs(work[0]) > 1e-3 * std::abs(work[1]) + std::max(1e-7, goal.rtol) * most_work)
    return false;
  const Memory change = system_.zeros();
  scaling_.scale(r, change);
  balance(change, goal);
  scaling_.unscale(change, r);
  change.zero();
  const std::int64_t limit = std::min(attempt().patience, options_.max_iterations);
  return iterate(r, change, 1e-2, limit, goal, report).converged() &&
         unknowns.norm(change) <= std::max(1e-3, 10 * goal.rtol) * unknowns.norm(y_);
}

/// Leaves the solution in `y_`, or else says what went wrong.
std::string LinearSolver::try_present(const Memory& b, const Memory& x, const Goal& goal,
                                      std::int64_t last_iteration, fe::Report& report,
                                      SolveResult& result) {
  try {
    const Stopwatch setting_up(report.setup_seconds);
    prepare();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid_argument && error.kind() != ErrorKind::out_of_memory)
      throw;
    return fmt::format("could not start ({})", error.what());
  }
  const Stopwatch solving(report.solve_seconds);
  report.method = method_name();
  scaling_.unscale(b, b_);
  scaling_.scale(x, y_);
  std::int64_t limit = std::min(attempt().patience, last_iteration - report.iterations);
  if (drift_ > 0) {
    const double margin = attempt().solver == Solver::direct ? 15 : 5;
    limit = std::min<std::int64_t>(
        limit, std::llround(1.5 * iterations_per_digit_ * digits_of(goal.rtol) + margin));
  }
  result = iterate(b_, y_, goal.rtol, limit, goal, report);
  if (!result.converged()) return describe(result);
  if (drift_ == 0)
    iterations_per_digit_ = static_cast<double>(result.iterations) / digits_of(goal.rtol);
  if (result.iterations == 0) return {};

  const double further = goal.judges_each_field ? scaling_.further_reduction(y_) : 1;
  if (further < 1) {
    const SolveResult more = iterate(b_, y_, further, limit, goal, report);
    if (!more.converged() && more.status != SolveStatus::stagnated) return describe(more);
    result.residual = more.residual;
  }
  return is_settled(goal, result.initial_residual, report) ? "" : "found the operator singular";
}

SolveResult LinearSolver::solve(const Memory& b, const Memory& x, const Goal& goal,
                                fe::Report& report) {
  if (!is_finite(system_, b)) {
    throw fe::NotConverged("the load or a condition's value is NaN or infinite");
  }
  balance(b, goal);
  const std::int64_t last_iteration =
      report.iterations + std::min(options_.max_iterations, INT64_MAX - report.iterations);
  SolveResult result;
  for (std::string failure;
       !(failure = try_present(b, x, goal, last_iteration, report, result)).empty();) {
    const bool has_time = report.iterations < last_iteration;
    if (inverse_ && drift_ > 0 && drift_ <= most_drift_ && has_time) {
      most_drift_ = drift_ / 2;
      continue;
    }
    failures_ += fmt::format("{}{} {}", failures_.empty() ? "" : "; ", method_name(), failure);
    if (has_time && present_ + 1 < attempts_.size()) {
      move_to(present_ + 1);
      continue;
    }
    move_to(0);
    attempts_.clear();
    const bool may_be_singular = has_time || failures_.find("singular") != std::string::npos;
    throw fe::NotConverged(fmt::format(
        "the solve did not converge: {}. {}", std::exchange(failures_, {}),
        may_be_singular
            ? "The problem may be singular, with a condition or a term missing, or its fields' "
              "elements may not be a stable pair"
            : fmt::format("That is the limit of {} iterations", options_.max_iterations)));
  }
  scaling_.unscale(y_, x);
  (goal.is_transposed ? left_null_space() : null_space()).remove(x);
  if (!failures_.empty()) report.method += ", after " + failures_;
  report.null_dimension = std::max(null_space().dimension(), left_null_space().dimension());
  return result;
}

fe::Report LinearSolver::solve_adjoint(const Memory& load, const fe::Function& z) {
  check_unknown(z, system_.space());
  const Memory b = copy_of_load(load, system_), x = system_.zeros();
  fe::Report report;
  {
    const Stopwatch setting_up(report.setup_seconds);
    update();
  }
  system_.constraints().load_to_axes(b);
  const bool is_transposed = !system_.matrix().is_symmetric();
  const SolveResult result = solve(b, x, {options_.rtol, options_.atol, is_transposed}, report);
  system_.constraints().from_axes(x);
  z.values().copy_from(x);
  return finished(std::move(report), result);
}

void check_unknown(const fe::Function& u, const fe::FunctionSpace& space) {
  require(u.space() == space, "the unknown must be a whole function of the test function's space");
}

Memory copy_of_load(const Memory& load, const System& system) {
  check_vector("the load", load, system.a());
  Memory copy = system.zeros();
  copy.copy_from(load);
  return copy;
}

fe::Report finished(fe::Report report, const SolveResult& result) {
  report.converged = true;
  report.initial_residual = result.initial_residual;
  report.residual = result.residual;
  return report;
}

}  // namespace kiln::solvers
