#pragma once

namespace kiln::flow {

/// The options that set the steps.
struct Pacing {
  double end_time = 0;
  double step = 0;  ///< 0 leaves it to the CFL number.
  double cfl = 2;
  double longest = 0;  ///< Of the steps that the CFL number sets; 0 for 1/200 of the run.
};

/// Chooses steps. They start short, since the first are of a low order, and then seldom change.
struct Pace {
  double held = 0;  ///< The step that is taken, but at the start and the end.
  double last = 0;
  double longest_taken = 0;

  /// The step from `time`, where a step of 1 has the CFL number `rate`; 0 at the end. Throws
  /// `BlownUp` if the flow has become too fast.
  [[nodiscard]] double next(const Pacing& pacing, double time, double rate);
};

}  // namespace kiln::flow
