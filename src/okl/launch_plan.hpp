#pragma once
#include "okl/tree/tree.hpp"

namespace kiln::okl {

/// The plan for a GPU kernel whose launches have been extracted. `devices` lists their functions
/// in the order of `KernelInfo::entries`.
[[nodiscard]] LaunchPlan make_launch_plan(std::shared_ptr<const Program> tree, Function& kernel,
                                          std::vector<Function*> devices);

}  // namespace kiln::okl
