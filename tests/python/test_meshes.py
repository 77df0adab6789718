from pathlib import Path
from types import SimpleNamespace

import kiln
import kiln.fe as fe
import numpy as np
import pytest
import ufl
from pytest import approx
from ufl import dot, ds, dx, grad

PIPE = Path(__file__).parents[2] / "examples/meshes/pipe.msh"
POINTS = [(0, 0), (1, 0), (1, 1), (0, 1), (3, 0)]
HOUSE = {"quad": [(0, 1, 2, 3)], "triangle": [(1, 4, 2)]}


def size(mesh, measure):
    return fe.assemble(1 * measure(domain=mesh))


def test_a_mixed_mesh_from_arrays_has_its_groups():
    groups = {"floor": [(0, 1), (1, 4)], "ramp": [(1, 4, 2)], 5: [(3, 0)], "tip": [(4,)]}
    mesh = fe.Mesh(POINTS, HOUSE, groups)
    assert sorted(mesh.cell_types) == ["quadrilateral", "triangle"]
    assert size(mesh, dx) == approx(2)
    assert size(mesh, dx(mesh.group("ramp"))) == approx(1)
    assert size(mesh.refined(), ds(mesh.group("floor"))) == approx(3)
    assert size(mesh, ds(5)) == approx(1)
    assert mesh.split().cell_types == ["quadrilateral"]
    V = fe.FunctionSpace(mesh, ("Lagrange", 2))
    a = dot(grad(ufl.TrialFunction(V)), grad(ufl.TestFunction(V))) * dx
    assert fe.solve(a == 0, fe.Dirichlet(V, 7, "tip")).numpy() == approx(7)


def like_meshio(**members):
    """The house, with the members that a mesh of meshio has."""
    blocks = {**HOUSE, "line": [(0, 1), (1, 4), (3, 0)]}
    cells = [SimpleNamespace(type=name, data=np.array(rows)) for name, rows in blocks.items()]
    empty = {"cell_data": {}, "field_data": {}, "cell_sets": {}, "point_sets": {}}
    return SimpleNamespace(points=np.pad(POINTS, ((0, 0), (0, 1))), cells=cells, **empty | members)


@pytest.fixture(scope="module")
def tagged():
    """The cells "hall" and the faces "floor" both have the number 1."""
    names = {"hall": np.array([1, 2]), "floor": np.array([1, 1]), "wall": np.array([2, 1])}
    tags = {"gmsh:physical": [[1], [3], [1, 1, 2]]}
    return fe.Mesh(like_meshio(cell_data=tags, field_data=names))


def test_meshio_gives_tags_names_and_sets(tagged):
    assert tagged.geometric_dimension == 2
    assert size(tagged, ds(tagged.group("floor"))) == size(tagged, ds(1)) == approx(3)
    assert size(tagged, dx(tagged.group("hall"))) == size(tagged, dx(3)) == approx(1)
    sets = {"cell_sets": {"ramp": [[], [0], None]}, "point_sets": {"roof": [3, 2, 4], "tip": [4]}}
    mesh = fe.Mesh(like_meshio(**sets))
    assert size(mesh, dx(mesh.group("ramp"))) == approx(1)
    assert size(mesh, ds(mesh.group("roof"))) == approx(1 + 5**0.5)
    assert [dimension for dimension, _, name in mesh.groups if name == "tip"] == [0]


def test_a_group_is_never_another_of_its_number(tagged):
    with pytest.raises(kiln.InputError, match="'hall' is a group of cells, but is used for faces"):
        size(tagged, ds(tagged.group("hall")))
    with pytest.raises(kiln.InputError, match="'floor' is a group of faces"):
        fe.by_material(tagged, {tagged.group("floor"): 1}, otherwise=0)
    with pytest.raises(kiln.InputError, match="floor"):
        tagged.group("cellar")


def test_a_file_has_its_materials():
    mesh = fe.read_mesh(PIPE)
    steel, foam = (size(mesh, dx(mesh.group(name))) for name in ("steel", "foam"))
    assert size(mesh, dx) == approx(steel + foam)
    numbers = fe.by_material(mesh, {"steel": 45, "foam": 0.04})
    assert fe.assemble(numbers * dx) == approx(45 * steel + 0.04 * foam)
    u = fe.Function(fe.FunctionSpace(mesh, ("Lagrange", 1))).assign(3)
    law = fe.by_material(mesh, {"steel": u**2}, otherwise=fe.Constant(mesh, 2) * u)
    assert fe.assemble(law * dx) == approx(9 * steel + 6 * foam)
    assert fe.assemble(ufl.action(ufl.derivative(law * dx, u), u)) == approx(18 * steel + 6 * foam)
    with pytest.raises(kiln.InputError):
        fe.by_material(mesh, {"steel": 45})


