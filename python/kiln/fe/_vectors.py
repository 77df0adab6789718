"""The vectors of a space."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import Buffer, InputError
from ._spaces import FunctionSpace

HOST = 1  # DLPack's number for its memory.


class Values:
    """What functions and assembled vectors share.

    A vector holds the fields one after another, each as [node][component]. On many ranks it has
    every node of this rank's cells, with the full value in all copies.
    """

    function_space: FunctionSpace
    values: Buffer
    """The vector on the device, which for a part of a function is that of the whole."""

    def numpy(self) -> NDArray[np.float64]:
        """A flat copy in host memory; of a part of a function, its own entries."""
        return np.asarray(self._collapsed_values())

    def _collapsed_values(self) -> Buffer:
        return self.values

    def _own_values(self) -> Buffer:
        if self.function_space._whole is not None:
            raise InputError("a part of a function has no vector of its own; take its copy()")
        return self.values

    def __dlpack__(self, **options: Any) -> Any:
        return self._own_values().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.values.__dlpack_device__()


class Vector(Values):
    """An assembled linear form: its value for each basis function of `function_space`."""

    def __init__(self, space: FunctionSpace, values: Buffer | None = None) -> None:
        self.function_space = space
        self.values = space.device.zeros(space.vector_size) if values is None else values

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.values.__array__(dtype, copy)

    def __repr__(self) -> str:
        return f"<kiln.fe.Vector of {self.function_space.element}, {len(self)} entries>"

    def dot(self, other: Any) -> float:
        """The form's value for a function, or the product with a vector. Collective."""
        space = self.function_space
        return space._core.dot(self.values, buffer_in(space, other))

    __matmul__ = dot

    def norm(self) -> float:
        """The 2-norm, with each unknown counted once. Collective."""
        return float(np.sqrt(self.dot(self)))


def shared_in(space: FunctionSpace, vector: Any) -> Any:
    """The memory of a function or a vector of `space`. Any other array passes as it is."""
    if not isinstance(vector, Values):
        return vector
    own, values = vector.function_space, vector._own_values()
    if own != space:
        which = "another mesh or device" if own.element == space.element else own.element
        raise InputError(f"expected values in the space of {space.element}, not in one of {which}")
    return values


def buffer_in(space: FunctionSpace, vector: Any) -> Buffer:
    """The same for reading alone, so that a host array, or a part of a function, is copied."""
    if isinstance(vector, Values):
        own = vector.function_space
        vector = shared_in(space, Vector(own._like(own.element), vector._collapsed_values()))
    elif not isinstance(vector, Buffer):
        shape = np.shape(vector)
        if math.prod(shape[1:]) not in (1, space.value_size):
            raise InputError(f"a vector is flat, or has a row for each node; not the shape {shape}")
        is_on_gpu = hasattr(vector, "__dlpack_device__") and vector.__dlpack_device__()[0] != HOST
        vector = space.device.wrap(vector) if is_on_gpu else space.device.upload(vector, float)
    buffer: Buffer = vector
    if len(buffer) != space.vector_size or buffer.dtype != float:
        raise InputError(
            f"a vector of this space has {space.vector_size} entries of float64, "
            f"not {len(buffer)} of {buffer.dtype}"
        )
    return buffer
