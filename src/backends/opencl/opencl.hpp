#pragma once
#include "runtime/backend.hpp"

namespace kiln::backend {

/// Any OpenCL device with shared virtual memory, which gives Kiln the plain addresses it needs.
[[nodiscard]] Backend opencl_backend();

}  // namespace kiln::backend
