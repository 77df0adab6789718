// The STREAM triad, with 16-byte accesses. A thread takes STEPS entries.
extern "C" __global__ void __launch_bounds__(BLOCK)
    triad(int, double s, const double2* __restrict__ b, const double2* __restrict__ c,
          double2* __restrict__ a) {
#pragma unroll
  for (int step = 0; step < STEPS / 2; ++step) {
    const int i = (blockIdx.x * (STEPS / 2) + step) * BLOCK + threadIdx.x;
    const double2 p = b[i];
    const double2 q = c[i];
    a[i] = {p.x + s * q.x, p.y + s * q.y};
  }
}
