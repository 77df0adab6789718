#pragma once
#include "okl/tree/tree.hpp"

namespace kiln::okl {

/// The most groups along `axis` of one launch, if each has `threads` along it. The limit on their
/// product is the dialect's.
[[nodiscard]] std::int64_t max_groups(int axis, std::int64_t threads,
                                      std::int64_t max_axis_threads);

/// The plan for a GPU kernel whose launches have been extracted. `devices` lists their functions
/// in the order of `KernelInfo::entries`.
[[nodiscard]] LaunchPlan make_launch_plan(const Program& tree, const Function& kernel,
                                          const std::vector<Function*>& devices,
                                          std::int64_t max_axis_threads);

}  // namespace kiln::okl
