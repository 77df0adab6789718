#pragma once
// A child of `fork` has its parent's memory, but none of its other threads, and no vendor's driver
// works in it.
#include <mutex>

namespace kiln::detail {

/// How many forks lie between this process and the one that loaded Kiln.
[[nodiscard]] int fork_depth() noexcept;

/// A mutex that `fork` waits for, so that a child finds it free and what it guards whole. Hold it
/// briefly, and never around a call that may fork.
class ForkSafeMutex {
 public:
  ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;
  ~ForkSafeMutex();

  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

}  // namespace kiln::detail
