#include <oneapi/mkl/blas.hpp>

#include "backends/blas/onemkl.hpp"

namespace {

template <class Real>
void multiply(sycl::queue& queue, const kiln::backend::MklProduct& product) {
  const auto& [shape, count, alpha, beta, a, b, c] = product;
  const auto operation = [](bool transposes) {
    return transposes ? oneapi::mkl::transpose::trans : oneapi::mkl::transpose::nontrans;
  };
  // oneMKL wants whole matrices between those of C, so interleaved ones go one at a time.
  const bool is_batch = c.stride >= c.leading * shape.n;
  for (int i = 0; i < (is_batch ? 1 : count); ++i) {
    oneapi::mkl::blas::column_major::gemm_batch(
        queue, operation(shape.transpose_a), operation(shape.transpose_b), shape.m, shape.n,
        shape.k, static_cast<Real>(alpha), static_cast<const Real*>(a.values) + i * a.stride,
        a.leading, a.stride, static_cast<const Real*>(b.values) + i * b.stride, b.leading, b.stride,
        static_cast<Real>(beta), static_cast<Real*>(c.values) + i * c.stride, c.leading,
        is_batch ? c.stride : c.leading * shape.n, is_batch ? count : 1);
  }
}

}  // namespace

void kiln_onemkl_gemm_1(void* queue, const kiln::backend::MklProduct& product) {
  const bool is_float = product.shape.type == kiln::ElementType::float32;
  try {
    (is_float ? multiply<float> : multiply<double>)(*static_cast<sycl::queue*>(queue), product);
  } catch (const oneapi::mkl::exception& error) {
    throw kiln::Error(kiln::ErrorKind::device,
                      std::string("oneMKL could not multiply: ") + error.what());
  }
}
