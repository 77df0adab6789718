#pragma once
#include <chrono>

#include "runtime/backend.hpp"

namespace kiln::backend {

/// A moment on the host's clock.
class ClockMarker final : public Marker {
 public:
  void wait() override {}
  double seconds_since(Marker& start) override {
    return std::chrono::duration<double>(time_ - static_cast<ClockMarker&>(start).time_).count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

/// A queue whose work is done when each call returns.
class SynchronousQueue : public Queue {
 public:
  void finish() override {}
  std::unique_ptr<Marker> record() override { return std::make_unique<ClockMarker>(); }
  void wait_for(Marker& /*marker*/) override {}
};

}  // namespace kiln::backend
