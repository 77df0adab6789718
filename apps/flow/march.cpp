#include "flow/march.hpp"

#include <chrono>
#include <cmath>

#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "cli/values.hpp"
#include "flow/checkpoint.hpp"
#include "kiln/time_stepping.hpp"
#include "kiln/vtu.hpp"

namespace kiln::flow {
namespace {

constexpr int default_steady_steps = 200;
constexpr double long_run_seconds = 60;

/// The state of a run, as some numbers and some vectors, and the file that keeps it.
class Keeper {
 public:
  Keeper(Comm comm, const Plate& plate, const Discretisation& flow, const Marching& settings)
      : comm_(std::move(comm)),
        flow_(flow),
        restart_(settings.restart),
        path_(settings.checkpoint.empty() ? settings.restart : settings.checkpoint),
        is_named_(!path_.empty()),
        interval_(settings.checkpoint_seconds > 0 || is_named_ ? settings.checkpoint_seconds
                                                               : long_run_seconds),
        flags_(fmt::format("--mach {} --reynolds {} --mesh {} --order {} --scheme {}", plate.mach,
                           plate.reynolds, plate.mesh(), plate.order, settings.scheme)) {
    if (!is_named_) path_ = "blasius.checkpoint";
    if (comm_.rank() > 0 || path_ == restart_) return;
    check_checkpoint_path(path_);
    if (is_named_) check_vtu_path(path_);
  }

  /// Fills `vectors` and gives `count` numbers, if the run is a restart. Else it gives none.
  std::vector<double> restore(std::size_t count, const std::vector<Memory>& vectors) const {
    if (restart_.empty()) return {};
    const std::size_t size = flow_.lattice().node_count() * unknowns;
    Checkpoint checkpoint;
    if (comm_.rank() == 0) {
      checkpoint = read_checkpoint(restart_);
      if (checkpoint.flags != flags_ ||
          checkpoint.numbers.size() != count + vectors.size() * size) {
        cli::refuse("the checkpoint {} is of a run with '{}', and this one has '{}'", restart_,
                    checkpoint.flags, flags_);
      }
    }
    comm_.broadcast(checkpoint.numbers);
    for (std::size_t i = 0; i < vectors.size(); ++i) {
      Buffer<double>(vectors[i]).write(flow_.part({&checkpoint.numbers[count + i * size], size}));
    }
    checkpoint.numbers.resize(count);
    return std::move(checkpoint.numbers);
  }

  /// Writes the state if that is due. The last is written if the user asked for any, or has one.
  void keep(std::vector<double> numbers, const std::vector<Memory>& vectors, bool is_last) {
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - last_;
    if (is_last ? !is_wanted_ : comm_.max(waited.count()) < interval_) return;
    for (const Memory& vector : vectors) {
      const std::vector<double> whole = flow_.whole(vector);
      numbers.insert(numbers.end(), whole.begin(), whole.end());
    }
    try {
      if (comm_.rank() == 0) write_checkpoint(path_, {flags_, std::move(numbers)});
      is_written_ = true;
    } catch (const Error& error) {
      // A checkpoint that nobody asked for is no reason to lose the run.
      if (is_named_) throw;
      cli::note(fmt::format("kiln: going on without a checkpoint: {}", error.what()));
    }
    is_wanted_ = true;
    last_ = std::chrono::steady_clock::now();
  }

  [[nodiscard]] std::string written() const { return is_written_ ? path_ : ""; }

