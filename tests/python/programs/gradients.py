"""Gradients by every kind of parameter, against differences, on any number of ranks."""

import kiln.fe as fe
import ufl
from pytest import approx
from ufl import dot, dx, grad


def solved(stretch, change):
    """Each parameter is moved by `change` in a direction of its own."""
    mesh = fe.box(4, 4).moved(lambda x: (x[0] * (1 + stretch), x[1]))
    x, y = ufl.SpatialCoordinate(mesh)
    V, P = (fe.FunctionSpace(mesh, ("Lagrange", order)) for order in (2, 1))
    g, k = (fe.Function(space).interpolate(1 + change * y) for space in (V, P))
    c, u, v = fe.Constant(mesh, 2 + change), fe.Function(V), ufl.TestFunction(V)
    F = (k * dot(grad(u), grad(v)) + (u.dx(0) + u**3 - c) * v) * dx
    fixed = fe.Dirichlet(V, c * g * k + x, ["xmin", "ymax"])
    problem = fe.NonlinearProblem(F == 0, fixed, unknown=u, rtol=1e-13)
    return problem.solve() ** 2 * dx, problem, [g, k, c, mesh]


def difference(stretch, change):
    ahead, behind = (fe.assemble(solved(h * stretch, h * change)[0]) for h in (1e-5, -1e-5))
    return (ahead - behind) / 2e-5


J, problem, parameters = solved(0, 0)
by_g, by_k, by_c, by_mesh = fe.gradient(J, problem, parameters)
x, y = ufl.SpatialCoordinate(parameters[-1])
along = [
    each.dot(fe.Function(each.function_space).interpolate(direction))
    for each, direction in [(by_g, y), (by_k, y), (by_mesh, (x, 0))]
]
assert along[0] + along[1] + by_c == approx(difference(0, 1), rel=1e-6)
assert along[2] == approx(difference(1, 0), rel=1e-6)
