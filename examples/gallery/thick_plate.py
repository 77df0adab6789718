"""NAFEMS LE10: a quarter of a thick elliptic plate under pressure. Takes the cells along a side."""

import sys
from typing import Any

import kiln.fe as fe
import numpy as np
from ufl import Identity, TestFunction, TrialFunction, div, ds, dx, grad, inner, sym


def between_ellipses(x: Any) -> Any:
    r, angle = x[0] * (1 + 3 * x[0]) / 4, np.pi / 8 * x[1] * (1 + 3 * x[1])  # Finest near (2, 0).
    return (2 + 1.25 * r) * np.cos(angle), (1 + 1.75 * r) * np.sin(angle), 0.6 * x[2] - 0.3


def on_middle_line(x: Any) -> Any:
    return np.isclose(np.hypot(x[0] / 3.25, x[1] / 2.75), 1) & np.isclose(x[2], 0)


def stress(u: Any, young: float = 210e9, nu: float = 0.3) -> Any:
    return young / (1 + nu) * (sym(grad(u)) + nu / (1 - 2 * nu) * div(u) * Identity(3))


n = int(sys.argv[1]) if len(sys.argv) > 1 else 8
mesh = fe.box(n, 2 * n, 2 * (n // 3), cell="hexahedron").quadratic().moved(between_ellipses)
V = fe.FunctionSpace(mesh, ("Lagrange", 3, (3,)))
u, v = TrialFunction(V), TestFunction(V)

supports = [
    fe.Dirichlet(V.sub(0), 0, ["ymax", "xmax"]),
    fe.Dirichlet(V.sub(1), 0, ["ymin", "xmax"]),
    fe.Dirichlet(V.sub(2), 0, on_middle_line),
]
uh = fe.solve(inner(stress(u), grad(v)) * dx == -1e6 * v[2] * ds(mesh.group("zmax")), supports)
fe.write("thick_plate.vtu", displacement=uh, stress=stress(uh))

found = fe.probe(stress(uh)[1, 1], (2, 0, 0.3)) / 1e6
print(f"Stress yy at (2, 0, top) is {found:.4f} MPa; the reference is -5.38")
assert abs(found / -5.38 - 1) < 0.02
