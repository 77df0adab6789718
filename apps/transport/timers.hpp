#pragma once
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "kiln/device.hpp"

namespace kiln::transport {

/// Times named parts of the work by the device's own clock, so that timing makes nobody wait.
class Timers {
 public:
  struct Total {
    int count = 0;
    double seconds = 0;
  };

  explicit Timers(Device device) : device_(std::move(device)) {}

  void time(const std::string& name, const std::function<void()>& work) {
    const Event start = device_.record();
    work();
    pending_.push_back({name, start, device_.record()});
  }

  /// Waits for the work that has been timed, and returns the totals so far.
  const std::map<std::string, Total>& collect() {
    for (const Interval& interval : std::exchange(pending_, {})) {
      Total& total = totals_[interval.name];
      ++total.count;
      total.seconds += seconds_between(interval.start, interval.end);
    }
    return totals_;
  }

 private:
  struct Interval {
    std::string name;
    Event start;
    Event end;
  };

  Device device_;
  std::vector<Interval> pending_;
  std::map<std::string, Total> totals_;
};

}  // namespace kiln::transport
