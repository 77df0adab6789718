#include "runtime/turns.hpp"

#include "runtime/capture.hpp"

namespace kiln::detail {

void Turns::lock() {
  mutex_.lock();
  ++depth_;
}

void Turns::unlock() {
  --depth_;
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
