"""UFL's vocabulary, against exact integrals and against UFL's own evaluation and derivatives."""

import math
import random
import sys

import kiln
import kiln.fe as fe
import numpy as np
import pytest
import scipy.special
import ufl
from pytest import approx
from ufl import as_vector, dot, dS, ds, dx, grad, inner
from ufl.algorithms import expand_derivatives


@pytest.fixture(scope="module")
def square():
    return fe.box(3, 2)


@pytest.fixture(scope="module")
def cube():
    return fe.box(1, 2, 1)


@pytest.mark.parametrize(
    ("counts", "cell"),
    [
        ((3,), "interval"),
        ((2, 3), "triangle"),
        ((2, 3), "quadrilateral"),
        ((2, 1, 2), "tetrahedron"),
        ((2, 1, 2), "hexahedron"),
        ((2, 1, 2), "prism"),
    ],
)
def test_each_measure_on_each_cell(device, counts, cell):
    mesh = fe.box(*counts, cell=cell)
    x, n = ufl.SpatialCoordinate(mesh), ufl.FacetNormal(mesh)
    V = fe.FunctionSpace(mesh, ("Lagrange", 2), device=device)
    f = fe.Function(V).interpolate(x[0] ** 2)
    assert fe.assemble(inner(grad(f), grad(f)) * dx) == approx(4 / 3)
    assert fe.assemble(f * dot(x, n) * ds) == approx((len(counts) + 2) / 3)
    assert fe.assemble(f * ds(mesh.group("xmax"))) == approx(1)
    step = fe.Function(fe.FunctionSpace(mesh, ("DG", 0), device=device))
    step.interpolate(lambda x: 3.0 * (x[0] > 1 / counts[0]))
    assert fe.assemble(ufl.jump(step, n)[0] * dS) == approx(-3)


def random_expression(generator, x, depth):
    """A smooth scalar of the coordinates in three dimensions."""
    i, j, k = ufl.indices(3)

    def scalar(n):
        if n == 0:
            return generator.uniform(0.2, 1) * x[generator.randrange(3)] + generator.random()
        return generator.choice(
            [
                lambda: scalar(n - 1) * scalar(n - 1),
                lambda: ufl.sin(scalar(n - 1)) - ufl.atan(scalar(n - 1)),
                lambda: ufl.sqrt(1 + scalar(n - 1) ** 2) / ufl.cosh(ufl.tanh(scalar(n - 1))),
                lambda: ufl.conditional(ufl.And(x[0] < 0.5, x[1] > 0.1), scalar(n - 1), 2),
                lambda: ufl.max_value(scalar(n - 1), ufl.min_value(scalar(n - 1), 0.7)),
                lambda: vector(n - 1)[i] * matrix(n - 1)[i, j] * x[j],
                lambda: ufl.det(matrix(n - 1)) + ufl.tr(matrix(n - 1)),
                lambda: inner(matrix(n - 1), matrix(n - 1).T),
                lambda: ufl.div(vector(n - 1)),
            ]
        )()

    def vector(n):
        if n == 0:
            return as_vector([scalar(0) for _ in range(3)])
        return generator.choice(
            [
                lambda: grad(scalar(n - 1)) + x,
                lambda: ufl.curl(vector(n - 1)) + ufl.nabla_div(matrix(n - 1)) + x,
                lambda: ufl.cross(x, vector(n - 1)),
                lambda: matrix(n - 1)[1, :] + matrix(n - 1) * x,
                lambda: as_vector(ufl.PermutationSymbol(3)[i, j, k] * matrix(n - 1)[k, j], i) + x,
            ]
        )()

    def matrix(n):
        if n == 0:
            return ufl.outer(vector(0), vector(0)) + ufl.Identity(3)
        return generator.choice(
            [
                lambda: ufl.nabla_grad(vector(n - 1)) + matrix(0),
                lambda: ufl.dev(matrix(n - 1)) + ufl.skew(ufl.inv(matrix(0))),
                lambda: ufl.sym(ufl.cofac(matrix(n - 1))),
                lambda: ufl.as_tensor(matrix(n - 1)[i, k] * matrix(0)[k, j], (j, i)),
            ]
        )()

    return scalar(depth)


@pytest.mark.parametrize("seed", range(30))
def test_random_expressions_have_the_values_that_ufl_gives(cube, seed):
    generator = random.Random(seed)
    value = random_expression(generator, ufl.SpatialCoordinate(cube), 2)
    point = tuple(generator.random() for _ in range(3))
    assert fe.probe(value, point) == approx(value(point), rel=1e-10)


