// A transpose through padded tiles, with 16-byte global accesses and neighbouring blocks writing
// neighbouring tiles.
extern "C" __global__ void __launch_bounds__(TILE / 2 * ROWS)
    transpose(int n, const double* __restrict__ in, double* __restrict__ out) {
  __shared__ double tile[TILE][TILE + 1];
  const int row = blockIdx.y * TILE;
  const int column = blockIdx.x * TILE;
  const int x = 2 * threadIdx.x;
#pragma unroll
  for (int j = 0; j < TILE; j += ROWS) {
    const int y = threadIdx.y + j;
    const double2 pair = *reinterpret_cast<const double2*>(in + (column + y) * n + row + x);
    tile[y][x] = pair.x;
    tile[y][x + 1] = pair.y;
  }
  __syncthreads();
#pragma unroll
  for (int j = 0; j < TILE; j += ROWS) {
    const int y = threadIdx.y + j;
    *reinterpret_cast<double2*>(out + (row + y) * n + column + x) = {tile[x][y], tile[x + 1][y]};
  }
}
