// An inclusive sum in one pass, by Merrill and Garland's decoupled look-back. A warp holds STEPS
// rows of 64 entries in registers. `status` starts as zeros, and has a value and a state for each
// tile: 1 if the value is the tile's own sum, and 2 if it includes all the tiles before.
__device__ void publish(double2* status, double value, double state) {
  asm volatile("st.volatile.global.v2.f64 [%0], {%1, %2};" : : "l"(status), "d"(value), "d"(state));
}

__device__ double look_back(double2* status, int tile, int lane) {
  double sum = 0;
  for (int other = tile - 1 - lane;; other -= 32) {
    double value = 0;
    double state = other < 0 ? 2 : 0;
    while (state == 0) {
      asm volatile("ld.volatile.global.v2.f64 {%0, %1}, [%2];"
                   : "=d"(value), "=d"(state)
                   : "l"(status + other));
    }
    const unsigned complete = __ballot_sync(~0U, state == 2);
    if (complete != 0 && lane >= __ffs(complete)) value = 0;
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) {
      value += __shfl_xor_sync(~0U, value, distance);
    }
    sum += value;
    if (complete != 0) return sum;
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    scan(int, const double2* __restrict__ x, double2* __restrict__ y, double2* status) {
  __shared__ double warps[BLOCK / 32];
  __shared__ double earlier;
  const int lane = threadIdx.x % 32;
  const int warp = threadIdx.x / 32;
  const int first = (blockIdx.x * (BLOCK / 32) + warp) * 32 * STEPS + lane;
  double2 pairs[STEPS];
#pragma unroll
  for (int step = 0; step < STEPS; ++step) pairs[step] = x[first + 32 * step];
  double rows = 0;
#pragma unroll
  for (int step = 0; step < STEPS; ++step) {
    double sum = pairs[step].x + pairs[step].y;
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
      const double other = __shfl_up_sync(~0U, sum, distance);
      if (lane >= distance) sum += other;
    }
    pairs[step] = {rows + sum - pairs[step].y, rows + sum};
    rows += __shfl_sync(~0U, sum, 31);
  }
  if (lane == 0) warps[warp] = rows;
  __syncthreads();
  double before = 0;
  double total = 0;
#pragma unroll
  for (int other = 0; other < BLOCK / 32; ++other) {
    if (other == warp) before = total;
    total += warps[other];
  }
  if (warp == 0) {
    if (lane == 0) publish(status + blockIdx.x, total, 1);
    const double sum = look_back(status, blockIdx.x, lane);
    if (lane == 0) publish(status + blockIdx.x, (earlier = sum) + total, 2);
  }
  __syncthreads();
  before += earlier;
#pragma unroll
  for (int step = 0; step < STEPS; ++step) {
    y[first + 32 * step] = {before + pairs[step].x, before + pairs[step].y};
  }
}
