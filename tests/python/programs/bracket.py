"""A clamped block under a shear load, on any number of ranks."""

import kiln.fe as fe
import numpy as np
import ufl
from pytest import approx
from ufl import TestFunction, TrialFunction, as_vector, div, dot, ds, dx, grad, inner, sym

mesh = fe.read_mesh("bracket.msh")
V = fe.FunctionSpace(mesh, ("Lagrange", 2, (3,)))
u, v = TrialFunction(V), TestFunction(V)
mu, lam = fe.Constant(mesh, 80e9), fe.Constant(mesh, 120e9)
a = (2 * mu * inner(sym(grad(u)), sym(grad(v))) + lam * div(u) * div(v)) * dx
L = dot(as_vector((0, 0, -1e6)), v) * ds(mesh.group("load"))
uh = fe.solve(a == L, fe.Dirichlet(V, (0, 0, 0), "clamp"))
fe.write("bracket.vtu", u=uh)

# The block is 3 x 1 x 1. By virtual work with (0, 0, x), the shear stress sums to 3 times the load.
assert V.size == 3 * 13 * 5 * 5
assert fe.assemble(2 * mu * sym(grad(uh))[0, 2] * dx) == approx(-3e6)
assert (fe.assemble(a) @ uh).dot(uh) == approx(fe.assemble(L).dot(uh))
assert uh.at((0, 0.3, 0.6)) == approx([0, 0, 0], abs=1e-18)

# What else is collective.
step = fe.Function(fe.FunctionSpace(mesh, ("DG", 0))).interpolate(lambda x: 2.0 * (x[0] > 1))
assert fe.assemble(ufl.jump(step, ufl.FacetNormal(mesh))[0] * ufl.dS) == approx(-2)
longer = mesh.moved(lambda x: x * np.array([[2], [1], [1]]))
assert fe.assemble(1 * ds(longer.boundary(lambda x: x[0] < 1.1), domain=longer)) == approx(5)
walls = fe.Dirichlet(V, 1, lambda x: np.isclose(x[0] * (x[0] - 1.5), 0) | (x.sum(axis=0) > 4.99))
held = walls.set(fe.Function(V))
places = [(0, 0.3, 0.6), (1.5, 0.3, 0.6), (3, 1, 1), (2.75, 1, 1), (0.25, 0.5, 0.5)]
assert held.at(places)[:, 0] == approx([1, 1, 1, 0, 0])
strip = fe.Mesh([(0, 0), (1, 0), (1, 1), (0, 1)], [(0, 1, 2), (0, 2, 3)], {"base": [(0, 1)]})
assert fe.assemble(1 * ds(strip.group("base"), domain=strip)) == approx(1)

uh.save(f"on_{mesh.comm.size}.kiln")
alone = fe.Function(V).load("on_1.kiln")
assert alone.at((3, 0.5, 0.5))[2] == approx(uh.at((3, 0.5, 0.5))[2])
