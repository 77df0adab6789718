"""Forms for petsc4py. Its vectors are in host memory, and hold each unknown once, on its owner."""

from typing import Any

import numpy as np
from petsc4py import PETSc

from .._core import InputError, _fe
from ._assemble import Matrix, assemble
from ._conditions import Conditions
from ._functions import Function
from ._problems import LinearProblem
from ._spaces import FunctionSpace
from ._vectors import Values, buffer_in

__all__ = ["System", "assign", "matrix", "vector"]


def _comm_of(space: FunctionSpace) -> Any:
    comm = space.mesh.comm
    if comm.size == 1:
        return PETSc.COMM_SELF
    if comm.size == PETSc.COMM_WORLD.size and comm.max(comm.rank != PETSc.COMM_WORLD.rank) == 0:
        return PETSc.COMM_WORLD
    from mpi4py import MPI

    return PETSc.Comm(MPI.Comm.f2py(comm.fortran_handle))


def _sparse(rows: Any, sizes: Any, comm: Any) -> Any:
    starts, columns, values = rows
    if max(starts[-1], sizes[1][1]) > np.iinfo(PETSc.IntType).max:
        raise InputError("this matrix needs a PETSc with indices of 64 bits")
    csr = (starts.astype(PETSc.IntType), columns.astype(PETSc.IntType), values)
    return PETSc.Mat().createAIJ(sizes, csr=csr, comm=comm)


def matrix(a: Matrix) -> Any:
    """An assembled `Mat`, with no conditions. Collective."""
    spaces = (a.test_space, a.trial_space)
    sizes = [(len(_fe.owned_entries(space._core)), space.size) for space in spaces]
    return _sparse(_fe.owned_rows(a._core), sizes, _comm_of(a.test_space))


def vector(values: Values) -> Any:
    """A copy of a function or an assembled vector, as a `Vec` that suits `matrix`. Collective."""
    space = values.function_space.collapse()[0]
    owned = values.numpy()[_fe.owned_entries(space._core)]
    return PETSc.Vec().createWithArray(owned, (len(owned), space.size), comm=_comm_of(space))


def assign(function: Function, x: Any) -> Function:
    """The reverse of `vector`. Collective."""
    space = function.function_space.collapse()[0]
    values = np.zeros(space.vector_size)
    values[_fe.owned_entries(space._core)] = x.array_r
    return function.assign(values)


class _Shell:
    """The context of a `Mat` or a `PC` of the type "python"."""

    def __init__(self, core: _fe.OwnedOperator) -> None:
        self._core = core

    def mult(self, owner: Any, x: Any, y: Any) -> None:
        with y as result:
            self._core.apply(x.array_r, result)

    apply = mult

    def getDiagonal(self, owner: Any, y: Any) -> None:
        with y as result:
            self._core.diagonal(result)


class System:
    """A bilinear form with its conditions. A fixed unknown has the identity's row and column.

    The options are those of `solve`, and choose the preconditioner. All calls are collective.
    """

    def __init__(self, a: Any, conditions: Conditions = (), **options: Any) -> None:
        problem = LinearProblem(a == 0, conditions, **options)
        self.function_space = problem.function_space
        self._problem = problem._core
        self._operator = _fe.OwnedOperator(self._problem, is_inverse=False)
        self._comm = _comm_of(self.function_space)

    def matrix(self, *, assembled: bool = False) -> Any:
        """A `Mat`: matrix-free, with a diagonal, or else assembled."""
        sizes = (self._operator.sizes,) * 2
        if assembled:
            return _sparse(_fe.constrained_rows(self._problem), sizes, self._comm)
        shell = PETSc.Mat().createPython(sizes, _Shell(self._operator), comm=self._comm)
        shell.setUp()
        return shell

    def load(self, form: Any) -> Any:
        """The right side for a linear form, or its `Vector`, with the conditions' values."""
        load = buffer_in(self.function_space, form if isinstance(form, Values) else assemble(form))
        result = PETSc.Vec().createMPI(self._operator.sizes, comm=self._comm)
        with result as entries:
            self._operator.lift(self._problem, load, entries)
        return result

    def precondition(self, pc: Any) -> None:
        """Makes a `PC` the preconditioner that `solve` would use, such as multigrid."""
        pc.setType("python")
        pc.setPythonContext(_Shell(_fe.OwnedOperator(self._problem, is_inverse=True)))

    def function(self, x: Any) -> Function:
        """The function that a solution of this system stands for."""
        result = Function(self.function_space)
        self._operator.put(self._problem, x.array_r, result.values)
        return result
