"""NAFEMS FV32: the modes of a tapered membrane in its plane. Takes the cells across it."""

import sys

import kiln.fe as fe
import numpy as np
from ufl import TestFunction, TrialFunction, div, dot, dx, grad, inner, sym

n = int(sys.argv[1]) if len(sys.argv) > 1 else 16
square = fe.box(2 * n, n, cell="quadrilateral")
mesh = square.moved(lambda x: (10 * x[0], (5 - 4 * x[0]) * (x[1] - 0.5)))
V = fe.FunctionSpace(mesh, ("Lagrange", 3, (2,)))
u, v = TrialFunction(V), TestFunction(V)

young, nu, density = 200e9, 0.3, 8000
a = young / (1 + nu) * (inner(sym(grad(u)), sym(grad(v))) + nu / (1 - nu) * div(u) * div(v)) * dx
values, modes = fe.eigenpairs(a, density * dot(u, v) * dx, 6, fe.Dirichlet(V, 0, "xmin"))
fe.write("membrane_modes.vtu", {f"mode {i + 1}": mode for i, mode in enumerate(modes)})

found, reference = np.sqrt(values) / (2 * np.pi), [44.623, 130.03, 162.70, 246.05, 379.90, 391.44]
print(f"Frequencies in Hz: {found.round(2)}\nThe reference:     {reference}")
assert np.allclose(found, reference, rtol=0.005)
