"""Each example checks its own result, here at a small size."""

import runpy
import sys
from pathlib import Path

import pytest

GALLERY = Path(__file__).parents[2] / "examples" / "gallery"
SIZES = {
    "cooks_membrane": "16",
    "cylinder_flow": "0",
    "inverse_conductivity": "12",
    "maxwell_modes": "0",
    "membrane_modes": "4",
    "periodic_cell": "6",
    "thick_plate": "3",
    "topology": "4 2 12",
    "transient_heat": "",
    "twisted_bar": "0",
    "upwind_transport": "16",
}


@pytest.mark.parametrize("example", sorted(path.stem for path in GALLERY.glob("*.py")))
def test_an_example_meets_its_reference(example, device, tmp_path, monkeypatch):
    path = GALLERY / f"{example}.py"
    if "import torch" in path.read_text():
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KILN_DEVICE", device.name)
    monkeypatch.setattr(sys, "argv", [str(path), *SIZES[example].split()])
    assert runpy.run_path(str(path))["mesh"]._device("") == device
    assert list(tmp_path.glob("*.vtu"))
