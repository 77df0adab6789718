#include "flow/march.hpp"

#include <fmt/core.h>

#include <cmath>

#include "cli/progress.hpp"
#include "cli/values.hpp"
#include "flow/layer.hpp"
#include "kiln/time_stepping.hpp"

namespace kiln::flow {
namespace {

constexpr int default_steady_steps = 200;

/// Fills `vectors` and gives the five numbers before them, if the run is a restart.
std::vector<double> restore(Keeper& keeper, const Discretisation& flow,
                            const std::vector<Memory>& vectors) {
  constexpr std::size_t count = 5;
  std::vector<double> numbers = keeper.restore().numbers;
  if (numbers.empty()) return {};
  const std::size_t size = flow.lattice().node_count() * unknowns;
  if (const std::size_t wanted = count + vectors.size() * size; numbers.size() != wanted) {
    cli::refuse("the checkpoint has {} numbers, where this run has {}", numbers.size(), wanted);
  }
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    Buffer<double>(vectors[i]).write(flow.part({&numbers[count + i * size], size}));
  }
  numbers.resize(count);
  return numbers;
}

void keep_state(Keeper& keeper, const Discretisation& flow, std::vector<double> numbers,
                const std::vector<Memory>& vectors, bool is_last) {
  const auto state = [&] {
    for (const Memory& vector : vectors) {
      const std::vector<double> whole = flow.whole(vector);
      numbers.insert(numbers.end(), whole.begin(), whole.end());
    }
    return Checkpoint{std::move(numbers)};
  };
  keeper.keep(state, is_last);
}

/// With the rate of change that the residual was last given.
double drag_of(const Discretisation& flow, const Memory& u) {
  const auto reactions = u.device().allocate<double>(flow.residual().input_size());
  flow.residual().apply(u, reactions);
  return drag_coefficient(flow.lattice(), flow.whole(reactions));
}

Outcome find_steady_state(const ImplicitProblem& problem, const Discretisation& flow,
                          const Marching& settings, Keeper& keeper, const Memory& u) {
  PseudoTransient method(problem, settings.step);
  PseudoTransient::History& past = method.history();
  if (const std::vector<double> kept = restore(keeper, flow, {u}); !kept.empty()) {
    past = {kept[2], std::llround(kept[0]), std::llround(kept[1]), kept[3], kept[4]};
  }
  const auto keep = [&](bool is_last) {
    keep_state(keeper, flow,
               {static_cast<double>(past.steps), static_cast<double>(past.linear_iterations),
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
  return {
      result.status,   past.steps, past.linear_iterations, 0, past.residual / past.initial_residual,
      drag_of(flow, u)};
}

/// The same where the rate is not known: a very short step finds the one that the equations give.
double drag_without_rate(const ImplicitProblem& problem, const Discretisation& flow,
                         const Memory& u, double last_step) {
  const auto later = u.device().allocate<double>(flow.residual().input_size());
  later.copy_from(u);
  TimeStepper stepper(problem, TimeScheme::backward_euler);
  if (!stepper.advance(later, 1e-6 * last_step, {.rtol = 1e-5}).converged()) {
    cli::refuse("the checkpoint does not hold its drag; raise --end-time to take another step");
  }
  return drag_of(flow, later);
}

Outcome follow_time(const ImplicitProblem& problem, const Discretisation& flow,
                    const Marching& settings, Keeper& keeper, const Memory& u) {
  constexpr int most_halvings = 8;
  TimeStepper stepper(problem,
                      settings.scheme == "bdf2" ? TimeScheme::bdf2 : TimeScheme::backward_euler);
  TimeStepper::History& past = stepper.history();
  Outcome outcome;
  if (const std::vector<double> kept = restore(keeper, flow, {u, past.previous}); !kept.empty()) {
    outcome.steps = std::llround(kept[0]);
    outcome.linear_iterations = std::llround(kept[1]);
    past.time = kept[2];
    past.last_step = kept[3];
    outcome.drag = kept[4];
  }
  const double rounding = 1e-9 * std::min(settings.step, settings.end_time);
  if (past.time - settings.end_time > rounding) {
    cli::refuse("the checkpoint {} is at time {:g}, which is past --end-time {:g}",
                settings.keeping.restart, past.time, settings.end_time);
  }
  const auto keep = [&](bool is_last) {
    keep_state(keeper, flow,
               {static_cast<double>(outcome.steps), static_cast<double>(outcome.linear_iterations),
                past.time, past.last_step, outcome.drag},
               {u, past.previous}, is_last);
  };
  const NewtonOptions options{
      .rtol = settings.rtol, .max_iterations = 20, .keep_preconditioner_up_to = 15};
  cli::Progress progress("stepping");
  while (settings.end_time - past.time > rounding) {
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
    outcome.drag = drag_of(flow, u);
    keep(false);
    progress.show(past.time / settings.end_time,
                  fmt::format("step {}, time {:.4g}", outcome.steps, past.time));
  }
  if (std::isnan(outcome.drag) && outcome.status == NewtonStatus::converged) {
    outcome.drag = drag_without_rate(problem, flow, u, past.last_step);
  }
  keep(true);
  outcome.time = past.time;
  return outcome;
}

}  // namespace

Outcome march(const Discretisation& flow, const Marching& settings, Keeper& keeper,
              const Buffer<double>& solution) {
  solution.write(flow.first_guess());
  const ImplicitProblem problem{
      Newton(flow.residual(), flow.fixed(),
             settings.preconditioner == "lu" ? sparse_lu : point_block_jacobi, 200),
      flow.offset(), [&](double /*time*/, double shift) { flow.set_shift(shift); }};
  return settings.scheme == "steady" ? find_steady_state(problem, flow, settings, keeper, solution)
                                     : follow_time(problem, flow, settings, keeper, solution);
}

}  // namespace kiln::flow
