"""Points, and the values of NumPy functions at them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core import InputError, Mesh, _fe

Field = Callable[[NDArray[np.float64]], Any]
"""Takes coordinates as three rows, and gives a row, or a number, for each entry of its value."""


def rows_of(values: Any, shape: tuple[int, ...], count: int) -> list[Any]:
    if not shape:
        if np.iscomplexobj(values):
            raise InputError("Kiln's scalars are real, but the function gives complex ones")
        return [np.broadcast_to(np.squeeze(values), count)]
    if len(shape) > 1 and len(values) == math.prod(shape):
        shape = (len(values),)
    if shape == (1,) and np.ndim(values) <= 1:
        return rows_of(values, (), count)
    if len(values) != shape[0]:
        raise ValueError
    return [row for part in values for row in rows_of(part, shape[1:], count)]


def values_of(values: Any, shape: tuple[int, ...], count: int) -> NDArray[np.float64]:
    """What a `Field` gave for `count` points, with a row for each point."""
    try:
        return np.stack(rows_of(values, shape, count), axis=1).astype(float, casting="same_kind")
    except InputError:
        raise
    except (TypeError, ValueError):
        found = getattr(values, "shape", type(values).__name__)
        raise InputError(
            f"for {count} points the function must give numbers of the shape {(*shape, count)}, "
            f"not {found}"
        ) from None


def positions(points: ArrayLike, mesh: Mesh) -> tuple[NDArray[np.float64], tuple[int, ...]]:
    """One point or an array of them as rows of three, and the axes over which they were spread.

    The last coordinates may be left out, if all of the mesh has the same.
    """
    given, dimension = np.asarray(points, dtype=float), mesh.space_dimension
    if given.ndim == 0 or (dimension == 1 and given.ndim == 1 and len(given) != 1):
        given = given[..., None]
    width = given.shape[-1]
    if not dimension <= width <= 3:
        raise InputError(
            f"a point of this mesh has {dimension} coordinates, and several are a row each; "
            f"not the shape {given.shape}"
        )
    rows = np.tile(_fe.offset(mesh), (given.size // width, 1))
    rows[:, :width] = given.reshape(-1, width)
    return rows, given.shape[:-1]
