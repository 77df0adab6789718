#include "kiln/gemm.hpp"

#include <algorithm>

#include "backends/blas/providers.hpp"
#include "runtime/state.hpp"
#include "runtime/turns.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

struct Provider {
  const char* name;
  backend::GemmFunction multiply;
};

Provider vendor_provider(const Device& device, const GemmShape& shape) {
  if (device.backend() == "cuda") return {"cuBLAS", backend::cublas_gemm(device, shape)};
  if (device.backend() == "sycl") return {"oneMKL", backend::onemkl_gemm(device, shape)};
  if (device.backend() == "cpu" || device.backend() == "serial") {
    return {"OpenBLAS", backend::openblas_gemm(device, shape)};
  }
  fail(ErrorKind::unavailable, "Kiln knows no vendor's BLAS for device {}", device.name());
}

Provider choose_provider(const Device& device, const GemmShape& shape, GemmProvider wanted) {
  if (wanted == GemmProvider::vendor) return vendor_provider(device, shape);
  if (wanted == GemmProvider::automatic && (device.info().is_gpu || !backend::is_small(shape))) {
    try {
      return vendor_provider(device, shape);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable) throw;
    }
  }
  return {"OKL", backend::okl_gemm(device, shape)};
}

}  // namespace

struct BatchedGemm::State {
  Device device;
  GemmShape shape;
  Provider provider;
  std::unique_ptr<detail::Turns> turns = std::make_unique<detail::Turns>();  // For its handle.

  /// `batch` with its `leading` filled in, once `count` such matrices are seen to lie in its
  /// buffer.
  [[nodiscard]] MatrixBatch checked(char name, MatrixBatch batch, int count, int rows,
                                    int columns) const {
    if (batch.leading == 0) batch.leading = std::max(rows, 1);
    require(batch.leading >= rows && batch.stride >= 0,
            "gemm: {} has {} rows, a leading dimension of {} and a stride of {}", name, rows,
            batch.leading, batch.stride);
    if (rows == 0 || columns == 0) return batch;
    require(batch.values.element_type() == shape.type, "gemm: {} should hold {}, but holds {}",
            name, to_string(shape.type), to_string(batch.values.element_type()));
    const double needed = static_cast<double>(batch.stride) * (count - 1) +
                          static_cast<double>(batch.leading) * (columns - 1) + rows;
    const std::size_t size = batch.values.size_bytes() / size_of(shape.type);
    require(needed <= static_cast<double>(size), "gemm: {} needs {:.0f} entries, but has {}", name,
            needed, size);
    require(detail::Access::state(device)->hardware->reaches(batch.values),
            "gemm: {} is on device {}, where {} cannot reach it", name,
            batch.values.device().name(), device.name());
    return batch;
  }

  /// Matrices may follow each other, or interleave their columns.
  void require_separate_results(const MatrixBatch& c, int count) const {
    const std::int64_t extent = std::int64_t{c.leading} * (shape.n - 1) + shape.m;
    const bool are_interleaved =
        c.stride >= shape.m && c.stride * (count - 1) + shape.m <= c.leading;
    require(count == 1 || c.stride >= extent || are_interleaved,
            "gemm: with a stride of {}, the matrices of C overlap", c.stride);
  }
};

BatchedGemm::BatchedGemm(const Device& device, const GemmShape& shape, GemmProvider provider) {
  require(shape.m >= 0 && shape.n >= 0 && shape.k >= 0,
          "gemm: a size is negative: m={}, n={}, k={}", shape.m, shape.n, shape.k);
  require(shape.type == ElementType::float64 || shape.type == ElementType::float32,
          "gemm: matrices hold double or float, not {}", to_string(shape.type));
  state_ = std::make_shared<State>(State{device, shape, choose_provider(device, shape, provider)});
}

std::string BatchedGemm::provider() const { return state_->provider.name; }

void BatchedGemm::operator()(int count, double alpha, const MatrixBatch& a, const MatrixBatch& b,
                             double beta, const MatrixBatch& c) const {
  const auto [m, n, k, transpose_a, transpose_b, type] = state_->shape;
  require(count >= 0, "gemm: the count of products is negative: {}", count);
  if (count == 0 || m == 0 || n == 0) return;
  const backend::GemmCall call{
      count,
      alpha,
      state_->checked('A', a, count, transpose_a ? k : m, transpose_a ? m : k),
      state_->checked('B', b, count, transpose_b ? n : k, transpose_b ? k : n),
      beta,
      state_->checked('C', c, count, m, n)};
  require(!c.values.overlaps(a.values) && !c.values.overlaps(b.values), "gemm: C overlaps A or B");
  state_->require_separate_results(call.c, count);
  const auto turn = state_->turns->take(state_->device);
  state_->provider.multiply(call);
}

}  // namespace kiln
