#include "okl/dialects/bessel.hpp"
#include "okl/dialects/dialect.hpp"
#include "okl/passes/dialect_passes.hpp"
#include "okl/tree/builder.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

// The whole of <sycl/sycl.hpp> doubles the time of a build, so DPC++'s parts are used if present.
constexpr std::string_view preamble =
    R"(#if __has_include(<sycl/detail/core.hpp>) && __has_include(<sycl/ext/oneapi/free_function_queries.hpp>)
#include <sycl/detail/core.hpp>
#include <sycl/ext/oneapi/free_function_queries.hpp>
#include <sycl/ext/oneapi/group_local_memory.hpp>
#include <sycl/ext/oneapi/kernel_properties/properties.hpp>
#else
#include <sycl/sycl.hpp>
#endif
#include <cmath>
#define KILN_INLINE static inline __attribute__((always_inline))
#define KILN_ITEM ::sycl::ext::oneapi::this_work_item::get_nd_item<3>()
#pragma clang diagnostic ignored "-Wpass-failed"
#pragma clang diagnostic ignored "-Wpsabi"
template <int Bytes> struct alignas(128) kiln_bytes { char first[Bytes]; };
template <int Bytes> struct kiln_opaque { char first[Bytes]; };
)";

constexpr std::string_view launcher =
    R"(extern "C" void $0(sycl::queue* kiln_queue, sycl::nd_range<3>* kiln_range$1) {
  kiln_queue->parallel_for(*kiln_range, [=](::sycl::nd_item<3>) $3{ $0_body($2); });
})";

constexpr std::string_view free_function = R"(extern "C" $3
SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(::sycl::ext::oneapi::experimental::nd_range_kernel<3>)
void $0($1) { $0_body($2); })";

// The online compiler links no device library for the rarer functions of <cmath>.
constexpr std::string_view builtins = "#include <sycl/builtins.hpp>\n";

constexpr std::string_view atomics = R"(#include <sycl/atomic_ref.hpp>
template <class T>
using kiln_atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;
#define KILN_ATOMIC(name, update) \
  template <class T, class U> KILN_INLINE void kiln_atomic_##name(T* target, U b) { \
    const kiln_atomic<U> place(*(U*)target); \
    update; \
  }
#define KILN_SWAP(result) for (U a = place.load(); !place.compare_exchange_weak(a, result);) {}
KILN_ATOMIC(add, place.fetch_add(b)) KILN_ATOMIC(exchange, place.store(b))
KILN_ATOMIC(min, place.fetch_min(b)) KILN_ATOMIC(max, place.fetch_max(b))
KILN_ATOMIC(and_, place.fetch_and(b)) KILN_ATOMIC(or_, place.fetch_or(b)) KILN_ATOMIC(xor_, place.fetch_xor(b))
KILN_ATOMIC(multiply, KILN_SWAP(a * b)) KILN_ATOMIC(divide, KILN_SWAP(a / b))
)";

constexpr std::string_view atomic_reads =
    R"(template <class T> KILN_INLINE T kiln_atomic_load(const T* target) { return kiln_atomic<T>(*(T*)target).load(); }
template <class T> KILN_INLINE T kiln_atomic_swap(T* target, T b) { return kiln_atomic<T>(*target).exchange(b); }
template <class T> KILN_INLINE T kiln_atomic_fetch_add(T* target, T b) { return kiln_atomic<T>(*target).fetch_add(b); }
template <class T> KILN_INLINE T kiln_atomic_compare_swap(T* target, T seen, T next) {
  kiln_atomic<T>(*target).compare_exchange_strong(seen, next);
  return seen;
}
)";

constexpr std::string_view collectives = "#include <sycl/group_algorithm.hpp>\n";

constexpr std::string_view print = R"(#include <sycl/ext/oneapi/experimental/builtins.hpp>
)";

