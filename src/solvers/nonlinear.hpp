#pragma once
// Newton's iteration, for an operator or for a form, and what is built on it.
#include "kiln/krylov.hpp"
#include "kiln/time_stepping.hpp"
#include "solvers/gauge.hpp"

namespace kiln::solvers {

void check_options(const NewtonOptions& options);

/// The residual at which to stop.
[[nodiscard]] double target_residual(const NewtonOptions& options, double initial_residual);

/// The equations that Newton's method solves.
class NonlinearSystem {
 public:
  struct Request {
    double rtol = 0;
    bool is_accurate = false;  ///< Whether the step's error counts, and not the residual alone.
    bool is_first = false;     ///< Of a solve.
    const NewtonOptions& options;
  };

  virtual ~NonlinearSystem() = default;

  virtual void residual(const Memory& u, const Memory& r) = 0;
  /// Makes the Jacobian that at `u`.
  virtual void linearise(const Memory& u) = 0;
  /// Solves with the Jacobian, from a `step` of zero.
  virtual SolveResult find_step(const Memory& r, const Memory& step, const Request& request) = 0;
  /// Whether a solve that fails is tried again in smaller parts. The iteration then takes risks,
  /// and gives up early.
  [[nodiscard]] virtual bool can_retry() const { return false; }
};

/// What a solve is after: a lower norm of the residual, an accurate solution, or both in turn.
enum class NewtonGoal : std::uint8_t { descent, accuracy, both };

class NewtonIteration {
 public:
  using Goal = NewtonGoal;

  /// `jacobian` follows `system.linearise`, and the system must outlive the iteration.
  NewtonIteration(NonlinearSystem& system, const LinearOperator& jacobian,
                  std::span<const std::int32_t> fixed);

  /// The tolerance is a share of `earlier_residual`, if that is more than the first.
  NewtonResult solve(const Memory& u, const NewtonOptions& options, Goal goal,
                     double earlier_residual = 0);
  [[nodiscard]] bool is_near(const Memory& u, double rtol, double& first_magnitude);
  /// Leaves the residual in `r_`.
  double residual_norm(const Memory& u);

 private:
  enum class Step : std::uint8_t { taken, negligible, failed };
  struct Run;

  void linearise(const Memory& u);
  Gauge::Verdict judge(const Memory& u, double rtol, double& first_magnitude);
  void assess(Run& run, Goal goal, Step step);
  SolveResult find_step(Run& run, bool is_accurate, double rtol);
  Step plain_step(Run& run);
  bool venture(Run& run);
  Step scaled_step(Run& run, const Gauge::Verdict& verdict);
  bool search(Run& run, double predicted, const std::function<double(double)>& share_left);

  NonlinearSystem& system_;
  LinearOperator jacobian_;
  la::Unknowns unknowns_;
  Gauge gauge_;
  Memory trial_, r_, step_;
  bool is_linearised_ = false;
};

/// Sets `offset` so that the scheme's du/dt after the step is shift * u + offset, and has
/// `solve` find that u in `next`, from a copy of the present one. If it says that it has,
/// `u` and the history move on.
void take_step(TimeScheme scheme, TimeStepper::History& history, const VectorKernels& vectors,
               const Memory& u, double step, const Memory& offset, const Memory& next,
               const std::function<bool(double time, double shift)>& solve);

}  // namespace kiln::solvers
