"""The PyTorch lines that notebook 14 shows, but does not run."""

import re

import nbformat
import pytest

import sgen_theory as sg
from tests.support import ROOT


def test_the_shown_lines_make_a_network_like_the_shipped_one(tmp_path, monkeypatch):
    notebook = nbformat.read(ROOT / "notebooks" / "14_your_own_network.ipynb", 4)
    text = "\n".join(cell.source for cell in notebook.cells)
    (recipe,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    (tmp_path / "data").mkdir()
    monkeypatch.chdir(tmp_path)
    exec(recipe, {"sg": sg})

    made, shipped = (
        sg.load(folder / "data" / "residual_seed_0.json")
        for folder in (tmp_path, ROOT / "notebooks")
    )
    assert made.graph.sizes == shipped.graph.sizes
    # Training in float32 magnifies a processor's rounding, so the weights themselves may differ.
    assert made.noise.std == pytest.approx(shipped.noise.std, rel=0.2)
