#pragma once
#include <atomic>
#include <memory>
#include <mutex>

#include "kiln/device.hpp"

namespace kiln::detail {

/// Lets host threads and streams share an object that has scratch space, one after another.
class Turns {
 public:
  using Turn = std::unique_lock<Turns>;

  /// Waits until no other thread has a turn. If the device's stream has changed since the last
  /// turn, its work then follows what the earlier stream holds. Turns may nest. Throws in the
  /// child of a `fork` that came in the middle of a turn, which would never end.
  [[nodiscard]] Turn take(const Device& device);

 private:
  friend Turn;
  void lock();
  void unlock();

  std::recursive_mutex mutex_;
  int depth_ = 0;
  std::atomic<int> holder_ = -1;  ///< The `fork_depth` of the process in which a thread has a turn.
  std::weak_ptr<StreamState> last_;  ///< A borrowed queue may go once its handles have.
  Stream first_stream_;              ///< The device's own, whose queue outlives its handles.
};

}  // namespace kiln::detail
