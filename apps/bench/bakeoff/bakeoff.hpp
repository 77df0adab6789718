#pragma once
#include <optional>
#include <vector>

#include "bench/bakeoff/cases.hpp"
#include "bench/bakeoff/libceed.hpp"
#include "bench/measure/results.hpp"

namespace kiln::bench {

/// The DoFs that keep the device busy and overflow its caches.
[[nodiscard]] std::int64_t large_dofs(const Device& device);

/// Whether libCEED's gallery has this problem. Its start-up with three components is not timed,
/// since it would be set up twice, once for each layout.
[[nodiscard]] inline bool has_ceed_baseline(const Problem& problem, bool for_startup) {
  return !problem.element_local && !problem.mass_term && !(for_startup && problem.components() > 1);
}

/// Checks and times each case. The runs come back by problem, and then in the order of the cases.
[[nodiscard]] Job plan_bakeoff(const Device& device, const std::vector<Problem>& problems,
                               const Options& options);

/// The time until each case's operator has first been applied, in a new process: once with empty
/// caches, and once with the caches that this leaves. No device may have been opened yet.
[[nodiscard]] std::vector<Run> run_startup(const std::vector<Problem>& problems,
                                           const Options& options);

}  // namespace kiln::bench
