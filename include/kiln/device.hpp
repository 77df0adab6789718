#pragma once
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/buffer.hpp"
#include "kiln/build.hpp"
#include "kiln/error.hpp"
#include "kiln/kernel.hpp"
#include "kiln/stream.hpp"

namespace kiln {

namespace detail {
struct DeviceState;
}

/// What a device can do. Choose algorithms by these, not by the back end's name.
struct DeviceInfo {
  std::string description;   ///< Such as "NVIDIA H100 80GB HBM3".
  std::string architecture;  ///< What its kernels are compiled for, such as "sm_90".
  bool is_gpu = false;
  bool has_separate_memory = false;     ///< Whether the host must copy to reach `device` memory.
  int vector_bytes = 0;                 ///< The width of a CPU's SIMD registers; 0 on a GPU.
  int sub_group_size = 1;               ///< Threads that run in step.
  std::size_t shared_memory_bytes = 0;  ///< The most `@shared` memory that a group can have.
  int max_group_size = 0;               ///< The most `@inner` iterations in a group.
  int compute_units = 1;                ///< Multiprocessors on a GPU, threads on a CPU.
  std::size_t memory_bytes = 0;
  int platform = 0;  ///< On `opencl` and `sycl`, the index of its vendor's driver.
};

/// A place to run kernels. Copies share it. Devices constructed from the same name share buffers
/// and their first stream, but each has its own choice of current stream.
class Device {
 public:
  /// The device that `KILN_DEVICE` names, else the best one present.
  Device();

  /// `name` is a back end with an optional index: "cpu", "cuda:1", or "opencl:1.0" for the first
  /// device of platform 1. An empty name means the default.
  /// Throws `ErrorKind::unavailable`, with the reason, if the device is missing.
  explicit Device(std::string_view name);

  /// The same, but gives nothing where the device is missing. An unknown name still throws.
  [[nodiscard]] static std::optional<Device> try_open(std::string_view name);

  /// The device and context that another library's queue belongs to, with that queue as its stream.
  /// For `opencl` and `sycl`, whose memory belongs to a context; elsewhere use `wrap_stream`.
  [[nodiscard]] static Device from_native_stream(std::string_view backend, void* native_handle);

  /// Whether the two are the same hardware under the same back end.
  bool operator==(const Device& other) const noexcept;

  /// As the constructor takes it: "cpu", "cuda:0".
  [[nodiscard]] const std::string& name() const noexcept;
  /// The name without its index.
  [[nodiscard]] std::string_view backend() const noexcept;
  [[nodiscard]] const DeviceInfo& info() const noexcept;

  /// Uninitialised memory, aligned to 64 bytes or more. Throws `ErrorKind::out_of_memory`.
  [[nodiscard]] Memory allocate_bytes(std::size_t count,
                                      MemoryKind kind = MemoryKind::device) const;

  template <class T>
  [[nodiscard]] Buffer<T> allocate(std::size_t count, MemoryKind kind = MemoryKind::device) const {
    return Buffer<T>(allocate_entries(count, sizeof(T), kind));
  }

  /// A copy of a contiguous host range, such as a vector or span.
  template <class Range>
  [[nodiscard]] auto upload(const Range& values) const {
    using T = std::remove_cvref_t<decltype(*std::data(values))>;
    Buffer<T> buffer = allocate<T>(std::size(values));
    buffer.write({std::data(values), std::size(values)});
    return buffer;
  }

  /// Borrows memory that another library allocated on this device. Kiln never frees it.
  [[nodiscard]] Memory wrap_bytes(void* address, std::size_t count,
                                  MemoryKind kind = MemoryKind::device) const;

  template <class T>
  [[nodiscard]] Buffer<T> wrap(T* address, std::size_t count,
                               MemoryKind kind = MemoryKind::device) const {
    return Buffer<T>(wrap_bytes(address, count * sizeof(T), kind));
  }

  /// The bytes that live allocations hold, and the most that they have held.
  [[nodiscard]] std::size_t allocated_bytes() const noexcept;
  [[nodiscard]] std::size_t peak_allocated_bytes() const noexcept;

  /// Builds one kernel of an OKL file, through the cache. The file's other kernels come with it, so
  /// building them costs no further compilation. Throws `ErrorKind::compilation`.
  [[nodiscard]] Kernel build(const std::string& path, std::string_view kernel,
                             const Defines& defines = {}) const;
  [[nodiscard]] Kernel build(const Source& source, std::string_view kernel,
                             const BuildOptions& options = {}) const;

  /// The two halves of `build`, so that one process can compile and the others load its bytes.
  /// `load` compiles only if the binary was made for other hardware or by another release.
  [[nodiscard]] Binary compile(const Source& source, const BuildOptions& options = {}) const;
  [[nodiscard]] Kernel load(std::string_view binary_bytes, std::string_view kernel) const;

  [[nodiscard]] Stream create_stream() const;
  /// Borrows another library's queue, of the type that `Stream::native_handle` gives. Kiln's work
  /// stays in order on it even if the queue is out-of-order.
  [[nodiscard]] Stream wrap_stream(void* native_handle) const;
  /// The stream that launches and copies go to.
  [[nodiscard]] Stream stream() const;
  void set_stream(const Stream& stream) const;

  /// Returns when the current stream's work is done.
  void finish() const;
  /// Returns when every stream's work is done.
  void finish_all() const;
  /// Marks the present end of the current stream.
  [[nodiscard]] Event record() const;

  /// Records, and does not run, what `work` does on this device from this thread: launches, `zero`,
  /// `copy_from`, asynchronous copies and replays. Anything that would wait throws.
  [[nodiscard]] Graph capture(const std::function<void()>& work) const;

  /// Splits the compute units evenly, on `cpu`, `opencl` and `sycl`. Part 0 of 2 of "cpu" is named
  /// "cpu@0/2".
  [[nodiscard]] std::vector<Device> partition(int parts) const;

  /// The `CUcontext`, `hipCtx_t`, `cl_context` or `sycl::context*`; null where there is none.
  [[nodiscard]] void* native_handle() const;

 private:
  friend struct detail::Access;
  explicit Device(std::shared_ptr<detail::DeviceState> state) noexcept : state_(std::move(state)) {}
  [[nodiscard]] Memory allocate_entries(std::size_t count, std::size_t entry_bytes,
                                        MemoryKind kind) const;
  std::shared_ptr<detail::DeviceState> state_;
};

/// The names of all back ends, whether or not this machine can run them.
[[nodiscard]] std::vector<std::string> backend_names();

struct BackendStatus {
  std::vector<DeviceInfo> devices;  ///< By index.
  std::string compiler;             ///< The one that kernels would be built by; empty if none.
  std::string absence;              ///< If there are none: why, and what to do.
};

[[nodiscard]] BackendStatus probe_backend(std::string_view name);

}  // namespace kiln
