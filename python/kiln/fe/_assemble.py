"""Forms as numbers, vectors and operators."""

from typing import Any

import numpy as np

from .._core import InputError, _fe
from ._forms import Forms
from ._spaces import FunctionSpace
from ._vectors import Values, Vector, buffer_in, shared_in


def choice(kind: Any, option: str, name: str) -> Any:
    """A member of one of the library's enumerations."""
    if name not in kind.__members__:
        raise InputError(f"{option} is one of {', '.join(kind.__members__)}; not {name!r}")
    return kind[name]


class Matrix:
    """A bilinear form as a matrix-free operator, from `trial_space` to `test_space`.

    It holds the values that its functions and constants had when it was made, or at the last
    `update`. On one rank, SciPy's solvers take it as a matrix.
    """

    dtype = np.dtype(float)

    def __init__(self, core: _fe.Matrix, test: FunctionSpace, trial: FunctionSpace) -> None:
        self._core = core
        self._transposed: Matrix | None = None
        self.test_space = test
        self.trial_space = trial
        self.shape = (test.vector_size, trial.vector_size)

    def __repr__(self) -> str:
        return f"<kiln.fe.Matrix from {self.trial_space.element} to {self.test_space.element}>"

    def apply(self, x: Any, y: Any) -> None:
        """Sets y to the product, with no copy: each is a function, a vector or a device's array."""
        self._core.apply(shared_in(self.trial_space, x), shared_in(self.test_space, y))

    def __matmul__(self, x: Any) -> Any:
        """A `Vector`, or for a NumPy array another."""
        y = Vector(self.test_space)
        self._core.apply(buffer_in(self.trial_space, x), y.values)
        return y if isinstance(x, Values) or not isinstance(x, np.ndarray | list) else y.numpy()

    matvec = __matmul__

    def rmatvec(self, x: Any) -> Any:
        return self.T @ x

    def transposed(self) -> "Matrix":
        if self._transposed is None:
            self._transposed = Matrix(self._core.transposed(), self.trial_space, self.test_space)
        return self._transposed

    T = property(transposed)

    def block(self, test_field: int, trial_field: int) -> "Matrix":
        """The terms between two fields, on their collapsed spaces."""
        core = self._core.block(test_field, trial_field)
        return Matrix(
            core, self.test_space._field(test_field), self.trial_space._field(trial_field)
        )

    def diagonal(self) -> Vector:
        """Found without assembly."""
        result = Vector(self.test_space)
        self._core.diagonal(result.values)
        return result

    def sparse(self) -> Any:
        """The matrix as a `scipy.sparse.csr_array`; on many ranks, this rank's terms."""
        from scipy.sparse import csr_array

        return csr_array(self._core.sparse(), shape=self.shape).sorted_indices()

    def update(self) -> None:
        """Reads the form's functions and constants again. It builds nothing."""
        self._core.update()
        if self._transposed is not None:
            self._transposed.update()

    @property
    def is_symmetric(self) -> bool:
        """Whether the form equals its adjoint."""
        return self._core.is_symmetric()

    def explain(self) -> str:
        """What is stored, the bytes and flops a DoF, and the schedule or why it is not fused."""
        return self._core.explain()


class Assembler:
    """A form that is lowered and built once. Each call assembles it with the present values.

    `storage` is what an operator keeps between its applications: "automatic", "linearisation",
    "intermediates" or "nothing".
    """

    def __init__(self, form: Any, *, storage: str = "automatic") -> None:
        forms = Forms(form)
        self._spaces = forms.spaces
        self._form = forms(form, len(forms.spaces))
        self._storage = choice(_fe.Storage, "storage", storage)
        self._built: Any = None

    def __call__(self) -> Any:
        """A float, a new `Vector`, or the one `Matrix`, updated. Collective."""
        if len(self._spaces) == 2:
            if self._built is None:
                self._built = Matrix(_fe.Matrix(self._form, self._storage), *self._spaces)
            else:
                self._built.update()
            return self._built
        if self._built is None:
            self._built = (_fe.Load if self._spaces else _fe.Functional)(self._form)
        value: Any = self._built()
        return Vector(self._spaces[0], value) if self._spaces else value


def assemble(form: Any, *, storage: str = "automatic") -> Any:
    """A float, a `Vector` or a `Matrix`, by the form's arguments; see `Assembler`. Collective."""
    return Assembler(form, storage=storage)()
