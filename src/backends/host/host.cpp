#include "backends/host/host.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "backends/host/deputy.hpp"
#include "backends/host/loaded_code.hpp"
#include "backends/host/machine.hpp"
#include "backends/host/synchronous_queue.hpp"
#include "backends/host/system_compiler.hpp"
#include "backends/host/threads.hpp"
#include "support/fail.hpp"

namespace kiln::backend {
namespace {

class HostQueue final : public SynchronousQueue {
 public:
  explicit HostQueue(int threads) : threads_(threads) {}

  void copy(Address destination, Address source, std::size_t bytes) override {
    const auto to = reinterpret_cast<std::uintptr_t>(destination.pointer);
    const auto from = reinterpret_cast<std::uintptr_t>(source.pointer);
    // The host's side of a copy may be the buffer's own address.
    const bool overlap = to < from + bytes && from < to + bytes;
    share_bytes(bytes, overlap ? 1 : threads_, [=](std::size_t first, std::size_t count) {
      std::memmove(static_cast<char*>(destination.pointer) + first,
                   static_cast<const char*>(source.pointer) + first, count);
    });
  }

  void zero(Address address, std::size_t bytes) override {
    share_bytes(bytes, threads_, [address](std::size_t first, std::size_t count) {
      std::memset(static_cast<char*>(address.pointer) + first, 0, count);
    });
  }

  void share(int parts, const std::function<void(int)>& work) override {
    share_parts(parts, threads_, work);
  }

 private:
  int threads_;
};

class HostFunction final : public Function {
 public:
  HostFunction(void* address, const EntryPoint& entry, int threads)
      : address_(address),
        is_native_(entry.language != Language::okl),
        stack_bytes_(entry.resources.stack_bytes),
        threads_(threads) {}

  void launch(Queue& queue, const Call& call) override {
    if ((threads_ > 1 || is_native_) && needs_deputy()) {
      run_by_deputy([&] { launch(queue, call); });
    } else if (stack_bytes_ <= ordinary_stack_bytes) {
      run(call);
    } else {
      run_with_stack(stack_bytes_, threads_, [this, &call] { run(call); });
    }
  }

 private:
  void run(const Call& call) const {
    if (is_native_) {
      call_native(address_, {}, call);
      return;
    }
    try {
      reinterpret_cast<void (*)(void* const*, int)>(address_)(call.arguments.data(), threads_);
    } catch (const char* place) {
      fail(ErrorKind::device, "{}: this @inner loop is longer than @max_inner_dims allows", place);
    }
  }

  void* address_;
  bool is_native_;
  std::size_t stack_bytes_;
  int threads_;
};

/// What prebuilt kernels call in place of OpenMP.
void share_groups(int threads, long long groups, void (*run)(void*, long long, long long),
                  void* data) {
  const auto work = [&](int part) {
    const long long share = groups / threads, rest = groups % threads;
    const long long first = part * share + std::min<long long>(part, rest);
    run(data, first, first + share + (part < rest ? 1 : 0));
  };
  share_parts(threads, threads, std::cref(work));
}

class HostModule final : public Module {
 public:
  HostModule(const std::string& bytes, int threads) : code_(bytes), threads_(threads) {
    adopt_openmp_runtime(code_.handle());
    if (void* share = code_.function("kiln_share")) {
      *static_cast<decltype(&share_groups)*>(share) = share_groups;
    }
  }

  std::unique_ptr<Function> function(const EntryPoint& entry) override {
    void* address = code_.function(entry.name);
    return address == nullptr ? nullptr : std::make_unique<HostFunction>(address, entry, threads_);
  }

