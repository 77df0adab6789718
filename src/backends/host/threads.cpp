#include "backends/host/threads.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "backends/host/deputy.hpp"
#include "backends/host/machine.hpp"
#include "runtime/forks.hpp"
#include "support/fail.hpp"
#include "support/parallel.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

namespace kiln::backend {
namespace {

constexpr int max_threads = 4096;
constexpr const char* gcc_runtime_name = "libgomp.so.1";

/// GCC's entry points, which LLVM's runtime exports too.
struct OpenMp {
  explicit OpenMp(const SharedLibrary& library) {
    library.bind(parallel, "GOMP_parallel");
    library.bind(thread_number, "omp_get_thread_num");
    library.bind(team_size, "omp_get_num_threads");
    library.bind(default_team_size, "omp_get_max_threads");
    library.bind(processors, "omp_get_num_procs");
    pause = reinterpret_cast<int (*)(int)>(library.find("omp_pause_resource_all"));
  }

  template <class Work>
  void on_each_thread(int threads, Work work) const {
    parallel([](void* data) { (*static_cast<Work*>(data))(); }, &work, threads, 0);
  }

  void (*parallel)(void (*)(void*), void*, unsigned, unsigned) = nullptr;
  int (*thread_number)() = nullptr;
  int (*team_size)() = nullptr;
  int (*default_team_size)() = nullptr;
  int (*processors)() = nullptr;
  int (*pause)(int) = nullptr;  ///< Null before OpenMP 5.
};

std::atomic<const OpenMp*> adopted = nullptr;

std::optional<OpenMp> open_gcc_runtime() {
  std::optional<OpenMp> runtime;
  with_short_spins([&] {
    try {
      runtime.emplace(SharedLibrary(gcc_runtime_name));
    } catch (const Error&) {
      runtime.reset();
    }
  });
  return runtime;
}

/// Null if the machine has no runtime.
const OpenMp* openmp() {
  if (const OpenMp* runtime = adopted) return runtime;
  static const std::optional<OpenMp> gcc_runtime = open_gcc_runtime();
  return gcc_runtime ? &*gcc_runtime : nullptr;
}

/// What is left of the calling thread's stack; 0 if that is not known.
std::size_t free_stack_bytes() {
  thread_local const auto bounds = [] {
    void* lowest = nullptr;
    std::size_t bytes = 0;
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &lowest, &bytes);
      pthread_attr_destroy(&attributes);
    }
    return std::pair(reinterpret_cast<std::uintptr_t>(lowest), bytes);
  }();
  const std::size_t left =
      reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - bounds.first;
  return left <= bounds.second ? left : 0;
}

/// Gives threads started from now on at least this much stack. It costs address space alone.
void raise_default_stack(std::size_t bytes) {
  static auto& mutex = *new detail::ForkSafeMutex;
  const std::lock_guard lock(mutex);
  pthread_attr_t attributes;
  if (pthread_getattr_default_np(&attributes) != 0) return;
  std::size_t present = 0;
  pthread_attr_getstacksize(&attributes, &present);
  if (present < bytes && pthread_attr_setstacksize(&attributes, bytes) == 0) {
    pthread_setattr_default_np(&attributes);
  }
  pthread_attr_destroy(&attributes);
}

bool team_has_stack(const OpenMp& runtime, int threads, std::size_t bytes) {
  std::atomic<bool> enough = true;
  runtime.on_each_thread(threads, [&] {
    if (free_stack_bytes() < bytes) enough = false;
  });
  return enough;
}

/// Restarts the calling thread's pool if its stacks are too small.
void prepare_team(int threads, std::size_t bytes) {
  const OpenMp* runtime = threads > 1 ? openmp() : nullptr;
  if (runtime == nullptr || team_has_stack(*runtime, threads, bytes)) return;
  constexpr int soft_pause = 1;
  if (runtime->pause != nullptr) runtime->pause(soft_pause);
  if (!team_has_stack(*runtime, threads, bytes)) {
    fail(ErrorKind::out_of_memory,
         "a kernel needs {} of stack on each thread, and OpenMP gives less; set OMP_STACKSIZE={}M",
         describe_bytes(bytes), (bytes >> 20) + 2);
  }
}

}  // namespace