@pytest.mark.parametrize("seed", range(10))
def test_derivatives_are_those_that_ufl_expands(cube, seed):
    x = ufl.SpatialCoordinate(cube)
    V = fe.FunctionSpace(cube, ("Lagrange", 2, (3,)))
    w, h = fe.Function(V).interpolate(x * x[1] + x), fe.Function(V).interpolate(x[0] * x)
    value = random_expression(random.Random(seed), w, 2)
    second = ufl.derivative(ufl.derivative(value, w, h), w, w)
    point = (0.3, 0.6, 0.2)
    assert fe.probe(second + x[0], point) == approx(
        fe.probe(expand_derivatives(second) + x[0], point)
    )


def test_a_stress_is_the_derivative_of_its_energy(cube):
    stretch = np.array([[1.1, 0.2, 0], [0, 0.9, 0.1], [0.3, 0, 1.2]])
    F = ufl.variable(grad(ufl.as_matrix(stretch.tolist()) * ufl.SpatialCoordinate(cube)))
    stress = ufl.diff(ufl.tr(F.T * F) / 2 - ufl.ln(ufl.det(F)), F)
    assert fe.probe(stress, (0.5, 0.5, 0.5)) == approx(stretch - np.linalg.inv(stretch).T)


def test_derivatives_by_fields_functions_and_coordinates(square):
    x = ufl.SpatialCoordinate(square)
    w = fe.Function(fe.FunctionSpace(square, [("P", 2), ("DG", 1)])).interpolate(x)
    a, b = ufl.split(w)
    energy = a**2 * b**3 * dx
    assert fe.assemble(ufl.derivative(energy, b, x[0])) == approx(3 / 4 / 3)
    assert fe.assemble(ufl.derivative(energy, w)).dot(w) == approx(5 / 12)
    hessian = fe.assemble(-2 * ufl.derivative(ufl.derivative(energy, w), w))
    assert (hessian @ w).dot(w) == approx(-2 * 20 / 12)

    assert fe.assemble(ufl.derivative(w.sub(0) ** 2 * dx, w.sub(0))).dot(w) == approx(2 / 3)

    f, g = (w.sub(i).copy() for i in range(2))
    assert fe.assemble(ufl.derivative(f**2 * g**3 * dx, [f, g])).dot(w) == approx(5 / 12)
    assert fe.assemble(ufl.diff(f**3, f) * dx) == approx(1)
    assert fe.assemble(ufl.derivative(g**2 * dx, f, x[0], {g: 3 * f})) == approx(1)
    # Under x -> (1 + t) x, functions keep their values and the area grows as (1 + t)^2.
    assert fe.assemble(ufl.derivative(f * x[1] * dx, x, x)) == approx(3 / 4)


def test_the_algebra_of_forms(square):
    x = ufl.SpatialCoordinate(square)
    V = fe.FunctionSpace(square, ("Lagrange", 2))
    u, v = ufl.TrialFunction(V), ufl.TestFunction(V)
    f, g = fe.Function(V).interpolate(x[0] ** 2), fe.Function(V).interpolate(x[1])
    a, L = ufl.system((u - f).dx(0) * v * dx)
    assert fe.assemble(L).dot(g) == approx(1 / 2)
    assert fe.assemble(ufl.action(a, f)).dot(g) == approx(1 / 2)
    assert fe.assemble(ufl.action(ufl.adjoint(a), g)).dot(f) == approx(1 / 2)
    assert fe.assemble(ufl.replace(L, {f: f * g})).dot(g) == approx(1 / 3)


def test_a_form_that_vanishes_keeps_its_arguments(square):
    V = fe.FunctionSpace(square, ("Lagrange", 1))
    u, v, f = ufl.TrialFunction(V), ufl.TestFunction(V), fe.Function(V)
    for form in (fe.Constant(square, 0) * v * dx, ufl.derivative(1 * dx(square), f)):
        assert fe.assemble(form).numpy().tolist() == [0] * 12
    assert fe.assemble(ufl.derivative(v * dx, f)).sparse().toarray().tolist() == [[0] * 12] * 12
    a = dot(grad(u), grad(v)) * dx
    for load in (0, 0 * v * dx(square), ufl.rhs(a), ufl.ZeroBaseForm((v,))):
        assert fe.solve(a == load, fe.Dirichlet(V, 2)).numpy() == approx(2)


