"""`kiln solve` as a function."""

import json
import os
import re
import subprocess
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ._command import program
from ._core import Device, InputError, SolveError
from ._solution import Solution, read_solution

Expression = float | str
ByGroup = Mapping[str, Expression] | Mapping[int, Expression]
ByVolume = ByGroup | Mapping[str | int | None, Expression]
BAD_INPUT = 2
NOTE = re.compile(r"^kiln: (?:note|warning): (.*)\n", re.MULTILINE)
PROGRESS = re.compile(r"^[\w ]+: \d+%, .*\n", re.MULTILINE)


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
    arguments = []
    for group, each in value.items() if isinstance(value, Mapping) else [(None, value)]:
        if callable(each):
            raise InputError(f"{name} takes a number or text such as 'sin(x)', not a function")
        arguments.append(flag + ("" if group is None else f"={group}") + f"={text_of(each)}")
    return arguments


def report_of(arguments: list[str]) -> Any:
    """Runs the command as one process, even if this one is a rank of an MPI job."""
    run = subprocess.run(
        [program(), *arguments],
        env={**os.environ, "KILN_MPI": "0"},
        capture_output=True,
        text=True,
        errors="replace",
    )
    for note in NOTE.findall(run.stderr):
        warnings.warn(note, stacklevel=3)
    if run.returncode != 0:
        message = PROGRESS.sub("", NOTE.sub("", run.stderr)).strip().removeprefix("kiln: ")
        error = InputError if run.returncode == BAD_INPUT else SolveError
        raise error(message or f"kiln solve ended with status {run.returncode}")
    return json.loads(run.stdout)


def solve(
    mesh: str | os.PathLike[str],
    *,
    order: int | None = None,
    refine: int | None = None,
    diffusivity: Expression | ByVolume | None = None,
    reaction: Expression | ByVolume | None = None,
    source: Expression | ByVolume | None = None,
    dirichlet: ByGroup | None = None,
    neumann: ByGroup | None = None,
    robin: Mapping[str, tuple[Expression, Expression]] | None = None,
    allow_cracks: bool = False,
    probe: Sequence[Sequence[float]] = (),
    exact: Expression | None = None,
    preconditioner: str | None = None,
    coarse_solver: str | None = None,
    rtol: float | None = None,
    max_iterations: int | None = None,
    device: Device | str | None = None,
    output: str | os.PathLike[str] | None = None,
) -> Solution:
    """Solves -div(k grad u) + c u = f on a Gmsh file or 'box:NXxNY[xNZ]'.

    The keywords are the options of `kiln solve`, with its defaults. One that names groups takes a
    dictionary: `dirichlet={"wall": 0, "inlet": "sin(x)"}`. For volumes, the key None stands for
    all that are not named. `probe` is a list of points.

    The command runs as a child process, and its notes become warnings. Raises InputError for bad
    input, and SolveError if the work fails.
    """
    if not all(hasattr(point, "__len__") for point in probe):
        raise InputError("probe takes a list of points, such as [(0.5, 0.5)]")
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "u.vtu") if output is None else Path(output)
        options = dict(
            order=order,
            refine=refine,
            diffusivity=diffusivity,
            reaction=reaction,
            source=source,
            dirichlet=dirichlet,
            neumann=neumann,
            robin=robin,
            exact=exact,
            preconditioner=preconditioner,
            coarse_solver=coarse_solver,
            rtol=rtol,
            max_iterations=max_iterations,
            device=device.name if isinstance(device, Device) else device,
            output=result,
        )
        command = ["solve", "--json", *(["--allow-cracks"] if allow_cracks else [])]
        for name, value in [*options.items(), *(("probe", point) for point in probe)]:
            command += arguments_of(name, value)
        return read_solution(result, report_of([*command, "--", os.fspath(mesh)]))
