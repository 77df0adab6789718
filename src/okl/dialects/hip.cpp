#include "okl/dialects/dialect.hpp"
#include "okl/passes/dialect_passes.hpp"

namespace kiln::okl {
namespace {

constexpr std::string_view preamble = R"(#ifndef __HIPCC_RTC__
#include <hip/hip_runtime.h>
#endif
)";

// As CUDA's, for wavefronts of 32 or 64 lanes.
constexpr std::string_view reduction =
    R"(struct kiln_sum { template <class T> __device__ T operator()(T a, T b) const { return a + b; } };
struct kiln_least { template <class T> __device__ T operator()(T a, T b) const { return b < a ? b : a; } };
struct kiln_most { template <class T> __device__ T operator()(T a, T b) const { return a < b ? b : a; } };
template <class T, class Combine>
__device__ __forceinline__ T kiln_reduce(T value, Combine combine, T* results, int threads) {
  const int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  const int lane = thread % warpSize;
  for (int offset = warpSize / 2; offset > 0; offset /= 2) {
    const T other = __shfl_down(value, offset);
    if (lane + offset < warpSize && thread + offset < threads) value = combine(value, other);
  }
  __syncthreads();
  if (lane == 0) results[thread / warpSize] = value;
  __syncthreads();
  value = results[0];
  for (int wave = 1; wave * warpSize < threads; ++wave) value = combine(value, results[wave]);
  return value;
}
)";

constexpr std::string_view absolute =
    R"(template <class T> __device__ __forceinline__ T kiln_abs(T a) { return a < 0 ? -a : a; }
)";

constexpr std::array intrinsics{
    Intrinsic{"prefetch", "((void)($0))"},
    Intrinsic{"load_streaming", "__builtin_nontemporal_load($0)"},
    Intrinsic{"load_streaming_vector", "(*($0))"},
    Intrinsic{"trap", "__builtin_trap()"},
    Intrinsic{"abs", "kiln_abs($0)", {absolute}},
    Intrinsic{"group_sum", "kiln_reduce<$T>($0, kiln_sum(), ($T*)$1, $N)", {reduction}},
    Intrinsic{"group_min", "kiln_reduce<$T>($0, kiln_least(), ($T*)$1, $N)", {reduction}},
    Intrinsic{"group_max", "kiln_reduce<$T>($0, kiln_most(), ($T*)$1, $N)", {reduction}},
};

}  // namespace

const Dialect& hip_dialect() {
  static const Dialect dialect = [] {
    Dialect hip = cuda_dialect();
    hip.name = "hip";
    hip.preamble = preamble;
    hip.aligned = "__attribute__((aligned($0))) ";
    hip.launch_bounds_min = "";  // HIP's second bound counts wavefronts, not groups.
    hip.constant_limit = SIZE_MAX;
    hip.static_shared_limit = SIZE_MAX;
    hip.barriers = {"__syncthreads()", "__syncthreads()", "__syncthreads()"};
    hip.intrinsics = intrinsics;
    hip.base = &cuda_dialect();
    hip.finish = [](Program& program, std::vector<Function*>& functions) {
      lend_scratch_to_collectives(program, functions);
    };
    return hip;
  }();
  return dialect;
}

}  // namespace kiln::okl
