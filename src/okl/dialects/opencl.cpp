#include "okl/dialects/bessel.hpp"
#include "okl/dialects/dialect.hpp"
#include "okl/passes/dialect_passes.hpp"

namespace kiln::okl {
namespace {

constexpr std::string_view preamble = R"(#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define KILN_IF_DOUBLE(...) __VA_ARGS__
#else
#define KILN_IF_DOUBLE(...)
#endif
#ifdef cl_intel_required_subgroup_size
#define KILN_SUB_GROUP(n) __attribute__((intel_reqd_sub_group_size(n)))
#else
#define KILN_SUB_GROUP(n)
#endif
#define KILN_INLINE static inline __attribute__((always_inline))
#define KILN_OVERLOAD KILN_INLINE __attribute__((overloadable))
)";

// OpenCL C 1.2 has atomic operations on integers alone, so the rest compare and swap.
constexpr std::string_view atomics = R"(#define KILN_SWAP(name, result, space, T, Word, swap) \
  KILN_OVERLOAD void kiln_atomic_##name(volatile space T* target, T b) { \
    Word seen = *(volatile space Word*)target, expected; \
    do { \
      const T a = as_##T(expected = seen); \
      seen = swap((volatile space Word*)target, expected, as_##Word((T)(result))); \
    } while (seen != expected); \
  }
#define KILN_OWN(name, result, T) KILN_OVERLOAD void kiln_atomic_##name(volatile __private T* target, T b) { \
    const T a = *target; \
    *target = (result); \
  }
#define KILN_SPACES(name, result, T, Word, swap) KILN_OWN(name, result, T) \
  KILN_SWAP(name, result, __global, T, Word, swap) KILN_SWAP(name, result, __local, T, Word, swap)
#define KILN_32(name, result, T) KILN_SPACES(name, result, T, uint, atomic_cmpxchg)
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define KILN_64(name, result, T) KILN_SPACES(name, result, T, ulong, atom_cmpxchg)
#else
#define KILN_64(name, result, T)
#endif
#define KILN_LONGS(name, result) KILN_64(name, result, long) KILN_64(name, result, ulong)
#define KILN_INTEGERS(name, result) KILN_32(name, result, int) KILN_32(name, result, uint) KILN_LONGS(name, result)
#define KILN_REALS(name, result) KILN_32(name, result, float) KILN_IF_DOUBLE(KILN_64(name, result, double))
#define KILN_NUMBERS(name, result) KILN_INTEGERS(name, result) KILN_REALS(name, result)
)";

constexpr std::string_view atomic_add = R"(#define KILN_ADD(space, T) \
  KILN_OVERLOAD void kiln_atomic_add(volatile space T* target, T b) { atomic_add(target, b); }
KILN_ADD(__global, int) KILN_ADD(__global, uint) KILN_ADD(__local, int) KILN_ADD(__local, uint)
KILN_OWN(add, a + b, int) KILN_OWN(add, a + b, uint) KILN_LONGS(add, a + b)
#ifdef __NV_CL_C_VERSION
KILN_OVERLOAD void kiln_atomic_add(volatile __global float* target, float b) {
  asm volatile("red.global.add.f32 [%0], %1;" : : "l"(target), "f"(b));
}
KILN_OVERLOAD void kiln_atomic_add(volatile __global double* target, double b) {
  asm volatile("red.global.add.f64 [%0], %1;" : : "l"(target), "d"(b));
}
KILN_OWN(add, a + b, float) KILN_SWAP(add, a + b, __local, float, uint, atomic_cmpxchg)
KILN_OWN(add, a + b, double) KILN_SWAP(add, a + b, __local, double, ulong, atom_cmpxchg)
#else
KILN_REALS(add, a + b)
#endif
)";

constexpr std::string_view atomic_reads =
    R"(#define KILN_FETCH(name, result, space, T, Word, swap) \
  KILN_OVERLOAD T kiln_atomic_##name(volatile space T* target, T b) { \
    for (Word seen = *(volatile space Word*)target;;) { \
      const T a = as_##T(seen); \
      seen = swap((volatile space Word*)target, seen, as_##Word((T)(result))); \
      if (seen == as_##Word(a)) return a; \
    } \
  }
