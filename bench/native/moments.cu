// The moment transform. A thread keeps every moment of two energy groups in registers, so psi is
// read once, 16 bytes at a time, and ell comes from shared memory by broadcast.
constexpr int pairs = G / 2;

extern "C" __global__ void __launch_bounds__(ZONES* pairs)
    moments(int, const double* __restrict__ ell, const double2* __restrict__ psi,
            double2* __restrict__ phi) {
  __shared__ __align__(16) double weights[D][M + M % 2];
  const size_t zone = blockIdx.x * ZONES + threadIdx.x / pairs;
  psi += zone * D * pairs + threadIdx.x % pairs;
  phi += zone * M * pairs + threadIdx.x % pairs;
  double2 sums[M];
#pragma unroll
  for (int m = 0; m < M; ++m) sums[m] = phi[m * pairs];
  for (int i = threadIdx.x; i < M * D; i += ZONES * pairs) weights[i % D][i / D] = ell[i];
  __syncthreads();
  for (int first = 0; first < D; first += UNROLL) {
    double2 fluxes[UNROLL];
#pragma unroll
    for (int d = 0; d < UNROLL; ++d) fluxes[d] = __ldcs(psi + (first + d) * pairs);
#pragma unroll
    for (int d = 0; d < UNROLL; ++d) {
#pragma unroll
      for (int m = 0; m < M; ++m) {
        sums[m].x += weights[first + d][m] * fluxes[d].x;
        sums[m].y += weights[first + d][m] * fluxes[d].y;
      }
    }
  }
#pragma unroll
  for (int m = 0; m < M; ++m) phi[m * pairs] = sums[m];
}
