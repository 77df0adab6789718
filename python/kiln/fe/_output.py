"""Files for ParaView."""

import os
from collections.abc import Mapping
from typing import Any

from .._core import InputError, _fe
from ._expressions import Lowering


def named_fields(given: tuple[Any, ...], named: Mapping[str, Any]) -> list[tuple[str, _fe.Expr]]:
    pairs: list[tuple[str, Any]] = []
    for field in given:
        if isinstance(field, Mapping):
            pairs += field.items()
        elif getattr(field, "name", ""):
            pairs.append((field.name, field))
        else:
            raise InputError("a field needs a name: write('u.vtu', u=uh)")
    lower = Lowering()
    return [(name, lower(value)) for name, value in [*pairs, *named.items()]]


def write(path: str | os.PathLike[str], /, *fields: Any, **named: Any) -> str:
    """Writes expressions on one mesh as VTU: `write("a.vtu", u=uh, strain=sym(grad(uh)))`.

    `fields` are functions that have names, or dictionaries. Returns the file to open, which on
    many ranks is a .pvtu. Collective.
    """
    return _fe.write(os.fspath(path), named_fields(fields, named))


class Series:
    """A .pvd file that ParaView plays. It is whole after each `write`.

    With `resume`, the steps of an earlier file stay, as far as they lie before the first new one.
    """

    def __init__(self, path: str | os.PathLike[str], *, resume: bool = False) -> None:
        self._core = _fe.Series(os.fspath(path), resume)

    def write(self, time: Any, /, *fields: Any, **named: Any) -> None:
        """Adds a later time, with fields as the function `write` takes them. Collective."""
        self._core.write(float(time), named_fields(fields, named))
