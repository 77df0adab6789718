// The seven-point stencil on the inside of an n^3 grid. A thread walks STEPS planes, and keeps the
// values above and below it in registers.
extern "C" __global__ void __launch_bounds__(WIDTH * ROWS)
    stencil(int n, const double* __restrict__ u, double* __restrict__ v) {
  const int k = blockIdx.x * WIDTH + threadIdx.x;
  const int j = blockIdx.y * ROWS + threadIdx.y + 1;
  const int first = blockIdx.z * STEPS + 1;
  if (k == 0 || k >= n - 1 || j >= n - 1) return;
  const int plane = n * n;
  int at = first * plane + j * n + k;
  double below = u[at - plane];
  double here = u[at];
  const auto step = [&] {
    const double above = u[at + plane];
    v[at] = below + above + u[at - n] + u[at + n] + u[at - 1] + u[at + 1] - 6 * here;
    below = here;
    here = above;
    at += plane;
  };
  if (first + STEPS < n) {
#pragma unroll
    for (int i = 0; i < STEPS; ++i) step();
  } else {
    for (int i = first; i < n - 1; ++i) step();
  }
}
