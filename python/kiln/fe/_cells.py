"""Meshes from arrays, and from meshio."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._core import InputError, _fe

Cells = ArrayLike | Mapping[str, ArrayLike]
Rows = NDArray[Any]
Shape = _fe.Shape

SHAPES = {
    **{shape.name: shape for shape in Shape},
    "vertex": Shape.point,
    "interval": Shape.line,
    "quad": Shape.quadrilateral,
    "tetra": Shape.tetrahedron,
    "wedge": Shape.prism,
}
FACETS: dict[Shape, list[tuple[int, ...]]] = {
    Shape.point: [],
    Shape.line: [(0,), (1,)],
    Shape.triangle: [(0, 1), (1, 2), (2, 0)],
    Shape.quadrilateral: [(0, 1), (1, 2), (2, 3), (3, 0)],
    Shape.tetrahedron: [(0, 1, 2), (0, 1, 3), (0, 2, 3), (1, 2, 3)],
    Shape.hexahedron: [
        (0, 1, 2, 3), (4, 5, 6, 7), (0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7),
    ],
    Shape.prism: [(0, 1, 2), (3, 4, 5), (0, 1, 4, 3), (1, 2, 5, 4), (2, 0, 3, 5)],
    Shape.pyramid: [(0, 1, 2, 3), (0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)],
}  # fmt: skip
"""By the corners, in VTK's order."""
BY_CORNERS = {1: Shape.point, 2: Shape.line, 3: Shape.triangle, 4: Shape.quadrilateral}
SOLIDS = {4: Shape.tetrahedron, 5: Shape.pyramid, 6: Shape.prism, 8: Shape.hexahedron}
TAGS = re.compile(r"gmsh:physical|\w+:(ref|tag|material)|cell_tags|name_to_read")
"""The names under which meshio's readers, and FEniCS's users, keep each cell's group."""


def shape_from(name: str) -> Shape:
    shape = SHAPES.get(name.lower().rstrip("0123456789"))
    if shape is None:
        raise InputError(f"Kiln lacks the cell type '{name}'; it has {', '.join(SHAPES)}")
    return shape


def dimension_of(shape: Shape) -> int:
    facets = FACETS[shape]
    return 1 + dimension_of(BY_CORNERS[len(facets[0])]) if facets else 0


class Builder:
    """Collects cells. One that is listed again, for a group, counts once."""

    def __init__(self, points: ArrayLike) -> None:
        self.points = np.asarray(points, dtype=float)
        if self.points.ndim == 1:
            self.points = self.points[:, None]
        if self.points.ndim != 2 or not 1 <= self.points.shape[1] <= 3:
            raise InputError(
                f"points has a row of 1 to 3 coordinates each, not {self.points.shape}"
            )
        self.arrays: list[tuple[Shape, Rows, Rows]] = []
        self.names: list[tuple[int, int, str]] = []
        self._last_number = 0

    def add(self, shape: Shape, cells: ArrayLike, groups: ArrayLike = 0) -> None:
        rows = np.asarray(cells)
        if rows.size == 0:
            return
        if rows.ndim != 2:
            raise InputError(f"cells have a row of points each, not the shape {rows.shape}")
        numbers = np.broadcast_to(np.ravel(groups), len(rows))
        self.arrays.append((shape, rows, numbers))
        self.reserve(int(numbers.max()))

    def reserve(self, number: int) -> None:
        self._last_number = max(self._last_number, number)

    def add_named(self, name: str, blocks: list[tuple[Shape, Rows]]) -> None:
        number = self._last_number + 1
        for dimension in {dimension_of(shape) for shape, rows in blocks if len(rows)}:
            self.names.append((dimension, number, name))
        for shape, rows in blocks:
            self.add(shape, rows, number)

    def mesh(self) -> _core.Mesh:
        return _fe.mesh_from_arrays(self.points, self.arrays, self.names)


def blocks_of(cells: Cells, guess: Mapping[int, Shape]) -> list[tuple[Shape, Rows]]:
    """`guess` tells the shape of a bare array from the length of its rows."""
    if isinstance(cells, Mapping):
        return [(shape_from(name), np.asarray(rows)) for name, rows in cells.items()]
    rows = np.asarray(cells)
    if rows.ndim != 2 or rows.shape[1] not in guess:
        raise InputError(
            f"an array of the shape {rows.shape} does not tell the cells' type; give a dictionary, "
            "such as {'triangle6': rows}"
        )
    return [(guess[rows.shape[1]], rows)]


