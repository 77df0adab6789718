#include "bench/measure/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <vector>

#include "kiln/comm.hpp"
#include "kiln/device.hpp"

namespace kiln::bench {
namespace {

constexpr double trial_seconds = 2e-3;
constexpr int most_calls = 1 << 16;

Statistics summarise(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  const std::size_t count = times.size();
  const double mean = std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(count);
  double squares = 0;
  for (const double time : times) squares += (time - mean) * (time - mean);
  return {.median = (times[(count - 1) / 2] + times[count / 2]) / 2,
          .mean = mean,
          .least = times.front(),
          .most = times.back(),
          .deviation = count > 1 ? std::sqrt(squares / static_cast<double>(count - 1)) : 0,
          .trials = static_cast<int>(count)};
}

}  // namespace

Statistics Statistics::divided_by(double count) const {
  return {median / count, mean / count, least / count, most / count, deviation / count, trials};
}

double host_seconds(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Stopwatch device_stopwatch(const Device& device) {
  return [device, world = Comm::world()](const Action& action) {
    world.barrier();
    const Event start = device.record();
    action();
    return world.max(seconds_between(start, device.record()));
  };
}

std::vector<Statistics> time_in_turn(const Stopwatch& stopwatch, const std::vector<Action>& calls,
                                     int trials) {
  std::vector<int> counts(calls.size(), 1);
  std::vector<std::vector<double>> times(calls.size());
  const auto trial = [&](std::size_t k) {
    return stopwatch([&] {
      for (int i = 0; i < counts[k]; ++i) calls[k]();
    });
  };
  for (std::size_t k = 0; k < calls.size(); ++k) {
    trial(k);  // The first call may compile, load or touch memory for the first time.
    double seconds = trial(k);
    while (seconds < trial_seconds && counts[k] < most_calls) {
      counts[k] *= 2;
      seconds = trial(k);
    }
    times[k].push_back(seconds / counts[k]);
  }
  for (int done = 1; done < trials; ++done) {
    for (std::size_t k = 0; k < calls.size(); ++k) times[k].push_back(trial(k) / counts[k]);
  }
  std::vector<Statistics> results(calls.size());
  std::transform(times.begin(), times.end(), results.begin(), summarise);
  return results;
}

Statistics time_calls(const Stopwatch& stopwatch, const Action& call, int trials) {
  return time_in_turn(stopwatch, {call}, trials)[0];
}

}  // namespace kiln::bench