 private:
  Comm comm_;
  const Discretisation& flow_;
  std::string restart_, path_;
  bool is_named_;
  bool is_wanted_ = is_named_;
  bool is_written_ = false;
  double interval_;
  std::string flags_;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

Outcome find_steady_state(const ImplicitProblem& problem, const Marching& settings, Keeper& keeper,
                          const Memory& u) {
  PseudoTransient method(problem, settings.step);
  PseudoTransient::History& past = method.history();
  if (const std::vector<double> kept = keeper.restore(5, {u}); !kept.empty()) {
    past = {kept[2], std::llround(kept[0]), std::llround(kept[1]), kept[3], kept[4]};
  }
  const auto keep = [&](bool is_last) {
    keeper.keep({static_cast<double>(past.steps), static_cast<double>(past.linear_iterations),
                 past.step, past.initial_residual, past.residual},
                {u}, is_last);
  };
  cli::Progress progress("solving");
  const auto after_step = [&](const NewtonResult&) {
    keep(false);
    const double left = past.residual / past.initial_residual;
    progress.show(std::max(0.0, std::log(left) / std::log(settings.rtol)),
                  fmt::format("step {}, residual {:.1e}", past.steps, left));
  };
  const NewtonResult result = method.solve(
      u, {.rtol = settings.rtol,
          .max_iterations = settings.max_steps > 0 ? settings.max_steps : default_steady_steps,
          .loosest_linear_rtol = 1e-3,
          .progress = after_step});
  keep(true);
  return {result.status, past.steps, past.linear_iterations, 0,
          past.residual / past.initial_residual};
}

Outcome follow_time(const ImplicitProblem& problem, const Marching& settings, Keeper& keeper,
                    const Memory& u) {
  constexpr int most_halvings = 8;
  TimeStepper stepper(problem,
                      settings.scheme == "bdf2" ? TimeScheme::bdf2 : TimeScheme::backward_euler);
  TimeStepper::History& past = stepper.history();
  Outcome outcome;
  if (const std::vector<double> kept = keeper.restore(4, {u, past.previous}); !kept.empty()) {
    outcome.steps = std::llround(kept[0]);
    outcome.linear_iterations = std::llround(kept[1]);
    past.time = kept[2];
    past.last_step = kept[3];
  }
  const auto keep = [&](bool is_last) {
    keeper.keep({static_cast<double>(outcome.steps), static_cast<double>(outcome.linear_iterations),
                 past.time, past.last_step},
                {u, past.previous}, is_last);
  };
  const NewtonOptions options{
      .rtol = settings.rtol, .max_iterations = 20, .keep_preconditioner_up_to = 15};
  cli::Progress progress("stepping");
  while (settings.end_time - past.time > 1e-9 * settings.step) {
    if (settings.max_steps > 0 && outcome.steps >= settings.max_steps) {
      outcome.status = NewtonStatus::iteration_limit;
      break;
    }
    // BDF2 is stable while a step is at most about twice the one before.
    double step = std::min(settings.step, settings.end_time - past.time);
    if (past.last_step > 0) step = std::min(step, 2 * past.last_step);
    NewtonResult result;
    for (int halvings = 0; halvings <= most_halvings; ++halvings, step /= 2) {
      result = stepper.advance(u, step, options);
      outcome.linear_iterations += result.linear_iterations;
      if (result.converged()) break;
    }
    if (!result.converged()) {
      outcome.status = NewtonStatus::no_descent;
      break;
    }
    ++outcome.steps;
    keep(false);
    progress.show(past.time / settings.end_time,
                  fmt::format("step {}, time {:.4g}", outcome.steps, past.time));
  }
  keep(true);
  outcome.time = past.time;
  return outcome;
}

}  // namespace

Outcome march(const Comm& comm, const Plate& plate, const Discretisation& flow,
              const Marching& settings, const Buffer<double>& solution) {
  Keeper keeper(comm, plate, flow, settings);
  solution.write(flow.first_guess());
  const ImplicitProblem problem{
      Newton(flow.residual(), flow.fixed(),
             settings.preconditioner == "lu" ? sparse_lu : point_block_jacobi, 200),
      flow.offset(), [&](double /*time*/, double shift) { flow.set_shift(shift); }};
  Outcome outcome = settings.scheme == "steady"
                        ? find_steady_state(problem, settings, keeper, solution)
                        : follow_time(problem, settings, keeper, solution);
  outcome.checkpoint = keeper.written();
  return outcome;
}

}  // namespace kiln::flow
