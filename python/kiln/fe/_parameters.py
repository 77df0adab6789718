"""What a gradient is taken by, and the derivative of an integral by one of those."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import ufl

from .._core import InputError, _fe
from ._expressions import lower
from ._functions import Constant, Function
from ._mesh import Mesh, mesh_of
from ._spaces import FunctionSpace
from ._vectors import Vector

Control = Function | Constant | Mesh | ufl.SpatialCoordinate
Controls = Control | Sequence[Control]


def listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, tuple | list) else [given]


class Parameter:
    """A function, a constant or the coordinates, whose changes are made like the space `beside`."""

    def __init__(self, control: Control, beside: FunctionSpace | None) -> None:
        if isinstance(control, ufl.SpatialCoordinate):
            control = mesh_of(control.ufl_domains()[0])
        self.control: Any = control
        self.space: FunctionSpace | None = None
        if isinstance(control, Function):
            control._own_values()
            self.space = control.function_space
        elif isinstance(control, Mesh):
            if beside is not None and beside.mesh is not control:
                raise InputError("a gradient by a mesh is by that of the problem, not by another")
            element = control.ufl_coordinate_element()
            self.space = beside._like(element) if beside else FunctionSpace(control, element)
        elif not isinstance(control, Constant):
            raise InputError(
                "a gradient is by a kiln.fe.Function, a Constant or a mesh, not by "
                f"{type(control).__name__}"
            )
        self.is_mesh = isinstance(control, Mesh)
        self.expr = lower(ufl.SpatialCoordinate(control) if self.is_mesh else control)

    def direction(self) -> Any:
        """A change of it, at first zero."""
        if self.space is not None:
            return Function(self.space)
        return Constant(self.control.ufl_domain(), np.zeros(self.control.ufl_shape))

    def zero(self) -> Any:
        return Vector(self.space) if self.space else np.zeros(self.control.ufl_shape)


def parameters_of(controls: Controls, beside: FunctionSpace | None) -> list[Parameter]:
    parameters = [Parameter(control, beside) for control in listed(controls)]
    if len({id(each.control) for each in parameters}) < len(parameters):
        raise InputError("a parameter is named twice, or is a solution too")
    return parameters


def shaped(controls: Controls, totals: list[Any]) -> Any:
    """As the caller gave them: a list, or one alone. That of a scalar constant is a float."""
    values = [float(t) if isinstance(t, np.ndarray) and t.ndim == 0 else t for t in totals]
    return values if isinstance(controls, tuple | list) else values[0]


def add(total: Any, term: Any) -> None:
    if isinstance(total, Vector):
        _fe.VectorKernels(total.function_space.device).axpy(1, term.values, total.values)
    else:
        total += term


def each_unit(direction: Constant) -> Any:
    """Gives the place of each entry in turn, while that entry is 1 and the others are 0."""
    for place in np.ndindex(direction.ufl_shape):
        unit = np.zeros(direction.ufl_shape)
        unit[place] = 1
        direction.value = unit
        yield place


class Slope:
    """The partial derivative of a sum of functionals. They stay apart, and so keep their rules."""

    def __init__(self, terms: Sequence[_fe.Form], parameter: Parameter) -> None:
        space = parameter.space
        self._direction = None if space else parameter.direction()
        along = space._core.argument(is_trial=False) if space else lower(self._direction)
        forms = [term.derivative(parameter.expr, along) for term in terms]
        kind = _fe.Load if space else _fe.Functional
        self._terms: list[Any] = [kind(form) for form in forms if not _fe.is_zero(form)]

    def add_to(self, total: Any) -> None:
        for term in self._terms:
            if self._direction is None:
                add(total, Vector(total.function_space, term()))
                continue
            for place in each_unit(self._direction):
                total[place] += term()
