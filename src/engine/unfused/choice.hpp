#pragma once
// When an operator that can run its twin on a CPU gets a kernel instead. The choice follows from
// sizes and counts, never from the clock or the cache, so that a run repeats.
#include <cstdint>

#include "kiln/error.hpp"

namespace kiln::engine {

enum class ForcedPath : std::uint8_t { none, kernel, twin };

/// What `KILN_FUSE` says.
[[nodiscard]] ForcedPath forced_path();

/// For a use that takes `seconds` with no kernel, and has been made `uses` times. One that
/// `repeats`, as a matrix's application does, is expected to be made many times more.
[[nodiscard]] bool pays_for_kernel(double seconds, std::int64_t uses, bool repeats);

/// Whether the twin may stand in after this failure. If so, the user is told, once in a process.
[[nodiscard]] bool excuse_failed_build(const Error& error);

}  // namespace kiln::engine
