"""Meshes, and their groups."""

import itertools
import operator
import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import ufl
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._core import Comm, Device, InputError, _fe
from .._ranks import comm_from
from ._cells import Cells, mesh_from_arrays, mesh_from_meshio, shape_from
from ._elements import Element
from ._points import Field, values_of

KINDS = ("points", "edges", "faces", "cells")
REGION_NUMBERS = itertools.count(2**31)  # Beyond those of any group.


class Group(int):
    """A part of a mesh, for a measure or a condition: `ds(mesh.group("inlet"))`.

    UFL takes integers alone for that, so it is one. But it stands for its name, or for the entities
    that a predicate chose, and never for another group of that number.
    """

    name: str
    _region: "tuple[Mesh, _fe.Region] | None" = None

    def __repr__(self) -> str:
        return f"<group '{self.name}'>"


Where = str | int
Predicate = Callable[[NDArray[np.float64]], ArrayLike]


def verdicts_of(where: Predicate) -> Callable[[NDArray[np.float64]], NDArray[np.float64]]:
    """As the library takes a function of places: with a row of three for each."""

    def passes(points: NDArray[np.float64]) -> NDArray[np.float64]:
        verdicts = np.asarray(where(points.T.copy()))
        if verdicts.dtype != bool:
            raise InputError("a predicate gives booleans, such as np.isclose(x[0], 0)")
        return np.repeat(values_of(verdicts, (), len(points)), 3, axis=1)

    return passes


