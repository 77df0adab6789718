// One step of the wave equation, blocked by hand: a thread takes whole rows of BY by BZ, and works
// on PLANES planes at once, which share their neighbours along z.
using Simd [[gnu::vector_size(8 * LANES), gnu::aligned(4), gnu::may_alias]] = float;

constexpr int radius = 8;
constexpr float weights[] = {-3.05484410f,    1.77777778f,    -0.311111111f,
                             0.0754208754f,   -0.0176767677f, 3.48096348e-3f,
                             -5.18000518e-4f, 5.07429079e-5f, -2.42812743e-6f};

inline Simd load(const float* from) { return *reinterpret_cast<const Simd*>(from); }

inline void step_rows(const float* __restrict now, const float* __restrict speed,
                      const float* __restrict damping, float* __restrict field, int y, int z) {
  for (int x = 0; x < NX; x += 2 * LANES) {
    const Simd across = load(damping + x) * damping[NX + y];
    Simd column[2 * radius + PLANES];
#pragma GCC unroll 32
    for (long i = 0; i < 2 * radius + PLANES; ++i) column[i] = load(now + x + (i - radius) * PLANE);
#pragma GCC unroll 8
    for (long p = 0; p < PLANES; ++p) {
      const long at = x + p * PLANE;
      const Simd* centre = column + radius + p;
      Simd sum = 3 * weights[0] * *centre;
#pragma GCC unroll 8
      for (int r = 1; r <= radius; ++r) {
        sum += weights[r] * ((load(now + at - r) + load(now + at + r)) +
                             (load(now + at - r * PITCH) + load(now + at + r * PITCH)) +
                             (centre[-r] + centre[r]));
      }
      const Simd keep = across * damping[NX + NY + z + p];
      const Simd next = keep * (2 * *centre + load(speed + at) * sum - keep * load(field + at));
      *reinterpret_cast<Simd*>(field + at) = (next + 1e-21f) - 1e-21f;
    }
  }
}

extern "C" void wave_step(const float* now, const float* speed, const float* damping,
                          float* field) {
#pragma omp parallel for collapse(2) schedule(static)
  for (int z0 = 0; z0 < NZ; z0 += BZ) {
    for (int y0 = 0; y0 < NY; y0 += BY) {
      for (int z = z0; z < z0 + BZ; z += PLANES) {
        for (int y = y0; y < y0 + BY; ++y) {
          const long row = ORIGIN + long{z} * PLANE + y * PITCH;
          step_rows(now + row, speed + row, damping, field + row, y, z);
        }
      }
    }
  }
}