#define KILN_READS_IN(space, T, Word, compare) \
  KILN_FETCH(fetch_add, a + b, space, T, Word, compare) KILN_FETCH(swap, b, space, T, Word, compare) \
  KILN_OVERLOAD T kiln_atomic_load(const volatile space T* target) { return *target; } \
  KILN_OVERLOAD T kiln_atomic_compare_swap(volatile space T* target, T seen, T next) { \
    return as_##T(compare((volatile space Word*)target, as_##Word(seen), as_##Word(next))); \
  }
#define KILN_READS(T, Word, compare) KILN_READS_IN(__global, T, Word, compare) KILN_READS_IN(__local, T, Word, compare)
KILN_READS(int, uint, atomic_cmpxchg) KILN_READS(uint, uint, atomic_cmpxchg) KILN_READS(float, uint, atomic_cmpxchg)
#ifdef cl_khr_int64_base_atomics
KILN_READS(long, ulong, atom_cmpxchg) KILN_READS(ulong, ulong, atom_cmpxchg)
KILN_IF_DOUBLE(KILN_READS(double, ulong, atom_cmpxchg))
#endif
)";

constexpr std::string_view prefetch = R"(KILN_OVERLOAD void kiln_prefetch(const __global void* p) {
#ifdef __NV_CL_C_VERSION
  asm volatile("prefetch.global.L2 [%0];" : : "l"(p));
#endif
}
KILN_OVERLOAD void kiln_prefetch(const __local void* p) {}
KILN_OVERLOAD void kiln_prefetch(const __private void* p) {}
KILN_OVERLOAD void kiln_prefetch(const __constant void* p) {}
)";

constexpr std::array intrinsics{
    Intrinsic{"group_id_0", "(int)get_group_id(0)"},
    Intrinsic{"group_id_1", "(int)get_group_id(1)"},
    Intrinsic{"group_id_2", "(int)get_group_id(2)"},
    Intrinsic{"thread_id_0", "(int)get_local_id(0)"},
    Intrinsic{"thread_id_1", "(int)get_local_id(1)"},
    Intrinsic{"thread_id_2", "(int)get_local_id(2)"},
    Intrinsic{"group_size_0", "(int)get_local_size(0)"},
    Intrinsic{"group_size_1", "(int)get_local_size(1)"},
    Intrinsic{"group_size_2", "(int)get_local_size(2)"},
    Intrinsic{"null", "0"},
    Intrinsic{"splat", "(($T)($0))"},
    Intrinsic{"reinterpret",
              "({ $T kiln_value; __builtin_memcpy(&kiln_value, &$0, sizeof($T)); kiln_value; })"},
    Intrinsic{"prefetch", "kiln_prefetch($0)", {prefetch}},
    Intrinsic{"load_streaming", "(*($0))"},
    Intrinsic{"trap", "(*(volatile __global int*)0 = 0)"},
    Intrinsic{"abs", "(($T)abs($0))"},
    Intrinsic{"j0", "(($T)kiln_bessel(0, 0, $0))", {bessel_functions}},
    Intrinsic{"j1", "(($T)kiln_bessel(0, 1, $0))", {bessel_functions}},
    Intrinsic{"jn", "(($T)kiln_bessel(0, $*))", {bessel_functions}},
    Intrinsic{"yn", "(($T)kiln_bessel(1, $*))", {bessel_functions}},
    Intrinsic{"nearbyint", "rint($0)"},
    Intrinsic{"scalbn", "ldexp($*)"},
    Intrinsic{"lround", "((long)round($0))"},
    Intrinsic{"llround", "((long)round($0))"},
    Intrinsic{"lrint", "((long)rint($0))"},
    Intrinsic{"llrint", "((long)rint($0))"},
    Intrinsic{"atomic_add", "kiln_atomic_add($*)", {atomics, atomic_add}},
    Intrinsic{"atomic_multiply",
              "kiln_atomic_multiply($*)",
              {atomics, "KILN_NUMBERS(multiply, a * b)\n"}},
    Intrinsic{
        "atomic_divide", "kiln_atomic_divide($*)", {atomics, "KILN_NUMBERS(divide, a / b)\n"}},
    Intrinsic{"atomic_and", "kiln_atomic_both($*)", {atomics, "KILN_INTEGERS(both, a & b)\n"}},
    Intrinsic{"atomic_or", "kiln_atomic_either($*)", {atomics, "KILN_INTEGERS(either, a | b)\n"}},
    Intrinsic{"atomic_xor", "kiln_atomic_differ($*)", {atomics, "KILN_INTEGERS(differ, a ^ b)\n"}},
    Intrinsic{
        "atomic_min", "kiln_atomic_least($*)", {atomics, "KILN_NUMBERS(least, b < a ? b : a)\n"}},
    Intrinsic{
        "atomic_max", "kiln_atomic_most($*)", {atomics, "KILN_NUMBERS(most, a < b ? b : a)\n"}},
    Intrinsic{
        "atomic_exchange", "kiln_atomic_exchange($*)", {atomics, "KILN_NUMBERS(exchange, b)\n"}},
    Intrinsic{"atomic_load", "kiln_atomic_load($*)", {atomics, atomic_reads}},
    Intrinsic{"atomic_fetch_add", "kiln_atomic_fetch_add($*)", {atomics, atomic_reads}},
    Intrinsic{"atomic_release_add", "(mem_fence(CLK_GLOBAL_MEM_FENCE), atomic_add($*))"},
    Intrinsic{"atomic_swap", "kiln_atomic_swap($*)", {atomics, atomic_reads}},
    Intrinsic{"atomic_compare_swap", "kiln_atomic_compare_swap($*)", {atomics, atomic_reads}},
};

