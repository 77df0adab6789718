"""Spaces, functions, constants, and assembled forms."""

import gc
import math
import weakref
from xml.etree import ElementTree

import kiln
import kiln.fe as fe
import numpy as np
import pytest
import scipy.sparse.linalg
import ufl
from pytest import approx
from ufl import div, dot, dx, grad


@pytest.fixture(scope="module")
def mesh():
    return fe.box(3, 2)  # 12 vertices, 23 edges and 12 triangles.


@pytest.mark.parametrize(
    ("element", "size"),
    [
        (("CG", 2), 35),
        (("P", 1, (2, 2)), 48),
        (("Discontinuous Lagrange", 1), 36),
        (("N1E", 1), 23),
        (("RT", 2), 70),
        ([("Lagrange", 2, (2,)), ("Lagrange", 1)], 82),
    ],
)
def test_a_space_counts_its_unknowns(mesh, element, size):
    assert fe.FunctionSpace(mesh, element).size == size


@pytest.mark.parametrize(
    ("element", "words"),
    [
        (("BDM", 1), "lacks the element family 'BDM'"),
        (("Lagrange", 1, 2), "shape a tuple"),
        (("DG", 0, (2, 2), True), "symmetric"),
        ("Lagrange", "family, degree"),
        ([[("P", 1), ("P", 1)], ("P", 1)], "flat list"),
    ],
)
def test_a_wrong_element_is_named(mesh, element, words):
    with pytest.raises(kiln.InputError, match=words):
        fe.FunctionSpace(mesh, element)


@pytest.mark.parametrize("element", [("Lagrange", 1, (2,)), ("N1curl", 2), ("RT", 2)])
def test_interpolation_keeps_a_linear_field(device, mesh, element):
    u = fe.Function(fe.FunctionSpace(mesh, element, device=device))
    x = ufl.SpatialCoordinate(mesh)
    for value in (lambda x: (x[0] + 2 * x[1], 3), ufl.as_vector((x[0] + 2 * x[1], 3))):
        assert u.assign(0).interpolate(value).at((0.1, 0.7)) == approx([1.5, 3])
    assert u.at([(0, 0), (1, 1), (1, 0)]) == approx(np.array([[0, 3], [3, 3], [1, 3]]))
    with pytest.raises(kiln.InputError, match=r"shape \(2, "):
        u.interpolate(lambda x: x[0])
    with pytest.raises(kiln.InputError, match="outside"):
        u.at((2, 2))


def test_an_expression_is_called_at_a_point_and_is_no_number(mesh):
    u = fe.Function(fe.FunctionSpace(mesh, ("Lagrange", 2, (2,))))
    u.interpolate(lambda x: (x[0] ** 2, x[0] * x[1]))
    c = fe.Constant(mesh, (3, 5))
    assert u((0.5, 0.2)) == approx([0.25, 0.1])
    assert (c[1] * div(u) + u[1])((0.5, 0.2)) == approx(7.6)
    assert float(c[0] * c[1]) == 15
    with pytest.raises(TypeError):
        float(u[0])


def test_what_has_no_value_is_no_number_at_once(mesh):
    v = ufl.TestFunction(fe.FunctionSpace(mesh, ("Lagrange", 1)))
    with pytest.raises(TypeError, match=r"test or trial function.*ufl\.exp"):
        math.exp(1 + 2 * v)
    with pytest.raises(TypeError, match="FacetNormal"):
        float(ufl.FacetNormal(mesh)[0])
    with pytest.raises(TypeError, match="CellDiameter"):
        ufl.CellDiameter(mesh)((0.5, 0.5))
    assert (2 * v)((0.5, 0.5), {v: 3}) == 6


def test_parts_share_their_values_and_copies_do_not(device, mesh):
    W = fe.FunctionSpace(mesh, [("Lagrange", 2, (2,)), ("DG", 0)], device=device)
    w = fe.Function(W).interpolate((1, 2, 3))
    velocity, pressure = w.split()
    before = velocity.copy()
    velocity.sub(1).interpolate(lambda x: x[0])
    pressure.assign(np.full(12, 4.0))
    assert w.at((0.25, 0.6)) == approx([1, 0.25, 4])
    assert before.at((0.25, 0.6)) == approx([1, 2])
    V, entries = W.sub(0).collapse()
    assert before.function_space == V
    assert w.numpy()[entries].tolist() == velocity.numpy().tolist()
    assert before.assign(2 * velocity - before).at((0.25, 0.6)) == approx([1, -1.5])
    with pytest.raises(kiln.InputError, match="70 entries"):
        before.assign(np.zeros(3))


