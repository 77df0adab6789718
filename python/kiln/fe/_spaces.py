"""Function spaces."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import ufl
from numpy.typing import NDArray

from .._core import Device, InputError, _fe
from ._elements import Element, ElementSpec, MixedElement, element_from, fields_of
from ._mesh import Mesh, mesh_of


class FunctionSpace(ufl.FunctionSpace):
    """The functions of an element on a mesh, or with a list of elements a mixed space.

    An element is `(family, degree)` or `(family, degree, shape)`, where the family is "Lagrange",
    "DG", "N1curl" or "RT". With `periodic=False`, the mesh's periodic pairs are not joined.
    Equal spaces are one, and are numbered once. Collective.
    """

    mesh: Mesh
    element: Element | MixedElement

    def __init__(
        self,
        mesh: Mesh,
        element: ElementSpec | Element | MixedElement | Sequence[ElementSpec | Element],
        *,
        device: Device | str | None = None,
        periodic: bool = True,
    ) -> None:
        mesh = mesh_of(mesh)
        whole = element_from(element, mesh.ufl_cell())
        if not isinstance(device, Device):
            device = mesh._device(device or "")
        key = (whole, device, periodic)
        if key not in mesh._spaces:
            fields = [(field.family, field.degree, field.shape) for field in fields_of(whole)]
            mesh._spaces[key] = _fe.FunctionSpace(mesh.core, fields, device, periodic)
        self._set(mesh, whole, mesh._spaces[key], periodic, None, ())

    def _set(
        self,
        mesh: Mesh,
        element: Element | MixedElement,
        core: _fe.FunctionSpace,
        periodic: bool,
        whole: "FunctionSpace | None",
        path: tuple[int, ...],
    ) -> None:
        # UFL tells spaces apart by their mesh, their element and this label.
        within = "" if whole is None else f" {whole.element}{list(path)}"
        super().__init__(mesh, element, f"{core.device.name} {periodic}{within}")
        self.mesh = mesh
        self.element = element
        self._core = core
        self._periodic = periodic
        self._whole = whole
        self._path = path

    def _like(self, element: Element | MixedElement | Sequence[Element]) -> "FunctionSpace":
        return FunctionSpace(self.mesh, element, device=self.device, periodic=self._periodic)

    def _field(self, index: int) -> "FunctionSpace":
        return self._like(fields_of(self.element)[index])

    @staticmethod
    def _joined(parts: Sequence["FunctionSpace"]) -> "FunctionSpace":
        if len(parts) == 1:
            return parts[0]
        if len({(part.mesh, part.device, part._periodic) for part in parts}) > 1:
            raise InputError("the parts of a mixed space share a mesh, a device and `periodic`")
        elements: list[Any] = [part.element for part in parts]
        return parts[0]._like(elements)

    @property
    def size(self) -> int:
        """The unknowns on all ranks."""
        return self._core.size

    @property
    def vector_size(self) -> int:
        """The entries of this rank's vector, which for a sub-space is that of the whole."""
        return self._core.vector_size

    @property
    def device(self) -> Device:
        return self._core.device

    @property
    def num_sub_spaces(self) -> int:
        return len(self.element.sub_elements)

    def sub(self, index: int) -> "FunctionSpace":
        """A field of a mixed space, or a component of a field, as a view of the same vectors."""
        if not 0 <= index < self.num_sub_spaces:
            raise InputError(f"{self.element} has {self.num_sub_spaces} parts, so no sub({index})")
        view = FunctionSpace.__new__(FunctionSpace)
        element, core = self.element.sub_elements[index], self._core.sub(index)
        view._set(
            self.mesh, element, core, self._periodic, self._whole or self, (*self._path, index)
        )
        return view

    def collapse(self) -> tuple["FunctionSpace", NDArray[np.int32]]:
        """A sub-space as a space of its own, and where each of its entries lies in the whole."""
        return self._like(self.element), self._core.entries()


def space_of(space: Any) -> FunctionSpace:
    """Kiln's space for one that UFL made, as it does for a derivative by several functions."""
    if isinstance(space, FunctionSpace):
        return space
    if not isinstance(space, ufl.FunctionSpace):
        raise InputError(f"expected a kiln.fe.FunctionSpace, not {type(space).__name__}")
    return FunctionSpace(space.ufl_domain(), space.ufl_element())
