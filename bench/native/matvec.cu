// y = A x for a row-major n by n matrix. WIDTH threads share each row, with 16-byte loads.
extern "C" __global__ void __launch_bounds__(WIDTH * ROWS)
    matvec(int n, const double2* __restrict__ a, const double2* __restrict__ x,
           double* __restrict__ y) {
  __shared__ double warps[ROWS][WIDTH / 32];
  const int row = blockIdx.x * ROWS + threadIdx.y;
  const double2* entries = a + row * (n / 2);
  double sum = 0;
#pragma unroll 8
  for (int j = threadIdx.x; j < n / 2; j += WIDTH) {
    const double2 p = __ldcs(entries + j);
    sum += p.x * x[j].x + p.y * x[j].y;
  }
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  if (WIDTH > 32) {
    warps[threadIdx.y][threadIdx.x / 32] = sum;
    __syncthreads();
    for (int other = 1; other < WIDTH / 32; ++other) sum += warps[threadIdx.y][other];
  }
  if (threadIdx.x == 0) y[row] = sum;
}
