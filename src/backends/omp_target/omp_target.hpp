#pragma once
#include "runtime/backend.hpp"

namespace kiln::backend {

/// OpenMP's offload devices, through whichever compiler and runtime `KILN_OMP_CXX` names.
[[nodiscard]] Backend omp_target_backend();

}  // namespace kiln::backend