def test_values_pass_by_dlpack(mesh):
    V = fe.FunctionSpace(mesh, ("Lagrange", 1), device="cpu")
    array = np.ones(V.size)
    u = fe.Function(V, array)
    array *= 2
    assert u.at((0.5, 0.5)) == approx(2)
    assert np.shares_memory(np.from_dlpack(u), array)


def test_an_assembler_follows_its_constants(device, mesh):
    v = ufl.TestFunction(fe.FunctionSpace(mesh, ("Lagrange", 1), device=device))
    c = fe.Constant(mesh, (1, 2))
    load = fe.Assembler(dot(c, c) * v * dx)
    assert load().numpy().sum() == approx(5)
    c.value = (3, 4)
    assert load().numpy().sum() == approx(25)
    c.value[0] = 1
    assert load().numpy().sum() == approx(17)
    with pytest.raises(kiln.InputError, match="shape"):
        c.value = (1, 2, 3)


def test_an_operator_gives_its_parts(device, mesh):
    W = fe.FunctionSpace(mesh, [("Lagrange", 2, (2,)), ("Lagrange", 1)], device=device)
    (u, p), (v, q) = ufl.TrialFunctions(W), ufl.TestFunctions(W)
    c, x = fe.Constant(mesh, 1), ufl.SpatialCoordinate(mesh)
    A = fe.assemble((dot(u, v) + c * div(u) * q + dot(grad(p), grad(q))) * dx)
    w = fe.Function(W).interpolate((x[0] ** 2, 0, x[1]))
    assert (A @ w).dot(w) == approx(1 / 5 + 1 / 2 + 1)
    assert (A.block(1, 0) @ w.sub(0)).dot(w.sub(1)) == approx(1 / 2)
    assert not A.is_symmetric and A.block(0, 0).is_symmetric
    dense, r = A.sparse().toarray(), np.random.default_rng(1).random(W.size)
    assert A @ r == approx(dense @ r)
    assert scipy.sparse.linalg.aslinearoperator(A).T @ r == approx(dense.T @ r)
    assert A.diagonal().numpy() == approx(dense.diagonal())
    assert "bytes" in A.explain()
    c.value = 3
    A.update()
    y = fe.Vector(W)
    A.T.apply(w, y)
    assert y.dot(w) == approx(1 / 5 + 3 / 2 + 1)
    with pytest.raises(kiln.InputError, match="expected values in the space"):
        A @ w.sub(0)


def test_device_memory_does_not_wait_for_the_collector(mesh):
    V = fe.FunctionSpace(mesh, ("Lagrange", 1))
    gc.disable()
    try:
        u, v = fe.Function(V), ufl.TestFunction(V)
        fe.assemble(ufl.derivative(u**2 * dx, u))
        fe.solve((u - 1) * v * dx == 0, fe.Dirichlet(V, u + 1), unknown=u)
        seen = weakref.ref(u)
        del u
        assert seen() is None
    finally:
        gc.enable()


def test_files(mesh, tmp_path):
    V = fe.FunctionSpace(mesh, ("Lagrange", 2))
    u = fe.Function(V, name="T").interpolate(lambda x: x[0] * x[1])
    path = fe.write(tmp_path / "u.vtu", u, {"heat flux": -grad(u)}, path=u**2)
    names = {array.get("Name") for array in ElementTree.parse(path).iter("DataArray")}
    assert {"T", "heat flux", "path"} <= names
    with pytest.raises(kiln.InputError, match="xdmf"):
        fe.write(tmp_path / "u.xdmf", u)
    series = fe.Series(tmp_path / "u.pvd")
    for time in (0, 0.5):
        series.write(time, u)
    steps = list(ElementTree.parse(tmp_path / "u.pvd").iter("DataSet"))
    assert [float(step.get("timestep")) for step in steps] == [0, 0.5]
    u.save(tmp_path / "u.kiln")
    assert fe.Function(V).load(tmp_path / "u.kiln").at((0.3, 0.5)) == approx(0.15)
