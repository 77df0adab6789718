#include "backends/omp_target/omp_target.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <mutex>
#include <shared_mutex>

#include "backends/host/loaded_code.hpp"
#include "backends/host/machine.hpp"
#include "backends/host/synchronous_queue.hpp"
#include "backends/host/system_compiler.hpp"
#include "backends/host/threads.hpp"
#include "runtime/cache.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::backend {
namespace {

/// Kiln's way to the OpenMP runtime is a module built as its kernels are, so both get the same one.
constexpr std::string_view bridge_source = R"(#include <omp.h>
typedef decltype(sizeof 0) Size;
extern "C" {
int count_devices() { return omp_get_num_devices(); }
int host_device() { return omp_get_initial_device(); }
int offloads(int number) {
  int result = 0;
  #pragma omp target device(number) map(from : result)
  result = !omp_is_initial_device();
  return result;
}
void* allocate(Size bytes, int number) { return omp_target_alloc(bytes, number); }
void release(void* address, int number) { omp_target_free(address, number); }
int copy(void* to, void* from, Size bytes, int to_number, int from_number) {
  return omp_target_memcpy(to, from, bytes, 0, 0, to_number, from_number);
}
void zero(char* address, Size bytes, int number) {
  #pragma omp target teams distribute parallel for simd device(number) is_device_ptr(address)
  for (Size i = 0; i < bytes; ++i) address[i] = 0;
}
})";

/// With no flags of the user's, Clang offloads to the host's processor, with separate memory.
std::string offload_flags() {
  std::string flags = environment_variable("KILN_OMP_FLAGS");
  if (!flags.empty()) return flags;
  return host_processor().architecture.starts_with("x86")
             ? "-fopenmp-targets=x86_64-pc-linux-gnu"
             : "-fopenmp-targets=aarch64-unknown-linux-gnu";
}

bool targets_gpu() {
  const std::string flags = offload_flags();
  return flags.find("x86_64-") == std::string::npos && flags.find("aarch64-") == std::string::npos;
}

std::unique_ptr<Compiler> make_compiler() {
  std::vector<std::string> flags{"-O3", "-fno-math-errno", "-fopenmp"};
  if (environment_variable("KILN_OMP_FLAGS").empty()) flags.push_back(offload_flags());
  return std::make_unique<SystemCompiler>(SystemCompiler::Settings{
      .target = {.dialect = "omp-target", .vector_bytes = 16, .has_host_entries = true},
      .flags = std::move(flags),
      .program_variable = "KILN_OMP_CXX",
      .flags_variable = "KILN_OMP_FLAGS",
      .programs = {"clang++"}});
}

std::string compile_bridge() {
  const std::unique_ptr<Compiler> compiler = make_compiler();
  Job job{.source = std::string(bridge_source),
          .language = Language::native,
          .flags = compiler->flags(Language::native)};
  job.key = RecordWriter().text(job.source).texts(job.flags).hash();
  try {
    return detail::find_or_compile(job, *compiler).bytes;
  } catch (const Error& error) {
    const std::vector<std::string> lines = split(error.what(), "\n");
    fail(
        ErrorKind::unavailable,
        "no compiler builds offloaded code ({}); install clang and libomp-dev, or set KILN_OMP_CXX "
        "and KILN_OMP_FLAGS",
        error.kind() == ErrorKind::compilation && lines.size() > 1 ? lines[1] : "none was found");
  }
}

struct Bridge {
  Bridge() {
    code.keep_loaded();
    const auto bind = [this]<class Signature>(Signature*& function, const char* name) {
      function = reinterpret_cast<Signature*>(code.function(name));
    };
    bind(count_devices, "count_devices");
    bind(host_device, "host_device");
    bind(offloads, "offloads");
    bind(allocate, "allocate");
    bind(release, "release");
    bind(copy, "copy");
    bind(zero, "zero");
  }

  LoadedCode code{compile_bridge()};
  int (*count_devices)() = nullptr;
  int (*host_device)() = nullptr;
  int (*offloads)(int) = nullptr;
  void* (*allocate)(std::size_t, int) = nullptr;
  void (*release)(void*, int) = nullptr;
  int (*copy)(void*, void*, std::size_t, int, int) = nullptr;
  void (*zero)(void*, std::size_t, int) = nullptr;
};

const Bridge& bridge() {
  static const Bridge& loaded = *new Bridge;
  return loaded;
}

/// Keeps the loading of modules apart from target regions. A module registers its image with the
/// OpenMP runtime under the dynamic loader's lock, while a region in LLVM's runtime calls that
/// loader under the lock of the images: together they deadlock.
class ImageLock {
 public:
  [[nodiscard]] std::shared_lock<std::shared_mutex> for_region() {
    const std::lock_guard turn(turns_);
    return std::shared_lock(images_);
  }
  [[nodiscard]] std::unique_lock<std::shared_mutex> for_loading() {
    const std::lock_guard turn(turns_);
    return std::unique_lock(images_);
  }

 private:
  std::mutex turns_;  ///< Else regions that keep overlapping would hold a load off for ever.
  std::shared_mutex images_;
};

ImageLock& image_lock() {
  static ImageLock& lock = *new ImageLock;
  return lock;
}

class TargetQueue final : public SynchronousQueue {
 public:
  explicit TargetQueue(int number) : number_(number) {}