class Mesh(ufl.Mesh):
    """Cells of any shapes, and a domain of UFL. Under `mpirun` it is this rank's part.

    `Mesh(points, cells)` takes a row for each point, and a row of points for each cell in VTK's
    order. For several shapes, `cells` is a dictionary by meshio's names for them. `groups` gives
    such cells, of any dimension, for each name or number. `Mesh(other)` takes a `kiln.Mesh`, or a
    meshio mesh with its sets and the `tags` of its cell data. Every rank gives the whole mesh.
    """

    def __init__(
        self,
        points: Any,
        cells: Cells | None = None,
        groups: Mapping[Any, Cells] | None = None,
        *,
        tags: str | None = None,
        comm: Any = None,
    ) -> None:
        if cells is not None:
            whole = mesh_from_arrays(points, cells, groups or {})
        elif groups is None and isinstance(points, _core.Mesh):
            whole = points
        elif groups is None and hasattr(points, "cell_data"):
            whole = mesh_from_meshio(points, tags)
        else:
            raise InputError(
                "a Mesh is made of points and cells, or of a meshio mesh; see read_mesh"
            )
        self._set(_fe.distributed(whole, comm_from(comm)))

    def _set(self, core: _core.Mesh) -> None:
        self.core = core
        """The same as the operators of `kiln` take it."""
        self.cell_types = [
            "interval" if shape.name == "line" else shape.name for shape in _fe.shapes(core)
        ]
        # UFL assumes the most of simplices, so another shape stands for a mixed mesh.
        cell = min(map(ufl.Cell, self.cell_types), key=lambda each: each.is_simplex)
        shape = (core.space_dimension,)
        super().__init__(Element(_fe.Family.lagrange, cell, core.geometry_order, shape))
        self._devices: dict[str, Device] = {}
        self._spaces: dict[Any, _fe.FunctionSpace] = {}

    @staticmethod
    def _of(core: _core.Mesh) -> "Mesh":
        mesh = Mesh.__new__(Mesh)
        mesh._set(core)
        return mesh

    def _device(self, name: str) -> Device:
        if name not in self._devices:
            self._devices[name] = self.comm.device(name)
        return self._devices[name]

    def __repr__(self) -> str:
        return f"<mesh {self._ufl_id}: {self.cell_count} cells ({', '.join(self.cell_types)})>"

    __str__ = __repr__

    def ufl_domain(self) -> "Mesh":
        return self

    @property
    def comm(self) -> Comm:
        return _fe.comm_of(self.core)

    @property
    def cell_count(self) -> int:
        """On all ranks."""
        return _fe.whole_element_count(self.core)

    @property
    def groups(self) -> list[tuple[int, int, str]]:
        """The dimension, number and name of each group."""
        return _fe.group_names(self.core)

    def group(self, name: str | int) -> Group:
        """A group by its name or its number."""
        key = self._name(name)
        group = Group(_fe.group_number(self.core, key))
        group.name = key
        return group

    def region(self, where: Predicate, dimension: int | None = None) -> Group:
        """The cells, or entities of another dimension, of which all vertices pass a test.

        `where` takes coordinates as three rows, and gives a boolean for each column. Collective.
        """
        wanted = self.topological_dimension if dimension is None else dimension
        return self._chosen(where, wanted, False)

    def boundary(self, where: Predicate) -> Group:
        """The same among the faces of the boundary."""
        return self._chosen(where, self.topological_dimension - 1, True)

    def refined(self, times: int = 1) -> "Mesh":
        """With each cell halved along every axis."""
        if times < 0:
            raise InputError(f"a mesh cannot be refined {times} times")
        core = self.core
        for _ in range(times):
            core = core.refined()
        return Mesh._of(core)

    def split(self) -> "Mesh":
        """The same shape in quadrilaterals or hexahedra."""
        return Mesh._of(self.core.split())

    def quadratic(self) -> "Mesh":
        """The same shape with nodes on its edges, so that `moved` can bend them."""
        return Mesh._of(_fe.quadratic(self.core))

    def moved(self, to: Field | ufl.classes.Expr) -> "Mesh":
        """With each node x at `to(x)`, which takes and gives a row for each coordinate.

        On one rank, `to` may also be a UFL expression, such as `x + displacement`.
        """
        from ._functions import probe

        if isinstance(to, ufl.classes.Expr) and self.comm.size > 1:
            raise InputError("on many ranks a mesh is moved by a NumPy function of the coordinates")
        field = (lambda x: probe(to, x.T).T) if isinstance(to, ufl.classes.Expr) else to
        return Mesh._of(_fe.moved(self.core, self._map(field)))

    def periodic(self, source: Where, copy: Where, to: Field | None = None) -> "Mesh":
        """With two groups of faces joined. `to` maps the first to the second, else a shift does."""
        first, second = (
            self._name(each, self.topological_dimension - 1) for each in (source, copy)
        )
        return Mesh._of(_fe.with_periodic(self.core, first, second, to and self._map(to)))

    @property
    def periodic_pairs(self) -> list[tuple[str, str]]:
        """The source and the copy of each."""
        return _fe.periodic_pairs(self.core)

    def _map(self, to: Field) -> Callable[[NDArray[np.float64]], NDArray[np.float64]]:
        def places(points: NDArray[np.float64]) -> NDArray[np.float64]:
            rows, result = to(points.T.copy()), points.copy()
            count = len(rows) if isinstance(rows, tuple | list) or np.ndim(rows) > 1 else 1
            if not self.geometric_dimension <= count <= 3:
                raise InputError(f"a map gives a row for each of {self.geometric_dimension} axes")
            result[:, :count] = values_of(rows, (count,), len(points))
            kept = slice(self.geometric_dimension, 3)
            if not np.allclose(result[:, kept], points[:, kept], 1e-9, 1e-9 * np.ptp(result)):
                raise InputError(
                    f"this mesh has one {' and one '.join('xyz'[kept])} throughout, which a map "
                    "cannot change; make a mesh in space with Mesh(points, cells)"
                )
            return result

        return places

    def _chosen(self, where: Predicate, dimension: int, is_on_boundary: bool) -> Group:
        region = _fe.region_where(self.core, dimension, is_on_boundary, verdicts_of(where))
        return self._groups([region] if self.comm.sum(region.count) > 0 else [])[0]

    def _all_chosen(self, where: Predicate) -> list[Group]:
        """The faces, edges and vertices that pass a test."""
        return self._groups(_fe.regions_where(self.core, verdicts_of(where)))

    def _groups(self, regions: list[_fe.Region]) -> list[Group]:
        if not regions:
            raise InputError(
                "the predicate chooses nothing on this mesh; np.isclose allows for rounding"
            )
        groups = [Group(next(REGION_NUMBERS)) for _ in regions]
        for group, region in zip(groups, regions, strict=True):
            group.name, group._region = "a predicate's", (self, region)
        return groups

    def _place(self, where: Where, dimension: int | None = None) -> str | _fe.Region:
        """What the library takes for a group or a region, which must have that dimension."""
        if isinstance(where, Group) and where._region is not None:
            mesh, region = where._region
            if mesh is not self:
                raise InputError("this region was chosen on another mesh")
            if dimension not in (None, region.dimension):
                raise InputError(
                    f"this region has dimension {region.dimension}, but is used for {dimension}"
                )
            return region
        if isinstance(where, Group):
            key = where.name
        elif isinstance(where, str):
            key = where
        elif hasattr(where, "__index__"):
            key = str(operator.index(where))
        else:
            raise InputError(f"a group is a name, a number or mesh.group(...), not {where!r}")
        found = {d for d, _, name in self.groups if name.lower() == key.lower()}
        if found and dimension is not None and dimension not in found:
            own, wanted = self._kind(max(found)), self._kind(dimension)
            raise InputError(f"'{key}' is a group of {own}, but is used for {wanted}")
        return key

    def _name(self, where: Where, dimension: int | None = None) -> str:
        place = self._place(where, dimension)
        if not isinstance(place, str):
            raise InputError("this takes one of the mesh's own groups, not a predicate's region")
        return place

    def _kind(self, dimension: int) -> str:
        below = self.topological_dimension - dimension
        return KINDS[3 - below if below < 2 else dimension]


def mesh_of(domain: Any) -> Mesh:
    if not isinstance(domain, Mesh):
        hint = "; kiln.fe.Mesh(mesh) makes one" if isinstance(domain, _core.Mesh) else ""
        raise InputError(f"expected a kiln.fe.Mesh, not {type(domain).__name__}{hint}")
    return domain


def read_mesh(path: str | os.PathLike[str], *, comm: Any = None) -> Mesh:
    """A Gmsh file, with its physical groups and periodic pairs. Its notes become warnings."""
    core = _fe.read_mesh(os.fspath(path), comm_from(comm))
    for note in _fe.notes(core):
        warnings.warn(note, stacklevel=2)
    return Mesh._of(core)


def box(
    nx: int, ny: int | None = None, nz: int | None = None, *, cell: Any = None, comm: Any = None
) -> Mesh:
    """The unit interval, square or cube, with the groups xmin to zmax; by default of simplices."""
    counts = [operator.index(count) for count in (nx, ny, nz) if count is not None]
    name = cell or ("interval", "triangle", "tetrahedron")[len(counts) - 1]
    return Mesh._of(_fe.box(counts, shape_from(str(name)), comm_from(comm)))
