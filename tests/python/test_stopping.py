"""What `converged` means, on problems whose solutions lie in the space."""

import kiln
import numpy as np
import pytest

METHODS = pytest.mark.parametrize("method", [kiln.ConjugateGradient, kiln.Gmres])


@pytest.fixture(scope="module")
def space(device):
    return kiln.Space(device, kiln.Mesh.open("box:8x4"), order=2)


def solved(device, solver, load, start, **options):
    u = device.upload(start)
    solver.solve(device.upload(load), u, max_iterations=2000, **options)
    return u.numpy()


@METHODS
@pytest.mark.parametrize("offset", [0, 300])
def test_a_solve_may_start_at_its_solution(device, space, method, offset):
    x = space.nodes()[:, 0]
    solver = method(kiln.helmholtz(space, space.geometry()), space.entries_on("xmin"))
    exact, load = offset + x * (2 - x), kiln.load(space, space.geometry(), 2).numpy()
    assert solved(device, solver, load, exact) == pytest.approx(exact, abs=1e-9)


def test_a_singular_problem_may_be_solved_again(device, space):
    x = space.nodes()[:, 0]
    inflow, outflow = (kiln.load(*space.on_faces(side), 1).numpy() for side in ("xmax", "xmin"))
    solver = kiln.ConjugateGradient(kiln.helmholtz(space, space.geometry()))
    u = np.zeros(space.size)
    for _ in range(3):
        u = solved(device, solver, inflow - outflow, u)
        assert u == pytest.approx(x - 0.5, abs=1e-6)


@METHODS
def test_a_guess_may_dwarf_the_solution(device, space, method):
    x = space.nodes()[:, 0]
    solver = method(kiln.helmholtz(space, space.geometry()), space.entries_on("xmin"))
    u = solved(device, solver, kiln.load(space, space.geometry(), 2e-30).numpy(), x)
    assert 1e30 * u == pytest.approx(x * (2 - x), abs=1e-5)


@METHODS
def test_each_component_may_have_its_own_offset(device, space, method):
    pairs = kiln.Space(device, kiln.Mesh.open("box:8x4"), order=2, components=2)
    x = space.nodes()[:, :1]
    solver = method(kiln.helmholtz(pairs, pairs.geometry()), pairs.entries_on("xmin"))
    load = np.repeat(kiln.load(space, space.geometry(), 2).numpy(), 2)
    offsets = np.array([1e6, 0])
    u = solved(device, solver, load, (x == 0) * offsets, rtol=1e-6)
    assert np.abs(u.reshape(-1, 2) - offsets - x * (2 - x)).max() < 1e-3
