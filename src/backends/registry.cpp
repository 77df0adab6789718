#include <array>

#include "backends/check/check.hpp"
#include "backends/gpu/gpu.hpp"
#include "backends/host/host.hpp"
#include "backends/omp_target/omp_target.hpp"
#include "backends/opencl/opencl.hpp"
#include "backends/sycl/sycl.hpp"

namespace kiln::backend {

std::span<const Backend> all() {
  // SYCL comes before OpenCL so that, where both are probed, it gets its own OpenCL loader.
  static const std::array backends{serial_backend(),     cpu_backend(),  cuda_backend(),
                                   hip_backend(),        sycl_backend(), opencl_backend(),
                                   omp_target_backend(), check_backend()};
  return backends;
}

}  // namespace kiln::backend
