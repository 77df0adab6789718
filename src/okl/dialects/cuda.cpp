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

constexpr std::string_view streaming_store = R"(template <class T>
__device__ __forceinline__ void kiln_store_streaming(T* p, T v) {
  if constexpr (alignof(T) == 16) {
#pragma unroll
    for (int i = 0; i < (int)sizeof(v) / 16; ++i) {
      int4 part;
      memcpy(&part, (char*)&v + 16 * i, 16);
      __stcs((int4*)p + i, part);
    }
  } else {
    __stcs(p, v);
  }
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

constexpr std::string_view atomic_reads =
    R"(template <class To, class From> __device__ __forceinline__ To kiln_bits(From value) {
  To result;
  memcpy(&result, &value, sizeof(To));
  return result;
}
#define KILN_WORD typename kiln_word<sizeof(T)>::type
template <class T> __device__ __forceinline__ T kiln_atomic_load(const T* target) {
  return *(const volatile T*)target;
}
template <class T> __device__ __forceinline__ T kiln_atomic_compare_swap(T* target, T seen, T next) {
  return kiln_bits<T>(atomicCAS((KILN_WORD*)target, kiln_bits<KILN_WORD>(seen), kiln_bits<KILN_WORD>(next)));
}
template <class T> __device__ __forceinline__ T kiln_atomic_swap(T* target, T next) {
  return kiln_bits<T>(atomicExch((KILN_WORD*)target, kiln_bits<KILN_WORD>(next)));
}
template <class T> __device__ __forceinline__ T kiln_atomic_fetch_add(T* target, T b) {
  if constexpr (T(0.5) == 0) return (T)atomicAdd((KILN_WORD*)target, (KILN_WORD)b);
  else return atomicAdd(target, b);
}
)";

// With a fence anywhere in a kernel, every atomic addition in it would wait for its result.
constexpr std::string_view atomic_release =
    R"(__device__ __forceinline__ int kiln_atomic_release_add(int* target, int b) {
#if __CUDA_ARCH__ >= 700
  int seen;
  asm volatile("atom.release.gpu.add.s32 %0, [%1], %2;" : "=r"(seen) : "l"(target), "r"(b) : "memory");
  return seen;
#else
  __threadfence();
  return atomicAdd(target, b);
#endif
}
)";

constexpr std::string_view shuffles =
    R"(struct kiln_sum { template <class T> __device__ T operator()(T a, T b) const { return a + b; } };
struct kiln_least { template <class T> __device__ T operator()(T a, T b) const { return b < a ? b : a; } };
struct kiln_most { template <class T> __device__ T operator()(T a, T b) const { return a < b ? b : a; } };
struct kiln_warp {
  int lane, index, size;
  unsigned mask;
  __device__ __forceinline__ explicit kiln_warp(int threads) {
    const int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    lane = thread & 31;
    index = thread >> 5;
    size = threads % 32 == 0 ? 32 : min(32, threads - 32 * index);
    mask = 0xffffffffu >> (32 - size);
  }
  template <class T> __device__ __forceinline__ T shuffle(T value, int source, int width) const {
    source = (lane & -width) + (source & (width - 1));
    return __shfl_sync(mask, value, size == 32 || source < size ? source : lane);
  }
  // Only the first lane of each segment gets the result.
  template <class T, class Combine>
  __device__ __forceinline__ T gather(T value, Combine combine, int width) const {
#pragma unroll
    for (int offset = width / 2; offset > 0; offset /= 2) {
      const T other = __shfl_down_sync(mask, value, offset);
      if (size == 32 || lane + offset < size) value = combine(value, other);
    }
    return value;
  }
  template <class T, class Combine>
  __device__ __forceinline__ T reduce(T value, Combine combine, int width) const {
    return shuffle(gather(value, combine, width), 0, width);
  }
  template <class T> __device__ __forceinline__ T scan(T value, int width, bool inclusive) const {
#pragma unroll
    for (int offset = 1; offset < width; offset *= 2) {
      const T other = __shfl_up_sync(mask, value, offset);
      if ((lane & (width - 1)) >= offset) value += other;
    }
    if (inclusive) return value;
    const T before = __shfl_up_sync(mask, value, 1);
    return (lane & (width - 1)) == 0 ? T(0) : before;
  }
};
)";

// Each warp works by shuffles; then every thread combines the warps' results in the same order.
constexpr std::string_view group_collectives =
    R"(__device__ __forceinline__ void* kiln_warp_results() {
  __shared__ double results[32];
  return results;
}
template <class T, class Combine>
__device__ __forceinline__ T kiln_reduce(T value, Combine combine, int threads) {
  const kiln_warp warp(threads);
  if (threads <= 32) return warp.reduce(value, combine, 32);
  value = warp.gather(value, combine, 32);
  T* results = (T*)kiln_warp_results();
  __syncthreads();
  if (warp.lane == 0) results[warp.index] = value;
  __syncthreads();
  value = results[0];
  for (int other = 1; 32 * other < threads; ++other) value = combine(value, results[other]);
  return value;
}
template <class T>
__device__ __forceinline__ T kiln_scan(T value, bool inclusive, int threads) {
  const kiln_warp warp(threads);
  const T own = warp.scan(value, 32, inclusive);
  if (threads <= 32) return own;
  T* results = (T*)kiln_warp_results();
  __syncthreads();
  if (warp.lane == 31) results[warp.index] = inclusive ? own : own + value;
  __syncthreads();
  T before = 0;
  for (int other = 0; other < warp.index; ++other) before += results[other];
  return before + own;
}
)";

constexpr std::string_view copies =
    R"text(template <class T> __device__ __forceinline__ void kiln_start_copy(T* to, const T* from) {
