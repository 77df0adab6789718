// One hyperplane of a diamond-difference sweep: zones among threads, energy groups in SIMD lanes.
extern "C" void sweep(const int& size, const int& first, const int& count, const int* zones,
                      const double* cosines, const double* widths, const double* sigma,
                      const double* source, double* face_x, double* face_y, double* face_z,
                      double* psi) {
  const long n = size;
#pragma omp parallel for
  for (int p = first; p < first + count; ++p) {
    const long i = zones[3 * p], j = zones[3 * p + 1], k = zones[3 * p + 2];
    const long zone = (k * n + j) * n + i;
    const double width_x = widths[i], width_y = widths[n + j], width_z = widths[2 * n + k];
    const double* __restrict total = sigma + zone * G;
    const double* __restrict q = source + zone * D * G;
    double* __restrict out = psi + zone * D * G;
    double* __restrict fx = face_x + (k * n + j) * D * G;
    double* __restrict fy = face_y + (k * n + i) * D * G;
    double* __restrict fz = face_z + (j * n + i) * D * G;
    for (int d = 0; d < D; ++d) {
      const double a = cosines[d] * width_x;
      const double b = cosines[D + d] * width_y;
      const double c = cosines[2 * D + d] * width_z;
#pragma omp simd
      for (int g = 0; g < G; ++g) {
        const int at = d * G + g;
        const double flux = (q[at] + a * fx[at] + b * fy[at] + c * fz[at]) / (a + b + c + total[g]);
        out[at] = flux;
        fx[at] = 2 * flux - fx[at];
        fy[at] = 2 * flux - fy[at];
        fz[at] = 2 * flux - fz[at];
      }
    }
  }
}
