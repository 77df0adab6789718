"""The ranks that a call runs on."""

from typing import Any

from ._core import Comm, InputError


def comm_from(comm: Any) -> Comm:
    """From a `Comm`, a communicator of mpi4py, or None for all ranks."""
    if comm is None:
        return Comm.world()
    if isinstance(comm, Comm):
        return comm
    if not hasattr(comm, "py2f"):
        raise InputError(f"comm is a kiln.Comm or one of mpi4py's, not {type(comm).__name__}")
    return Comm.wrap(comm.py2f())
