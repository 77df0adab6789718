#pragma once
#include <future>

#include "kiln/comm.hpp"
#include "support/parallel.hpp"

namespace kiln::solvers {

/// Runs the steps of a set-up side by side, so that their builds and serial passes overlap. Ranks
/// must make collective calls in one order, so on several a step runs when its result is asked for.
class Tasks {
 public:
  /// Nothing overlaps.
  Tasks() = default;
  explicit Tasks(const Comm& comm) : overlaps_(comm.size() == 1 && host_threads() > 1) {}

  /// The last copy of the result waits for work that has begun, and drops its error.
  template <class Work>
  [[nodiscard]] auto start(Work work) const {
    constexpr std::launch later = std::launch::deferred;
    return std::async(overlaps_ ? std::launch::async | later : later, std::move(work)).share();
  }

 private:
  bool overlaps_ = false;
};

}  // namespace kiln::solvers
