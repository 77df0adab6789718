"""PETSc solves -div grad u = -2 with u = x^2 on two sides, on any number of ranks."""

import kiln.fe as fe
import ufl
from kiln.fe import petsc
from petsc4py import PETSc
from ufl import dot, dx, grad

mesh = fe.box(8, 8)
V = fe.FunctionSpace(mesh, ("Lagrange", 2))
u, v, exact = ufl.TrialFunction(V), ufl.TestFunction(V), ufl.SpatialCoordinate(mesh)[0] ** 2
system = petsc.System(dot(grad(u), grad(v)) * dx, fe.Dirichlet(V, exact, ["xmin", "xmax"]))
b = system.load(-2 * v * dx)
for is_assembled, preconditioner in [(True, "gamg"), (False, "jacobi"), (False, None)]:
    A = system.matrix(assembled=is_assembled)
    ksp = PETSc.KSP().create(A.comm)
    ksp.setOperators(A)
    ksp.setType("cg")
    ksp.setTolerances(rtol=1e-11, max_it=300 if preconditioner else 25)
    ksp.getPC().setType(preconditioner) if preconditioner else system.precondition(ksp.getPC())
    x = A.createVecRight()
    ksp.solve(b, x)
    uh = system.function(x)
    assert ksp.getConvergedReason() > 0 and fe.assemble((uh - exact) ** 2 * dx) < 1e-16
    ksp.destroy()
    A.destroy()

Q = fe.FunctionSpace(mesh, ("DG", 0))
B = petsc.matrix(fe.assemble(u.dx(0) * ufl.TestFunction(Q) * dx))
means = petsc.assign(fe.Function(Q), B * petsc.vector(uh) * mesh.cell_count)
assert abs(fe.assemble(means * dx) - 1) < 1e-8
