// One hyperplane of a diamond-difference sweep. A thread takes two energy groups. The source and psi
// are streamed, to leave the cache to the faces.
constexpr int pairs = G / 2;

extern "C" __global__ void __launch_bounds__(DIRECTIONS* pairs)
    sweep(int n, int first, int, const int* __restrict__ zones, const double* __restrict__ cosines,
          const double* __restrict__ widths, const double2* __restrict__ sigma,
          const double2* __restrict__ source, double2* __restrict__ face_x,
          double2* __restrict__ face_y, double2* __restrict__ face_z, double2* __restrict__ psi) {
  const int* place = zones + 3 * (first + blockIdx.y);
  const int i = place[0], j = place[1], k = place[2];
  const size_t zone = (k * n + j) * n + i;
  const int unknown = blockIdx.x * DIRECTIONS * pairs + threadIdx.x;
  const int d = unknown / pairs;
  face_x += (k * n + j) * D * pairs + unknown;
  face_y += (k * n + i) * D * pairs + unknown;
  face_z += (j * n + i) * D * pairs + unknown;
  const double2 q = __ldcs(source + zone * D * pairs + unknown);
  const double2 fx = *face_x, fy = *face_y, fz = *face_z;
  const double2 total = sigma[zone * pairs + unknown % pairs];
  const double a = cosines[d] * widths[i];
  const double b = cosines[D + d] * widths[n + j];
  const double c = cosines[2 * D + d] * widths[2 * n + k];
  const double2 flux{(q.x + a * fx.x + b * fy.x + c * fz.x) / (a + b + c + total.x),
                     (q.y + a * fx.y + b * fy.y + c * fz.y) / (a + b + c + total.y)};
  __stcs(psi + zone * D * pairs + unknown, flux);
  *face_x = {2 * flux.x - fx.x, 2 * flux.y - fx.y};
  *face_y = {2 * flux.x - fy.x, 2 * flux.y - fy.y};
  *face_z = {2 * flux.x - fz.x, 2 * flux.y - fz.y};
}
