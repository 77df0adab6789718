"""Cook's membrane, nearly incompressible, in displacement and pressure. Takes the cells a side."""

import sys

import kiln.fe as fe
from ufl import TestFunctions, TrialFunctions, div, ds, dx, grad, inner, sym

n = int(sys.argv[1]) if len(sys.argv) > 1 else 64
square = fe.box(n, n, cell="quadrilateral")
mesh = square.moved(lambda x: (48 * x[0], 44 * x[0] + (44 - 28 * x[0]) * x[1]))
W = fe.FunctionSpace(mesh, [("Lagrange", 2, (2,)), ("Lagrange", 1)])
(u, p), (v, q) = TrialFunctions(W), TestFunctions(W)

young, nu = 250, 0.4999
mu, lam = young / (2 + 2 * nu), young * nu / ((1 + nu) * (1 - 2 * nu))
a = (2 * mu * inner(sym(grad(u)), sym(grad(v))) - p * div(v) - q * div(u) - p * q / lam) * dx
L = 6.25 * v[1] * ds(mesh.group("xmax"))
uh, ph = fe.solve(a == L, fe.Dirichlet(W.sub(0), 0, "xmin")).split()
fe.write("cooks_membrane.vtu", displacement=uh, pressure=ph)

found = uh.at((48, 60))[1]
print(f"The top corner rises {found:.4f}; the reference is 7.77")
assert abs(found / 7.77 - 1) < 0.02
