#include "okl/dialects/dialect.hpp"

namespace kiln::okl {
namespace {

constexpr std::string_view vectors = R"(template <class T, int N, int Alignment>
struct alignas(Alignment) kiln_vector {
  T lanes[N];
  __device__ __forceinline__ T& operator[](int i) { return lanes[i]; }
  __device__ __forceinline__ const T& operator[](int i) const { return lanes[i]; }
};
#define KILN_VECTOR kiln_vector<T, N, A>
#define KILN_LANES(signature, step)                                     \
  template <class T, int N, int A> __device__ __forceinline__ signature { \
    _Pragma("unroll") for (int i = 0; i < N; ++i) step;                 \
    return v;                                                           \
  }
#define KILN_OPERATOR(op)                                                           \
  KILN_LANES(KILN_VECTOR operator op(KILN_VECTOR v, KILN_VECTOR w), v[i] op##= w[i])      \
  KILN_LANES(KILN_VECTOR operator op(KILN_VECTOR v, T s), v[i] op##= s)                   \
  KILN_LANES(KILN_VECTOR operator op(T s, KILN_VECTOR v), v[i] = s op v[i])               \
  KILN_LANES(KILN_VECTOR& operator op##=(KILN_VECTOR& v, KILN_VECTOR w), v[i] op##= w[i]) \
  KILN_LANES(KILN_VECTOR& operator op##=(KILN_VECTOR& v, T s), v[i] op##= s)
KILN_OPERATOR(+) KILN_OPERATOR(-) KILN_OPERATOR(*) KILN_OPERATOR(/) KILN_OPERATOR(%)
KILN_OPERATOR(&) KILN_OPERATOR(|) KILN_OPERATOR(^) KILN_OPERATOR(<<) KILN_OPERATOR(>>)
KILN_LANES(KILN_VECTOR operator-(KILN_VECTOR v), v[i] = -v[i])
KILN_LANES(KILN_VECTOR operator~(KILN_VECTOR v), v[i] = ~v[i])
KILN_LANES(KILN_VECTOR kiln_splat(KILN_VECTOR v, T s), v[i] = s)
)";

constexpr std::string_view streaming_vectors = R"(template <class T, int N, int A>
__device__ __forceinline__ kiln_vector<T, N, A> kiln_load_streaming(const kiln_vector<T, N, A>* p) {
  kiln_vector<T, N, A> v;
  if constexpr (A == 16) {
#pragma unroll
    for (int i = 0; i < (int)sizeof(v) / 16; ++i) {
      const int4 part = __ldcs((const int4*)p + i);
      memcpy((char*)&v + 16 * i, &part, 16);
    }
  } else if constexpr (A == 8) {
    const int2 part = __ldcs((const int2*)p);
    memcpy(&v, &part, 8);
  } else {
    v = *p;
  }
  return v;
}
)";

constexpr std::string_view prefetch =
    R"(__device__ __forceinline__ void kiln_prefetch(const void* p) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(p));
}
)";

constexpr std::string_view atomic_add = R"(template <class T, class U>
__device__ __forceinline__ void kiln_atomic_add(T* target, U value) { atomicAdd((U*)target, value); }
template <class T>
__device__ __forceinline__ void kiln_atomic_add(T* target, long long value) {
  atomicAdd((unsigned long long*)target, (unsigned long long)value);
}
)";

constexpr std::string_view atomics =
    R"(template <int Bytes> struct kiln_word { typedef unsigned int type; };
template <> struct kiln_word<8> { typedef unsigned long long type; };
#define KILN_ATOMIC(name, result)                                      \
  template <class T, class U>                                          \
  __device__ __forceinline__ void kiln_atomic_##name(T* target, U b) { \
    typedef typename kiln_word<sizeof(U)>::type Word;                  \
    Word seen = *(volatile Word*)target, expected, next;               \
    do {                                                               \
      expected = seen;                                                 \
      U a;                                                             \
      memcpy(&a, &expected, sizeof(U));                                \
      a = (result);                                                    \
      memcpy(&next, &a, sizeof(U));                                    \
      if (next == expected) return;                                    \
      seen = atomicCAS((Word*)target, expected, next);                 \
    } while (seen != expected);                                        \
  }
KILN_ATOMIC(multiply, a * b) KILN_ATOMIC(divide, a / b) KILN_ATOMIC(exchange, b)
KILN_ATOMIC(and_, a & b) KILN_ATOMIC(or_, a | b) KILN_ATOMIC(xor_, a ^ b)
KILN_ATOMIC(min, b < a ? b : a) KILN_ATOMIC(max, a < b ? b : a)
)";

