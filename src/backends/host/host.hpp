#pragma once
#include "runtime/backend.hpp"

namespace kiln::backend {

/// One thread of the host, with SIMD.
[[nodiscard]] Backend serial_backend();

/// OpenMP threads of the host, with SIMD.
[[nodiscard]] Backend cpu_backend();

}  // namespace kiln::backend
