// A dot product, with 16-byte loads and warp shuffles. A thread takes STEPS entries.
__device__ double warp_sum(double value) {
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2) {
    value += __shfl_down_sync(~0U, value, distance);
  }
  return value;
}

template <int Threads>
__device__ void store_block_sum(double value, double* result) {
  __shared__ double warps[Threads / 32];
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  value = warp_sum(threadIdx.x < Threads / 32 ? warps[threadIdx.x] : 0);
  if (threadIdx.x == 0) *result = value;
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    dot_parts(int, const double2* __restrict__ x, const double2* __restrict__ y, double* parts) {
  double sum = 0;
#pragma unroll
  for (int step = 0; step < STEPS / 2; ++step) {
    const int i = (blockIdx.x * (STEPS / 2) + step) * BLOCK + threadIdx.x;
    const double2 p = x[i];
    const double2 q = y[i];
    sum += p.x * q.x + p.y * q.y;
  }
  store_block_sum<BLOCK>(sum, parts + blockIdx.x);
}

extern "C" __global__ void __launch_bounds__(1024)
    add_parts(int count, const double* __restrict__ parts, double* result) {
  double sum = 0;
#pragma unroll 8
  for (int i = threadIdx.x; i < count; i += 1024) sum += parts[i];
  store_block_sum<1024>(sum, result);
}