def mesh_from_arrays(points: ArrayLike, cells: Cells, groups: Mapping[Any, Cells]) -> _core.Mesh:
    builder = Builder(points)
    is_solid = (
        builder.points.shape[1] == 3 and len(builder.points) and np.ptp(builder.points, 0).all()
    )
    blocks = blocks_of(cells, BY_CORNERS | (SOLIDS if is_solid else {}))
    for shape, rows in blocks:
        builder.add(shape, rows)
    guess = BY_CORNERS | {rows.shape[-1]: shape for shape, rows in blocks}
    if guess[4] == Shape.tetrahedron and len({shape for shape, _ in blocks} - {Shape.triangle}) > 1:
        del guess[4]
    for number in (key for key in groups if not isinstance(key, str)):
        if number < 1:
            raise InputError(f"groups are numbered from 1, not {number}")
        for shape, rows in blocks_of(groups[number], guess):
            builder.add(shape, rows, number)
    for name in (key for key in groups if isinstance(key, str)):
        builder.add_named(name, blocks_of(groups[name], guess))
    return builder.mesh()


def spanned_by(points: ArrayLike, blocks: list[tuple[Shape, Rows]]) -> list[tuple[Shape, Rows]]:
    """What a set of points stands for: the boundary's faces, else others, edges or points."""
    top = max(dimension_of(shape) for shape, _ in blocks)
    blocks = [(shape, rows) for shape, rows in blocks if dimension_of(shape) == top]
    for dimension in reversed(range(top)):
        facets: dict[Shape, list[Rows]] = {}
        for shape, rows in blocks:
            near = rows[np.isin(rows, points).any(axis=1)]
            for corners in FACETS[shape]:
                facets.setdefault(BY_CORNERS[len(corners)], []).append(near[:, corners])
        blocks = [(shape, np.concatenate(rows)) for shape, rows in facets.items()]
        outer, inner = [], []
        for shape, rows in blocks:
            inside = rows[np.isin(rows, points).all(axis=1)]
            _, first, uses = np.unique(
                np.sort(inside), axis=0, return_index=True, return_counts=True
            )
            outer.append((shape, inside[first[(uses == 1) & (dimension == top - 1)]]))
            inner.append((shape, inside[first]))
        for found in (outer, inner):
            if any(len(rows) for _, rows in found):
                return found
    return []


def mesh_from_meshio(mesh: Any, tags: str | None) -> _core.Mesh:
    if tags is None:
        tags = next((key for key in mesh.cell_data if TAGS.fullmatch(key)), None)
    elif tags not in mesh.cell_data:
        raise InputError(f"the mesh has no cell data '{tags}', only {list(mesh.cell_data)}")
    builder = Builder(mesh.points)
    blocks = [(shape_from(block.type), np.asarray(block.data)) for block in mesh.cells]
    numbers = mesh.cell_data[tags] if tags else [0] * len(blocks)
    for (shape, rows), groups in zip(blocks, numbers, strict=True):
        builder.add(shape, rows, groups)

    for name, entry in mesh.field_data.items():  # Gmsh's names, as (number, dimension).
        if tags and np.shape(entry) == (2,) and np.asarray(entry).dtype.kind in "iu":
            builder.names.append((int(entry[1]), int(entry[0]), name))
            builder.reserve(int(entry[0]))
    named = {name: number for _, number, name in builder.names}
    for name, members in mesh.cell_sets.items():
        if name.startswith("gmsh:"):
            continue
        chosen = [
            (shape, rows[np.asarray(indices, dtype=int)])
            for (shape, rows), indices in zip(blocks, members, strict=False)
            if indices is not None
        ]
        if name not in named:
            builder.add_named(name, chosen)
            continue
        for shape, rows in chosen:  # A cell's tag names the first of its groups alone.
            builder.add(shape, rows, named[name])
    for name, points in mesh.point_sets.items():
        builder.add_named(name, spanned_by(points, blocks))
    families = getattr(mesh, "cell_tags", {}) if tags == "cell_tags" else {}  # MED's, with names.
    for name in dict.fromkeys(name for names in families.values() for name in names):
        own = [number for number, names in families.items() if name in names]
        pairs = zip(blocks, numbers, strict=True)
        builder.add_named(name, [(shape, rows[np.isin(of, own)]) for (shape, rows), of in pairs])
    return builder.mesh()