 private:
  LoadedCode code_;
  int threads_;
};

/// Results are IEEE's, but for fused multiply-adds: only errno and the exception flags are lost.
std::vector<std::string> flags_for(bool has_openmp_threads) {
  return {"-O3",
          "-fno-math-errno",
          "-fno-trapping-math",
          "-ffp-contract=fast",
          "-fno-semantic-interposition",
          "-fstack-usage",
          has_openmp_threads ? "-fopenmp" : "-fopenmp-simd"};
}

constexpr const char* any_processor = "any processor";
constexpr const char* avx2_processor = "AVX2 and FMA";

std::vector<std::string> prebuilt_targets() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return {avx2_processor};
#endif
  return {any_processor};
}

class HostDriver final : public Driver {
 public:
  HostDriver(bool is_threaded, int threads) : is_threaded_(is_threaded), threads_(threads) {}

  [[nodiscard]] DeviceInfo info() const override {
    const Processor& processor = host_processor();
    return {.description = processor.description,
            .architecture = processor.architecture,
            .vector_bytes = processor.vector_bytes,
            .shared_memory_bytes = 64 << 20,
            .max_group_size = std::numeric_limits<int>::max(),
            .compute_units = threads_,
            .memory_bytes = host_memory_bytes()};
  }

  std::unique_ptr<Compiler> compiler() override {
    const Processor& processor = host_processor();
    std::vector<std::string> flags = flags_for(is_threaded_);
    flags.emplace_back(processor.architecture.starts_with("x86") ? "-march=native"
                                                                 : "-mcpu=native");
    if (processor.vector_bytes == 64) flags.emplace_back("-mprefer-vector-width=512");
    return std::make_unique<SystemCompiler>(
        SystemCompiler::Settings{.target = {is_threaded_ ? "cpu" : "serial", processor.identity,
                                            processor.vector_bytes, true},
                                 .flags = std::move(flags),
                                 .program_variable = "KILN_CXX",
                                 .flags_variable = "KILN_CXXFLAGS",
                                 .programs = {"g++", "c++", "clang++"},
                                 .prebuilt_targets = prebuilt_targets()});
  }

  std::unique_ptr<Module> load(const std::string& code) override {
    return std::make_unique<HostModule>(code, threads_);
  }

  void* allocate(std::size_t bytes, MemoryKind /*kind*/) override { return allocate_host(bytes); }

  void release(void* address, std::size_t bytes, MemoryKind /*kind*/) noexcept override {
    release_host(address, bytes);
  }

  std::unique_ptr<Queue> open_queue(void* /*native_handle*/) override {
    return std::make_unique<HostQueue>(threads_);
  }

  std::unique_ptr<Driver> part(int /*index*/, int parts) override {
    return std::make_unique<HostDriver>(is_threaded_, threads_ / parts);
  }

 private:
  bool is_threaded_;
  int threads_;
};

template <bool is_threaded>
Backend host_backend(std::string_view name) {
  return {.name = name,
          .is_host = true,
          .starts_groups_in_order = !is_threaded,
          .survives_fork = true,
          .count_devices = [] { return 1; },
          .open = [](int /*index*/) -> std::unique_ptr<Driver> {
            return std::make_unique<HostDriver>(is_threaded,
                                                is_threaded ? default_thread_count() : 1);
          }};
}

}  // namespace

std::vector<std::unique_ptr<Compiler>> prebuilding_compilers(const std::string& program) {
  std::vector<std::unique_ptr<Compiler>> compilers;
  const auto add = [&](const char* identity, int vector_bytes, std::vector<std::string> more) {
    std::vector<std::string> flags = flags_for(false);
    more.insert(more.end(), {"-s", "-Wl,--as-needed"});
    flags.insert(flags.end(), more.begin(), more.end());
    compilers.push_back(std::make_unique<SystemCompiler>(SystemCompiler::Settings{
        {"prebuilt-cpu", identity, vector_bytes, true}, flags, "", "", {program}}));
  };
#ifdef __x86_64__
  // These kernels wait for memory, so wider vectors gain nothing. Few processors lack AVX2.
  add(avx2_processor, 32, {"-mavx2", "-mfma"});
  add(any_processor, 16, {"-O1"});
#else
  add(any_processor, 16, {});
#endif
  return compilers;
}

Backend serial_backend() { return host_backend<false>("serial"); }

Backend cpu_backend() { return host_backend<true>("cpu"); }

}  // namespace kiln::backend
