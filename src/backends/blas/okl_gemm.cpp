#include <algorithm>

#include "backends/blas/providers.hpp"
#include "embedded/backends.hpp"

namespace kiln::backend {

GemmFunction okl_gemm(const Device& device, const GemmShape& shape) {
  const DeviceInfo& info = device.info();
  const int m = std::max(shape.m, 1);
  const int n = std::max(shape.n, 1);
  const int lanes = std::max(1, info.vector_bytes / static_cast<int>(size_of(shape.type)));
  const int rows = std::min(m, info.is_gpu ? 1 : 2 * lanes);
  const int columns = std::min(n, info.is_gpu ? 8 : 4);
  const std::int64_t tiles = std::int64_t{(m - 1) / rows + 1} * ((n - 1) / columns + 1);
  const Kernel kernel =
      device.build(Source("gemm.okl", embedded::gemm_okl), "batched_gemm",
                   {.defines = {{"real", to_string(shape.type)},
                                {"M", m},
                                {"N", n},
                                {"K", shape.k},
                                {"TRANSPOSE_A", shape.transpose_a ? 1 : 0},
                                {"TRANSPOSE_B", shape.transpose_b ? 1 : 0},
                                {"ROWS", rows},
                                {"COLUMNS", columns},
                                {"BLOCK", info.is_gpu ? std::min(128, info.max_group_size) : 1}}});
  return [kernel, tiles](const GemmCall& call) {
    const auto& [count, alpha, a, b, beta, c] = call;
    kernel(tiles * count, alpha, a.values, a.stride, a.leading, b.values, b.stride, b.leading, beta,
           c.values, c.stride, c.leading);
  };
}

}  // namespace kiln::backend
