"""Taylor tests: without its first-order term, a functional's change is of second order."""

import kiln
import kiln.fe as fe
import numpy as np
import pytest
import ufl
from pytest import approx
from test_programs import run
from ufl import as_vector, cos, curl, div, dot, ds, dx, exp, grad, inner, sin

STEPS = [1e-3, 5e-4, 2.5e-4]


def assert_second_order(value_at, slope):
    rests = np.abs([value_at(step) - value_at(0) - step * slope for step in STEPS])
    assert np.log2(rests[:-1] / rests[1:]) == approx(2, abs=0.1)
    # That alone would pass a gradient with an error well below the step.
    assert (value_at(1e-5) - value_at(-1e-5)) / 2e-5 == approx(slope, rel=1e-5)


def check(J, problems, solve, parameters):
    """Along a random change of each function and constant in turn."""
    solve()
    value, random = fe.Assembler(J), np.random.default_rng(1)
    for parameter, gradient in zip(parameters, fe.gradient(J, problems, parameters), strict=True):
        is_constant = isinstance(parameter, fe.Constant)
        start = np.array(parameter.value) if is_constant else parameter.numpy()
        change = random.uniform(0, 1, start.shape)

        def value_at(step, parameter=parameter, start=start, change=change):
            if isinstance(parameter, fe.Constant):
                parameter.value = start + step * change
            else:
                parameter.assign(start + step * change)
            solve()
            return value()

        assert_second_order(value_at, np.sum(np.asarray(gradient) * change))
        value_at(0)


def function(mesh, element, device, value):
    return fe.Function(fe.FunctionSpace(mesh, element, device=device)).interpolate(value)


def transport(mesh, device, is_nonlinear, **options):
    """Not symmetric, with data on the boundary in the solution's space and in a lower one."""
    x, y = ufl.SpatialCoordinate(mesh)
    V = fe.FunctionSpace(mesh, ("Lagrange", 2), device=device)
    uh, v = fe.Function(V), ufl.TestFunction(V)
    k, g, h = (function(mesh, e, device, 0.3) for e in [("DG", 0), V.element, ("Lagrange", 1)])
    wind, c = fe.Constant(mesh, (3, -1)), fe.Constant(mesh, 0.7)
    u = uh if is_nonlinear else ufl.TrialFunction(V)
    F = exp(k) * (1 + u**2 if is_nonlinear else 1) * dot(grad(u), grad(v)) * dx
    F += (dot(wind, grad(u)) - c * sin(3 * x * y)) * v * dx
    F += (u - ufl.FacetNormal(mesh)[0]) * v * ds(mesh.group("xmax"))
    fixed = [fe.Dirichlet(V, g + c * y**2, "xmin"), fe.Dirichlet(V, cos(h * x) + g, "ymin")]
    J = (uh**4 + k * uh.dx(0)) * dx + uh**2 * ds
    if is_nonlinear:
        problem = fe.NonlinearProblem(F == 0, fixed, unknown=uh, rtol=1e-13, **options)
        return J, problem, problem.solve, [k, wind, c, g, h]
    problem = fe.LinearProblem(F == 0, fixed, rtol=1e-13, **options)
    return J, problem, lambda: problem.solve(uh), [k, wind, c, g, h]


@pytest.mark.parametrize("solver", ["direct", "iterative"])
@pytest.mark.parametrize("is_nonlinear", [False, True])
def test_by_functions_constants_and_dirichlet_data(device, is_nonlinear, solver):
    J, problem, solve, parameters = transport(fe.box(3, 3), device, is_nonlinear, solver=solver)
    check(J, problem, solve, parameters)
    parameters[0].interpolate(0.35)
    check(J, problem, solve, parameters[:2])


