#include "backends/blas/providers.hpp"
#include "backends/gpu/toolkits.hpp"
#include "runtime/capture.hpp"
#include "support/fail.hpp"
#include "support/shared_library.hpp"

namespace kiln::backend {
namespace {

using Handle = void*;

SharedLibrary open_cublas() {
  // A second copy would be given the first one's cuBLASLt, which may be of another release.
  std::string path = gpu::loaded_library("libcublas.so");
  if (path.empty()) path = gpu::find_cuda_library("libcublas.so");
  if (path.empty()) {
    fail(ErrorKind::unavailable, "libcublas.so was not found; set CUDA_HOME or LD_LIBRARY_PATH");
  }
  return SharedLibrary(path);
}

/// A cuBLAS handle in a device's context.
class Cublas : public Resource {
 public:
  Cublas(std::shared_ptr<detail::Hardware> hardware, const GemmShape& shape)
      : hardware_(std::move(hardware)), shape_(shape) {
    hardware_->require_own();
    const SharedLibrary library = open_cublas();
    int (*create)(Handle*) = nullptr;
    library.bind(create, "cublasCreate_v2");
    library.bind(destroy_, "cublasDestroy_v2");
    library.bind(set_stream_, "cublasSetStream_v2");
    library.bind(multiply_, is_float() ? "cublasSgemmStridedBatched" : "cublasDgemmStridedBatched");
    const auto current = hardware_->driver->make_current();
    check(create(&handle_), "start");
  }

  ~Cublas() override {
    if (hardware_->is_inherited()) return;
    const auto current = hardware_->driver->make_current();
    destroy_(handle_);
  }

  void multiply(Queue& queue, const GemmCall& call) const {
    const auto& [count, alpha, a, b, beta, c] = call;
    const auto float_alpha = static_cast<float>(alpha);
    const auto float_beta = static_cast<float>(beta);
    const auto current = hardware_->driver->make_current();
    check(set_stream_(handle_, queue.native_handle()), "choose a stream");
    check(
        multiply_(handle_, shape_.transpose_a ? 1 : 0, shape_.transpose_b ? 1 : 0, shape_.m,
                  shape_.n, shape_.k, is_float() ? static_cast<const void*>(&float_alpha) : &alpha,
                  a.values.address(), a.leading, a.stride, b.values.address(), b.leading, b.stride,
                  is_float() ? static_cast<const void*>(&float_beta) : &beta, c.values.address(),
                  c.leading, c.stride, count),
        "multiply");
  }

 private:
  [[nodiscard]] bool is_float() const { return shape_.type == ElementType::float32; }

  static void check(int status, const char* action) {
    if (status != 0) fail(ErrorKind::device, "cuBLAS could not {}: status {}", action, status);
  }

  std::shared_ptr<detail::Hardware> hardware_;
  GemmShape shape_;
  Handle handle_ = nullptr;
  int (*destroy_)(Handle) = nullptr;
  int (*set_stream_)(Handle, Handle) = nullptr;
  int (*multiply_)(Handle, int, int, int, int, int, const void*, const void*, int, long long,
                   const void*, int, long long, const void*, void*, int, long long, int) = nullptr;
};

}  // namespace

GemmFunction cublas_gemm(const Device& device, const GemmShape& shape) {
  const auto state = detail::Access::state(device);
  return [state, cublas = std::make_shared<Cublas>(state->hardware, shape)](const GemmCall& call) {
    detail::submit(*state, [cublas, call](Queue& queue) { cublas->multiply(queue, call); });
  };
}

}  // namespace kiln::backend
