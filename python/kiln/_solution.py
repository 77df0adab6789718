"""What `solve` gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import _fe


@dataclass(frozen=True, eq=False)
class Solution:
    """A solution, at the nodes of VTK's Lagrange cells."""

    u: NDArray[np.float64]
    """A value for each point."""
    points: NDArray[np.float64]
    """A row of x, y and z for each point."""
    cells: NDArray[np.int32]
    """A row of points for each element, in VTK's order."""
    cell_type: int
    """VTK's number for the Lagrange cell of the first element."""
    report: dict[str, Any]
    """What `kiln solve --json` prints: iterations, flux, probes and so on."""
    material: NDArray[np.int32] | None = None
    """The number of each element's physical volume, if the mesh has any."""
    cell_types: NDArray[np.uint8] | None = None
    """That of each cell, if the mesh has several shapes. The shorter rows of `cells` end in -1."""

    def to_pyvista(self) -> Any:
        """The solution as a `pyvista.UnstructuredGrid`."""
        import pyvista

        rows = np.column_stack([(self.cells >= 0).sum(axis=1), self.cells])
        types = np.full(len(rows), self.cell_type) if self.cell_types is None else self.cell_types
        grid = pyvista.UnstructuredGrid(rows[rows >= 0], types, self.points)
        grid.point_data["u"] = self.u
        if self.material is not None:
            grid.cell_data["material"] = self.material
        return grid


def solution_of(u: _fe.Function, report: dict[str, Any]) -> Solution:
    values, points, connectivity, ends, types, material = _fe.grid_of(u)
    widths = np.diff(ends, prepend=0)
    cells = np.full((len(widths), widths.max()), -1, dtype=np.int32)
    cells[np.arange(cells.shape[1]) < widths[:, None]] = connectivity
    mixed_types = types if np.ptp(types) else None
    return Solution(values, points, cells, int(types[0]), report, material, mixed_types)
