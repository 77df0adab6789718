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

// On gfx90a HIP's atomicAdd compares and swaps, since the instruction does nothing on fine-grained
// memory. The back end sets the variable if there may be any.
constexpr std::string_view hardware_add =
    R"(#if defined(__gfx90a__) && __has_builtin(__builtin_amdgcn_global_atomic_fadd_f64)
__constant__ int kiln_has_fine_grain;
#define KILN_IN(space) __attribute__((address_space(space)))
#define KILN_ADD(U, instruction)                                                           \
  __device__ __forceinline__ void kiln_add_in_hardware(U* target, U value) {               \
    if (__builtin_amdgcn_is_shared((const KILN_IN(0) void*)target) ||                      \
        __builtin_amdgcn_is_private((const KILN_IN(0) void*)target) ||                     \
        __builtin_expect(kiln_has_fine_grain, 0)) atomicAdd(target, value);                \
    else instruction((KILN_IN(1) U*)target, value);                                        \
  }                                                                                        \
  template <class T> __device__ __forceinline__ void kiln_atomic_add(T* target, U value) { \
    kiln_add_in_hardware((U*)target, value);                                               \
  }
KILN_ADD(double, __builtin_amdgcn_global_atomic_fadd_f64)
KILN_ADD(float, __builtin_amdgcn_global_atomic_fadd_f32)
#endif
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
  std::ranges::find(intrinsics, "atomic_add", &Intrinsic::name)->support[1] = hardware_add;
  return intrinsics;
}

}  // namespace

const Dialect& hip_dialect() {
  static const std::vector<Intrinsic> intrinsics = hip_intrinsics();
  static const Dialect dialect = [] {
    Dialect hip = cuda_dialect();
    hip.name = "hip";
    hip.preamble = preamble;
    hip.max_axis_threads = UINT32_MAX;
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