def test_a_name_that_is_not_utf8_leaves_the_groups_usable(tmp_path):
    path = tmp_path / "tuyau é.msh"
    path.write_text(PIPE.read_text().replace("inside", "intérieur"), encoding="latin1")
    mesh = fe.read_mesh(path)
    assert size(mesh, ds(1)) == approx(2 * np.pi, rel=1e-4)
    assert size(mesh, ds(mesh.group("outside"))) == approx(4 * np.pi, rel=1e-4)


def test_a_predicate_chooses_a_region():
    mesh = fe.box(4, 2)
    left = mesh.region(lambda x: x[0] < 0.26)
    assert size(mesh, dx(left)) == approx(1 / 4)
    assert size(mesh, ds(mesh.boundary(lambda x: x[0] < 0.26))) == approx(1.5)
    assert size(mesh, ufl.dS(mesh.region(lambda x: np.isclose(x[0], 0.5), 1))) == approx(1)
    with pytest.raises(kiln.InputError, match="dimension 2"):
        size(mesh, ds(left))
    with pytest.raises(kiln.InputError, match="another mesh"):
        size(mesh.refined(), dx(left))
    with pytest.raises(kiln.InputError, match="chooses nothing"):
        mesh.boundary(lambda x: x[0] > 2)


def fixed_nodes(space, where):
    """The coordinates, as rows, of all nodes, and whether a condition holds at each."""
    x = [fe.Function(space).interpolate(each).numpy() for each in ufl.SpatialCoordinate(space.mesh)]
    return np.array(x), fe.Dirichlet(space, 1, where).set(fe.Function(space)).numpy() == 1


@pytest.mark.parametrize("counts", [(4,), (4, 4), (4, 4, 4)])
def test_a_condition_holds_at_all_that_its_predicate_passes(counts):
    space = fe.FunctionSpace(fe.box(*counts), ("Lagrange", 2))
    last = len(counts) - 1

    def at(axis, value):
        return lambda x: np.isclose(x[min(axis, last)], value)

    def point(x):
        return at(0, 0.75)(x) & (last == 0 or at(1, 0.25)(x)) & (last < 2 or at(2, 0.75)(x))

    def wire(x):
        return at(0, 0.5)(x) & at(1, 0.5)(x)

    for parts in [
        (at(0, 0), point),
        (at(0, 0), at(1, 0)),
        (at(0, 0), at(0, 0.5)),
        (at(0, 0), at(0, 1), wire),
        (at(0, 0.5), point),
        (wire, point),
        *([(at(0, 0), at(1, 0), at(0, 0.5), at(1, 1))] if last == 1 else []),
    ]:

        def where(x, parts=parts):
            return np.any([part(x) for part in parts], axis=0)

        x, is_fixed = fixed_nodes(space, where)
        assert is_fixed.tolist() == where(x).tolist()


@pytest.mark.parametrize(("counts", "cell"), [((3, 3), "triangle"), ((3, 3, 3), "hexahedron")])
def test_a_predicate_takes_the_flat_faces_of_a_curved_wall(counts, cell):
    mesh = fe.box(*counts, cell=cell).moved(
        lambda x: ((1 + x[0]) * np.cos(x[1]), (1 + x[0]) * np.sin(x[1]), x[2])
    )
    space = fe.FunctionSpace(mesh, ("Lagrange", 3))

    def walls(x):
        return np.isclose(np.hypot(x[0], x[1]), 2) | np.isclose(x[1], 0) | np.isclose(x[2], 1)

    groups = ["xmax", "ymin", "zmax"][: len(counts)]
    assert fixed_nodes(space, walls)[1].tolist() == fixed_nodes(space, groups)[1].tolist()


def test_a_predicate_leaves_a_face_of_the_lid_whose_corners_are_on_the_walls_rim():
    # A cone over an octagon, whose base has the ear (0, 1, 2) and then a fan.
    angles = np.arange(8) * np.pi / 4
    rim = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    points = np.vstack([rim, [(0, 0, 0), (0, 0, 2)]])
    base = [(0, 1, 2), (0, 2, 8), *[(i, (i + 1) % 8, 8) for i in range(2, 8)]]
    mesh = fe.Mesh(points, {"tetrahedron": [(*face, 9) for face in base]})
    space = fe.FunctionSpace(mesh, ("Lagrange", 3))
    x, is_fixed = fixed_nodes(space, lambda x: np.isclose(np.hypot(x[0], x[1]), 1 - x[2] / 2))
    facing = angles + np.pi / 8
    reach = np.max(np.outer(np.cos(facing), x[0]) + np.outer(np.sin(facing), x[1]), axis=0)
    assert is_fixed.tolist() == np.isclose(reach, np.cos(np.pi / 8) * (1 - x[2] / 2)).tolist()


