#pragma once
// CUDA and HIP: one implementation over a table of entry points.
#include "runtime/backend.hpp"

namespace kiln::backend {

[[nodiscard]] Backend cuda_backend();
[[nodiscard]] Backend hip_backend();

}  // namespace kiln::backend
