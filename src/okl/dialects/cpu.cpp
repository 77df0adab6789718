#include "okl/dialects/dialect.hpp"

namespace kiln::okl {
namespace {

constexpr std::string_view preamble =
    R"text(#define KILN_INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define KILN_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#elif __GNUC__ < 13
// Once it has unrolled such a loop, GCC 12 can drop terms of a sum over conditional loads.
#define KILN_INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#else
#define KILN_INDEPENDENT _Pragma("GCC ivdep")
#endif
#pragma GCC diagnostic ignored "-Wpsabi"
)text";

// By its costs for Zen 3, GCC 12 loads a vector again for each use, where loads set the pace.
constexpr std::string_view vector_tuning =
    R"(#if defined __tune_znver3__ && !defined __clang__ && __GNUC__ < 13
#pragma GCC target("tune=skylake")
#endif
)";

constexpr std::string_view extrema =
    R"(template <class T> KILN_INLINE T kiln_min(T a, T b) { return b < a ? b : a; }
template <class T> KILN_INLINE T kiln_max(T a, T b) { return a < b ? b : a; }
)";

constexpr std::string_view absolute =
    R"(template <class T> KILN_INLINE T kiln_abs(T a) { return a < 0 ? -a : a; }
)";

// Clang has no built-ins for these.
constexpr std::string_view beyond_iso_c =
    R"(#define KILN_LIBM(name, ...) extern "C" double kiln_##name(__VA_ARGS__) __asm__(#name) __attribute__((const));
KILN_LIBM(exp10, double) KILN_LIBM(j0, double) KILN_LIBM(j1, double) KILN_LIBM(jn, int, double) KILN_LIBM(yn, int, double)
)";

constexpr std::string_view reciprocal_root =
    R"(KILN_INLINE float kiln_rsqrt(float a) { return 1 / __builtin_sqrtf(a); }
KILN_INLINE double kiln_rsqrt(double a) { return 1 / __builtin_sqrt(a); }
)";

constexpr std::string_view heap = R"(struct kiln_heap {
  void* block;
  explicit kiln_heap(unsigned long bytes) : block(operator new(bytes + 4096)) {}
  ~kiln_heap() { operator delete(block); }
  void* aligned(unsigned long to) { return (char*)block + (-(unsigned long)block & (to - 1)); }
};
)";

// A trap throws its place as text. It precedes `parallel`, since callees are printed first.
constexpr std::string_view trap = R"(#define KILN_TEXT(line) #line
#define KILN_TRAP(line) throw (const char*)(__FILE__ ":" KILN_TEXT(line))
)";

constexpr std::string_view parallel = R"(extern "C" int omp_get_thread_num() noexcept;
extern "C" int omp_get_num_threads() noexcept;
template <class Run>
KILN_INLINE void kiln_parallel(int threads, long long groups, Run run) {
  if (groups <= 0) return;
  if (threads <= 1 || groups == 1) return run(0, groups);
  [[maybe_unused]] const char* trapped = nullptr;
#pragma omp parallel num_threads(threads)
  {
    const long long me = omp_get_thread_num(), all = omp_get_num_threads();
    const long long share = groups / all, rest = groups % all;
    const long long first = me * share + (me < rest ? me : rest);
#ifdef KILN_TRAP
    try {
      run(first, first + share + (me < rest));
    } catch (const char* place) {
      __atomic_store_n(&trapped, place, __ATOMIC_RELAXED);
    }
  }
  if (trapped) throw trapped;
#else
    run(first, first + share + (me < rest));
  }
#endif
}
)";

// Whoever loads the code sets `kiln_share`, which cuts the groups into ranges as above.
constexpr std::string_view borrowed_threads =
    R"(typedef void kiln_range(void*, long long, long long);
