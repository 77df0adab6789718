#pragma once
// The host's threads. Kiln links no OpenMP runtime: it borrows the one that its kernels use, so
// that one pool does all the work and each thread first touches the pages that it computes on.
#include <cstddef>
#include <functional>

namespace kiln::backend {

/// Calls `load`, which must not throw. If that brings GCC's runtime into the process and the user
/// has set no policy, the idle threads of a small team sleep sooner. By default they spin for
/// milliseconds, and each launch waits that long when other programs want the cores.
void with_short_spins(const std::function<void()>& load);

/// `OMP_NUM_THREADS`, else what the program has told OpenMP, else the processors it may use.
[[nodiscard]] int default_thread_count();

/// Takes up the OpenMP runtime that a loaded module brought, if any, and keeps it loaded.
void adopt_openmp_runtime(void* module);

/// Calls `work(part)` for each part, on up to `threads` threads, and passes on an exception.
void share_parts(int parts, int threads, const std::function<void(int)>& work);

/// Calls `work(first, count)` for equal shares of `bytes`, on up to `threads` threads.
void share_bytes(std::size_t bytes, int threads,
                 const std::function<void(std::size_t, std::size_t)>& work);

/// A need that every thread's stack is taken to meet.
inline constexpr std::size_t ordinary_stack_bytes = 128 << 10;

/// Runs `work` where it, and a team of `threads` that it starts, have `stack_bytes` of stack each.
void run_with_stack(std::size_t stack_bytes, int threads, const std::function<void()>& work);

}  // namespace kiln::backend
