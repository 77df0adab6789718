"""What `solve` gives, read from the command's VTU file."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray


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
    """VTK's number for a Lagrange quadrilateral or hexahedron."""
    report: dict[str, Any]
    """What `kiln solve --json` prints: iterations, flux, probes and so on."""
    material: NDArray[np.int32] | None = None
    """The number of each element's physical volume, if the mesh has any."""

    def to_pyvista(self) -> Any:
        """The solution as a `pyvista.UnstructuredGrid`."""
        import pyvista

        count, width = self.cells.shape
        cells = np.column_stack([np.full(count, width), self.cells]).ravel()
        grid = pyvista.UnstructuredGrid(cells, np.full(count, self.cell_type), self.points)
        grid.point_data["u"] = self.u
        if self.material is not None:
            grid.cell_data["material"] = self.material
        return grid


def read_solution(path: Path, report: dict[str, Any]) -> Solution:
    tree = ElementTree.parse(path)
    if (piece := tree.find("PUnstructuredGrid/Piece")) is not None:
        tree = ElementTree.parse(path.parent / piece.attrib["Source"])  # One process wrote it.
    arrays: dict[str, NDArray[Any]] = {}
    for element in tree.iter("DataArray"):
        data = bytearray(base64.b64decode(element.text or ""))
        # Each array follows its size, which takes eight bytes.
        values = np.frombuffer(data, element.attrib["type"].lower(), offset=8)
        arrays[element.get("Name", "points")] = values
    return Solution(
        u=arrays["u"],
        points=arrays["points"].reshape(-1, 3),
        cells=arrays["connectivity"].reshape(len(arrays["types"]), -1),
        cell_type=int(arrays["types"][0]),
        report=report,
        material=arrays.get("material"),
    )
