"""A bar of incompressible rubber, from its energy, in half a turn. Takes the refinements.

Its radius is 1 and its length 4. Rivlin's exact solution has the torque of the linear theory, and
presses on the grips.
"""

import sys
from pathlib import Path

import kiln.fe as fe
import numpy as np
import ufl
from ufl import as_vector, cos, derivative, det, dx, grad, inner, ln, sin, split

refinements = int(sys.argv[1]) if len(sys.argv) > 1 else 0
mesh = fe.read_mesh(Path(__file__).with_name("bar.msh")).refined(refinements)
W = fe.FunctionSpace(mesh, [("Lagrange", 2, (3,)), ("Lagrange", 1)])
w = fe.Function(W)
u, p = split(w)

F = ufl.Identity(3) + grad(u)
energy = ((inner(F, F) - 3) / 2 - ln(det(F)) - p * (det(F) - 1)) * dx

angle, pull = fe.Constant(mesh, 0.0), fe.Constant(mesh, 0.0)
x, y, _ = ufl.SpatialCoordinate(mesh)
c, s = cos(angle), sin(angle)
turned = as_vector((c * x - s * y - x, s * x + c * y - y, pull))
grips = [fe.Dirichlet(W.sub(0), 0, "bottom"), fe.Dirichlet(W.sub(0), turned, "top")]
problem = fe.NonlinearProblem(derivative(energy, w) == 0, grips, unknown=w)
for angle.value in np.linspace(0, np.pi, 5)[1:]:
    problem.solve()
fe.write("twisted_bar.vtu", displacement=u, pressure=p)

found = fe.gradient(energy, problem, [angle, pull])
twist, moment = np.pi / 4, np.pi / 2
exact = [moment * twist, -moment * twist**2 / 2]
print(f"Torque and axial force: {np.round(found, 4)}; exactly {np.round(exact, 4)}")
assert np.allclose(found, exact, rtol=0.005)
