"""The project's own files: the two lists of dependencies, the docs' examples, the notebooks."""

import os
import re
import subprocess
import sys
import tomllib

import nbformat
import pytest
import yaml

import sgen_theory as sg
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
CONDA_NAMES = {"lazy-loader": "lazy_loader"}


def test_environment_yml_lists_what_pyproject_does():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    wanted = {"python" + project["requires-python"]}
    for requirement in project["dependencies"] + extras["lab"] + extras["sklearn"]:
        name, versions = re.fullmatch(r"([\w-]+)(.*)", requirement).groups()
        if name != project["name"]:
            wanted.add(CONDA_NAMES.get(name, name) + versions)
    environment = yaml.safe_load((ROOT / "environment.yml").read_text())
    assert environment["channels"] == ["conda-forge", "nodefaults"]
    assert {entry for entry in environment["dependencies"] if isinstance(entry, str)} == wanted | {
        "pip"
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    prose = re.sub(r"```.*?```|`[^`]*`", "", text, flags=re.DOTALL)
    for target in re.findall(r"\]\((?!http)([^)#]+)", prose):
        assert (page.parent / target).exists(), target
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(compile(example, page.name, "exec"), names)


def test_the_interface_page_names_everything_public():
    page = (ROOT / "docs" / "interface.md").read_text(encoding="utf-8")
    assert [name for name in sg.__all__ if getattr(sg, name) and f"sg.{name}" not in page] == []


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
