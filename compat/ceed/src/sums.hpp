#pragma once
#include <cstdlib>
#include <memory>
#include <vector>

#include "library.hpp"

namespace kiln::ceed {

/// The arrays that one call adds to. On a CPU other threads may be adding to them too, as they can
/// with libCEED's atomic additions. A thread that is alone with an array adds straight into it; any
/// other collects its terms apart, and `finish` adds those atomically.
class Sums {
 public:
  explicit Sums(Ceed ceed) : is_host_(ceed->is_host()) {}
  Sums(const Sums&) = delete;
  Sums& operator=(const Sums&) = delete;
  ~Sums();

  /// Where to add what is meant for `array`.
  [[nodiscard]] Buffer<double> place_for(const Buffer<double>& array);
  /// For work that is short beside the array: waits until this thread is alone with it.
  void wait_for(const Buffer<double>& array);
  void finish();

 private:
  struct Zeros {
    std::unique_ptr<double, void (*)(void*)> values{nullptr, free};
    std::size_t size = 0;
  };
  struct Target {
    Buffer<double> array, place;
    Zeros apart;  ///< Null if `place` is the array.
  };
  static thread_local Zeros spare_;

  bool is_host_;
  std::vector<Target> targets_;
};

}  // namespace kiln::ceed
