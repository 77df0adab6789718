#include "runtime/turns.hpp"

#include "runtime/capture.hpp"
#include "runtime/forks.hpp"
#include "support/fail.hpp"

namespace kiln::detail {

void Turns::lock() {
  if (const int holder = holder_; holder >= 0 && holder != fork_depth()) {
    fail(ErrorKind::unavailable,
         "this operator or solver was in use when the process called fork(), so the child cannot "
         "use it; make another in the child, or start workers by 'spawn'");
  }
  mutex_.lock();
  if (++depth_ == 1) holder_.store(fork_depth(), std::memory_order_relaxed);
}

void Turns::unlock() {
  if (--depth_ == 0) holder_.store(-1, std::memory_order_relaxed);
  mutex_.unlock();
}

Turns::Turn Turns::take(const Device& device) {
  Turn turn(*this);
  if (depth_ > 1) return turn;
  DeviceState& state = *Access::state(device);
  const std::shared_ptr<StreamState> current = state.current_stream();
  const std::shared_ptr<StreamState> last = last_.lock();
  if (last == current || recording(*state.hardware) != nullptr) return turn;
  const auto stream = Access::make<Stream>(current);
  if (last) stream.wait_for(Access::make<Stream>(last).record());
  last_ = current;
  if (!current->own_queue) first_stream_ = stream;
  return turn;
}

}  // namespace kiln::detail
