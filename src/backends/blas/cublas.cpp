#include "backends/blas/providers.hpp"
#include "runtime/capture.hpp"
#include "support/fail.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

namespace kiln::backend {
namespace {

using Handle = void*;

SharedLibrary open_cublas() {
  std::vector<std::string> toolkits;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const std::string home = environment_variable(variable);
    if (!home.empty()) toolkits.push_back(home + "/lib64");
  }
  const std::string path = find_library("libcublas.so", toolkits, {"/usr/local/cuda/lib64"});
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
    SharedLibrary("libcuda.so.1").bind(set_context_, "cuCtxSetCurrent");
    const SharedLibrary library = open_cublas();
    int (*create)(Handle*) = nullptr;
    library.bind(create, "cublasCreate_v2");
    library.bind(destroy_, "cublasDestroy_v2");
    library.bind(set_stream_, "cublasSetStream_v2");
    library.bind(multiply_, is_float() ? "cublasSgemmStridedBatched" : "cublasDgemmStridedBatched");
    enter_context();
    check(create(&handle_), "start");
  }

  ~Cublas() override {
    enter_context();
    destroy_(handle_);
  }

  void multiply(Queue& queue, const GemmCall& call) const {
    const auto& [count, alpha, a, b, beta, c] = call;
    const auto float_alpha = static_cast<float>(alpha);
    const auto float_beta = static_cast<float>(beta);
    enter_context();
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
  void enter_context() const { set_context_(hardware_->driver->native_handle()); }

  static void check(int status, const char* action) {
    if (status != 0) fail(ErrorKind::device, "cuBLAS could not {}: status {}", action, status);
  }

  std::shared_ptr<detail::Hardware> hardware_;
  GemmShape shape_;
  Handle handle_ = nullptr;
  int (*set_context_)(Handle) = nullptr;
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
