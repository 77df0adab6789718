#pragma once
// What a back end implements. The runtime above it checks arguments and ranges, handles everything
// empty, translates, caches and records graphs, so none of that reaches these classes.
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/device.hpp"

namespace kiln::okl {
struct KernelInfo;
}

namespace kiln::backend {

/// A base for objects that own a driver's handle.
class Resource {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;
};

struct Target {
  std::string dialect;
  /// All about the hardware that compiled code depends on. It is part of the cache's key.
  std::string identity;
  int vector_bytes = 0;
  /// Whether an entry is a host function that runs a whole kernel, rather than a grid of groups.
  bool has_host_entries = false;
  /// What a native source needs before its defines.
  std::string native_preamble;
};

struct Job {
  std::string source;
  Language language = Language::okl;
  std::vector<std::string> entries;  ///< Empty for a native source.
  std::vector<std::string> flags;    ///< The compiler's own, then the user's.
  std::vector<std::string> include_paths;
  std::string compiler;  ///< The user's choice, or empty.
  std::string key;       ///< A hash of all this, and of the files that the source includes.
};

struct Code {
  std::string bytes;
  std::map<std::string, KernelResources> resources;  ///< By entry.
  std::string log;
};

/// Turns source in a vendor's language into code. It loads and starts nothing before `compile`.
class Compiler : public Resource {
 public:
  [[nodiscard]] virtual Target target() const = 0;
  [[nodiscard]] virtual std::vector<std::string> flags(Language language) const = 0;
  /// The compiler's file, or for one inside a driver its name and version. Empty if there is none.
  [[nodiscard]] virtual std::string locate(const std::string& choice) const = 0;
  /// Throws `ErrorKind::compilation` with the log, or `ErrorKind::unavailable` with a remedy.
  [[nodiscard]] virtual Code compile(const Job& job) const = 0;
  /// The `Target::identity` of the kernels built with Kiln that can stand in for its own, the best
  /// first. None if the user has given it flags.
  [[nodiscard]] virtual std::vector<std::string> prebuilt_targets() const { return {}; }
};

class Marker : public Resource {
 public:
  virtual void wait() = 0;
  /// `start` is of the same class, and both have been reached.
  [[nodiscard]] virtual double seconds_since(Marker& start) = 0;
  [[nodiscard]] virtual void* native_handle() { return nullptr; }
};

struct Address {
  void* pointer;
  bool is_on_host;  ///< The caller's own memory, or pinned memory.
};

/// Runs work in order. No member but `finish` need wait. Several threads may use it at once.
class Queue : public Resource {
 public:
  /// The two do not overlap.
  virtual void copy(Address destination, Address source, std::size_t bytes) = 0;
  virtual void zero(Address address, std::size_t bytes) = 0;
  virtual void finish() = 0;
  [[nodiscard]] virtual std::unique_ptr<Marker> record() = 0;
  virtual void wait_for(Marker& marker) = 0;
  /// Whether another library is recording it into a graph.
  [[nodiscard]] virtual bool is_captured_elsewhere() { return false; }
  /// On the host: calls `work(part)` for each part, on the threads that run the device's kernels.
  virtual void share(int parts, const std::function<void(int)>& work) {
    for (int part = 0; part < parts; ++part) work(part);
  }
  [[nodiscard]] virtual void* native_handle() { return nullptr; }
};

using Command = std::function<void(Queue&)>;

/// The shape of one argument.
struct Slot {
  std::uint32_t bytes;
  bool is_pointer;
};

struct Call {
  std::array<std::uint32_t, 3> grid{1, 1, 1};
  std::array<std::uint32_t, 3> group{1, 1, 1};
  std::size_t dynamic_shared_bytes = 0;
  std::span<void* const> arguments;  ///< The address of each value or pointer.
  std::span<const Slot> slots;
  std::span<const Argument> given;  ///< For an OKL host entry: as the caller gave them.
};

class Function : public Resource {
 public:
  /// Several threads may call it at once.
  virtual void launch(Queue& queue, const Call& call) = 0;
  /// The largest group that this function can run in; 0 if it is the device's limit.
  [[nodiscard]] virtual std::size_t max_group_size() const { return 0; }
};

struct EntryPoint {
  std::string name;
  Language language = Language::okl;
  KernelResources resources;
  std::size_t dynamic_shared_bytes = 0;
  const okl::KernelInfo* kernel = nullptr;  ///< Null for native code. It outlives the function.
};

/// Loaded code. It outlives its functions, but must itself see that their work is done.
class Module : public Resource {
 public:
  /// Null if there is no such entry.
  [[nodiscard]] virtual std::unique_ptr<Function> function(const EntryPoint& entry) = 0;
};

/// One open device. It outlives all that it makes.
class Driver : public Resource {
 public:
  [[nodiscard]] virtual DeviceInfo info() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Compiler> compiler() = 0;
  [[nodiscard]] virtual std::unique_ptr<Module> load(const std::string& code) = 0;

