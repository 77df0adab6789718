// BK5 with a thread for each column of nodes. The direction along the column stays in registers,
// and the other two pass through padded shared memory.
constexpr int nodes = N * N * N;

extern "C" __global__ void __launch_bounds__(N* N, GROUPS)
    bk5(int, const double* __restrict__ d, const double* __restrict__ g,
        const double* __restrict__ x, double* __restrict__ y) {
  __shared__ __align__(16) double matrix[N][N], transposed[N][N];
  __shared__ __align__(16) double u[N][N][N + 2], flux_r[N][N][N + 2], flux_s[N][N][N];
  const int i = threadIdx.x % N;
  const int j = threadIdx.x / N;
  const size_t first = static_cast<size_t>(blockIdx.x) * nodes;
  g += 6 * first + threadIdx.x;
  matrix[j][i] = transposed[i][j] = d[threadIdx.x];
  double column[N];
  double result[N] = {};
#pragma unroll
  for (int k = 0; k < N; ++k) u[k][j][i] = column[k] = x[first + k * N * N + threadIdx.x];
  __syncthreads();
#pragma unroll
  for (int k = 0; k < N; ++k) {
    double f[6];
#pragma unroll
    for (int c = 0; c < 6; ++c) f[c] = g[c * nodes + k * N * N];
    double r = 0, s = 0, t = 0;
#pragma unroll
    for (int m = 0; m < N; ++m) {
      r += transposed[m][i] * u[k][j][m];
      s += transposed[m][j] * u[k][m][i];
      t += matrix[k][m] * column[m];
    }
    flux_r[k][j][i] = f[0] * r + f[1] * s + f[2] * t;
    flux_s[k][j][i] = f[1] * r + f[3] * s + f[4] * t;
    const double flux_t = f[2] * r + f[4] * s + f[5] * t;
#pragma unroll
    for (int m = 0; m < N; ++m) result[m] += matrix[k][m] * flux_t;
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < N; ++k) {
#pragma unroll
    for (int m = 0; m < N; ++m) {
      result[k] += matrix[m][i] * flux_r[k][j][m];
      result[k] += matrix[m][j] * flux_s[k][m][i];
    }
    y[first + k * N * N + threadIdx.x] = result[k];
  }
}
