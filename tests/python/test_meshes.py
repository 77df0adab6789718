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


def test_a_mesh_moves_and_bends():
    mesh = fe.box(2, 2).quadratic().moved(lambda x: (2 * x[0], x[1] + x[1] * x[0]))
    assert size(mesh, dx) == approx(3)
    assert size(mesh, ds(mesh.group("xmax"))) == approx(2)
    with pytest.raises(ZeroDivisionError):
        mesh.moved(lambda x: 1 / 0)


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
