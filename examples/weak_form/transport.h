// Advection and diffusion in two dimensions: (k grad u, grad v) + (w . grad u, v).
typedef struct {
  double diffusivity;
  double wind[2];
} Medium;

// Gradients arrive along the reference element's axes; `dx` is [axis][coordinate].
void transport(const Medium* medium, const real* du, const real* dx, const real* weight, real* dv,
               real* v) {
  const real det = dx[0] * dx[3] - dx[1] * dx[2];
  const real ux = (dx[3] * du[0] - dx[1] * du[1]) / det;
  const real uy = (dx[0] * du[1] - dx[2] * du[0]) / det;
  dv[0] = weight[0] * medium->diffusivity * (dx[3] * ux - dx[2] * uy);
  dv[1] = weight[0] * medium->diffusivity * (dx[0] * uy - dx[1] * ux);
  v[0] = weight[0] * det * (medium->wind[0] * ux + medium->wind[1] * uy);
}
