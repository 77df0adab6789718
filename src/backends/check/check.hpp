#pragma once
#include "runtime/backend.hpp"

namespace kiln::backend {

/// Interprets kernels on the host and throws at their first fault. Device 0 presents itself as a
/// GPU and has a GPU's limits; device 1 presents itself as a CPU.
[[nodiscard]] Backend check_backend();

}  // namespace kiln::backend
