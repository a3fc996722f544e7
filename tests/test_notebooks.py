"""The course."""

import os
import re
import subprocess
import sys

import nbformat
import pytest

from tests.support import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def faults(notebook):
    """What nbval would pass in silence."""
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    found = []
    if [cell.execution_count for cell in code] != list(range(1, len(code) + 1)):
        found.append("not executed in order")
    for cell in code:
        exempt = re.search("nbval", cell.source + str(cell.metadata), re.IGNORECASE)
        if exempt and "sg.explore(" not in cell.source:
            found.append("a cell without widgets is exempt from comparison")
        if "plt.show()" in cell.source and not cell.outputs:
            found.append("a figure is missing")
    return found


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_are_stored_executed_and_indexed(path):
    notebook = nbformat.read(path, 4)
    assert faults(notebook) == []
    if path != NOTEBOOKS[0]:
        assert path.name in NOTEBOOKS[0].read_text(encoding="utf-8")
        assert any(cell.source.count("assert ") for cell in notebook.cells)


def nbval(notebook, folder):
    nbformat.write(notebook, folder / "copy.ipynb")
    options = ["--nbval", "--nbval-current-env", "--nbval-sanitize-with"]
    command = [sys.executable, "-m", "pytest", "-q", *options, ROOT / "notebooks" / "sanitize.cfg"]
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return done.stdout


def test_one_altered_digit_fails_a_notebook(tmp_path):
    notebook = nbformat.read(ROOT / "notebooks" / "01_tour.ipynb", 4)
    index, output = next(
        (index, output)
        for index, cell in enumerate(notebook.cells)
        for output in cell.get("outputs", [])
        if re.search(r"\d{30}", output.get("text", ""))
    )
    output.text = re.sub(r"(\d{29})(\d)", lambda m: m[1] + str(9 - int(m[2])), output.text, count=1)
    del notebook.cells[index + 1 :]
    assert re.search(r"\b1 failed, \d+ passed", nbval(notebook, tmp_path))


def test_stripped_outputs_fail_a_notebook():
    notebook = nbformat.read(ROOT / "notebooks" / "01_tour.ipynb", 4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    assert "not executed in order" in faults(notebook)