extern "C" { void (*kiln_share)(int, long long, kiln_range*, void*); }
template <class Run>
KILN_INLINE void kiln_parallel(int threads, long long groups, Run run) {
  if (groups <= 0) return;
  if (threads <= 1 || groups == 1) return run(0, groups);
  kiln_share(threads, groups, [](void* it, long long a, long long b) { (*(Run*)it)(a, b); }, &run);
}
)";

constexpr std::string_view atomics =
    R"(#define KILN_ATOMIC(name, result)                                                    \
  template <class T, class U> KILN_INLINE void kiln_atomic_##name(T* target, U b) {  \
    U a, next;                                                                       \
    __atomic_load((U*)target, &a, __ATOMIC_RELAXED);                                 \
    do next = (result);                                                              \
    while (!__atomic_compare_exchange((U*)target, &a, &next, true, __ATOMIC_RELAXED, \
                                      __ATOMIC_RELAXED));                            \
  }
KILN_ATOMIC(add, a + b) KILN_ATOMIC(multiply, a * b) KILN_ATOMIC(divide, a / b)
KILN_ATOMIC(and_, a & b) KILN_ATOMIC(or_, a | b) KILN_ATOMIC(xor_, a ^ b) KILN_ATOMIC(exchange, b)
KILN_ATOMIC(min, b < a ? b : a) KILN_ATOMIC(max, a < b ? b : a)
KILN_INLINE void kiln_atomic_add(int* target, int b) { __atomic_fetch_add(target, b, __ATOMIC_RELAXED); }
)";

