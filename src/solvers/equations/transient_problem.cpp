#include "kiln/solvers/problems.hpp"
#include "solvers/nonlinear.hpp"
#include "support/fail.hpp"

namespace kiln::fe {

struct TransientProblem::State {
  State(const Equation& equation, const Function& unknown, const Function& derivative,
        const Constant& clock, const Conditions& conditions, TimeScheme chosen,
        const SolverOptions& options)
      : u(unknown),
        rate(derivative),
        time(clock),
        scheme(chosen),
        problem(replace(equation.right ? equation.left - *equation.right : equation.left,
                        {{rate, shift * u + offset}}) == 0,
                u, conditions, options) {}

  Function u, rate;
  Constant time;
  TimeScheme scheme;
  Constant shift{1};
  Function offset{u.space()}, present{u.space()};
  NonlinearProblem problem;
  VectorKernels vectors{u.space().device()};
  TimeStepper::History history{.previous = Function(u.space()).values()};
};

TransientProblem::TransientProblem(const Equation& equation, const Function& u,
                                   const Function& rate, const Constant& time,
                                   const Conditions& conditions, TimeScheme scheme,
                                   const SolverOptions& options) {
  require(rate.space() == u.space() && !rate.values().overlaps(u.values()),
          "the rate must be another function in the unknown's space");
  require(time.values().size() == 1, "the time must be a scalar");
  state_ = std::make_shared<State>(equation, u, rate, time, conditions, scheme, options);
}

Report TransientProblem::advance(double step) const {
  State& state = *state_;
  state.history.time = state.time.values()[0];
  // If the user has set the unknown since the last step, the solution before that is not its past.
  const Memory& present = state.present.values();
  state.vectors.axpy(-1, state.u.values(), present);
  const auto size = [&](const Memory& x) {
    return state.u.space().mesh().comm().sum(state.vectors.norm(x));
  };
  if (size(present) > 1e-14 * size(state.u.values())) state.history.last_step = 0;
  present.copy_from(state.u.values());
  Report report;
  const auto solve = [&](double time, double shift) {
    state.time.set(time);
    state.shift.set(shift);
    report = state.problem.solve();
    state.rate.values().copy_from(state.offset.values());
    state.vectors.axpy(shift, state.u.values(), state.rate.values());
    return true;
  };
  try {
    solvers::take_step(state.scheme, state.history, state.vectors, present, step,
                       state.offset.values(), state.u.values(), solve);
  } catch (...) {
    state.time.set(state.history.time);
    throw;
  }
  return report;
}

}  // namespace kiln::fe
