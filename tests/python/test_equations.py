"""Solves whose exact solutions lie in the space."""

import signal

import kiln
import kiln.fe as fe
import numpy as np
import pytest
import ufl
from pytest import approx
from ufl import TrialFunction, TrialFunctions, as_vector, div, dot, ds, dx, grad, inner


@pytest.fixture(scope="module")
def V(device):
    return fe.FunctionSpace(fe.box(4, 4), ("Lagrange", 2), device=device)


def laplacian(V):
    return inner(grad(TrialFunction(V)), grad(ufl.TestFunction(V))) * dx


def error(found, exact):
    return fe.assemble(inner(found - exact, found - exact) * dx) ** 0.5


@pytest.mark.parametrize("solver", ["automatic", "iterative"])
def test_a_problem_follows_its_constants(V, solver):
    x, v, c = ufl.SpatialCoordinate(V.mesh), ufl.TestFunction(V), fe.Constant(V.mesh, 1)
    load = -2 * c * v * dx + 2 * c * v * ds(V.mesh.group("xmax"))
    fixed = [fe.Dirichlet(V, c, "xmin"), fe.Dirichlet(V, c + c * x[0] ** 2, ["ymin", "ymax"])]
    problem = fe.LinearProblem(laplacian(V) == load, fixed, solver=solver)
    for c.value in (1, 3):
        u = problem.solve()
        assert error(u, c + c * x[0] ** 2) < 1e-8
        assert u.report["converged"] and u.report["iterations"] >= 0


def test_conditions_take_numpy_functions_and_predicates(V):
    def exact(x):
        return x[0] ** 2 - x[1] ** 2

    u = fe.solve(laplacian(V) == 0, fe.Dirichlet(V, exact, V.mesh.boundary(lambda x: x[0] > -1)))
    assert u.at((0.3, 0.6)) == approx(exact((0.3, 0.6)))
    corner = fe.Dirichlet(V, 5, lambda x: np.isclose(x[0], 0) & np.isclose(x[1], 0))
    assert fe.solve(laplacian(V) == 0, corner).numpy() == approx(5)


@pytest.mark.parametrize("has_parts", [False, True])
def test_stokes_flow_in_a_channel(V, has_parts):
    x = ufl.SpatialCoordinate(V.mesh)
    elements = [("Lagrange", 2, (2,)), ("Lagrange", 1)]
    if has_parts:
        U, Q = (fe.FunctionSpace(V.mesh, each, device=V.device) for each in elements)
        W, unknown = ufl.MixedFunctionSpace(U, Q), [fe.Function(U), fe.Function(Q)]
    else:
        W = fe.FunctionSpace(V.mesh, elements, device=V.device)
        U, unknown = W.sub(0), fe.Function(W)
    (u, p), (v, q) = TrialFunctions(W), ufl.TestFunctions(W)
    flow = as_vector((x[1] * (1 - x[1]), 0))
    fixed = [fe.Dirichlet(U, flow, ["xmin", "ymin", "ymax"]), fe.Dirichlet(U.sub(1), 0, "xmax")]
    F = (inner(grad(u), grad(v)) - p * div(v) - q * div(u)) * dx - 3 * v[0] * dx
    fe.solve(F == 0, fixed, unknown)
    velocity, pressure = unknown if has_parts else unknown.split()
    assert error(velocity, flow) < 1e-8
    assert error(pressure, x[0] - 1) < 1e-8


def test_a_wall_may_slip(V):
    U = fe.FunctionSpace(V.mesh, ("Lagrange", 1, (2,)), device=V.device)
    fixed = [fe.Dirichlet.normal(U, 0, ["ymin", "ymax"]), fe.Dirichlet(U, (2, 0), "xmin")]
    assert fe.solve(laplacian(U) == 0, fixed).at((0.9, 0)) == approx([2, 0], abs=1e-8)


def test_newton_finds_the_unknown(V):
    x, u, v = ufl.SpatialCoordinate(V.mesh), fe.Function(V), ufl.TestFunction(V)
    exact = 1 + x[0] + 2 * x[1]
    F = (1 + u**2) * dot(grad(u), grad(v)) * dx + 10 * exact * v * dx
    assert fe.solve(F == 0, fe.Dirichlet(V, exact), unknown=u) is u
    assert error(u, exact) < 1e-8
    assert u.report["newton_iterations"] > 1
    with pytest.raises(kiln.InputError, match="unknown=u"):
        fe.solve(F == 0, fe.Dirichlet(V, exact))


def test_several_functions_may_be_the_unknown(V):
    a, b = fe.Function(V).assign(1.9), fe.Function(V).assign(1)
    energy = ((a**2 - 4) ** 2 + (b - 3 * a) ** 2) * dx
    fe.solve(ufl.derivative(energy, [a, b]) == 0, unknown=[a, b])
    assert (a.at((0.5, 0.5)), b.at((0.5, 0.5))) == approx((2, 6))


def test_an_adjoint_solve_gives_a_gradient(V):
    u, v = TrialFunction(V), ufl.TestFunction(V)
    problem = fe.LinearProblem(laplacian(V) + u.dx(0) * v * dx == v * dx, fe.Dirichlet(V, 0))
    goal = fe.assemble(ufl.SpatialCoordinate(V.mesh)[0] * v * dx)
    value = goal.dot(problem.solve())
    assert fe.assemble(problem.solve_adjoint(goal) * dx) == approx(value)


def test_time_steps_are_exact_for_a_linear_growth(V):
    x, t = ufl.SpatialCoordinate(V.mesh), fe.Constant(V.mesh, 0)
    u, rate, v = fe.Function(V).interpolate(x[0] ** 2), fe.Function(V), ufl.TestFunction(V)
    F = rate * v * dx + dot(grad(u), grad(v)) * dx
    exact = x[0] ** 2 + 2 * t
    heat = fe.TransientProblem(F == 0, fe.Dirichlet(V, exact), unknown=u, rate=rate, time=t)
    for step in (0.1, 0.2, 0.1):
        heat.advance(step)
    assert t.value == approx(0.4)
    assert error(u, exact) < 1e-8


def test_a_string_has_its_harmonics(device):
    V = fe.FunctionSpace(fe.box(16), ("Lagrange", 4), device=device)
    mass = TrialFunction(V) * ufl.TestFunction(V) * dx
    values, modes = fe.eigenpairs(laplacian(V), mass, 3, fe.Dirichlet(V, 0))
    assert values == approx(np.pi**2 * np.array([1, 4, 9]), rel=1e-7)
    assert abs(modes[0].at(0.5)) == approx(2**0.5)


def test_a_solve_that_fails_raises_and_keeps_the_unknown(V):
    u, v = fe.Function(V).assign(1), ufl.TestFunction(V)
    with pytest.raises(kiln.SolveError):
        fe.solve((u**2 + 1) * v * dx == 0, unknown=u, max_newton_iterations=3)
    assert u.numpy() == approx(1)
    options = {"solver": "cg", "preconditioner": "none", "max_iterations": 2}
    with pytest.raises(kiln.SolveError, match="2"):
        fe.solve(laplacian(V) == v * dx, fe.Dirichlet(V, 0), **options)


def test_ctrl_c_ends_a_solve(V):
    reports = []

    def interrupt(report):
        reports.append(report)
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        equation = laplacian(V) == ufl.TestFunction(V) * dx
        fe.solve(equation, fe.Dirichlet(V, 0), solver="cg", progress=interrupt)
    assert len(reports) == 1
