#include "backends/blas/providers.hpp"
#include "backends/host/threads.hpp"
#include "runtime/capture.hpp"
#include "support/shared_library.hpp"

namespace kiln::backend {
namespace {

// From cblas.h.
constexpr int column_major = 102;
constexpr int as_it_is = 111;
constexpr int transposed = 112;

template <class Real>
class OpenBlas {
 public:
  OpenBlas(const GemmShape& shape, int threads)
      : shape_(shape), threads_(is_small(shape) ? threads : 1) {
    SharedLibrary("libopenblas.so.0")
        .bind(gemm_, sizeof(Real) == 4 ? "cblas_sgemm" : "cblas_dgemm");
  }

  /// Small products are shared among Kiln's threads; OpenBLAS splits a large one among its own.
  void operator()(const GemmCall& call) const {
    // `share_bytes` counts in bytes, so each product stands for a range of them as long as its
    // work.
    const std::size_t weight = 256 + std::size_t{1} * shape_.m * shape_.n * shape_.k;
    share_bytes(weight * call.count, threads_, [&](std::size_t first, std::size_t bytes) {
      for (std::size_t i = (first + weight - 1) / weight; i * weight < first + bytes; ++i) {
        multiply(call, static_cast<std::int64_t>(i));
      }
    });
  }

 private:
  void multiply(const GemmCall& call, std::int64_t index) const {
    const auto matrix = [index](const MatrixBatch& batch) {
      return static_cast<Real*>(batch.values.address()) + index * batch.stride;
    };
    gemm_(column_major, shape_.transpose_a ? transposed : as_it_is,
          shape_.transpose_b ? transposed : as_it_is, shape_.m, shape_.n, shape_.k,
          static_cast<Real>(call.alpha), matrix(call.a), call.a.leading, matrix(call.b),
          call.b.leading, static_cast<Real>(call.beta), matrix(call.c), call.c.leading);
  }

  GemmShape shape_;
  int threads_;
  void (*gemm_)(int, int, int, int, int, int, Real, const Real*, int, const Real*, int, Real, Real*,
                int) = nullptr;
};

}  // namespace

GemmFunction openblas_gemm(const Device& device, const GemmShape& shape) {
  const int threads = device.info().compute_units;
  const GemmFunction multiply = shape.type == ElementType::float32
                                    ? GemmFunction(OpenBlas<float>(shape, threads))
                                    : GemmFunction(OpenBlas<double>(shape, threads));
  return [state = detail::Access::state(device), multiply](const GemmCall& call) {
    detail::submit(*state, [multiply, call](Queue& /*queue*/) { multiply(call); });
  };
}

}  // namespace kiln::backend
