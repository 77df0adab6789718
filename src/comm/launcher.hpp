#pragma once
#include <cstdint>
#include <optional>

namespace kiln::comm {

/// The least number of processes that the job has, by what its launcher has put in the environment.
/// Nothing if this process is known to be alone; 1 if the launcher does not tell.
[[nodiscard]] std::optional<std::uint64_t> launched_processes();

}  // namespace kiln::comm
