#pragma once
#include <functional>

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
  double strongest = 0;  ///< Of the drives so far.

  /// The step from `time`, where a step of 1 has the CFL number `rate`; 0 at the end. Throws
  /// `BlownUp` if the flow has become too fast. `drive` is the size of the data that change, at any
  /// time.
  [[nodiscard]] double next(const Pacing& pacing, double time, double rate,
                            const std::function<double(double)>& drive);
};

}  // namespace kiln::flow
