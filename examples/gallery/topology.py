"""The stiffest bracket from a fifth of a block. Takes the cells across, the order and the steps.

Every field stays on the device: the rule of the update is a form too.
"""

import sys
import time

import kiln.fe as fe
import ufl
from ufl import TestFunction, TrialFunction, div, dot, ds, dx, grad, inner, max_value, min_value

n, order, steps = map(int, sys.argv[1:] or (12, 2, 30))
mesh = fe.box(2 * n, n, n, cell="hexahedron").moved(lambda x: (2 * x[0], x[1], x[2]))
D, S = fe.FunctionSpace(mesh, ("DG", 0)), fe.FunctionSpace(mesh, ("Lagrange", 1))
V = fe.FunctionSpace(mesh, ("Lagrange", order, (3,)))
design, slope, density, uh = fe.Function(D), fe.Function(D), fe.Function(S), fe.Function(V)
design.interpolate(share := 0.2)

r, s = TrialFunction(S), TestFunction(S)
smoothing = fe.LinearProblem(((0.4 / n) ** 2 * dot(grad(r), grad(s)) + (r - design) * s) * dx == 0)
u, v = TrialFunction(V), TestFunction(V)
strains = 2 * inner(ufl.sym(grad(u)), grad(v)) + 3 * div(u) * div(v)
a = (1e-6 + max_value(density, 0) ** 3) * strains * dx(degree=2 * order + 1)
L = -v[2] * ds(mesh.boundary(lambda x: (x[0] > 2 - 1e-9) & (x[2] < 0.25 + 1e-9)))
elasticity = fe.LinearProblem(a == L, fe.Dirichlet(V, 0, "xmin"), rtol=1e-6)
compliance = fe.Assembler(ufl.action(L, uh))
# Compliance is its own adjoint: its gradient is that of minus the energy, with uh held.
descent = fe.Gradient(ufl.action(ufl.action(a, uh), uh), smoothing, design)

price = fe.Constant(mesh, 1.0)
wish = design * ufl.sqrt(max_value(slope, 0) * n**3 / price)
update = max_value(min_value(wish, min_value(design + 0.2, 1)), max_value(design - 0.2, 1e-3))
volume, updated = fe.Assembler(update * dx), fe.Assembler(update * n**3 * TestFunction(D) * dx)
history = []
for step in range(steps):
    start = time.perf_counter()
    smoothing.solve(density)
    elasticity.solve(uh)
    history.append(compliance())
    # Stiffness is cubic in the design, so Euler's theorem checks the gradient.
    assert abs((gradient := descent()).dot(design) / (3 * history[-1]) - 1) < 0.005
    slope.assign(gradient)
    for halving in range(24):  # The price of material, by bisection of its logarithm.
        price.value *= 2 ** (16 / 2**halving * (1 if volume() > 2 * share else -1))
    design.assign(updated())
    seconds, its = time.perf_counter() - start, uh.report["iterations"]
    print(f"{step}: compliance {history[-1]:.5f}, {V.size} unknowns, {its} its, {seconds:.2f} s")
fe.write("topology.vtu", density=density)
assert history[-1] < history[0] / 2 and abs(fe.assemble(design * dx) / (2 * share) - 1) < 0.005