  /// Null if there is not enough memory. Throws `ErrorKind::unavailable` for a kind that it lacks.
  [[nodiscard]] virtual void* allocate(std::size_t bytes, MemoryKind kind) = 0;
  [[nodiscard]] virtual bool kernels_reach_pinned_memory() const { return true; }
  /// Work that uses the memory may still be queued.
  virtual void release(void* address, std::size_t bytes, MemoryKind kind) noexcept = 0;

  /// Learns of another library's memory, before any kernel is given it.
  virtual void borrow(void* /*address*/, std::size_t /*bytes*/) {}

  /// A new queue, or with a handle one that is borrowed.
  [[nodiscard]] virtual std::unique_ptr<Queue> open_queue(void* native_handle) = 0;

  /// A quicker way to queue `commands` again and again; empty if the back end has none.
  [[nodiscard]] virtual Command fuse(const std::vector<Command>& /*commands*/) { return {}; }
  /// One of `parts` equal shares of the compute units; null if the device cannot be split.
  [[nodiscard]] virtual std::unique_ptr<Driver> part(int /*index*/, int /*parts*/) { return {}; }
  [[nodiscard]] virtual void* native_handle() { return nullptr; }
  /// Makes this the calling thread's device for the vendor's libraries, while the result lives.
  [[nodiscard]] virtual std::unique_ptr<Resource> make_current() { return {}; }
  /// Whose device memory it is, as MPI asks: "cuda", "hip" or "level-zero". Empty for any other.
  [[nodiscard]] virtual std::string_view memory_runtime() const { return {}; }
};

struct Backend {
  std::string_view name;
  /// Whether it has one device, the host itself, whose queues have finished when they return.
  bool is_host = false;
  /// Whether it checks each access against the buffers of `Call::given`, which it therefore needs.
  bool checks_accesses = false;
  /// Whether a launch's groups start in order, so that one may wait for those before it.
  bool starts_groups_in_order = false;
  /// Whether a child of `fork` can use it once its parent has.
  bool survives_fork = false;
  /// Whether a program that names no device should look here for a GPU. It must be quick.
  bool (*may_have_gpu)() = nullptr;
  /// At least 1; otherwise it throws `ErrorKind::unavailable` with the reason and a remedy.
  int (*count_devices)() = nullptr;
  std::unique_ptr<Driver> (*open)(int index) = nullptr;
  /// A compiler for hardware that need not be present. Null if only an open device can compile.
  std::unique_ptr<Compiler> (*cross_compiler)(std::string_view architecture) = nullptr;
  /// A device's description, for a back end that can give it more cheaply than by opening.
  DeviceInfo (*describe)(int index) = nullptr;
  /// What any of its devices' compilers would `locate`, for a back end that need not open one.
  std::string (*locate_compiler)() = nullptr;
  /// Null if every device computes with doubles.
  bool (*has_doubles)(int index) = nullptr;
  /// The device that the vendor's libraries would use on this thread. Null if they have no such.
  int (*current_device)() = nullptr;
  /// Opens the device and context of another library's queue. Null if there is one context a
  /// device.
  std::unique_ptr<Driver> (*adopt)(void* native_queue) = nullptr;
};

/// Every back end. It is defined in src/backends.
[[nodiscard]] std::span<const Backend> all();

/// Finds a back end, in any letter case, or throws with the list of names.
[[nodiscard]] const Backend& find(std::string_view name);

}  // namespace kiln::backend
