"""PyTorch's own finite differences check its operations."""

import kiln
import kiln.fe as fe
import pytest
import ufl
from pytest import approx
from ufl import dot, dx, grad


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def ops(torch):
    import kiln.fe.torch

    return kiln.fe.torch


@pytest.fixture
def V(device):
    return fe.FunctionSpace(fe.box(2, 2), ("Lagrange", 1), device=device)


def drawn(torch, like):
    torch.manual_seed(like.numel())
    return (1 + torch.rand_like(like)).requires_grad_()


def test_tensors_share_memory(ops, V):
    u, c = fe.Function(V), fe.Constant(V.mesh, (1, 2))
    ops.tensor(u).fill_(3)
    ops.tensor(c)[1] = 5
    assert fe.assemble(c[1] * u * dx) == approx(15)
    assert ops.tensor(u).is_cuda == V.device.is_gpu


@pytest.mark.parametrize("is_nonlinear", [False, True])
def test_a_solve(torch, ops, V, is_nonlinear):
    uh, k, g, wind = fe.Function(V), fe.Function(V), fe.Function(V), fe.Constant(V.mesh, (0, 0))
    u, v = uh if is_nonlinear else ufl.TrialFunction(V), ufl.TestFunction(V)
    F = (k * dot(grad(u), grad(v)) + (dot(wind, grad(u)) + (u**3 if is_nonlinear else u)) * v) * dx
    options = dict(conditions=fe.Dirichlet(V, g, "xmin"), rtol=1e-13)
    if is_nonlinear:
        problem = fe.NonlinearProblem(F == 0, unknown=uh, **options)
    else:
        problem = fe.LinearProblem(F == 0, **options)
    inputs = [drawn(torch, ops.tensor(each)) for each in (k, g, wind)]
    solve = ops.Solve(problem, [k, g, wind])
    assert torch.autograd.gradcheck(solve, inputs, rtol=1e-5, atol=1e-6, nondet_tol=1e-10)
    assert not k.numpy().any()


def test_a_loop_of_steps_that_changes_the_time_and_starts_from_shared_memory(torch, ops, V):
    uh, old, older, k = (fe.Function(V) for _ in range(4))
    t, v = fe.Constant(V.mesh, 0.0), ufl.TestFunction(V)
    F = (3 * uh - 4 * old + older) * v * dx + t * k * (1 + uh**2) * dot(grad(uh), grad(v)) * dx
    problem = fe.NonlinearProblem(F == 0, fe.Dirichlet(V, t, "xmin"), unknown=uh, rtol=1e-13)
    step, cost = ops.Solve(problem, [old, older, k]), ops.Functional(t * uh**2 * dx, uh)

    def run(start, conductivity):
        states, total = [start, start], 0
        for t.value in (0.1, 0.2, 0.3):
            states.append(step(states[-1], states[-2], conductivity))
            total = total + cost(states[-1])
        return total

    old.interpolate(1 + ufl.SpatialCoordinate(V.mesh)[1])
    inputs = ops.tensor(old).requires_grad_(), drawn(torch, ops.tensor(k))
    before = old.numpy()
    assert torch.autograd.gradcheck(run, inputs, rtol=1e-5, atol=1e-7, nondet_tol=1e-10)
    assert old.numpy() == approx(before)


def test_by_the_mesh_in_single_precision(torch, ops, V):
    """The integral of Poisson's solution grows with the fourth power of the plate's size."""
    x, uh = ufl.SpatialCoordinate(V.mesh), fe.Function(V)
    u, v = ufl.TrialFunction(V), ufl.TestFunction(V)
    problem = fe.LinearProblem(dot(grad(u), grad(v)) * dx == v * dx, fe.Dirichlet(V, 0))
    space = fe.FunctionSpace(V.mesh, V.mesh.ufl_coordinate_element(), device=V.device)
    places = ops.tensor(fe.Function(space).interpolate(x)).reshape(-1, 2).float()
    growth = torch.zeros((), device=places.device, requires_grad=True)
    solve, integral = ops.Solve(problem, V.mesh), ops.Functional(uh * dx, [uh, V.mesh])
    value = integral(solve(growth * places), growth * places)
    value.backward()
    assert growth.grad.item() == approx(4 * value.item(), rel=1e-5)
    with pytest.raises(kiln.InputError, match="mesh.moved"):
        solve(0.1 * places)
    with pytest.raises(kiln.InputError, match=r"input 1 .* \(9, 2\)"):
        solve(places.T)
