#pragma once
#include "runtime/backend.hpp"

namespace kiln::backend {

/// One thread of the host, with SIMD.
[[nodiscard]] Backend serial_backend();

/// OpenMP threads of the host, with SIMD.
[[nodiscard]] Backend cpu_backend();

/// `program`, for each class of processor that Kiln's own kernels are built for.
[[nodiscard]] std::vector<std::unique_ptr<Compiler>> prebuilding_compilers(
    const std::string& program);

}  // namespace kiln::backend
