"""Whole programs, alone and under mpirun."""

import importlib.util
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

PROGRAMS = Path(__file__).with_name("programs")


def run(program, ranks, folder):
    if ranks > 1 and not shutil.which("mpirun"):
        pytest.skip("needs mpirun")
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    environment = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMP_WAIT_POLICY": "passive",
    }
    command = [*launcher, sys.executable, "-B", PROGRAMS / program]
    subprocess.run(command, cwd=folder, env=os.environ | environment, check=True, timeout=300)


def block_of_tetrahedra():
    """A Gmsh file of 3 x 1 x 1, whose volume and whose clamped end both have the number 1."""
    number = 1 + np.arange(7 * 3 * 3).reshape(7, 3, 3)
    nodes = [f"{number[p]} {p[0] / 2} {p[1] / 2} {p[2] / 2}" for p in np.ndindex(7, 3, 3)]
    cells = []
    for origin in np.ndindex(6, 2, 2):
        for steps in itertools.permutations(np.eye(3, dtype=int)):
            path = np.cumsum([origin, *steps], axis=0)
            cells.append("4 2 1 1 " + " ".join(map(str, number[tuple(path.T)])))
            for group, end in [(1, 0), (2, 6)]:
                if len(face := path[path[:, 0] == end]) == 3:
                    cells.append(
                        f"2 2 {group} {group} " + " ".join(map(str, number[tuple(face.T)]))
                    )
    sections = {
        "PhysicalNames": ['2 1 "clamp"', '2 2 "load"', '3 1 "steel"'],
        "Nodes": nodes,
        "Elements": [f"{tag} {cell}" for tag, cell in enumerate(cells, 1)],
    }
    lines = ["$MeshFormat", "2.2 0 8", "$EndMeshFormat"]
    for name, rows in sections.items():
        lines += [f"${name}", str(len(rows)), *rows, f"$End{name}"]
    return "\n".join(lines) + "\n"


def test_a_bracket_bends_alike_on_one_rank_and_on_three(tmp_path):
    (tmp_path / "bracket.msh").write_text(block_of_tetrahedra())
    run("bracket.py", 1, tmp_path)
    run("bracket.py", 3, tmp_path)
    assert (tmp_path / "bracket.vtu").exists() and (tmp_path / "bracket.pvtu").exists()


@pytest.mark.parametrize("ranks", [1, 3])
def test_petsc_solves_with_a_form(ranks, tmp_path):
    if not importlib.util.find_spec("petsc4py"):  # Importing it would start MPI in this process.
        pytest.skip("could not import 'petsc4py'")
    run("with_petsc.py", ranks, tmp_path)


def test_importing_kiln_leaves_ufl_alone():
    check = "import kiln, sys; sys.exit('ufl' in sys.modules)"
    subprocess.run([sys.executable, "-B", "-c", check], check=True)
