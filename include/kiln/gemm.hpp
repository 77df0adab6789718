#pragma once
#include <cstdint>
#include <memory>
#include <string>

#include "kiln/device.hpp"

namespace kiln {

/// A product C = op(A) op(B), where C is m by n, op(A) is m by k, and op transposes or not.
struct GemmShape {
  int m = 0;
  int n = 0;
  int k = 0;
  bool transpose_a = false;
  bool transpose_b = false;
  ElementType type = ElementType::float64;  ///< Or `float32`.
};

/// Column-major matrices at equal distances in one buffer.
struct MatrixBatch {
  Memory values;
  /// Entries from one matrix to the next. 0 makes one matrix serve the whole batch.
  std::int64_t stride = 0;
  /// Entries from one column to the next. 0 means that there is no gap.
  int leading = 0;
};

enum class GemmProvider : std::uint8_t {
  automatic,  ///< The vendor's BLAS if it is installed, else Kiln's kernel.
  vendor,  ///< cuBLAS, oneMKL on `sycl`, or OpenBLAS on the host. It is an error if it is missing.
  okl,     ///< Kiln's own kernel, which runs everywhere.
};

/// Many matrix products of one shape. Copies share it. Host threads that use it take turns.
class BatchedGemm {
 public:
  BatchedGemm(const Device& device, const GemmShape& shape,
              GemmProvider provider = GemmProvider::automatic);

  /// "cuBLAS", "oneMKL", "OpenBLAS" or "OKL".
  [[nodiscard]] std::string provider() const;

  /// Queues C = alpha op(A) op(B) + beta C for `count` triples. If beta is 0, C is not read. The
  /// buffer of `c` may not overlap the others, nor its matrices each other.
  void operator()(int count, double alpha, const MatrixBatch& a, const MatrixBatch& b, double beta,
                  const MatrixBatch& c) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace kiln
