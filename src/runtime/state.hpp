#pragma once
// What the public handles point to.
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/forks.hpp"

namespace kiln::detail {

class ProgramMemo;

/// A device as the process has opened it, shared by every `Device` of its name.
struct Hardware {
  const backend::Backend* backend = nullptr;
  std::string name;
  DeviceInfo info;
  std::unique_ptr<backend::Driver> driver;
  std::unique_ptr<backend::Compiler> compiler;
  std::unique_ptr<backend::Queue> first_queue;
  /// Equal for devices whose kernels can use each other's memory.
  const void* memory_space = nullptr;
  int opened_at_depth = fork_depth();

  ~Hardware() { abandon_if_inherited(first_queue, compiler, driver); }

  /// Whether a parent of this process opened it, and so its driver must not be called.
  [[nodiscard]] bool is_inherited() const noexcept {
    return !backend->survives_fork && opened_at_depth != fork_depth();
  }
  /// Throws if it is inherited.
  void require_own() const;
  /// For the destructor of whatever holds the back end's objects.
  template <class... Owners>
  void abandon_if_inherited(Owners&... owners) const noexcept {
    if (is_inherited()) (static_cast<void>(new (std::nothrow) Owners(std::move(owners))), ...);
  }

  /// Whether its kernels can use `memory`. Empty memory is within everyone's reach.
  [[nodiscard]] bool reaches(const Memory& memory) const;
};

struct StreamState {
  std::shared_ptr<Hardware> hardware;
  std::unique_ptr<backend::Queue> own_queue;

  ~StreamState() { hardware->abandon_if_inherited(own_queue); }

  [[nodiscard]] backend::Queue& queue() const {
    hardware->require_own();
    return own_queue ? *own_queue : *hardware->first_queue;
  }
};

struct EventState {
  std::shared_ptr<Hardware> hardware;
  std::unique_ptr<backend::Marker> marker;

  ~EventState() { hardware->abandon_if_inherited(marker); }
};

struct DeviceState {
  std::shared_ptr<Hardware> hardware;
  std::shared_ptr<ProgramMemo> programs;
  std::atomic<std::size_t> allocated_bytes = 0;
  std::atomic<std::size_t> peak_allocated_bytes = 0;

  ForkSafeMutex stream_mutex;
  std::shared_ptr<StreamState> stream;
  std::vector<std::weak_ptr<StreamState>> created_streams;

  [[nodiscard]] std::shared_ptr<StreamState> current_stream() {
    const std::lock_guard lock(stream_mutex);
    return stream;
  }

  /// Waits for the first stream, the current one and those made here, even during a capture.
  void finish_streams();
};

/// A range of memory. Whoever made it gives it a deleter that returns the bytes.
struct Allocation {
  std::shared_ptr<DeviceState> device;
  std::byte* address = nullptr;  ///< A pool may move it.
  MemoryKind kind = MemoryKind::device;
};

/// How often a pool has moved its pieces. What holds raw addresses renews them when it changes.
std::atomic<std::uint64_t>& relocation_count();

/// `count * entry_bytes`. Throws `ErrorKind::out_of_memory` if no machine could hold that.
[[nodiscard]] std::size_t bytes_of_entries(std::size_t count, std::size_t entry_bytes);

/// The runtime's way into the handles.
struct Access {
  template <class Handle>
  static const auto& state(const Handle& handle) {
    return handle.state_;
  }

  template <class Handle, class State>
  static Handle make(std::shared_ptr<State> state) {
    Handle handle;
    handle.state_ = std::move(state);
    return handle;
  }

  static Device device(std::shared_ptr<DeviceState> state) { return Device(std::move(state)); }

  static Memory memory(std::shared_ptr<Allocation> allocation, std::size_t bytes) {
    Memory memory;
    memory.allocation_ = std::move(allocation);
    memory.size_bytes_ = bytes;
    return memory;
  }

  static const Allocation* allocation(const Memory& memory) { return memory.allocation_.get(); }

  /// Null unless the argument is memory.
  static const Memory* memory_of(const Argument& argument) {
    return argument.kind_ == Argument::Kind::memory ? &argument.memory_ : nullptr;
  }
  static bool is_value(const Argument& argument) { return argument.kind_ == Argument::Kind::value; }
  static ElementType type_of(const Argument& argument) { return argument.value_type_; }
  static std::span<const std::byte> bytes_of(const Argument& argument) {
    return {argument.large_value_ ? argument.large_value_.get() : argument.small_value_.data(),
            argument.value_bytes_};
  }
};

}  // namespace kiln::detail
