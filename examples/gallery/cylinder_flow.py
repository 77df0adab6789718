"""Schaefer and Turek's 2D-1: steady flow past a cylinder at Re 20. Takes the refinements."""

import sys
from pathlib import Path

import kiln.fe as fe
import numpy as np
import ufl
from ufl import TestFunctions, div, dot, dx, grad, inner, split

refinements = int(sys.argv[1]) if len(sys.argv) > 1 else 1
mesh = fe.read_mesh(Path(__file__).with_name("channel.msh")).refined(refinements)
W = fe.FunctionSpace(mesh, [("Lagrange", 4, (2,)), ("Lagrange", 3)])
w = fe.Function(W)
(u, p), (v, q) = split(w), TestFunctions(W)

stress = 1e-3 * grad(u) - p * ufl.Identity(2)
F = (inner(stress, grad(v)) + dot(grad(u) * u, v) - q * div(u)) * dx
y = ufl.SpatialCoordinate(mesh)[1]
conditions = [
    fe.Dirichlet(W.sub(0), (4 * 0.3 * y * (0.41 - y) / 0.41**2, 0), "inlet"),
    fe.Dirichlet(W.sub(0), 0, ["walls", "cylinder"]),
]
fe.solve(F == 0, conditions, unknown=w)
fe.write("cylinder_flow.vtu", velocity=u, pressure=p)

# The force is the residual's work in a shift of the cylinder, which converges faster than stress.
shifts = [fe.Dirichlet(W.sub(0), to, "cylinder").set(fe.Function(W)) for to in [(1, 0), (0, 1)]]
drag, lift = (-2 / (0.2**2 * 0.1) * fe.assemble(F).dot(shift) for shift in shifts)
front, back = fe.probe(p, [(0.15, 0.2), (0.25, 0.2)])
found, reference = np.array([drag, lift, front - back]), [5.579535, 0.0106189, 0.117520]
print(f"Drag, lift and fall of pressure: {found.round(7).tolist()}; the reference is {reference}")
assert np.allclose(found, reference, rtol=0.005)