def test_a_predicate_that_may_mean_two_things_is_refused():
    mesh = fe.box(4, 4)
    space = fe.FunctionSpace(mesh, ("Lagrange", 2, (2,)))

    def at(x, *points):
        return np.any([np.isclose(x[0], a) & np.isclose(x[1], b) for a, b in points], axis=0)

    with pytest.raises(kiln.InputError, match=r"whole cells.*mesh\.boundary"):
        fe.Dirichlet(space, 0, lambda x: x[0] < 0.3)
    with pytest.raises(kiln.InputError, match=r"centres.*mesh\.region\(predicate, 1\)"):
        fe.Dirichlet(space, 0, lambda x: at(x, (0.5, 0.5), (0.75, 0.5)))
    with pytest.raises(kiln.InputError, match="centres"):
        fe.Dirichlet(space, 0, lambda x: np.isclose(x[0], 0) | np.isclose(x[0], 0.25))
    with pytest.raises(kiln.InputError, match="no outward normal"):
        fe.Dirichlet.normal(space, 0, lambda x: np.isclose(x[0], 0) | at(x, (0.5, 0.5)))
    fe.Dirichlet.normal(space, 0, lambda x: np.isclose(x[0] * x[1], 0))


@pytest.mark.parametrize(
    ("corners", "dimension"),
    [
        ([(0, 0, 5), (1, 0, 5), (0, 2, 5)], 2),
        ([(0, 5, 0), (1, 5, 0), (0, 5, 2)], 3),
        ([(5, 0, 0), (5, 0, 1), (5, 2, 0)], 3),
        ([(0, 0, 2), (3, 0, 6), (0, 1, 2)], 3),
        ([(0, 2, 3), (4, 2, 3)], 1),
        ([(1, 0, 3), (1, 4, 3)], 2),
        ([(1, 2, 4), (1, 2, 0)], 3),
    ],
)
def test_a_position_is_the_files_however_it_is_named(corners, dimension):
    corners = np.array(corners, dtype=float)
    shape = "triangle" if len(corners) == 3 else "line"
    mesh = fe.Mesh(corners, {shape: [range(len(corners))]}).refined()
    x, centre = ufl.SpatialCoordinate(mesh), corners.mean(axis=0, keepdims=True)
    assert x.ufl_shape == (dimension,)
    assert fe.probe(x, centre) == approx(centre[:, :dimension])
    u = fe.Function(fe.FunctionSpace(mesh, ("Lagrange", 1, (3,)))).interpolate(lambda x: x)
    assert u.at(centre) == approx(centre)
    assert u.at(centre[:, :dimension]) == approx(centre)
    if dimension > 1:
        with pytest.raises(kiln.InputError, match=f"{dimension} coordinates"):
            u.at(centre[:, : dimension - 1])
    pin = fe.Dirichlet(u.function_space, 99, lambda x: np.isclose(x.T, corners[1]).all(axis=1))
    assert pin.set(u).at(corners[1:2]) == approx(99)
    assert fe.probe(ufl.SpatialCoordinate(mesh.moved(2 * x)), 2 * centre) == approx(
        2 * centre[:, :dimension]
    )
    if (dimension, shape) == (3, "triangle"):
        normal = np.cross(*(corners[1:] - corners[0]))
        assert fe.probe(ufl.CellNormal(mesh), centre[0]) == approx(normal / np.linalg.norm(normal))


def test_a_mesh_moves_and_bends():
    mesh = fe.box(2, 2).quadratic().moved(lambda x: (2 * x[0], x[1] + x[1] * x[0]))
    assert size(mesh, dx) == approx(3)
    assert size(mesh, ds(mesh.group("xmax"))) == approx(2)
    with pytest.raises(ZeroDivisionError):
        mesh.moved(lambda x: 1 / 0)
    with pytest.raises(kiln.InputError, match="one z throughout"):
        mesh.moved(lambda x: (x[0], x[1], x[0] ** 2))


def test_a_periodic_pair_shares_its_unknowns():
    mesh = fe.box(3, 2).periodic("xmin", "xmax")
    assert fe.FunctionSpace(mesh, ("Lagrange", 1)).size == 9
    assert fe.FunctionSpace(mesh, ("Lagrange", 1), periodic=False).size == 12
    turned = fe.box(2, 2, cell="quad").periodic("ymin", "xmin", lambda x: (-x[1], x[0]))
    assert fe.FunctionSpace(turned, ("Lagrange", 1)).size == 7


def test_point_functions_work_on_simplices_and_on_their_split(device):
    whole = kiln.Mesh.open(PIPE)
    for mesh in (whole, whole.split()):
        geometry = kiln.Space(device, mesh, order=2).geometry()
        assert kiln.integrate(geometry, 1) == approx(size(fe.Mesh(whole), dx))
