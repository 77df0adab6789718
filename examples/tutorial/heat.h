// k(u) grad u . grad v, with k = 1 + u^2. `dx` is [reference axis][x or y].
inline void heat(const real* u, const real* du, const real* dx, const real* weight, real* dv) {
  const real det = dx[0] * dx[3] - dx[1] * dx[2];
  const real k = (1 + u[0] * u[0]) * weight[0] / det;
  const real flux_x = k * (dx[3] * du[0] - dx[1] * du[1]);
  const real flux_y = k * (dx[0] * du[1] - dx[2] * du[0]);
  dv[0] = dx[3] * flux_x - dx[2] * flux_y;
  dv[1] = dx[0] * flux_y - dx[1] * flux_x;
}
