#pragma once
#include <cstdint>

#include "engine/schedule.hpp"

namespace kiln::engine {

/// How a large launch zeroes its output's shared entries as it goes, so that they are still in the
/// cache when it adds to them. Its groups form stages. The first few of each zero what the next
/// stage is the first to reach, and those of the first stage begin with its own. The others wait
/// for their zeros before they scatter.
struct ZeroStages {
  static constexpr int counter_pitch = 32;  ///< Each has a cache line to itself.

  int stages = 1;
  int zeroing = 0;  ///< The groups of a stage that zero,
  int working = 0;  ///< and those that take elements.
  /// 0, and then one past the last entry that each stage reaches.
  Buffer<std::int64_t> marks;
  /// For each stage, the groups that have zeroed for it in all launches so far.
  Buffer<std::int32_t> counters;
  std::uint32_t needed = 0;  ///< What the latest launch takes each of them to.
};

/// How many groups of a stage take elements; 0 if the kernel is to have no stages.
[[nodiscard]] int groups_in_stage(const Plan& plan, const Mapping& mapping);

/// False in a capture: a replay would wait for counts that were reached long before.
[[nodiscard]] bool can_count_stages(const Device& device);

/// No group zeroes unless the nodes are numbered about in order of first use.
[[nodiscard]] ZeroStages plan_zero_stages(const Plan& plan, const Mapping& mapping);

}  // namespace kiln::engine
