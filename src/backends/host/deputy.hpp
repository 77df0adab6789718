#pragma once
// GCC's OpenMP runtime keeps a pool for each thread that starts teams. In a child of `fork`, the
// thread that forked would wait for ever for its pool, so another thread starts its teams.
#include <functional>

namespace kiln::backend {

/// Whether the calling thread has come through a fork that left threads behind.
[[nodiscard]] bool needs_deputy() noexcept;

/// Runs `work` on the calling thread's deputy, waits for it, and passes on its exception.
void run_by_deputy(const std::function<void()>& work);

}  // namespace kiln::backend
