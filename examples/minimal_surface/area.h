// The first variation of the area of the graph of u: grad v . grad u / sqrt(1 + |grad u|^2).
// `dx` holds the derivatives of x and y along the reference axes, and `du` those of u.
inline void area(const real* du, const real* dx, const real* weight, real* dv) {
  const real det = dx[0] * dx[3] - dx[1] * dx[2];
  const real ux = (dx[3] * du[0] - dx[1] * du[1]) / det, uy = (dx[0] * du[1] - dx[2] * du[0]) / det;
  const real scale = weight[0] / sqrt(1 + ux * ux + uy * uy);
  dv[0] = scale * (dx[3] * ux - dx[2] * uy);
  dv[1] = scale * (dx[0] * uy - dx[1] * ux);
}
