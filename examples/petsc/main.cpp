// A form goes to PETSc, matrix-free or assembled, with Kiln's multigrid as its preconditioner. It
// runs under mpirun too. PETSc's options apply: try -ksp_monitor, or -pc_type gamg.
#include <kiln/fe.hpp>
#include <kiln/solvers/petsc.hpp>

// Solves -div grad u = f on the unit square, where u = x (1 - x) y (1 - y).
int main(int argc, char** argv) try {
  using namespace kiln::fe;
  namespace petsc = kiln::petsc;
  PetscCall(PetscInitialize(&argc, &argv, nullptr, nullptr));
  const FunctionSpace space(box(8, 8, Shape::quadrilateral), lagrange(2));
  const Expr u = trial(space), v = test(space), x = spatial_coordinate(space.mesh());
  const Expr exact = x[0] * (1 - x[0]) * x[1] * (1 - x[1]);
  const Form load = -div(grad(exact)) * v * dx;
  const LinearProblem problem(dot(grad(u), grad(v)) * dx == load, Dirichlet(space, 0),
                              {.solver = Solver::iterative});
  const Constraints& constraints = problem.constraints();
  const OwnedOperator a(problem.matrix(), constraints.fixed());
  const OwnedOperator cycle(problem.preconditioner(), constraints.fixed());

  Mat shell = nullptr, assembled = nullptr;
  Vec solution = nullptr, b = nullptr;
  PetscCall(petsc::create_shell(a, &shell));
  PetscCall(petsc::create_assembled(problem.matrix(), constraints, &assembled));
  PetscCall(MatCreateVecs(shell, &solution, &b));
  const kiln::Buffer<double> right = assemble(load);
  constraints.impose(right);
  PetscCall(petsc::copy(a, right, b));

  KSP solver = nullptr;
  PC preconditioner = nullptr;
  PetscCall(KSPCreate(PetscObjectComm(reinterpret_cast<PetscObject>(shell)), &solver));
  PetscCall(KSPSetOperators(solver, shell, assembled));
  PetscCall(KSPSetType(solver, KSPFCG));
  PetscCall(KSPGetPC(solver, &preconditioner));
  PetscCall(petsc::set_shell(preconditioner, cycle));
  PetscCall(KSPSetTolerances(solver, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, 50));
  PetscCall(KSPSetFromOptions(solver));
  PetscCall(KSPSolve(solver, b, solution));

  const Function uh(space);
  PetscCall(petsc::copy(a, solution, uh.values()));
  const double error = std::sqrt(Functional(pow(uh - exact, 2) * dx)());
  PetscBool are_equal = PETSC_FALSE;
  PetscCall(MatMultEqual(shell, assembled, 2, &are_equal));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "L2 error: %.2e\n", error));
  PetscCall(KSPDestroy(&solver));
  for (Vec* vector : {&solution, &b}) PetscCall(VecDestroy(vector));
  for (Mat* matrix : {&shell, &assembled}) PetscCall(MatDestroy(matrix));
  PetscCall(PetscFinalize());
  return error < 1e-9 && are_equal == PETSC_TRUE ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
