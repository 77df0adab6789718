#pragma once
#include <cstdint>
#include <functional>

namespace kiln {

/// The threads for set-up on the host: `OMP_NUM_THREADS`, else the processors that it may use.
[[nodiscard]] int host_threads();

/// Calls `work(first, end)` side by side, for ranges of at least `grain` that cover [0, count). If
/// any throw, it throws the error of the earliest range. A call from within `work` has one thread.
void in_parallel(std::int64_t count, std::int64_t grain,
                 const std::function<void(std::int64_t, std::int64_t)>& work);

}  // namespace kiln
