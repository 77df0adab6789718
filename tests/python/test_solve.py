from pathlib import Path

import kiln
import numpy as np
import pytest

PIPE = Path(__file__).parents[2] / "examples/meshes/pipe.msh"
LINEAR = {"order": 2, "dirichlet": {"all": "x"}, "preconditioner": "jacobi", "device": "cpu"}


def test_solve_takes_the_commands_options(device):
    result = kiln.solve(
        "box:3x2",
        order=2,
        source=-2,
        dirichlet={"xmin": 0, "xmax": "x^2"},
        probe=[(0.5, 0.25)],
        device=device,
    )
    np.testing.assert_allclose(result.u, result.points[:, 0] ** 2, atol=1e-9)
    assert result.report["probes"][0]["u"] == pytest.approx(0.25)
    assert result.cells.shape == (6, 9)
    with pytest.raises(kiln.InputError, match="xmin"):
        kiln.solve("box:3x2", dirichlet={"nowhere": 0})
    pytest.importorskip("pyvista")
    assert result.to_pyvista().sample(result.to_pyvista()).n_cells == 6


def test_a_rank_of_an_mpi_job_solves_alone(monkeypatch, tmp_path):
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "2")
    result = kiln.solve("box:3x2", output=tmp_path / "u.pvtu", **LINEAR)
    assert result.report["ranks"] == 1
    np.testing.assert_allclose(result.u, result.points[:, 0], atol=1e-9)


def test_the_commands_notes_are_warnings():
    with pytest.warns(UserWarning, match="k is 1 where"):
        kiln.solve(PIPE, diffusivity={"steel": 45}, **LINEAR)


@pytest.mark.filterwarnings("error")
def test_none_names_the_other_volumes():
    result = kiln.solve(PIPE, diffusivity={"steel": 45, None: 45}, **LINEAR)
    np.testing.assert_allclose(result.u, result.points[:, 0], atol=1e-3)


@pytest.mark.parametrize(
    ("options", "words"),
    [({"source": np.sin}, "source.*not a function"), ({"probe": (0.5, 0.5)}, "list of points")],
)
def test_a_wrong_option_is_named(options, words):
    with pytest.raises(kiln.InputError, match=words):
        kiln.solve("box:3x2", **options)
