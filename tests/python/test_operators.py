import signal
from concurrent.futures import ThreadPoolExecutor

import kiln
import numpy as np
import pytest

SCALED_MASS = """
void mass(const double* factor, const real* u, const real* J, const real* w, real* v) {
  v[0] = factor[0] * w[0] * (J[0] * J[3] - J[1] * J[2]) * u[0];
}
"""


@pytest.fixture(scope="session")
def space(device):
    return kiln.Space(device, kiln.Mesh.open("box:3x2"), order=2)


@pytest.fixture(scope="session")
def laplacian(space):
    return kiln.helmholtz(space, space.geometry())


def test_a_point_function_integrates_a_polynomial(space):
    function = kiln.PointFunction(SCALED_MASS, "mass", context_type="double", context=1)
    u = kiln.value(space)
    mass = kiln.Operator(function, [u, kiln.gradient(space.geometry()), kiln.weight()], [u])
    x, y = space.nodes().T
    assert x @ (mass @ y**2) == pytest.approx(1 / 6)
    mass.set_context(np.int64(3))
    assert ((mass + mass) @ x).sum() == pytest.approx(3)


@pytest.mark.parametrize("method", [kiln.ConjugateGradient, kiln.Gmres])
def test_solvers_find_a_harmonic_function(space, laplacian, method, tmp_path):
    x, y = space.nodes().T
    exact, fixed = x * x - y * y, space.entries_on("all")
    start = np.zeros(space.size)
    start[fixed] = exact[fixed]
    u = space.device.upload(start)
    assert method(laplacian, fixed).solve(space.device.zeros(space.size), u).converged
    np.testing.assert_allclose(u, exact, atol=1e-9)
    space.write_vtu(tmp_path / "u.vtu", u=u)
    assert f'NumberOfPoints="{7 * 5}"' in (tmp_path / "u.vtu").read_text()


def test_a_mask_is_not_taken_for_indices(space, laplacian):
    with pytest.raises(kiln.InputError, match="flatnonzero"):
        kiln.ConjugateGradient(laplacian, space.nodes()[:, 0] == 0)


def test_a_field_has_a_row_for_each_node(space, tmp_path):
    space.write_vtu(tmp_path / "x.vtu", x=space.nodes())
    with pytest.raises(kiln.InputError, match=r"'x' has the shape \(2, 35\)"):
        space.write_vtu(tmp_path / "x.vtu", x=space.nodes().T)


def test_multigrid_takes_levels_from_python(space, laplacian):
    def level(order, rule, dtype):
        coarse = kiln.Space(space.device, space.mesh, order, rule=rule)
        return coarse, kiln.helmholtz(coarse, coarse.geometry(), dtype=dtype), coarse.entries_on()

    solver = kiln.ConjugateGradient(laplacian, space.entries_on(), kiln.multigrid(2, level))
    x, y = space.nodes().T
    exact = x * (1 - x) * y * (1 - y)
    u = space.device.zeros(space.size)
    assert solver.solve(space.device.upload(laplacian @ exact), u).converged
    np.testing.assert_allclose(u, exact, atol=1e-9)
    with pytest.raises(kiln.InputError, match="must return"):
        kiln.multigrid(2, lambda *_: None)


def cube_residual(space):
    cube = "void f(const real* u, const real* w, real* v) { v[0] = w[0] * (pow(u[0], 3) - 8); }"
    field = kiln.value(space)
    return kiln.Operator(kiln.PointFunction(cube, "f"), [field, kiln.weight()], [field])


def test_newton_takes_a_cube_root(space):
    residual = cube_residual(space)
    u = space.device.upload(np.ones(space.size))
    jacobian = residual.linearize(u)
    assert kiln.Newton(residual, direct=True).solve(u).converged
    np.testing.assert_allclose(u, 2)
    # The weights of each of the 6 elements add up to 4.
    assert (jacobian @ np.ones(space.size)).sum() == pytest.approx(3 * 2**2 * 6 * 4)


@pytest.mark.parametrize("method", [kiln.ConjugateGradient, kiln.Gmres])
def test_an_unconverged_solve_raises(space, laplacian, method):
    b, u = space.device.upload(np.ones(space.size)), space.device.zeros(space.size)
    solver = method(laplacian, [0])
    with pytest.raises(kiln.SolveError, match="iteration_limit after 2") as caught:
        solver.solve(b, u, max_iterations=2)
    assert not caught.value.result
    assert caught.value.result.iterations == 2
    assert u.numpy().any()


