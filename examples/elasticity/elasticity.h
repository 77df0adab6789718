// Linear elasticity: (lambda div u I + mu (grad u + grad u'), grad v).
typedef struct {
  double lambda, mu;
} Material;

// `du`, `dx` and `dv` are [reference axis][component].
void elasticity(const Material* material, const real* du, const real* dx, const real* weight,
                real* dv) {
  real cofactor[3][3];
  for (int a = 0; a < 3; ++a) {
    for (int i = 0; i < 3; ++i) {
      const int b = 3 * ((a + 1) % 3), c = 3 * ((a + 2) % 3), j = (i + 1) % 3, k = (i + 2) % 3;
      cofactor[a][i] = dx[b + j] * dx[c + k] - dx[b + k] * dx[c + j];
    }
  }
  const real det = dx[0] * cofactor[0][0] + dx[1] * cofactor[0][1] + dx[2] * cofactor[0][2];

  real grad[3][3];  // Of component i along coordinate j, times det.
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      grad[i][j] = du[i] * cofactor[0][j] + du[3 + i] * cofactor[1][j] + du[6 + i] * cofactor[2][j];
    }
  }
  const real pressure = material->lambda * (grad[0][0] + grad[1][1] + grad[2][2]);
  for (int a = 0; a < 3; ++a) {
    for (int i = 0; i < 3; ++i) {
      real traction = pressure * cofactor[a][i];
      for (int j = 0; j < 3; ++j) {
        traction += material->mu * (grad[i][j] + grad[j][i]) * cofactor[a][j];
      }
      dv[3 * a + i] = weight[0] / det * traction;
    }
  }
}
