#pragma once
#include <cstdint>
#include <functional>

#include "kiln/newton.hpp"
#include "kiln/vectors.hpp"

namespace kiln {

/// The equations F(t, u, du/dt) = 0. The residual's point function forms du/dt itself, as
/// shift * u + offset, so that its derivative is the whole Jacobian of an implicit step.
struct ImplicitProblem {
  Newton solver;  ///< For the residual F.
  /// A vector like u, which the residual has as an input with a vector of its own.
  Memory offset;
  /// Gives the residual these two numbers, as a rule with `set_context`.
  std::function<void(double time, double shift)> prepare;
};

enum class TimeScheme : std::uint8_t {
  backward_euler,
  bdf2,  ///< Of second order, with steps of any sizes. The first is one of backward Euler.
};

/// Follows an `ImplicitProblem` in time.
class TimeStepper {
 public:
  /// All that a stepper remembers. To resume a run, restore it and the solution.
  struct History {
    double time = 0;
    double last_step = 0;  ///< 0 before the first.
    /// The solution before the last step. Each step overwrites it, so save and restore its values.
    Memory previous;
  };

  TimeStepper(ImplicitProblem problem, TimeScheme scheme);
  /// A copy would share `History::previous` but not the times, so there are none.
  TimeStepper(TimeStepper&&) = default;
  TimeStepper& operator=(TimeStepper&&) = default;

  /// Takes `u` a time `step` further. If Newton's method fails, `u` and the history stay as they
  /// were, and a shorter step may be tried.
  NewtonResult advance(const Memory& u, double step, const NewtonOptions& options = {});

  [[nodiscard]] History& history() noexcept { return history_; }

 private:
  ImplicitProblem problem_;
  TimeScheme scheme_;
  VectorKernels vectors_;
  History history_;
  Memory next_;
};

/// Finds a steady state from afar, by pseudo-transient continuation: each step is one Newton
/// iteration of backward Euler, and steps lengthen as the steady residual falls.
class PseudoTransient {
 public:
  /// All that the method remembers. To resume a run, restore it and the solution.
  struct History {
    double step = 0;  ///< The length of the next.
    std::int64_t steps = 0;
    std::int64_t linear_iterations = 0;
    double initial_residual = 0;  ///< The norm of the steady residual before the first step.
    double residual = 0;          ///< The same now.
  };

  PseudoTransient(ImplicitProblem problem, double first_step);

  /// Steps until the steady residual meets the tolerances of `options`, or `max_iterations` steps
  /// have been taken in all, and calls `progress` after each. It leaves the problem prepared for
  /// the steady residual.
  NewtonResult solve(const Memory& u, const NewtonOptions& options = {});

  [[nodiscard]] History& history() noexcept { return history_; }

 private:
  [[nodiscard]] double steady_residual(const Memory& u) const;

  ImplicitProblem problem_;
  VectorKernels vectors_;
  History history_;
  Memory next_;
};

}  // namespace kiln
