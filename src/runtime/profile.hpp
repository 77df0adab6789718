#pragma once
#include <functional>
#include <memory>
#include <string>

#include "runtime/state.hpp"

namespace kiln::detail {

/// Whether `KILN_PROFILE` was set, to anything but 0, when this was first asked.
[[nodiscard]] bool is_profiling();

/// Calls `launch` between two markers of `queue`, without waiting for either. At exit the times go
/// to standard error as a table, and to the file that `KILN_PROFILE` names, if it does, as a trace.
void profile_launch(const std::shared_ptr<Hardware>& hardware, backend::Queue& queue,
                    const std::string& kernel, const std::string& source,
                    const std::function<void()>& launch);

}  // namespace kiln::detail
