#pragma once
#include <functional>
#include <vector>

namespace kiln {
class Device;
}

namespace kiln::bench {

/// The seconds that one call took, over several trials.
struct Statistics {
  double median = 0;
  double mean = 0;
  double least = 0;
  double most = 0;
  double deviation = 0;  ///< The sample standard deviation.
  int trials = 0;

  /// The same times for one of `count` equal parts of a call.
  [[nodiscard]] Statistics divided_by(double count) const;
};

using Action = std::function<void()>;

/// Runs an action and returns the seconds that it took where it ran.
using Stopwatch = std::function<double(const Action&)>;

[[nodiscard]] double host_seconds(const Action& action);

/// Measures between two events on the device's current stream. Under a launcher all ranks start
/// together, and the slowest counts.
[[nodiscard]] Stopwatch device_stopwatch(const Device& device);

/// Warms `call` up, then times it. A trial is as many calls as last two milliseconds, so that the
/// cost of the stopwatch does not count.
[[nodiscard]] Statistics time_calls(const Stopwatch& stopwatch, const Action& call, int trials);

/// The same for several calls, whose trials alternate, so that a slow spell falls on all alike.
[[nodiscard]] std::vector<Statistics> time_in_turn(const Stopwatch& stopwatch,
                                                   const std::vector<Action>& calls, int trials);

}  // namespace kiln::bench