constexpr std::string_view atomic_reads =
    R"(template <class T> KILN_INLINE T kiln_atomic_load(const T* target) {
  T seen;
  __atomic_load(target, &seen, __ATOMIC_RELAXED);
  return seen;
}
template <class T> KILN_INLINE T kiln_atomic_compare_swap(T* target, T seen, T next) {
  __atomic_compare_exchange(target, &seen, &next, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return seen;
}
template <class T> KILN_INLINE T kiln_atomic_swap(T* target, T next) {
  T seen;
  __atomic_exchange(target, &next, &seen, __ATOMIC_RELAXED);
  return seen;
}
template <class T> KILN_INLINE T kiln_atomic_fetch_add(T* target, T b) {
  if constexpr (T(0.5) == 0) {
    return __atomic_fetch_add(target, b, __ATOMIC_RELAXED);
  } else {
    T seen = kiln_atomic_load(target), next;
    do next = seen + b;
    while (!__atomic_compare_exchange(target, &seen, &next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return seen;
  }
}
)";

// `launch` takes the function, its arguments and the number of groups. `heap` takes the owner's
// name and a size in bytes.
constexpr std::array serial_intrinsics{
    Intrinsic{"launch",
              "if (const long long kiln_groups = $2; kiln_groups > 0) $0($10, kiln_groups)"},
    Intrinsic{"heap", "kiln_heap $0($1)", {heap}},
    Intrinsic{"splat", "(($0) - $T{})"},
    Intrinsic{"min", "kiln_min<$T>($*)", {extrema}},
    Intrinsic{"max", "kiln_max<$T>($*)", {extrema}},
    Intrinsic{"abs", "kiln_abs($0)", {absolute}},
    Intrinsic{"rsqrt", "kiln_rsqrt($0)", {reciprocal_root}},
    Intrinsic{"exp10", "(($T)kiln_exp10($*))", {beyond_iso_c}},
    Intrinsic{"j0", "(($T)kiln_j0($*))", {beyond_iso_c}},
    Intrinsic{"j1", "(($T)kiln_j1($*))", {beyond_iso_c}},
    Intrinsic{"jn", "(($T)kiln_jn($*))", {beyond_iso_c}},
    Intrinsic{"yn", "(($T)kiln_yn($*))", {beyond_iso_c}},
    Intrinsic{"prefetch", "__builtin_prefetch($0, 0, 2)"},
    Intrinsic{"kiln_rarely", "__builtin_expect($0, 0)"},
    Intrinsic{"load_streaming", "(*($0))"},
    Intrinsic{"printf", "__builtin_printf($*)"},
    Intrinsic{"trap", "KILN_TRAP(__LINE__)", {trap}},
    Intrinsic{"atomic_load", "kiln_atomic_load($*)", {atomic_reads}},
    Intrinsic{"atomic_fetch_add", "kiln_atomic_fetch_add($*)", {atomic_reads}},
    Intrinsic{"atomic_release_add", "__atomic_fetch_add($*, __ATOMIC_RELEASE)"},
    Intrinsic{"atomic_swap", "kiln_atomic_swap($*)", {atomic_reads}},
    Intrinsic{"atomic_compare_swap", "kiln_atomic_compare_swap($*)", {atomic_reads}},
};

constexpr std::string_view threaded_launch =
    "kiln_parallel(kiln_threads, $2, [&](long long kiln_first, long long kiln_last) { "
    "$0($1kiln_first, kiln_last); })";

constexpr std::array threaded_intrinsics{
    Intrinsic{"launch", threaded_launch, {parallel}},
    Intrinsic{"atomic_add", "kiln_atomic_add($*)", {atomics}},
    Intrinsic{"atomic_multiply", "kiln_atomic_multiply($*)", {atomics}},
    Intrinsic{"atomic_divide", "kiln_atomic_divide($*)", {atomics}},
    Intrinsic{"atomic_and", "kiln_atomic_and_($*)", {atomics}},
    Intrinsic{"atomic_or", "kiln_atomic_or_($*)", {atomics}},
    Intrinsic{"atomic_xor", "kiln_atomic_xor_($*)", {atomics}},
    Intrinsic{"atomic_min", "kiln_atomic_min($*)", {atomics}},
    Intrinsic{"atomic_max", "kiln_atomic_max($*)", {atomics}},
    Intrinsic{"atomic_exchange", "kiln_atomic_exchange($*)", {atomics}},
};

}  // namespace

const Dialect& serial_dialect() {
  static const Dialect dialect{
      .name = "serial",
      .preamble = preamble,
      // Aligned like a lane, so that any pointer to numbers may be cast to one to vectors.
      .vector_definition = "typedef $1 $0 __attribute__((vector_size($3), aligned($5)));\n",
      .vector_support = vector_tuning,
      .array_alignment = 64,
      .helper = "static inline ",
      .inline_helper = "KILN_INLINE ",
      // Inlined into its launch, it would lose what @restrict says of its parameters.
      .device_function = "static __attribute__((noinline)) ",
      .constant = "static ",
      .global = "static ",
      .unroll = "#pragma GCC unroll $0",
      .simd = "#pragma omp simd",
      // Under `omp simd`, GCC gives each lane a copy of such arrays, and then fails to vectorise.
      .simd_with_arrays = "KILN_INDEPENDENT",
      .math_prefix = "__builtin_",
      .intrinsics = serial_intrinsics,
      .reserved = " linux unix i386 ",
  };
  return dialect;
}

const Dialect& cpu_dialect() {
  static const Dialect dialect = [] {
    Dialect threaded = serial_dialect();
    threaded.name = "cpu";
    threaded.has_threads = true;
    threaded.critical = "#pragma omp critical(kiln_atomic)";
    threaded.intrinsics = threaded_intrinsics;
    threaded.base = &serial_dialect();
    return threaded;
  }();
  return dialect;
}

const Dialect& prebuilt_cpu_dialect() {
  static constexpr std::array intrinsics{Intrinsic{"launch", threaded_launch, {borrowed_threads}}};
  static const Dialect dialect = [] {
    Dialect borrowing = cpu_dialect();
    borrowing.name = "prebuilt-cpu";
    borrowing.critical = "#error a prebuilt kernel cannot have an atomic block";
    borrowing.intrinsics = intrinsics;
    borrowing.base = &cpu_dialect();
    return borrowing;
  }();
  return dialect;
}

}  // namespace kiln::okl