constexpr std::array intrinsics{
    Intrinsic{"group_id_0", "(int)KILN_ITEM.get_group(2)"},
    Intrinsic{"group_id_1", "(int)KILN_ITEM.get_group(1)"},
    Intrinsic{"group_id_2", "(int)KILN_ITEM.get_group(0)"},
    Intrinsic{"thread_id_0", "(int)KILN_ITEM.get_local_id(2)"},
    Intrinsic{"thread_id_1", "(int)KILN_ITEM.get_local_id(1)"},
    Intrinsic{"thread_id_2", "(int)KILN_ITEM.get_local_id(0)"},
    Intrinsic{"group_size_0", "(int)KILN_ITEM.get_local_range(2)"},
    Intrinsic{"group_size_1", "(int)KILN_ITEM.get_local_range(1)"},
    Intrinsic{"group_size_2", "(int)KILN_ITEM.get_local_range(0)"},
    Intrinsic{
        "thread_by_global_id",
        "(int)((unsigned)KILN_ITEM.get_global_id(2) - (unsigned)KILN_ITEM.get_group(2) * $0)"},
    Intrinsic{"prefetch", "((void)($0))"},
    Intrinsic{"trap", "(*(volatile int*)0 = 0)"},
    Intrinsic{"rsqrt", "(1 / std::sqrt($0))"},
    Intrinsic{"j0", "(($T)kiln_bessel(0, 0, $0))", {bessel_functions}},
    Intrinsic{"j1", "(($T)kiln_bessel(0, 1, $0))", {bessel_functions}},
    Intrinsic{"jn", "(($T)kiln_bessel(0, $*))", {bessel_functions}},
    Intrinsic{"yn", "(($T)kiln_bessel(1, $*))", {bessel_functions}},
    Intrinsic{"acosh", "::sycl::acosh($*)", {builtins}},
    Intrinsic{"asinh", "::sycl::asinh($*)", {builtins}},
    Intrinsic{"atanh", "::sycl::atanh($*)", {builtins}},
    Intrinsic{"cbrt", "::sycl::cbrt($*)", {builtins}},
    Intrinsic{"erf", "::sycl::erf($*)", {builtins}},
    Intrinsic{"erfc", "::sycl::erfc($*)", {builtins}},
    Intrinsic{"expm1", "::sycl::expm1($*)", {builtins}},
    Intrinsic{"fdim", "::sycl::fdim($*)", {builtins}},
    Intrinsic{"hypot", "::sycl::hypot($*)", {builtins}},
    Intrinsic{"ilogb", "::sycl::ilogb($*)", {builtins}},
    Intrinsic{"lgamma", "::sycl::lgamma($*)", {builtins}},
    Intrinsic{"log1p", "::sycl::log1p($*)", {builtins}},
    Intrinsic{"logb", "::sycl::logb($*)", {builtins}},
    Intrinsic{"nextafter", "::sycl::nextafter($*)", {builtins}},
    Intrinsic{"remainder", "::sycl::remainder($*)", {builtins}},
    Intrinsic{"tgamma", "::sycl::tgamma($*)", {builtins}},
    Intrinsic{"exp10", "std::pow(($T)10, $0)"},
    Intrinsic{"printf", "::sycl::ext::oneapi::experimental::printf($*)", {print}},
    Intrinsic{"group_sum",
              "::sycl::reduce_over_group(KILN_ITEM.get_group(), ($T)($0), ::sycl::plus<$T>())",
              {collectives}},
    Intrinsic{"group_min",
              "::sycl::reduce_over_group(KILN_ITEM.get_group(), ($T)($0), ::sycl::minimum<$T>())",
              {collectives}},
    Intrinsic{"group_max",
              "::sycl::reduce_over_group(KILN_ITEM.get_group(), ($T)($0), ::sycl::maximum<$T>())",
              {collectives}},
    Intrinsic{"atomic_add", "kiln_atomic_add($*)", {atomics}},
    Intrinsic{"atomic_multiply", "kiln_atomic_multiply($*)", {atomics}},
    Intrinsic{"atomic_divide", "kiln_atomic_divide($*)", {atomics}},
    Intrinsic{"atomic_and", "kiln_atomic_and_($*)", {atomics}},
    Intrinsic{"atomic_or", "kiln_atomic_or_($*)", {atomics}},
    Intrinsic{"atomic_xor", "kiln_atomic_xor_($*)", {atomics}},
    Intrinsic{"atomic_min", "kiln_atomic_min($*)", {atomics}},
    Intrinsic{"atomic_max", "kiln_atomic_max($*)", {atomics}},
    Intrinsic{"atomic_exchange", "kiln_atomic_exchange($*)", {atomics}},
    Intrinsic{"atomic_load", "kiln_atomic_load($*)", {atomics, atomic_reads}},
    Intrinsic{"atomic_fetch_add", "kiln_atomic_fetch_add($*)", {atomics, atomic_reads}},
    Intrinsic{"atomic_release_add",
              "kiln_atomic<int>(*($0)).fetch_add($1, sycl::memory_order::release)",
              {atomics}},
    Intrinsic{"atomic_swap", "kiln_atomic_swap($*)", {atomics, atomic_reads}},
    Intrinsic{"atomic_compare_swap", "kiln_atomic_compare_swap($*)", {atomics, atomic_reads}},
};

