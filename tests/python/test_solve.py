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


def test_a_solve_fails_as_the_command_does(tmp_path):
    with pytest.raises(kiln.SolveError, match="did not converge in 1 iterations"):
        kiln.solve("box:3x2", max_iterations=1, output=tmp_path / "u.vtu", **LINEAR)
    assert not list(tmp_path.iterdir())
    for mesh, output in [(tmp_path / "no.msh", None), (PIPE, PIPE), (PIPE, tmp_path / "u.png")]:
        with pytest.raises(kiln.InputError, match=(output or mesh).name):
            kiln.solve(mesh, output=output, **LINEAR)


def test_cells_are_the_files_own_unless_they_are_split():
    whole, split = (kiln.solve(PIPE, split=choice, **LINEAR) for choice in (False, True))
    assert (whole.cells.shape, split.cells.shape) == ((148, 10), (3 * 148, 16))  # Cubic.
    assert set(whole.material) == set(split.material) == {1, 2}


def test_the_commands_notes_are_warnings():
    with pytest.warns(UserWarning, match="k is 1 where"):
        kiln.solve(PIPE, diffusivity={"steel": 45}, **LINEAR)


@pytest.mark.filterwarnings("error")
def test_none_names_the_other_volumes():
    result = kiln.solve(PIPE, diffusivity={"steel": 45, None: 45}, **LINEAR | {"order": 3})
    np.testing.assert_allclose(result.u, result.points[:, 0], atol=1e-7)


@pytest.mark.parametrize(
    ("options", "words"),
    [({"source": np.sin}, "source.*not a function"), ({"probe": (0.5, 0.5)}, "list of points")],
)
def test_a_wrong_option_is_named(options, words):
    with pytest.raises(kiln.InputError, match=words):
        kiln.solve("box:3x2", **options)