def test_geometric_quantities():
    mesh = fe.Mesh([(0, 0), (4, 0), (0, 3)], [(0, 1, 2)])
    for quantity, value in [
        (ufl.CellVolume, 6),
        (ufl.CellDiameter, 5),
        (ufl.Circumradius, 2.5),
        (ufl.MinCellEdgeLength, 3),
        (ufl.MaxCellEdgeLength, 5),
    ]:
        assert fe.assemble(quantity(mesh) * dx) == approx(6 * value)
    assert fe.assemble(ufl.FacetArea(mesh) * ds) == approx(9 + 16 + 25)


def test_a_measure_names_its_groups_and_its_rule():
    mesh = fe.box(1, 1, cell="quadrilateral")
    x = ufl.SpatialCoordinate(mesh)
    assert fe.assemble(x[0] * ds((mesh.group("xmax"), mesh.group("ymin")))) == approx(1.5)
    assert fe.assemble(1 * ds(7, domain=mesh, subdomain_data={7: "ymax"})) == approx(1)
    assert fe.assemble(x[0] ** 2 * dx(degree=1)) == approx(1 / 4)
    assert fe.assemble(x[0] ** 2 * dx(degree=1, scheme="GLL")) == approx(1 / 2)
    simpson = {"quadrature_degree": 3, "quadrature_scheme": "lobatto"}
    assert fe.assemble(x[0] ** 4 * dx(metadata=simpson)) == approx(5 / 24)


def test_special_functions(square):
    t = 3 * ufl.SpatialCoordinate(square)[0]
    for value, expected in [
        (ufl.erf(t), math.erf(0.9)),
        (ufl.atan2(t, -2), math.atan2(0.9, -2)),
        (ufl.bessel_J(0, t), scipy.special.j0(0.9)),
        (ufl.bessel_J(1, t).dx(0), 3 * scipy.special.jvp(1, 0.9)),
        (ufl.bessel_J(4, t).dx(0).dx(0), 9 * scipy.special.jvp(4, 0.9, 2)),
        (ufl.bessel_Y(0, t).dx(0).dx(0), 9 * scipy.special.yvp(0, 0.9, 2)),
        (ufl.sign(-t) + abs(-t) + ufl.real(ufl.conj(t)) + ufl.imag(t), 0.8),
    ]:
        assert fe.probe(value, (0.3, 0.5)) == approx(expected)


def test_cost_follows_the_graph_and_not_its_tree_or_its_depth(square):
    value, expected = ufl.SpatialCoordinate(square)[0], 0.3
    for _ in range(sys.getrecursionlimit()):
        value, expected = ufl.sin(value) * ufl.cos(value), math.sin(expected) * math.cos(expected)
    assert fe.probe(value, (0.3, 0.5)) == approx(expected)
    assert fe.assemble(value * ds(square.group("xmin"), degree=1)) == 0


@pytest.mark.parametrize(
    ("form", "words"),
    [
        (lambda m, u, v: ufl.cell_avg(v) * dx, "lacks UFL's CellAvg"),
        (lambda m, u, v: ufl.Jacobian(m)[0, 0] * dx, "lacks UFL's Jacobian"),
        (lambda m, u, v: ufl.bessel_K(1, ufl.CellVolume(m)) * dx, "lacks UFL's BesselK"),
        (lambda m, u, v: ufl.bessel_J(0.5, ufl.CellVolume(m)) * dx, "plain integer"),
        (lambda m, u, v: v * ufl.dP, "lacks the measure dP"),
        (lambda m, u, v: 1j * v * dx, "real"),
        (lambda m, u, v: v * dx(scheme="custom"), "scheme 'custom'"),
        (lambda m, u, v: v * dx(metadata={"quadrature_deg": 2}), "metadata 'quadrature_deg'"),
        (lambda m, u, v: ufl.Constant(m) * v * dx, "no values"),
        (lambda m, u, v: v * v * dx, "not linear in its test function"),
        (lambda m, u, v: (u + 1) * v * dx, "lhs and rhs"),
        (lambda m, u, v: v * ds(9), "xmin"),
        (lambda m, u, v: u * v, "needs a measure"),
    ],
)
def test_a_fault_in_a_form_is_named(square, form, words):
    V = fe.FunctionSpace(square, ("Lagrange", 1))
    with pytest.raises(kiln.InputError, match=words):
        fe.assemble(form(square, ufl.TrialFunction(V), ufl.TestFunction(V)))