// Each warp reduces by shuffles; then every thread combines the warps' results in the same order.
constexpr std::string_view reduction =
    R"(struct kiln_sum { template <class T> __device__ T operator()(T a, T b) const { return a + b; } };
struct kiln_least { template <class T> __device__ T operator()(T a, T b) const { return b < a ? b : a; } };
struct kiln_most { template <class T> __device__ T operator()(T a, T b) const { return a < b ? b : a; } };
__device__ __forceinline__ void* kiln_warp_results() {
  __shared__ double results[32];
  return results;
}
template <class T, class Combine>
__device__ __forceinline__ T kiln_reduce(T value, Combine combine, int threads) {
  const int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  const int lane = thread & 31, warp = thread >> 5;
  const int width = threads % 32 == 0 ? 32 : min(32, threads - 32 * warp);
  const unsigned mask = 0xffffffffu >> (32 - width);
#pragma unroll
  for (int offset = 16; offset > 0; offset >>= 1) {
    const T other = __shfl_down_sync(mask, value, offset);
    if (width == 32 || lane + offset < width) value = combine(value, other);
  }
  if (threads <= 32) return __shfl_sync(mask, value, 0);
  T* results = (T*)kiln_warp_results();
  __syncthreads();
  if (lane == 0) results[warp] = value;
  __syncthreads();
  value = results[0];
  for (int other = 1; 32 * other < threads; ++other) value = combine(value, results[other]);
  return value;
}
)";

constexpr std::array intrinsics{
    Intrinsic{"group_id_0", "(int)blockIdx.x"},
    Intrinsic{"group_id_1", "(int)blockIdx.y"},
    Intrinsic{"group_id_2", "(int)blockIdx.z"},
    Intrinsic{"thread_id_0", "(int)threadIdx.x"},
    Intrinsic{"thread_id_1", "(int)threadIdx.y"},
    Intrinsic{"thread_id_2", "(int)threadIdx.z"},
    Intrinsic{"group_size_0", "(int)blockDim.x"},
    Intrinsic{"group_size_1", "(int)blockDim.y"},
    Intrinsic{"group_size_2", "(int)blockDim.z"},
    Intrinsic{"splat", "kiln_splat($T{}, $0)"},
    Intrinsic{"prefetch", "kiln_prefetch($0)", {prefetch}},
    Intrinsic{"load_streaming", "__ldcs($0)"},
    Intrinsic{"load_streaming_vector", "kiln_load_streaming($0)", {streaming_vectors}},
    Intrinsic{"trap", "__trap()"},
    Intrinsic{"group_sum", "kiln_reduce<$T>($0, kiln_sum(), $N)", {reduction}},
    Intrinsic{"group_min", "kiln_reduce<$T>($0, kiln_least(), $N)", {reduction}},
    Intrinsic{"group_max", "kiln_reduce<$T>($0, kiln_most(), $N)", {reduction}},
    Intrinsic{"atomic_add", "kiln_atomic_add($*)", {atomic_add}},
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

const Dialect& cuda_dialect() {
  static const Dialect dialect{
      .name = "cuda",
      .is_gpu = true,
      .vector_definition = "typedef kiln_vector<$1, $2, $4> $0;\n",
      .vector_support = vectors,
      .aligned = "__align__($0) ",
      .helper = "static __device__ __forceinline__ ",
      .inline_helper = "static __device__ __forceinline__ ",
      .device_function = "extern \"C\" __global__ ",
      .launch_bounds = "__launch_bounds__($0) ",
      .launch_bounds_min = "__launch_bounds__($0, $1) ",
      .constant = "__constant__ ",
      .constant_drops_const = true,
      .constant_limit = std::size_t{64} * 1024,
      .global = "__device__ ",
      .shared = "__shared__ ",
      .static_shared_limit = std::size_t{48} * 1024,
      .dynamic_shared = "extern __shared__ __align__(128) char kiln_shared[];",
      .barriers = {"__syncthreads()", "__syncthreads()", "__syncwarp()"},
      .unroll = "#pragma unroll $0",
      .unroll_fully = "#pragma unroll",
      .intrinsics = intrinsics,
      .reserved = " threadIdx blockIdx blockDim gridDim warpSize linux unix ",
  };
  return dialect;
}

}  // namespace kiln::okl
