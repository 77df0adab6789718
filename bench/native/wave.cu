// One step of the wave equation. A block climbs BZ planes of a tile, four values to a thread. The
// neighbours along z stay in registers, and the plane with its rim goes through shared memory.
constexpr int radius = 8;
constexpr int pitch = PITCH / 4;
constexpr long plane = PLANE / 4;

__device__ void add(float4& sum, float weight, float4 a, float4 b) {
  sum = {sum.x + weight * (a.x + b.x), sum.y + weight * (a.y + b.y), sum.z + weight * (a.z + b.z),
         sum.w + weight * (a.w + b.w)};
}

extern "C" __global__ void __launch_bounds__(BX* BY, GROUPS)
    wave_step(const float4* __restrict__ now, const float4* __restrict__ speed,
              const float* __restrict__ damping, float4* __restrict__ field) {
  constexpr float weights[] = {-3.05484410f,    1.77777778f,    -0.311111111f,
                               0.0754208754f,   -0.0176767677f, 3.48096348e-3f,
                               -5.18000518e-4f, 5.07429079e-5f, -2.42812743e-6f};
  __shared__ float4 tiles[2][BY + 2 * radius][BX + 4];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int x = blockIdx.x * BX + tx, y = blockIdx.y * BY + ty, z = blockIdx.z * BZ;
  long at = ORIGIN / 4 + z * plane + y * pitch + x;
  const float4 across = reinterpret_cast<const float4*>(damping)[x];
  // The rim that this thread loads: a row above or below the tile, and a column beside it.
  const int rim_y = ty < radius ? -radius : BY - radius;
  const int rim_x = tx < 2 ? -2 : BX - 2;
  float4 column[2 * radius + 1];
#pragma unroll
  for (int r = 0; r < 2 * radius; ++r) column[r + 1] = now[at + (r - radius) * plane];
#pragma unroll 1
  for (int up = 0; up < BZ; ++up, at += plane) {
#pragma unroll
    for (int r = 0; r < 2 * radius; ++r) column[r] = column[r + 1];
    column[2 * radius] = now[at + radius * plane];
    const float4 previous = __ldcs(field + at), courant = __ldcs(speed + at);
    auto& tile = tiles[up % 2];
    if (ty < 2 * radius) tile[radius + ty + rim_y][2 + tx] = now[at + rim_y * pitch];
    if (tx < 4) tile[radius + ty][2 + tx + rim_x] = now[at + rim_x];
    tile[radius + ty][2 + tx] = column[radius];
    __syncthreads();

    float4 runs[5], sum{};
#pragma unroll
    for (int i = 0; i < 5; ++i) runs[i] = i == 2 ? column[radius] : tile[radius + ty][tx + i];
    const float* row = &runs[2].x;
    add(sum, 1.5f * weights[0], runs[2], runs[2]);
#pragma unroll
    for (int r = 1; r <= radius; ++r) {
      add(sum, weights[r], {row[-r], row[1 - r], row[2 - r], row[3 - r]},
          {row[r], row[1 + r], row[2 + r], row[3 + r]});
      add(sum, weights[r], tile[radius + ty - r][2 + tx], tile[radius + ty + r][2 + tx]);
      add(sum, weights[r], column[radius - r], column[radius + r]);
    }
    const float along = damping[NX + y] * damping[NX + NY + z + up];
    float4 next;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float keep = (&across.x)[i] * along;
      const float value = 2 * row[i] + (&courant.x)[i] * (&sum.x)[i] - keep * (&previous.x)[i];
      (&next.x)[i] = (keep * value + 1e-21f) - 1e-21f;
    }
    __stcs(field + at, next);
  }
}