#if __CUDA_ARCH__ >= 800
  const unsigned target = (unsigned)__cvta_generic_to_shared(to);
  if constexpr (sizeof(T) < 16) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" : : "r"(target), "l"(from), "n"(sizeof(T)) : "memory");
  } else {
#pragma unroll
    for (int byte = 0; byte < (int)sizeof(T); byte += 16) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(target + byte), "l"((const char*)from + byte) : "memory");
    }
  }
#else
  *to = *from;
#endif
}
__device__ __forceinline__ void kiln_finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" : : : "memory");
#endif
}
)text";

// Lanes hold the fragments of mma.m8n8k4: eight threads' lines are the rows of one product.
constexpr std::string_view line_product = R"text(template <int rows, int columns>
__device__ __forceinline__ void kiln_sub_group_multiply(const double* matrix, double* array,
                                                        int start, int stride) {
  const int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
#if __CUDA_ARCH__ >= 800
  if ((thread | 31) < blockDim.x * blockDim.y * blockDim.z) {
    constexpr int steps = (columns + 3) / 4, blocks = (rows + 7) / 8;
    const int high = thread % 32 / 4, low = thread % 4;
    double b[blocks][steps];
#pragma unroll
    for (int i = 0; i < blocks * steps; ++i) {
      const int row = 8 * (i / steps) + high, column = 4 * (i % steps) + low;
      b[i / steps][i % steps] = row < rows && column < columns ? matrix[row * columns + column] : 0;
    }
    __syncwarp();
#pragma unroll
    for (int tile = 0; tile < 4; ++tile) {
      const int line = __shfl_sync(~0u, start, 8 * tile + high);
      double a[steps];
#pragma unroll
      for (int k = 0; k < steps; ++k) {
        a[k] = line >= 0 && 4 * k + low < columns ? array[line + (4 * k + low) * stride] : 0;
      }
      __syncwarp();
#pragma unroll
      for (int block = 0; block < blocks; ++block) {
        double c0 = 0, c1 = 0;
#pragma unroll
        for (int k = 0; k < steps; ++k) {
          asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1},{%2},{%3},{%0,%1};"
                       : "+d"(c0), "+d"(c1) : "d"(a[k]), "d"(b[block][k]));
        }
        const int row = 8 * block + 2 * low;
        if (line >= 0 && row < rows) array[line + row * stride] = c0;
        if (line >= 0 && row + 1 < rows) array[line + (row + 1) * stride] = c1;
      }
    }
    __syncwarp();
    return;
  }
#endif
  if (start < 0) return;
  double in[columns];
#pragma unroll
  for (int i = 0; i < columns; ++i) in[i] = array[start + i * stride];
  for (int row = 0; row < rows; ++row) {
    double sum = 0;
#pragma unroll
    for (int i = 0; i < columns; ++i) sum += matrix[row * columns + i] * in[i];
    array[start + row * stride] = sum;
  }
}
)text";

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
    Intrinsic{"store_streaming", "kiln_store_streaming($*)", {streaming_store}},
    Intrinsic{"trap", "__trap()"},
    Intrinsic{"group_sum", "kiln_reduce<$T>($0, kiln_sum(), $N)", {shuffles, group_collectives}},
    Intrinsic{"group_min", "kiln_reduce<$T>($0, kiln_least(), $N)", {shuffles, group_collectives}},
    Intrinsic{"group_max", "kiln_reduce<$T>($0, kiln_most(), $N)", {shuffles, group_collectives}},
    Intrinsic{"group_inclusive_sum", "kiln_scan<$T>($0, true, $N)", {shuffles, group_collectives}},
    Intrinsic{"group_exclusive_sum", "kiln_scan<$T>($0, false, $N)", {shuffles, group_collectives}},
    Intrinsic{"sub_group_sum", "kiln_warp($N).reduce<$T>($0, kiln_sum(), $1)", {shuffles}},
    Intrinsic{"sub_group_min", "kiln_warp($N).reduce<$T>($0, kiln_least(), $1)", {shuffles}},
    Intrinsic{"sub_group_max", "kiln_warp($N).reduce<$T>($0, kiln_most(), $1)", {shuffles}},
    Intrinsic{"sub_group_inclusive_sum", "kiln_warp($N).scan<$T>($0, $1, true)", {shuffles}},
    Intrinsic{"sub_group_exclusive_sum", "kiln_warp($N).scan<$T>($0, $1, false)", {shuffles}},
    Intrinsic{"sub_group_shuffle", "kiln_warp($N).shuffle<$T>($*)", {shuffles}},
    Intrinsic{
        "sub_group_multiply", "kiln_sub_group_multiply<$1, $2>($0, $3, $4, $5)", {line_product}},
    Intrinsic{"start_copy", "kiln_start_copy($*)", {copies}},
    Intrinsic{"finish_copies", "kiln_finish_copies()", {copies}},
    Intrinsic{"atomic_add", "kiln_atomic_add($*)", {atomic_add}},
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
    Intrinsic{"atomic_release_add", "kiln_atomic_release_add($*)", {atomic_release}},
    Intrinsic{"atomic_swap", "kiln_atomic_swap($*)", {atomics, atomic_reads}},
    Intrinsic{"atomic_compare_swap", "kiln_atomic_compare_swap($*)", {atomics, atomic_reads}},
};

}  // namespace

const Dialect& cuda_dialect() {
  static const Dialect dialect{
      .name = "cuda",
      .is_gpu = true,
      // Folded constants leave variables unused, which is no news to anyone.
      .preamble = "#pragma nv_diag_suppress 177, 550\n",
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
