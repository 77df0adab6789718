"""NAFEMS T3: a steel bar with one end that is heated and cooled again. ParaView plays heat.pvd."""

import kiln.fe as fe
from ufl import TestFunction, dot, dx, grad, pi, sin

mesh = fe.box(20).moved(lambda x: 0.1 * x[0])
V = fe.FunctionSpace(mesh, ("Lagrange", 2))
u, rate, v = fe.Function(V), fe.Function(V), TestFunction(V)
t = fe.Constant(mesh, 0.0)

F = 7200 * 440.5 * rate * v * dx + 35 * dot(grad(u), grad(v)) * dx
ends = [fe.Dirichlet(V, 0, "xmin"), fe.Dirichlet(V, 100 * sin(pi * t / 40), "xmax")]
heat = fe.TransientProblem(F == 0, ends, unknown=u, rate=rate, time=t)

series = fe.Series("heat.pvd")
series.write(t, temperature=u)
for _ in range(64):
    heat.advance(0.5)
    series.write(t, temperature=u)

found = u.at([0.08])
print(f"At x = 0.08 and t = {t.value:g} it is {found:.3f} degrees; the reference is 36.6")
assert abs(found / 36.6 - 1) < 0.005
