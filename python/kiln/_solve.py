"""`kiln solve` as a function."""

import json
import operator
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ._core import (
    Comm,
    CompileError,
    Device,
    Error,
    FileError,
    InputError,
    SolveError,
    UnavailableError,
    _fe,
)
from ._solution import Solution, solution_of

Expression = float | str
ByGroup = Mapping[str, Expression] | Mapping[int, Expression]
ByVolume = ByGroup | Mapping[str | int | None, Expression]


def text_of(name: str, value: object) -> str:
    if callable(value):
        raise InputError(f"{name} takes a number or text such as 'sin(x)', not a function")
    return str(value)


def by_volume(name: str, value: object) -> list[tuple[str | None, str]]:
    pairs = value if isinstance(value, Mapping) else {} if value is None else {None: value}
    return [(None if key is None else str(key), text_of(name, each)) for key, each in pairs.items()]


def add_conditions(problem: _fe.Conduction, kind: _fe.ConditionKind, values: Any) -> None:
    if not isinstance(values, Mapping | None):
        raise InputError(f"{kind.name} takes a dictionary by group, such as {{'all': ...}}")
    for group, given in (values or {}).items():
        pair = given if kind == _fe.ConditionKind.robin else (0, given)
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"robin takes a pair (H, G) for each group, not {given!r}")
        transfer, value = (text_of(kind.name, each) for each in pair)
        problem.add_condition(kind, str(group), value, transfer)


def check_output(output: Path, mesh: Path) -> None:
    if output.resolve() == mesh.resolve():
        raise InputError(f"output {output} would overwrite the mesh")
    if output.suffix[1:2].isalpha() and output.suffix.lower() not in (".vtu", ".pvtu"):
        raise InputError(f"output writes .vtu or .pvtu, so {output} would be misnamed")
    _fe.check_writable(os.fspath(output))


def solve(
    mesh: str | os.PathLike[str],
    *,
    order: int | None = None,
    refine: int | None = None,
    split: bool = False,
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

    This process solves it alone, even under `mpirun`, and notes become warnings. Raises InputError
    for bad input, and SolveError if the work fails.
    """
    if not all(hasattr(point, "__len__") for point in probe):
        raise InputError("probe takes a list of points, such as [(0.5, 0.5)]")
    if order == 0:
        raise InputError("the order is at least 1")
    problem = _fe.Conduction()
    problem.order, problem.refinements = operator.index(order or 0), operator.index(refine or 0)
    problem.splits_cells, problem.allows_cracks = bool(split), bool(allow_cracks)
    problem.preconditioner = preconditioner or problem.preconditioner
    problem.coarse_solver = coarse_solver or problem.coarse_solver
    problem.probes = [[float(coordinate) for coordinate in point] for point in probe]
    problem.set_limits(rtol, max_iterations)
    problem.set_materials(
        by_volume("diffusivity", diffusivity),
        by_volume("reaction", reaction),
        by_volume("source", source),
    )
    add_conditions(problem, _fe.ConditionKind.neumann, neumann)
    add_conditions(problem, _fe.ConditionKind.robin, robin)
    add_conditions(problem, _fe.ConditionKind.dirichlet, dirichlet)
    if exact is not None:
        problem.set_exact(text_of("exact", exact))

    notes: list[str] = []
    name = device.name if isinstance(device, Device) else device or ""
    try:
        if output is not None:
            check_output(Path(output), Path(mesh))
        u, report, failure = problem.solve(os.fspath(mesh), name, Comm(), notes.append)
        if failure:
            raise SolveError(failure)
        if output is not None:
            _fe.write(os.fspath(output), [("u", u.expr)])
        return solution_of(u, json.loads(report))
    except (InputError, SolveError):
        raise
    except Error as error:
        is_input = isinstance(error, CompileError | FileError | UnavailableError)
        raise (InputError if is_input else SolveError)(str(error)) from error
    finally:
        for note in notes:
            warnings.warn(note, stacklevel=2)
