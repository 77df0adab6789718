#pragma once
#include <functional>
#include <optional>

namespace kiln::cli {

/// Runs `work` in a copy of this process and returns its result; nothing if the copy dies. An
/// `Error` that it throws is thrown again here. The copy cannot use a device that is open already.
[[nodiscard]] std::optional<double> in_child_process(const std::function<double()>& work);

}  // namespace kiln::cli
