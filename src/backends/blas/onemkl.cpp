#include "backends/blas/onemkl.hpp"

#include "backends/blas/providers.hpp"
#include "backends/sycl/plugin.hpp"
#include "runtime/capture.hpp"
#include "support/fail.hpp"
#include "support/plugins.hpp"
#include "support/shared_library.hpp"

namespace kiln::backend {

GemmFunction onemkl_gemm(const Device& device, const GemmShape& shape) {
  const std::string path = find_plugin("libkiln_onemkl.so");
  if (path.empty()) {
    fail(ErrorKind::unavailable,
         "Kiln was built without oneMKL; install it, and configure again with -DKILN_MKL_ROOT=<its "
         "prefix>");
  }
  decltype(&kiln_onemkl_gemm_1) multiply = nullptr;
  SharedLibrary(path).bind(multiply, "kiln_onemkl_gemm_1");
  return [state = detail::Access::state(device), shape, multiply](const GemmCall& call) {
    detail::submit(*state, [shape, multiply, call](Queue& queue) {
      const auto bare = [](const MatrixBatch& batch) {
        return MklMatrices{batch.values.address(), batch.leading, batch.stride};
      };
      static_cast<sycl_plugin::LaunchingQueue&>(queue).launch({}, [&](void* native_queue, void*) {
        multiply(native_queue, {shape, call.count, call.alpha, call.beta, bare(call.a),
                                bare(call.b), bare(call.c)});
      });
    });
  };
}

}  // namespace kiln::backend