@pytest.mark.parametrize(
    "is_nonlinear, cell, is_curved",
    [(False, "triangle", False), (True, "triangle", True), (False, "quadrilateral", False)],
)
def test_by_the_mesh(device, is_nonlinear, cell, is_curved):
    mesh = fe.box(3, 3, cell=cell)
    mesh = mesh.quadratic() if is_curved else mesh
    mesh = mesh.moved(lambda x: (x[0] + 0.2 * x[0] * x[1], x[1] + 0.1 * x[0] ** 2))
    J, problem, solve, _ = transport(mesh, device, is_nonlinear)
    solve()
    gradient = fe.gradient(J, problem, mesh)
    change = fe.Function(gradient.function_space)
    change.assign(np.random.default_rng(2).uniform(-0.3, 0.3, len(gradient)))

    def value_at(step):
        moved = mesh.moved(ufl.SpatialCoordinate(mesh) + step * change)
        J, _, solve, _ = transport(moved, device, is_nonlinear)
        solve()
        return fe.assemble(J)

    assert_second_order(value_at, gradient.dot(change))


def test_an_enclosed_flow_in_separate_functions_with_a_slanted_wall(device):
    mesh = fe.box(3, 3).moved(lambda x: (x[0], x[1] + 0.3 * x[0]))
    u, p = (function(mesh, e, device, 0) for e in [("Lagrange", 2, (2,)), ("Lagrange", 1)])
    V = u.function_space
    v, q = ufl.TestFunctions(ufl.MixedFunctionSpace(V, p.function_space))
    nu, f = fe.Constant(mesh, 0.5), function(mesh, ("Lagrange", 1, (2,)), device, (1, 2))
    speed, x = fe.Constant(mesh, 2.0), ufl.SpatialCoordinate(mesh)[0]
    F = (nu * inner(grad(u), grad(v)) + dot(grad(u) * u - f, v) - p * div(v) - q * div(u)) * dx
    fixed = [
        fe.Dirichlet.normal(V, 0, "ymin"),
        fe.Dirichlet(V, 0, ["xmin", "xmax"]),
        fe.Dirichlet(V, speed * x * (1 - x) * as_vector((1, 0.3)), "ymax"),
    ]
    problem = fe.NonlinearProblem(F == 0, fixed, unknown=[u, p], rtol=1e-13)
    check((dot(u, u) + (p + 1) ** 2) * dx, problem, problem.solve, [nu, f, speed])


def test_by_the_tangential_data_of_an_edge_element(device):
    mesh = fe.box(2, 2)
    g = function(mesh, ("N1curl", 2), device, (1, 2))
    V, uh = g.function_space, fe.Function(g.function_space)
    u, v = ufl.TrialFunction(V), ufl.TestFunction(V)
    problem = fe.LinearProblem((curl(u) * curl(v) + dot(u, v)) * dx == 0, fe.Dirichlet(V, g))
    check(dot(uh, uh) * dx, problem, lambda: problem.solve(uh), [g])


def test_by_the_mesh_of_a_magnet_only_what_no_gauge_changes(device):
    """The field is 3 at any size, so its energy follows the area."""
    mesh = fe.box(3, 3)
    V = fe.FunctionSpace(mesh, ("N1curl", 1), device=device)
    u, v, x = ufl.TrialFunction(V), ufl.TestFunction(V), ufl.SpatialCoordinate(mesh)
    problem = fe.LinearProblem(curl(u) * curl(v) * dx == 3 * curl(v) * dx)
    uh = problem.solve()
    gradient = fe.gradient(curl(uh) ** 2 * dx, problem, x)
    assert gradient.dot(fe.Function(gradient.function_space).interpolate(x)) == approx(2 * 3**2)
    with pytest.raises(kiln.InputError, match="singular"):
        fe.gradient(uh[0] * dx, problem, x)


def test_through_a_chain_of_problems(device):
    mesh = fe.box(3, 3)
    f = function(mesh, ("Lagrange", 1), device, 1)
    V = f.function_space
    k, uh, u, v = fe.Function(V), fe.Function(V), ufl.TrialFunction(V), ufl.TestFunction(V)
    first = fe.LinearProblem((0.01 * dot(grad(u), grad(v)) + u * v) * dx == f * v * dx)
    second = fe.LinearProblem(k * dot(grad(u), grad(v)) * dx == f**2 * v * dx, fe.Dirichlet(V, k))
    check(k * uh**2 * dx, [first, second], lambda: (first.solve(k), second.solve(uh)), [f])


