"""Solves -div grad u = f on a square, and checks the error against the exact solution."""

import kiln

EXACT = "x * (1 - x) * y * (1 - y)"
SOURCE = "2 * x * (1 - x) + 2 * y * (1 - y)"

device = kiln.Device()
space = kiln.Space(device, kiln.Mesh.open("box:3x2"), order=2)
geometry = space.geometry()

solver = kiln.ConjugateGradient(kiln.helmholtz(space, geometry), fixed=space.entries_on("all"))
u = device.zeros(space.size)
print(solver.solve(kiln.load(space, geometry, SOURCE), u))

error = kiln.integrate(geometry, f"pow(u - {EXACT}, 2)", kiln.Function(space, u)) ** 0.5
print(f"L2 error {error:.1e} on {device.name}")
if not error < 1e-9:
    raise SystemExit("the exact solution lies in the space, so the error should vanish")
