#include <algorithm>

#include "okl/dialects/dialect.hpp"

namespace kiln::okl {
namespace {

constexpr std::string_view preamble = R"(#ifndef __HIPCC_RTC__
#include <hip/hip_runtime.h>
#endif
)";

constexpr std::string_view absolute =
    R"(template <class T> __device__ __forceinline__ T kiln_abs(T a) { return a < 0 ? -a : a; }
)";

/// CUDA's other intrinsics are written in PTX or for 32 lanes, so their portable forms serve.
bool is_as_in_cuda(const Intrinsic& intrinsic) {
  constexpr std::array stems{"group_id_", "thread_id_", "group_size_", "atomic_", "splat"};
  return std::ranges::any_of(stems,
                             [&](const char* stem) { return intrinsic.name.starts_with(stem); });
}

std::vector<Intrinsic> hip_intrinsics() {
  std::vector<Intrinsic> intrinsics{
      {"prefetch", "((void)($0))"},         {"load_streaming", "__builtin_nontemporal_load($0)"},
      {"load_streaming_vector", "(*($0))"}, {"trap", "__builtin_trap()"},
      {"abs", "kiln_abs($0)", {absolute}},
  };
  std::ranges::copy_if(cuda_dialect().intrinsics, std::back_inserter(intrinsics), is_as_in_cuda);
  return intrinsics;
}

}  // namespace

const Dialect& hip_dialect() {
  static const std::vector<Intrinsic> intrinsics = hip_intrinsics();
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
    return hip;
  }();
  return dialect;
}

}  // namespace kiln::okl
