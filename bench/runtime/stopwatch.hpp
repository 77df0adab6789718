#pragma once
#include <algorithm>
#include <chrono>
#include <cmath>

/// The shortest of several runs of `work`, in seconds by the host's clock.
template <class Work>
double best_seconds(int runs, Work work) {
  double best = HUGE_VAL;
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count());
  }
  return best;
}