def test_newton_raises_short_of_the_root(space):
    residual = cube_residual(space)
    with pytest.raises(kiln.SolveError) as caught:
        kiln.Newton(residual).solve(space.device.upload(np.ones(space.size)), max_iterations=1)
    assert caught.value.result.status == kiln.NewtonStatus.iteration_limit
    with pytest.raises(kiln.InputError, match="not linear"):
        residual.diagonal()


def test_threads_share_newtons_method(space):
    newton = kiln.Newton(cube_residual(space), direct=True)

    def root_from(start):
        u = space.device.upload(np.full(space.size, start))
        newton.solve(u)
        return u.numpy()

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_allclose(list(pool.map(root_from, np.linspace(1, 4, 16))), 2)


def test_swapped_fields_are_refused(space):
    function = kiln.PointFunction(SCALED_MASS, "mass", context_type="double", context=1)
    u = kiln.value(space)
    with pytest.raises(kiln.CompileError, match=r"entry 3 of input 1 of 'mass' \(the weight\)"):
        kiln.Operator(function, [u, kiln.weight(), kiln.gradient(space.geometry())], [u])


def test_a_space_takes_its_own_geometry(space):
    with pytest.raises(kiln.InputError, match="other faces"):
        kiln.load(space.on_faces("xmin")[0], space.on_faces("xmax")[1], "x")
    other = kiln.Space(space.device, kiln.Mesh.open("box:2x3"), order=2)
    with pytest.raises(kiln.InputError, match="another mesh"):
        kiln.helmholtz(space, other.geometry())
    with pytest.raises(kiln.InputError, match="a part of a sum lies on another mesh"):
        kiln.helmholtz(space, space.geometry()) + kiln.helmholtz(other, other.geometry())


def test_a_vector_has_a_row_for_each_node():
    space = kiln.Space(kiln.Device("cpu"), kiln.Mesh.open("box:3x2"), order=2, components=2)
    mass = kiln.helmholtz(space, space.geometry(), 0.0, 1.0)
    good = space.nodes() + [0, 10]
    by_columns, by_components = np.asfortranarray(good), good.T.copy()
    solver = kiln.ConjugateGradient(mass, preconditioner="none")
    for bad, words in [(by_columns, "by rows"), (by_components, r"shape \(2, 35\)")]:
        for call, *arguments in [
            (mass.apply, bad, good),
            (mass.apply, good, bad),
            (mass.linearize, bad),
            (kiln.Function, space, bad),
            (solver.solve, bad, good),
            (solver.solve, good, bad),
        ]:
            with pytest.raises(kiln.InputError, match=words):
                call(*arguments)
    with pytest.raises(kiln.InputError, match="shape"):
        mass @ by_components
    np.testing.assert_allclose((mass @ by_columns).reshape(-1, 2).sum(0), [0.5, 10.5])


def test_scipy_takes_an_operator(space, laplacian):
    linalg = pytest.importorskip("scipy.sparse.linalg")
    b = laplacian @ np.random.default_rng(1).random(space.size)
    u, failed = linalg.cg(linalg.aslinearoperator(laplacian), b, rtol=1e-10)
    assert not failed
    matrix = laplacian.assemble()
    np.testing.assert_allclose(matrix @ u, b, atol=1e-8)
    np.testing.assert_allclose(matrix.diagonal(), laplacian.diagonal())


def test_a_signal_ends_a_solve(device):
    space = kiln.Space(device, kiln.Mesh.open("box:400x400"), order=2)
    solver = kiln.ConjugateGradient(kiln.helmholtz(space, space.geometry()), [0])
    b, u = device.upload(np.ones(space.size)), device.zeros(space.size)
    with pytest.raises(kiln.SolveError):
        solver.solve(b, u, max_iterations=1)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    with pytest.raises(KeyboardInterrupt):
        solver.solve(b, u, rtol=1e-300)


def test_meshes_come_from_arrays():
    mesh = kiln.Mesh([[0, 0], [2, 0], [0, 1], [2, 1]], [[0, 1, 2, 3]]).refined()
    assert mesh.elements.shape == (4, 4)
    assert mesh.coordinates.max(axis=0).tolist() == [2, 1]
    with pytest.raises(kiln.InputError, match="x fastest"):
        kiln.Mesh([[0, 0], [2, 0], [2, 1], [0, 1]], [[0, 1, 2, 3]])
    with pytest.raises(kiln.InputError, match="3 nodes"):
        kiln.Mesh([[0, 0], [2, 0], [0, 1]], [[0, 1, 2]])
    with pytest.raises(kiln.InputError, match="does not fit int32"):
        kiln.Mesh([[0, 0], [2, 0], [0, 1]], [[0, 1, 2, 1 << 32]])
