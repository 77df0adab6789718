#pragma once
#include "runtime/backend.hpp"

namespace kiln::backend {

/// SYCL through DPC++. All that needs its headers is in a plug-in, libkiln_sycl.so.
[[nodiscard]] Backend sycl_backend();

}  // namespace kiln::backend
