#pragma once
#include <functional>

#include "kiln/gemm.hpp"

namespace kiln::backend {

/// A call whose ranges are checked, whose `leading` are all filled in, and whose C is not empty.
struct GemmCall {
  int count;
  double alpha;
  MatrixBatch a;
  MatrixBatch b;
  double beta;
  MatrixBatch c;
};

using GemmFunction = std::function<void(const GemmCall&)>;

[[nodiscard]] GemmFunction okl_gemm(const Device& device, const GemmShape& shape);

/// These throw `ErrorKind::unavailable` if their library is missing.
[[nodiscard]] GemmFunction cublas_gemm(const Device& device, const GemmShape& shape);
[[nodiscard]] GemmFunction onemkl_gemm(const Device& device, const GemmShape& shape);
[[nodiscard]] GemmFunction openblas_gemm(const Device& device, const GemmShape& shape);

/// Whether a product is too small for a CPU's BLAS to split it among threads or to pack it.
[[nodiscard]] inline bool is_small(const GemmShape& shape) {
  return static_cast<double>(shape.m) * shape.n * shape.k <= 64 * 64 * 64;
}

}  // namespace kiln::backend
