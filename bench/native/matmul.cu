// C = A B on the multiply-add units. A block computes BM by BN and a thread TM by TN, while the next
// BK columns of A and rows of B arrive in a second shared buffer by asynchronous copies.
constexpr int threads_x = BN / TN;
constexpr int threads_y = BM / TM;
constexpr int threads = threads_x * threads_y;

__device__ void copy_pair(double* to, const double* from) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
#else
  *reinterpret_cast<double2*>(to) = *reinterpret_cast<const double2*>(from);
#endif
}

__device__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

struct __align__(16) Stage {
  double left[BM][BK + 2];
  double right[BK][BN];

  __device__ void fetch(int n, const double* a, const double* b) {
#pragma unroll
    for (int pass = 0; pass < BM * BK; pass += 2 * threads) {
      const int at = pass + 2 * threadIdx.x;
      copy_pair(&left[at / BK][at % BK], a + at / BK * n + at % BK);
    }
#pragma unroll
    for (int pass = 0; pass < BK * BN; pass += 2 * threads) {
      const int at = pass + 2 * threadIdx.x;
      copy_pair(&right[at / BN][at % BN], b + at / BN * n + at % BN);
    }
  }
};

extern "C" __global__ void __launch_bounds__(threads, GROUPS)
    matmul(int n, const double* __restrict__ a, const double* __restrict__ b,
           double* __restrict__ c) {
  __shared__ Stage stages[2];
  const int x = threadIdx.x % threads_x;
  const int y = threadIdx.x / threads_x;
  a += blockIdx.y * BM * n;
  b += blockIdx.x * BN;
  double2 sums[TM][TN / 2] = {};
  stages[0].fetch(n, a, b);
  for (int depth = 0; depth < n; depth += BK) {
    const Stage& stage = stages[depth / BK % 2];
    await_copies();
    if (depth + BK < n) stages[1 - depth / BK % 2].fetch(n, a + depth + BK, b + (depth + BK) * n);
#pragma unroll
    for (int k = 0; k < BK; ++k) {
#pragma unroll
      for (int i = 0; i < TM; ++i) {
        const double factor = stage.left[i * threads_y + y][k];
#pragma unroll
        for (int j = 0; j < TN / 2; ++j) {
          const double2 pair = reinterpret_cast<const double2*>(stage.right[k])[j * threads_x + x];
          sums[i][j].x += factor * pair.x;
          sums[i][j].y += factor * pair.y;
        }
      }
    }
  }
#pragma unroll
  for (int i = 0; i < TM; ++i) {
    double* row = c + (blockIdx.y * BM + i * threads_y + y) * n + blockIdx.x * BN;
#pragma unroll
    for (int j = 0; j < TN / 2; ++j) reinterpret_cast<double2*>(row)[j * threads_x + x] = sums[i][j];
  }
}
