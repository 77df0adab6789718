#include <array>

#include "backends/gpu/gpu.hpp"
#include "backends/host/host.hpp"

namespace kiln::backend {

std::span<const Backend> all() {
  static const std::array backends{serial_backend(), cpu_backend(), cuda_backend()};
  return backends;
}

}  // namespace kiln::backend
