"""`kiln solve` as a function."""

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from ._command import program
from ._core import Device, Error, InputError
from ._solution import Solution, read_solution

Expression = float | str
ByGroup = Mapping[str, Expression] | Mapping[int, Expression]
BAD_INPUT = 2


class SolveError(Error, RuntimeError):
    """The solve failed, or did not converge."""


def text_of(value: object) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if hasattr(value, "__len__") and hasattr(value, "__iter__"):
        return ",".join(map(text_of, value))
    return str(value)


def arguments_of(name: str, value: object) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if value is None:
        return []
    if isinstance(value, Mapping):
        return [f"{flag}={group}={text_of(each)}" for group, each in value.items()]
    return [f"{flag}={text_of(value)}"]


def solve(
    mesh: str | os.PathLike[str],
    *,
    order: int | None = None,
    refine: int | None = None,
    diffusivity: Expression | ByGroup | None = None,
    reaction: Expression | ByGroup | None = None,
    source: Expression | ByGroup | None = None,
    dirichlet: ByGroup | None = None,
    neumann: ByGroup | None = None,
    robin: Mapping[str, tuple[Expression, Expression]] | None = None,
    probe: Sequence[Sequence[float]] = (),
    exact: Expression | None = None,
    rtol: float | None = None,
    max_iterations: int | None = None,
    device: Device | str | None = None,
    output: str | os.PathLike[str] | None = None,
    **options: object,
) -> Solution:
    """Solves -div(k grad u) + c u = f on a Gmsh file or 'box:NXxNY[xNZ]'.

    The keywords are the options of `kiln solve`, with its defaults. One that names groups takes a
    dictionary: `dirichlet={"wall": 0, "inlet": "sin(x)"}`. The command runs as a child process.

    Raises InputError for bad input, and SolveError if the work fails.
    """
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "u.vtu") if output is None else Path(output)
        options.update(
            order=order,
            refine=refine,
            diffusivity=diffusivity,
            reaction=reaction,
            source=source,
            dirichlet=dirichlet,
            neumann=neumann,
            robin=robin,
            exact=exact,
            rtol=rtol,
            max_iterations=max_iterations,
            device=device.name if isinstance(device, Device) else device,
            output=result,
        )
        command = [str(program()), "solve", "--json"]
        for name, value in [*options.items(), *(("probe", point) for point in probe)]:
            command += arguments_of(name, value)
        command += ["--", os.fspath(mesh)]
        run = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if run.returncode != 0:
            message = run.stderr.strip() or f"kiln solve ended with status {run.returncode}"
            raise (InputError if run.returncode == BAD_INPUT else SolveError)(message)
        return read_solution(result, json.loads(run.stdout))
