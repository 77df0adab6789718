"""Finite elements from UFL's forms, matrix-free, on any device and any number of ranks.

mesh = fe.box(8, 8)
V = fe.FunctionSpace(mesh, ("Lagrange", 2))
u, v = TrialFunction(V), TestFunction(V)
uh = fe.solve(dot(grad(u), grad(v)) * dx == v * dx, fe.Dirichlet(V, 0))
"""

from . import _numbers
from ._assemble import Assembler, Matrix, assemble
from ._conditions import Dirichlet
from ._functions import Constant, Function, by_material, probe
from ._gradients import Adjoint, Gradient, gradient
from ._mesh import Group, Mesh, box, read_mesh
from ._output import Series, write
from ._problems import LinearProblem, NonlinearProblem, TransientProblem, eigenpairs, solve
from ._spaces import FunctionSpace
from ._vectors import Vector

_numbers.install()

__all__ = [
    "Adjoint",
    "Assembler",
    "Constant",
    "Dirichlet",
    "Function",
    "FunctionSpace",
    "Gradient",
    "Group",
    "LinearProblem",
    "Matrix",
    "Mesh",
    "NonlinearProblem",
    "Series",
    "TransientProblem",
    "Vector",
    "assemble",
    "box",
    "by_material",
    "eigenpairs",
    "gradient",
    "probe",
    "read_mesh",
    "solve",
    "write",
]
