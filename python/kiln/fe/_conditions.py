"""Dirichlet conditions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import InputError, _fe
from ._expressions import lower
from ._functions import Function, is_numpy_function
from ._mesh import Predicate, Where
from ._spaces import FunctionSpace, space_of

Places = Where | Sequence[Where] | Predicate


class Dirichlet:
    """Fixes a space, a field or a component on a group of any dimension, or on several.

    `value` is a UFL expression or numbers, which each solve evaluates, or a NumPy function, which
    is interpolated now. A scalar stands for all components. A predicate in place of a group chooses
    every face, edge and vertex that passes it.
    """

    def __init__(self, space: FunctionSpace, value: Any, where: Places = "all") -> None:
        if is_numpy_function(value):
            value = Function(space).interpolate(value)
        self._set(space, value, where, is_normal=False)

    @staticmethod
    def normal(space: FunctionSpace, value: Any, where: Places = "all") -> "Dirichlet":
        """Fixes a vector's part along the outward normal of faces, and leaves the rest free."""
        condition = Dirichlet.__new__(Dirichlet)
        condition._set(space, value, where, is_normal=True)
        return condition

    def set(self, function: Function) -> Function:
        """Gives a function of the whole space the condition's values there. Collective."""
        space = function.function_space
        _fe.Constraints(space._core, self._cores).impose(function._own_values())
        return function

    def _set(self, space: FunctionSpace, value: Any, where: Any, is_normal: bool) -> None:
        self.function_space = space_of(space)
        mesh = self.function_space.mesh
        if callable(where):
            where = mesh._all_chosen(where)
        groups = [where] if isinstance(where, str) or not np.iterable(where) else where
        self._places = [mesh._place(group) for group in groups]
        self._given, self._value = value, lower(value)
        self._is_normal = is_normal
        self._cores = self._on(self.function_space)

    def _on(self, space: FunctionSpace) -> list[_fe.Dirichlet]:
        return [
            _fe.Dirichlet(space._core, self._value, place, self._is_normal)
            for place in self._places
        ]


Conditions = Dirichlet | Sequence[Dirichlet] | None


def lowered(conditions: Conditions, parts: Sequence[FunctionSpace] = ()) -> list[_fe.Dirichlet]:
    """If there are several `parts`, a condition on one goes to that field of their mixed space."""
    result = []
    for condition in conditions if isinstance(conditions, tuple | list) else [conditions]:
        if condition is None:
            continue
        if not isinstance(condition, Dirichlet):
            hint = (
                "; the unknown goes last, as unknown=u" if isinstance(condition, Function) else ""
            )
            raise InputError(f"a condition is a Dirichlet, not {type(condition).__name__}{hint}")
        own = condition.function_space
        fields = [i for i, part in enumerate(parts) if part is (own._whole or own)]
        if len(parts) < 2 or not fields:
            result += condition._cores
            continue
        if len(fields) > 1:
            raise InputError(
                "a condition's space is two of the parts; make a FunctionSpace for each"
            )
        space = FunctionSpace._joined(parts)
        for index in (*fields, *own._path):
            space = space.sub(index)
        result += condition._on(space)
    return result
