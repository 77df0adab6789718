#include "kiln/stream.hpp"

#include "runtime/capture.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using detail::Access;

detail::StreamState& state_of(const Stream& stream) {
  require(static_cast<bool>(stream), "this Stream is empty; get one from a Device");
  return *Access::state(stream);
}

detail::EventState& state_of(const Event& event) {
  require(static_cast<bool>(event), "this Event is empty; get one from record()");
  Access::state(event)->hardware->require_own();
  return *Access::state(event);
}

Stream add_stream(detail::DeviceState& device, void* native_handle) {
  device.hardware->require_own();
  auto stream = std::make_shared<detail::StreamState>();
  stream->hardware = device.hardware;
  stream->own_queue = device.hardware->driver->open_queue(native_handle);
  const std::lock_guard lock(device.stream_mutex);
  std::erase_if(device.created_streams, [](const auto& earlier) { return earlier.expired(); });
  device.created_streams.push_back(stream);
  return Access::make<Stream>(std::move(stream));
}

}  // namespace

void Event::wait() const {
  detail::refuse_in_capture(*state_of(*this).hardware, "wait for an event");
  state_->marker->wait();
}

void* Event::native_handle() const { return state_of(*this).marker->native_handle(); }

double seconds_between(const Event& start, const Event& end) {
  const std::string& first = state_of(start).hardware->name;
  const std::string& second = state_of(end).hardware->name;
  require(first == second, "cannot time from an event of {} to one of {}", first, second);
  start.wait();
  end.wait();
  return state_of(end).marker->seconds_since(*state_of(start).marker);
}

void Stream::finish() const {
  detail::refuse_in_capture(*state_of(*this).hardware, "wait for a stream");
  state_->queue().finish();
}

Event Stream::record() const {
  detail::refuse_in_capture(*state_of(*this).hardware, "record an event");
  auto event = std::make_shared<detail::EventState>();
  event->hardware = state_->hardware;
  event->marker = state_->queue().record();
  return Access::make<Event>(std::move(event));
}

void Stream::wait_for(const Event& event) const {
  detail::refuse_in_capture(*state_of(*this).hardware, "make a stream wait");
  if (state_of(event).hardware->name == state_->hardware->name) {
    state_->queue().wait_for(*state_of(event).marker);
  } else {
    event.wait();
  }
}

void* Stream::native_handle() const { return state_of(*this).queue().native_handle(); }

Stream Device::create_stream() const { return add_stream(*state_, nullptr); }

Stream Device::wrap_stream(void* native_handle) const {
  require(native_handle != nullptr, "cannot wrap a null stream");
  require(stream().native_handle() != nullptr, "{} has no native streams to wrap", name());
  return add_stream(*state_, native_handle);
}

Stream Device::stream() const { return Access::make<Stream>(state_->current_stream()); }

void Device::set_stream(const Stream& stream) const {
  const std::string& owner = state_of(stream).hardware->name;
  require(owner == name(), "cannot give {} a stream of {}", name(), owner);
  std::shared_ptr<detail::StreamState> replaced = Access::state(stream);
  const std::lock_guard lock(state_->stream_mutex);
  state_->stream.swap(replaced);
}

void Device::finish() const { stream().finish(); }

void detail::DeviceState::finish_streams() {
  current_stream()->queue().finish();
  hardware->first_queue->finish();
  std::unique_lock lock(stream_mutex);
  const auto streams = created_streams;
  lock.unlock();
  for (const auto& created : streams) {
    if (const auto live = created.lock()) live->queue().finish();
  }
}

void Device::finish_all() const {
  detail::refuse_in_capture(*state_->hardware, "wait for a stream");
  state_->finish_streams();
}

Event Device::record() const { return stream().record(); }

}  // namespace kiln
