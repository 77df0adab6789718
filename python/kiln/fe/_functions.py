"""Functions, constants and values by material: the terminals of a form that have values."""

import os
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
import ufl
from numpy.typing import ArrayLike, NDArray
from ufl.domain import extract_domains

from .._core import Buffer, InputError, _fe
from ._elements import element_from
from ._expressions import Symbol, lower, numbers
from ._mesh import Mesh, mesh_of
from ._points import positions, values_of
from ._spaces import FunctionSpace, space_of
from ._vectors import Values, buffer_in


def is_numpy_function(value: Any) -> bool:
    return callable(value) and not isinstance(value, ufl.classes.Expr)


class Evaluated(Symbol):
    """Gives UFL the values for `expression(point)` and `float(expression)`."""

    def evaluate(
        self: Any, x: Any, mapping: Any, component: Any, indices: Any, derivatives: Any = ()
    ) -> Any:
        if not np.size(x):
            raise InputError("this varies in space, and so is no number; take it at a point")
        entry = self[component] if component else self
        return probe(entry.dx(*derivatives) if derivatives else entry, x)


class Function(Evaluated, ufl.Coefficient, Values):
    """A function of a space, at first zero, and a coefficient in UFL's forms.

    With `values`, it shares that `Buffer`, or that array in the device's memory.
    """

    def __new__(cls, *arguments: Any, **options: Any) -> "Function":
        return object.__new__(cls)

    def __init__(self, space: FunctionSpace, values: Any = None, name: str = "") -> None:
        space = space_of(space)
        space = space._like(space.element)
        self._set(space, _fe.Function(space._core, values, name))

    def _set(self, space: FunctionSpace, core: _fe.Function) -> None:
        super().__init__(space)
        self.function_space = space
        self.values = core.values
        self.name = core.name
        self.report: dict[str, Any] = {}
        """How the last solve for it went: `method`, `iterations` and so on."""
        self._core = core
        self._expr = core.expr
        self._parts: dict[int, Function] = {}
        self._solved_by: weakref.ref[Any] | None = None

    @staticmethod
    def _of(space: FunctionSpace, core: _fe.Function) -> "Function":
        function = Function.__new__(Function)
        function._set(space, core)
        return function

    def _collapsed_values(self) -> Buffer:
        return self.values if self.function_space._whole is None else self._core.copy().values

    def sub(self, index: int) -> "Function":
        """A field or a component, which shares the values. In a form, use `ufl.split`."""
        if index not in self._parts:
            self._parts[index] = Function._of(self.function_space.sub(index), self._core.sub(index))
        return self._parts[index]

    def split(self) -> tuple["Function", ...]:
        """Each `sub`."""
        return tuple(map(self.sub, range(self.function_space.num_sub_spaces))) or (self,)

    def copy(self) -> "Function":
        """The same values in a vector of their own; of a part, in its collapsed space."""
        return Function(self.function_space, self._core.copy().values, self.name)

    collapse = copy

    def __copy__(self) -> "Function":
        return self.copy()

    def __deepcopy__(self, memo: Any) -> "Function":
        return self.copy()

    def interpolate(self, value: Any) -> "Function":
        """Sets the values from a UFL expression, numbers, or a NumPy function. Collective.

        The last takes coordinates as three rows, and gives a row for each entry of the value.
        """
        if is_numpy_function(value):
            shape = self.ufl_shape
            self._core.interpolate_values(lambda x: values_of(value(x.T.copy()), shape, len(x)))
        else:
            self._core.interpolate(spread(lower(value), self.ufl_shape))
        return self

    def assign(self, value: Any) -> "Function":
        """Copies an array as `numpy` gives it, or interpolates anything else. Collective."""
        own = self.function_space._like(self.function_space.element)
        if isinstance(value, Function):
            is_copy = value.function_space._like(value.function_space.element) == own
        else:
            is_copy = not (callable(value) or np.isscalar(value) or isinstance(value, tuple))
        if not is_copy:
            return self.interpolate(value)
        self._core.assign(buffer_in(own, value))
        return self

    def at(self, point: ArrayLike) -> Any:
        """The value at a point, or at each row of an array. Collective."""
        return probe(self, point)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the values for `load`, on any number of ranks. Collective."""
        self._core.save(os.fspath(path))

    def load(self, path: str | os.PathLike[str]) -> "Function":
        """Reads what `save` wrote for the same mesh and elements. Collective."""
        self._core.load(os.fspath(path))
        return self


def spread(value: _fe.Expr, shape: tuple[int, ...]) -> _fe.Expr:
    """A scalar stands for every entry."""
    return value if value.shape else _fe.apply("*", [value, numbers(np.ones(shape))])


class Constant(ufl.Constant, Symbol):
    """A number or an array that forms read each time, so that a new `value` builds nothing."""

    def __init__(self, mesh: Mesh, value: ArrayLike | None = None) -> None:
        if value is None:
            raise InputError("a Constant takes its mesh first: Constant(mesh, 1.0)")
        array = real_array(value)
        super().__init__(mesh_of(mesh), array.shape)
        self._core = _fe.Constant(array.shape, array.ravel().tolist())
        self._expr = self._core.expr

    @property
    def value(self) -> Any:
        """A float, or an array whose entries may be set."""
        array = self._core.view().reshape(self.ufl_shape)
        return array if self.ufl_shape else float(array)

    @value.setter
    def value(self, value: ArrayLike) -> None:
        array = real_array(value)
        if array.shape not in ((), self.ufl_shape):
            raise InputError(f"the constant has the shape {self.ufl_shape}, not {array.shape}")
        self._core.set(np.broadcast_to(array, self.ufl_shape).ravel().tolist())

    def __float__(self) -> float:
        return float(self.value)

    def evaluate(
        self, x: Any, mapping: Any, component: Any, indices: Any, derivatives: Any = ()
    ) -> float:
        return 0.0 if derivatives else float(np.asarray(self.value)[component])


def real_array(value: Any) -> NDArray[np.float64]:
    array = np.asarray(value.value if isinstance(value, Constant) else value)
    if array.dtype.kind not in "iufb":
        raise InputError(f"a Constant holds real numbers, not {value!r}")
    return array.astype(float)


class MaterialValues(Evaluated, ufl.Coefficient):
    """Numbers for each cell, which UFL sees as a function that is constant in each."""

    def __new__(cls, *arguments: Any) -> "MaterialValues":
        return object.__new__(cls)

    def __init__(self, mesh: Mesh, values: Mapping[str, Any], otherwise: Any) -> None:
        pairs = [(name, lower(value)) for name, value in values.items()]
        rest = None if otherwise is None else lower(otherwise)
        self._expr = _fe.by_material(mesh.core, pairs, rest)
        element = element_from(("DG", 0, self._expr.shape), mesh.ufl_cell())
        super().__init__(ufl.FunctionSpace(mesh, element))


def by_material(mesh: Mesh, values: Mapping[Any, Any], otherwise: Any = None) -> Any:
    """A UFL expression that is one of `values` in each group of cells, and `otherwise` elsewhere.

    Where groups overlap the later holds. Plain numbers are data, and need no build.
    """
    dimension = mesh_of(mesh).topological_dimension
    named = {mesh._name(group, dimension): tensor(value) for group, value in values.items()}
    rest = None if otherwise is None else tensor(otherwise)
    choices = [*named.values(), *([] if rest is None else [rest])]
    if not any(map(extract_domains, choices)):
        return MaterialValues(mesh, named, rest)
    # UFL's own derivative and replace must see the expressions.
    places = {name: place for place, name in enumerate(named)}
    which = MaterialValues(mesh, places, None if rest is None else len(named))
    result = choices.pop()
    for place, choice in enumerate(choices):
        result = ufl.conditional(ufl.eq(which, place), choice, result)
    return result


def tensor(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    return ufl.as_tensor(value) if isinstance(value, tuple | list) else ufl.as_ufl(value)


def probe(expression: Any, points: ArrayLike) -> Any:
    """The value of any expression at a point, or at each row of an array. Collective."""
    value = lower(expression)
    meshes = extract_domains(tensor(expression))
    if not meshes:
        raise InputError("this expression is on no mesh")
    rows, axes = positions(points, mesh_of(meshes[0]).core)
    result = _fe.probe(value, rows).reshape((*axes, *value.shape))
    return result if result.ndim else float(result)