void with_short_spins(const std::function<void()>& load) {
  const bool has_policy = !environment_variable("OMP_WAIT_POLICY").empty() ||
                          !environment_variable("GOMP_SPINCOUNT").empty();
  if (has_policy || dlopen(gcc_runtime_name, RTLD_LAZY | RTLD_NOLOAD) != nullptr) return load();
  // The spin must outlast the waking of a team, or else each launch has to wake it again.
  static auto& spins =
      *new std::string(fmt::format("GOMP_SPINCOUNT={}", 4000 * std::max(host_threads() - 1, 1)));
  // `setenv` may free what another thread is reading, so a copy stands in, and is never freed.
  static auto& copies = *new std::list<std::vector<char*>>;
  static auto& mutex = *new detail::ForkSafeMutex;
  const std::lock_guard lock(mutex);
  char** const own = environ;
  std::vector<char*>& copy = copies.emplace_back(1, spins.data());
  for (char** entry = own; entry != nullptr && *entry != nullptr; ++entry) copy.push_back(*entry);
  copy.push_back(nullptr);
  std::atomic_ref(environ).store(copy.data());
  load();
  std::atomic_ref(environ).store(own);
}

int default_thread_count() {
  const std::uint64_t asked = count_after(environment_variable("OMP_NUM_THREADS"), "");
  require(asked <= max_threads, "OMP_NUM_THREADS is {}; Kiln runs at most {} threads", asked,
          max_threads);
  if (asked != 0) return static_cast<int>(asked);
  auto processors = static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
  if (const OpenMp* runtime = openmp()) {
    processors = runtime->processors();
    if (runtime->default_team_size() != processors) return runtime->default_team_size();
  }
  return processor_quota() == 0 ? processors : std::min(processors, processor_quota());
}

void adopt_openmp_runtime(void* module) {
  void* entry = dlsym(module, "GOMP_parallel");
  if (entry == nullptr) return;
  static auto& runtimes = *new std::map<void*, OpenMp>;
  static auto& mutex = *new detail::ForkSafeMutex;
  const std::lock_guard lock(mutex);
  if (!runtimes.contains(entry)) runtimes.emplace(entry, SharedLibrary(file_of_address(entry)));
  adopted = &runtimes.at(entry);
}

void share_parts(int parts, int threads, const std::function<void(int)>& work) {
  const OpenMp* runtime = threads > 1 && parts > 1 ? openmp() : nullptr;
  if (runtime == nullptr) {
    return in_parallel(parts, threads > 1 ? 1 : parts, [&](std::int64_t first, std::int64_t end) {
      for (; first < end; ++first) work(static_cast<int>(first));
    });
  }
  if (needs_deputy()) return run_by_deputy([&] { share_parts(parts, threads, work); });
  std::atomic_flag has_failed;
  std::exception_ptr failure;
  runtime->on_each_thread(threads, [&] {
    try {
      for (int part = runtime->thread_number(); part < parts; part += runtime->team_size()) {
        work(part);
      }
    } catch (...) {
      if (!has_failed.test_and_set()) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void share_bytes(std::size_t bytes, int threads,
                 const std::function<void(std::size_t, std::size_t)>& work) {
  constexpr std::size_t least_shared_bytes = 128 << 10;
  if (threads == 1 || bytes < least_shared_bytes) return work(0, bytes);
  const std::size_t share = (bytes / static_cast<std::size_t>(threads) / 64 + 1) * 64;
  share_parts(threads, threads, [&](int part) {
    const std::size_t first = share * static_cast<std::size_t>(part);
    if (first < bytes) work(first, std::min(share, bytes - first));
  });
}

void run_with_stack(std::size_t stack_bytes, int threads, const std::function<void()>& work) {
  constexpr std::size_t mebibyte = 1 << 20;
  if (stack_bytes > host_memory_bytes() / 2 / static_cast<std::size_t>(threads)) {
    fail(ErrorKind::out_of_memory,
         "out of memory: a kernel needs {} of arrays on each of {} threads",
         describe_bytes(stack_bytes), threads);
  }
  const std::size_t needed = stack_bytes + ordinary_stack_bytes;
  raise_default_stack((needed / mebibyte + 8) * mebibyte);
  if (free_stack_bytes() >= needed + ordinary_stack_bytes) {
    prepare_team(threads, needed);
    work();
    return;
  }
  std::exception_ptr failure;
  std::thread([&] {
    try {
      prepare_team(threads, needed);
      work();
    } catch (...) {
      failure = std::current_exception();
    }
  }).join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace kiln::backend