  void copy(Address destination, Address source, std::size_t bytes) override {
    if (bridge().copy(destination.pointer, source.pointer, bytes, owner(destination),
                      owner(source)) != 0) {
      fail(ErrorKind::device, "the omp-target device failed to copy {} bytes", bytes);
    }
  }

  void zero(Address address, std::size_t bytes) override {
    if (address.is_on_host) {
      std::memset(address.pointer, 0, bytes);
    } else {
      const auto region = image_lock().for_region();
      bridge().zero(address.pointer, bytes, number_);
    }
  }

 private:
  [[nodiscard]] int owner(Address address) const {
    return address.is_on_host ? bridge().host_device() : number_;
  }

  int number_;
};

class TargetFunction final : public Function {
 public:
  TargetFunction(void* address, Language language, int number)
      : address_(address), language_(language), number_(number) {}

  void launch(Queue& /*queue*/, const Call& call) override {
    const auto region = image_lock().for_region();
    if (language_ == Language::okl) {
      reinterpret_cast<void (*)(void* const*, int)>(address_)(call.arguments.data(), number_);
    } else {
      call_native(address_, std::array<void*, 1>{&number_}, call);
    }
  }

 private:
  void* address_;
  Language language_;
  int number_;
};

class TargetModule final : public Module {
 public:
  // The runtime keeps pointers to the images that an object registers.
  TargetModule(const std::string& bytes, int number) : code_(bytes), number_(number) {
    code_.keep_loaded();
  }

  std::unique_ptr<Function> function(const EntryPoint& entry) override {
    void* address = code_.function(entry.name);
    if (address == nullptr) return nullptr;
    return std::make_unique<TargetFunction>(address, entry.language, number_);
  }

 private:
  LoadedCode code_;
  int number_;
};

/// OpenMP has no queries for these, so they are limits that every GPU meets.
DeviceInfo describe(int /*number*/) {
  const bool is_gpu = targets_gpu();
  return {.description = is_gpu ? "OpenMP offload device" : host_processor().description,
          .architecture = offload_flags(),
          .is_gpu = is_gpu,
          .has_separate_memory = true,
          .vector_bytes = is_gpu ? 0 : 16,
          .shared_memory_bytes = 48 << 10,
          .max_group_size = std::numeric_limits<int>::max(),
          .compute_units = is_gpu ? 128 : default_thread_count(),
          .memory_bytes = host_memory_bytes()};
}

class TargetDriver final : public Driver {
 public:
  explicit TargetDriver(int number) : number_(number), is_gpu_(targets_gpu()) {
    const auto region = image_lock().for_region();
    // A runtime may fall back to the host in silence.
    if (bridge().offloads(number) == 0) {
      fail(ErrorKind::unavailable, "target regions run on the host; check KILN_OMP_FLAGS");
    }
  }

  [[nodiscard]] DeviceInfo info() const override { return describe(number_); }
  std::unique_ptr<Compiler> compiler() override { return make_compiler(); }
  std::unique_ptr<Module> load(const std::string& code) override {
    const auto loading = image_lock().for_loading();
    return std::make_unique<TargetModule>(code, number_);
  }

  [[nodiscard]] bool kernels_reach_pinned_memory() const override { return false; }

  void* allocate(std::size_t bytes, MemoryKind kind) override {
    if (kind == MemoryKind::pinned) return allocate_host(bytes);
    if (kind == MemoryKind::shared) {
      fail(ErrorKind::unavailable, "omp-target has no memory that it shares with the host");
    }
    if (!is_gpu_ && bytes > host_memory_bytes()) return nullptr;
    auto* start = static_cast<char*>(bridge().allocate(bytes + alignment, number_));
    if (start == nullptr) return nullptr;
    void* aligned = start + (-reinterpret_cast<std::uintptr_t>(start) & (alignment - 1));
    const std::lock_guard lock(mutex_);
    starts_[aligned] = start;
    return aligned;
  }

  void release(void* address, std::size_t bytes, MemoryKind kind) noexcept override {
    if (kind == MemoryKind::pinned) return release_host(address, bytes);
    const std::lock_guard lock(mutex_);
    bridge().release(starts_.extract(address).mapped(), number_);
  }

  std::unique_ptr<Queue> open_queue(void* /*native_handle*/) override {
    return std::make_unique<TargetQueue>(number_);
  }

 private:
  static constexpr std::size_t alignment = 128;
  int number_;
  bool is_gpu_;
  std::mutex mutex_;
  std::map<void*, void*> starts_;  ///< What OpenMP gave, by the aligned address inside it.
};

int count_devices() {
  const int count = bridge().count_devices();
  if (count == 0) fail(ErrorKind::unavailable, "OpenMP finds no device for {}", offload_flags());
  return targets_gpu() ? count : 1;  // LLVM lists the host's processor several times.
}

}  // namespace

Backend omp_target_backend() {
  return {.name = "omp-target",
          .count_devices = count_devices,
          .open = [](int index) -> std::unique_ptr<Driver> {
            return std::make_unique<TargetDriver>(index);
          },
          .cross_compiler =
              [](std::string_view target) {
                require(target == "offline",
                        "name omp-target:offline; KILN_OMP_FLAGS gives the hardware");
                compile_bridge();  // So that the cache is complete.
                return make_compiler();
              },
          .describe = describe,
          .locate_compiler = [] { return make_compiler()->locate(""); }};
}

}  // namespace kiln::backend