void finish(Program& program, std::vector<Function*>& functions) {
  remove_references(program, functions);
  fit_to_native_vectors(program, functions);
  hide_vector_pointers(program, functions);
  fit_to_opencl(program, functions);
  assign_address_spaces(program, functions);
}

}  // namespace

const Dialect& opencl_dialect() {
  static const Dialect dialect{
      .name = "opencl",
      .is_gpu = true,
      .preamble = preamble,
      .scalars = {"void", "bool", "char", "uchar", "short", "ushort", "int", "uint", "long",
                  "ulong", "float", "double"},
      .long_suffix = "L",
      .vector_definition = "typedef $1$2 $0 __attribute__((aligned($4)));\n",
      .compound = "(($0){$1})",
      .spaces = {"", "__global ", "__local ", "__constant ", "__private "},
      .restrict_keyword = "restrict",
      .aligned = "__attribute__((aligned($0))) ",
      .helper = "KILN_INLINE ",
      .inline_helper = "KILN_INLINE ",
      .device_function = "__kernel ",
      .launch_bounds = "__attribute__((reqd_work_group_size($1, $2, $3))) ",
      .sub_group_size = "KILN_SUB_GROUP($0) ",
      .constant = "__constant ",
      .shared = "__local ",
      .barriers = {"barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
                   "barrier(CLK_LOCAL_MEM_FENCE)",
                   "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"},
      .unroll = "#pragma unroll $0",
      .unroll_fully = "#pragma unroll",
      .float_suffix = "",
      .intrinsics = intrinsics,
      .reserved =
          " global local constant generic kernel read_only write_only read_write uniform pipe half"
          " uchar ushort uint ulong size_t vec_step event_t sampler_t image1d_t image2d_t image3d_t"
          " barrier get_group_id get_local_id get_local_size MAXFLOAT CHAR_BIT CHAR_MIN CHAR_MAX"
          " SHRT_MIN SHRT_MAX INT_MIN INT_MAX UINT_MAX LONG_MIN LONG_MAX FLT_MIN FLT_MAX "
          "FLT_EPSILON"
          " DBL_MIN DBL_MAX DBL_EPSILON HUGE_VAL INFINITY NAN M_E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4"
          " M_1_PI M_2_PI M_SQRT2 M_SQRT1_2 M_PI_F CLK_LOCAL_MEM_FENCE CLK_GLOBAL_MEM_FENCE ",
      .finish = finish,
  };
  return dialect;
}

// PoCL cuts a kernel at its barriers into loops over the threads, after LLVM's optimiser has merged
// and copied branches. That gives wrong results, for instance where `continue` passes over a
// barrier in nested loops. Kiln still knows the nests, so it writes those loops itself.
const Dialect& pocl_dialect() {
  static const Dialect dialect = [] {
    Dialect pocl = opencl_dialect();
    pocl.name = "pocl";
    pocl.avoids_barriers = true;
    pocl.simd = "#pragma clang loop vectorize(assume_safety)";
    return pocl;
  }();
  return dialect;
}

}  // namespace kiln::okl
