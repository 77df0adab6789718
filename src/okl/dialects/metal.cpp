#include "okl/dialects/dialect.hpp"
#include "okl/passes/dialect_passes.hpp"

namespace kiln::okl {
namespace {

constexpr std::string_view preamble = R"(#include <metal_stdlib>
using namespace metal;
#define KILN_INLINE static inline __attribute__((always_inline))
)";

// Metal's atomic types have 32 bits.
constexpr std::string_view atomics = R"(#define KILN_SWAP(name, result, space) \
  template <class T> KILN_INLINE void kiln_atomic_##name(space T* target, T b) { \
    static_assert(sizeof(T) == 4, "Metal updates only 32-bit numbers atomically"); \
    space atomic_uint* word = (space atomic_uint*)target; \
    uint seen = atomic_load_explicit(word, memory_order_relaxed); \
    for (T a = as_type<T>(seen); !atomic_compare_exchange_weak_explicit(word, &seen, \
         as_type<uint>(T(result)), memory_order_relaxed, memory_order_relaxed);) a = as_type<T>(seen); \
  }
#define KILN_ATOMIC(name, result) KILN_SWAP(name, result, device) KILN_SWAP(name, result, threadgroup)
KILN_ATOMIC(add, a + b) KILN_ATOMIC(multiply, a * b) KILN_ATOMIC(divide, a / b)
KILN_ATOMIC(and_, a & b) KILN_ATOMIC(or_, a | b) KILN_ATOMIC(xor_, a ^ b) KILN_ATOMIC(exchange, b)
KILN_ATOMIC(min, b < a ? b : a) KILN_ATOMIC(max, a < b ? b : a)
)";

constexpr std::string_view atomic_reads = R"(#define KILN_READ(name, next, space, ...) \
  template <class T> KILN_INLINE T kiln_atomic_##name(const space T* target __VA_ARGS__) { \
    static_assert(sizeof(T) == 4, "Metal updates only 32-bit numbers atomically"); \
    space atomic_uint* word = (space atomic_uint*)target; \
    uint seen = atomic_load_explicit(word, memory_order_relaxed); \
    for (T a = as_type<T>(seen); !atomic_compare_exchange_weak_explicit(word, &seen, \
         as_type<uint>(T(next)), memory_order_relaxed, memory_order_relaxed);) a = as_type<T>(seen); \
    return as_type<T>(seen); \
  }
#define KILN_READS(space) KILN_READ(load, a, space, ) KILN_READ(swap, b, space, , T b) \
  KILN_READ(fetch_add, a + b, space, , T b) \
  KILN_READ(compare_swap, seen == as_type<uint>(b) ? c : a, space, , T b, T c)
KILN_READS(device) KILN_READS(threadgroup)
)";

constexpr std::array intrinsics{
    Intrinsic{"group_id_0", "(int)kiln_group.x"},
    Intrinsic{"group_id_1", "(int)kiln_group.y"},
    Intrinsic{"group_id_2", "(int)kiln_group.z"},
    Intrinsic{"thread_id_0", "(int)kiln_thread.x"},
    Intrinsic{"thread_id_1", "(int)kiln_thread.y"},
    Intrinsic{"thread_id_2", "(int)kiln_thread.z"},
    Intrinsic{"group_size_0", "(int)kiln_size.x"},
    Intrinsic{"group_size_1", "(int)kiln_size.y"},
    Intrinsic{"group_size_2", "(int)kiln_size.z"},
    Intrinsic{"null", "nullptr"},
    Intrinsic{"splat", "$T($0)"},
    Intrinsic{"prefetch", "((void)($0))"},
    Intrinsic{"load_streaming", "(*($0))"},
    Intrinsic{"trap", "__builtin_trap()"},
    Intrinsic{"atomic_add", "kiln_atomic_add($*)", {atomics}},
    Intrinsic{"atomic_multiply", "kiln_atomic_multiply($*)", {atomics}},
    Intrinsic{"atomic_divide", "kiln_atomic_divide($*)", {atomics}},
    Intrinsic{"atomic_and", "kiln_atomic_and_($*)", {atomics}},
    Intrinsic{"atomic_or", "kiln_atomic_or_($*)", {atomics}},
    Intrinsic{"atomic_xor", "kiln_atomic_xor_($*)", {atomics}},
    Intrinsic{"atomic_min", "kiln_atomic_min($*)", {atomics}},
    Intrinsic{"atomic_max", "kiln_atomic_max($*)", {atomics}},
    Intrinsic{"atomic_exchange", "kiln_atomic_exchange($*)", {atomics}},
    Intrinsic{"atomic_load", "kiln_atomic_load($*)", {atomic_reads}},
    Intrinsic{"atomic_fetch_add", "kiln_atomic_fetch_add($*)", {atomic_reads}},
    Intrinsic{"atomic_swap", "kiln_atomic_swap($*)", {atomic_reads}},
    Intrinsic{"atomic_compare_swap", "kiln_atomic_compare_swap($*)", {atomic_reads}},
};

void finish(Program& program, std::vector<Function*>& functions) {
  remove_references(program, functions);
  fit_to_native_vectors(program, functions);
  assign_address_spaces(program, functions);
  fit_to_metal(program, functions);
}

}  // namespace

const Dialect& metal_dialect() {
  static const Dialect dialect{
      .name = "metal",
      .is_gpu = true,
      .preamble = preamble,
      // Only the types of literals, and of arithmetic on them, can still be double.
      .scalars = {"void", "bool", "char", "uchar", "short", "ushort", "int", "uint", "long",
                  "ulong", "float", "float"},
      .long_suffix = "L",
      .vector_definition = "typedef vec<$1, $2> $0;\n",
      .spaces = {"", "device ", "threadgroup ", "constant ", "thread "},
      .restrict_keyword = "__restrict",
      .helper = "KILN_INLINE ",
      .inline_helper = "KILN_INLINE ",
      .device_function = "kernel ",
      .parameter_attribute = " [[buffer($0)]]",
      .last_parameters =
          "uint3 kiln_group [[threadgroup_position_in_grid]], "
          "uint3 kiln_thread [[thread_position_in_threadgroup]], "
          "uint3 kiln_size [[threads_per_threadgroup]]",
      .constant = "constant ",
      .shared = "threadgroup ",
      .barriers = {"threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device)",
                   "threadgroup_barrier(mem_flags::mem_threadgroup)",
                   "simdgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device)"},
      .unroll = "#pragma unroll $0",
      .unroll_fully = "#pragma unroll",
      .float_suffix = "",
      .intrinsics = intrinsics,
      .reserved =
          " device constant thread threadgroup kernel vertex fragment half uchar ushort uint"
          " ulong main threadgroup_barrier simdgroup_barrier mem_flags ",
      .finish = finish,
  };
  return dialect;
}

}  // namespace kiln::okl
