"""The effective conductivity of a periodic array of squares. Takes the cells across a square.

They fill a quarter of the plane, for which Obnosov found the exact value.
"""

import sys

import kiln.fe as fe
import ufl
from ufl import conditional, dot, dx, grad, max_value

n = 4 * (int(sys.argv[1]) // 2 if len(sys.argv) > 1 else 16)
mesh = fe.box(n, n, cell="quadrilateral").periodic("xmin", "xmax").periodic("ymin", "ymax")
V = fe.FunctionSpace(mesh, ("Lagrange", 3))
u, v = ufl.TrialFunction(V), ufl.TestFunction(V)
x, y = ufl.SpatialCoordinate(mesh)
inside = 10
k = conditional(max_value(abs(x - 0.5), abs(y - 0.5)) < 0.25, inside, 1)

# The temperature is x and a periodic part, whose free constant the solver finds by itself.
temperature = x + fe.solve(k * dot(grad(x + u), grad(v)) * dx == 0)
fe.write("periodic_cell.vtu", temperature=temperature, flux=-k * grad(temperature))

found = fe.assemble(k * temperature.dx(0) * dx)
exact = ((1 + 3 * inside) / (3 + inside)) ** 0.5
print(f"The effective conductivity is {found:.5f}; exactly {exact:.5f}")
assert abs(found / exact - 1) < 0.005
