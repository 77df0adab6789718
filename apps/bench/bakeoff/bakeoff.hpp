#pragma once
#include <optional>
#include <vector>

#include "bench/bakeoff/cases.hpp"
#include "bench/bakeoff/libceed.hpp"
#include "bench/measure/results.hpp"

namespace kiln::bench {

/// The DoFs that keep the device busy and overflow its caches.
[[nodiscard]] std::int64_t large_dofs(const Device& device);

/// The libCEED that the command line names, with the resource that suits `device`.
[[nodiscard]] std::optional<LibCeed> open_libceed(const Options& options, const Device& device);

/// Whether libCEED's gallery has this problem.
[[nodiscard]] inline bool has_ceed_baseline(const Problem& problem) {
  return !problem.element_local && !problem.mass_term;
}

/// Checks and times each case. The runs come back by problem, and then in the order of the cases.
[[nodiscard]] std::vector<Run> run_bakeoff(const Device& device, std::vector<Case> cases,
                                           const Options& options);

/// The time until each case's operator has first been applied, in a new process: once with empty
/// caches, and once with the caches that this leaves. No device may have been opened yet.
[[nodiscard]] std::vector<Run> run_startup(const std::vector<Case>& cases, const Options& options);

}  // namespace kiln::bench
