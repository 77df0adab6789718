#pragma once
#include <memory>

namespace kiln {

namespace detail {
struct EventState;
struct StreamState;
struct GraphState;
struct Access;
}  // namespace detail

/// A point in a stream, with the time at which the device got there.
class Event {
 public:
  Event() noexcept = default;
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// Returns when all work before the event is done.
  void wait() const;

  /// The `CUevent`, `hipEvent_t`, `cl_event` or `sycl::event*`; null where there is none.
  [[nodiscard]] void* native_handle() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::EventState> state_;
};

/// The device's time from `start` to `end`, two events of one device. Waits for both.
[[nodiscard]] double seconds_between(const Event& start, const Event& end);

/// A queue of work that runs in order. Work goes to the stream chosen by `Device::set_stream`.
class Stream {
 public:
  Stream() noexcept = default;
  explicit operator bool() const noexcept { return state_ != nullptr; }
  bool operator==(const Stream&) const noexcept = default;

  /// Returns when all work in the stream is done.
  void finish() const;

  [[nodiscard]] Event record() const;

  /// Makes later work in this stream wait for `event`. The host does not wait.
  void wait_for(const Event& event) const;

  /// The `CUstream`, `hipStream_t`, `cl_command_queue` or `sycl::queue*`; null where there is none.
  [[nodiscard]] void* native_handle() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::StreamState> state_;
};

/// Work recorded by `Device::capture`. It keeps its kernels and buffers alive.
class Graph {
 public:
  Graph() noexcept = default;
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// Queues the work on the current stream, with the arguments that it was recorded with.
  void replay() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::GraphState> state_;
};

}  // namespace kiln