/// Intel's CPU compiler makes slower code of `group * size + thread` than of the global index. With
/// the thread's index spelled as their difference, the one folds into the other.
void use_global_index(Program& program, const Function& device) {
  if (!device.fixed_size || device.shared_bytes > 0) return;
  rewrite(program, device.body, [&](const Expr* expr) {
    if (!expr->is_builtin("thread_id_0")) return expr;
    Builder build(program, expr->place);
    return build.builtin("thread_by_global_id", expr->type,
                         {build.integer(device.hints.max_size[0])});
  });
}

void finish(Program& program, std::vector<Function*>& functions) {
  for (const Function* function : functions) use_global_index(program, *function);
  fit_to_native_vectors(program, functions);
  hide_vector_pointers(program, functions);
}

}  // namespace

const Dialect& sycl_dialect() {
  static const Dialect dialect{
      .name = "sycl",
      .is_gpu = true,
      .preamble = preamble,
      .vector_definition = "typedef $1 $0 __attribute__((vector_size($3), aligned($4)));\n",
      .helper = "KILN_INLINE ",
      .inline_helper = "KILN_INLINE ",
      .device_function = "KILN_INLINE ",
      .sub_group_size = "[[sycl::reqd_sub_group_size($0)]] ",
      .max_axis_threads = INT32_MAX,
      .launcher = launcher,
      .constant = "static ",
      .global = "static ",
      .static_shared_limit = 0,
      .dynamic_shared =
          "char* const kiln_shared = ::sycl::ext::oneapi::group_local_memory_for_overwrite<"
          "kiln_bytes<$0>>(KILN_ITEM.get_group())->first;",
      .barriers = {"KILN_ITEM.barrier()",
                   "KILN_ITEM.barrier(::sycl::access::fence_space::local_space)",
                   "KILN_ITEM.barrier()"},
      .unroll = "#pragma unroll $0",
      .unroll_fully = "#pragma unroll",
      .math_prefix = "std::",
      .float_suffix = "",
      .intrinsics = intrinsics,
      .base = &serial_dialect(),
      .reserved =
          " linux unix errno stdin stdout stderr EOF M_E M_PI M_PI_2 M_PI_4 M_SQRT2 M_LN2 NAN"
          " INFINITY HUGE_VAL INT_MAX INT_MIN DBL_MAX DBL_EPSILON FLT_MAX FLT_EPSILON ",
      .finish = finish,
  };
  return dialect;
}

const Dialect& sycl_online_dialect() {
  static const Dialect dialect = [] {
    Dialect online = sycl_dialect();
    online.name = "sycl-online";
    online.launcher = free_function;
    online.opaque_value = "kiln_opaque<sizeof($0)>";
    return online;
  }();
  return dialect;
}

}  // namespace kiln::okl
