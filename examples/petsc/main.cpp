// A Kiln operator as a PETSc shell matrix. Its kernels work on PETSc's own arrays, with no copy.
// PETSc's options apply: try -ksp_monitor, or -ksp_type gmres.
#include <petscksp.h>

#include <cstdio>
#include <kiln/forms.hpp>

namespace {

/// Runs `work` on a vector's array. No exception may pass through PETSc.
template <class Work>
PetscErrorCode with_array(const kiln::Device& device, Vec vector, const Work& work) {
  PetscInt size = 0;
  PetscScalar* array = nullptr;
  PetscCall(VecGetLocalSize(vector, &size));
  PetscCall(VecGetArray(vector, &array));
  try {
    work(device.wrap(array, size));
  } catch (const std::exception& error) {
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", error.what());
  }
  return VecRestoreArray(vector, &array);
}

PetscErrorCode multiply(Mat matrix, Vec x, Vec y) {
  const kiln::Operator* a = nullptr;
  const PetscScalar* input = nullptr;
  PetscCall(MatShellGetContext(matrix, &a));
  PetscCall(VecGetArrayRead(x, &input));
  PetscCall(with_array(a->device(), y, [&](const kiln::Memory& output) {
    a->apply(a->device().wrap(const_cast<PetscScalar*>(input), a->input_size()), output);
  }));
  return VecRestoreArrayRead(x, &input);
}

PetscErrorCode get_diagonal(Mat matrix, Vec diagonal) {
  const kiln::Operator* a = nullptr;
  PetscCall(MatShellGetContext(matrix, &a));
  return with_array(a->device(), diagonal,
                    [&](const kiln::Memory& output) { a->diagonal(output); });
}

}  // namespace

// Solves u - div grad u = f on the unit square, with no flux through its sides.
int main(int argc, char** argv) try {
  PetscCall(PetscInitialize(&argc, &argv, nullptr, nullptr));
  const kiln::Device device("cpu");
  const kiln::Mesh mesh = kiln::Mesh::box(8, 8);
  const kiln::Space space(device, mesh, 3);
  const kiln::Function x = kiln::coordinates(device, mesh, space.basis().rule());
  kiln::Operator a = kiln::helmholtz(space, x, {.diffusivity = 1.0, .reaction = 1.0});

  const auto size = static_cast<PetscInt>(space.size());
  Mat matrix = nullptr;
  Vec u = nullptr, b = nullptr;
  PetscCall(MatCreateShell(PETSC_COMM_SELF, size, size, size, size, &a, &matrix));
  PetscCall(MatShellSetOperation(matrix, MATOP_MULT, reinterpret_cast<void (*)()>(multiply)));
  PetscCall(
      MatShellSetOperation(matrix, MATOP_GET_DIAGONAL, reinterpret_cast<void (*)()>(get_diagonal)));
  PetscCall(MatCreateVecs(matrix, &u, &b));
  PetscCall(VecZeroEntries(b));
  PetscCall(with_array(device, b, [&](const kiln::Buffer<double>& load) {
    kiln::add_load(space, x, "(1 + 2 * M_PI * M_PI) * cos(M_PI * x) * cos(M_PI * y)", load);
  }));

  KSP solver = nullptr;
  PC preconditioner = nullptr;
  PetscCall(KSPCreate(PETSC_COMM_SELF, &solver));
  PetscCall(KSPSetOperators(solver, matrix, matrix));
  PetscCall(KSPSetType(solver, KSPCG));
  PetscCall(KSPGetPC(solver, &preconditioner));
  PetscCall(PCSetType(preconditioner, PCJACOBI));
  PetscCall(KSPSetTolerances(solver, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetFromOptions(solver));
  PetscCall(KSPSolve(solver, b, u));

  // The solution is cos(pi x) cos(pi y), so (f, u) is (1 + 2 pi^2) / 4.
  PetscScalar energy = 0;
  PetscCall(VecDot(b, u, &energy));
  const double error = PetscAbsReal(energy - (1 + 2 * PETSC_PI * PETSC_PI) / 4);
  std::printf("error in the energy: %.2e\n", error);
  PetscCall(KSPDestroy(&solver));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&matrix));
  PetscCall(PetscFinalize());
  return error < 1e-6 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