def test_back_through_time_steps(device):
    """Uniform decay by backward Euler ends at u0 / (1 + rate)^3."""
    mesh = fe.box(2, 2)
    old, rate = function(mesh, ("Lagrange", 1), device, 5), fe.Constant(mesh, 0.25)
    u, v = ufl.TrialFunction(old.function_space), ufl.TestFunction(old.function_space)
    step = fe.LinearProblem(((1 + rate) * u * v + dot(grad(u), grad(v))) * dx == old * v * dx)
    states = [old.copy()]
    for _ in range(3):
        states.append(step.solve())
        old.assign(states[-1])
    adjoint, by_state, by_rate = fe.Adjoint(step, [old, rate]), fe.assemble(v * dx), 0
    for i in (3, 2, 1):
        old.assign(states[i - 1])
        by_state, term = adjoint(by_state, states[i])
        by_rate += term
    assert by_state.numpy().sum() == approx(1.25**-3)
    assert by_rate == approx(-3 * 5 * 1.25**-4)


def test_the_mean_of_a_floating_solution_is_zero_whatever_the_load(device):
    mesh = fe.box(2, 2)
    f = function(mesh, ("Lagrange", 1), device, ufl.SpatialCoordinate(mesh)[0] - 0.5)
    u, v = ufl.TrialFunction(f.function_space), ufl.TestFunction(f.function_space)
    problem = fe.LinearProblem(dot(grad(u), grad(v)) * dx == f * v * dx)
    assert fe.gradient(problem.solve() * dx, problem, f).norm() < 1e-14


def test_the_adjoint_takes_no_more_iterations_than_the_solve(device):
    J, problem, solve, parameters = transport(fe.box(12, 12), device, False, solver="iterative")
    iterations, gradient = solve().report["iterations"], fe.Gradient(J, problem, parameters)
    gradient()
    assert 0 < gradient.adjoints[0].report["iterations"] <= 1.3 * iterations


def test_on_three_ranks(tmp_path):
    run("gradients.py", 3, tmp_path)


def test_what_has_no_gradient_is_refused():
    mesh = fe.box(2, 2)
    V = fe.FunctionSpace(mesh, ("Lagrange", 1))
    uh, u, v = fe.Function(V), ufl.TrialFunction(V), ufl.TestFunction(V)
    a, x = dot(grad(u), grad(v)) * dx, ufl.SpatialCoordinate(mesh)[0]
    g, fine = (function(mesh, ("Lagrange", order), None, x**2) for order in (1, 2))
    for load, value, by, message in [
        (1, g.dx(0) + g, g, "no derivative"),
        (1, fine, fine, "lower order"),
        (g + uh, 0, g, "overwrote"),
        (g, 0, uh, "a solution too"),
        (g, 0, 2 * g, "not by Product"),
        (x - 0.5, None, mesh, "singular"),
    ]:
        problem = fe.LinearProblem(
            a == load * v * dx, None if value is None else fe.Dirichlet(V, value)
        )
        with pytest.raises(kiln.InputError, match=r"solve\(\) first"):
            fe.gradient(uh * dx, problem, by)
        problem.solve(uh)
        with pytest.raises(kiln.InputError, match=message):
            fe.gradient(x * uh * dx, problem, by)
    gradient = fe.Gradient(x * uh * dx, problem, g)
    gradient()
    problem.solve()
    with pytest.raises(kiln.InputError, match="a new Function"):
        gradient()
    with pytest.raises(kiln.InputError, match="a new Function"):
        fe.gradient(x * uh * dx, problem, g)
    with pytest.raises(TypeError, match="no option 'bcs'.*rtol"):
        fe.solve(a == v * dx, bcs=[])
