"""Discontinuous Galerkin transport of a decaying profile round a bend. Takes the cells a side."""

import sys

import kiln.fe as fe
import ufl
from ufl import as_vector, atan2, div, dot, dS, ds, dx, exp, jump, max_value, min_value, sqrt

cells = int(sys.argv[1]) if len(sys.argv) > 1 else 64
mesh = fe.box(cells, cells)
V = fe.FunctionSpace(mesh, ("DG", 3))
u, v = ufl.TrialFunction(V), ufl.TestFunction(V)
(x, y), n = ufl.SpatialCoordinate(mesh), ufl.FacetNormal(mesh)

wind, decay = as_vector((-y, x)), 0.5
r = sqrt(x**2 + y**2)
exact = (exp(-200 * (r - 0.4) ** 2) + exp(-200 * (r - 0.7) ** 2)) * exp(-decay * atan2(y, x))

outflow, inflow = max_value(dot(wind, n), 0), -min_value(dot(wind, n), 0)
a = u * (decay * v - div(v * wind)) * dx + jump(outflow * u) * jump(v) * dS + outflow * u * v * ds
uh = fe.solve(a == inflow * exact * v * ds)
fe.write("upwind_transport.vtu", concentration=uh)

error = (fe.assemble((uh - exact) ** 2 * dx) / fe.assemble(exact**2 * dx)) ** 0.5
print(f"The relative error in L2 is {error:.2e}")
assert error < 0.005
