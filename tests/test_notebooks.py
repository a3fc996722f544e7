"""The course: what nbval cannot see, and every "Try this" done as it is worded.

An exercise is a numbered item under "## Try this". Each `name = value` in it replaces that line of
the cell tagged "parameters", and each **`text`** is what it promises that the notebook then prints.
"""

import ast
import os
import re
import subprocess
import sys

import matplotlib.pyplot as plt
import nbformat
import pytest

from tests.support import ROOT

FOLDER = ROOT / "notebooks"
NOTEBOOKS = {path.name: nbformat.read(path, 4) for path in sorted(FOLDER.glob("*.ipynb"))}
INDEX, *LESSONS = NOTEBOOKS


def cells(notebook, kind):
    return [cell for cell in notebook.cells if cell.cell_type == kind]


def prose(notebook):
    return "\n\n".join(cell.source for cell in cells(notebook, "markdown"))


def nodes(sources, kind):
    return [
        node for text in sources for node in ast.walk(ast.parse(text)) if isinstance(node, kind)
    ]


def parameter_cell(notebook):
    (cell,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    return cell


def exercises(notebook):
    section = prose(notebook).partition("## Try this")[2].partition("\n---")[0]
    return [" ".join(item.split()) for item in re.split(r"(?m)^\d\. ", section)[1:]]


def faults(notebook):
    """What nbval would pass in silence."""
    code = cells(notebook, "code")
    found = []
    if [cell.execution_count for cell in code] != list(range(1, len(code) + 1)):
        found.append("not executed in order")
    for cell in code:
        exempt = re.search("nbval", cell.source + str(cell.metadata), re.IGNORECASE)
        if exempt and "sg.explore(" not in cell.source:
            found.append("a cell without widgets is exempt from comparison")
        figures = sum("image/png" in output.get("data", {}) for output in cell.outputs)
        if figures < cell.source.count("plt.show()"):
            found.append("a figure is missing")
        if any(output.get("name") == "stderr" for output in cell.outputs):
            found.append("a warning is stored")
    return found


def printed(sources, capsys):
    """Run cells in this process, and return what they show as text."""
    names = {}
    with plt.rc_context():
        for number, source in enumerate(sources, 1):
            tree = ast.parse(source)
            last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else None
            exec(compile(tree, f"cell {number}", "exec"), names)
            shown = last and eval(compile(ast.Expression(last), f"cell {number}", "eval"), names)
            if shown is not None:
                print(repr(shown))
    return capsys.readouterr().out


def shows(text, promise):
    """Say whether the text holds the promise, and not merely the start of a longer number."""
    return bool(re.search(rf"(?<![\w.-]){re.escape(promise)}(?!\.?\w)", " ".join(text.split())))


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_is_stored_executed_and_checks_its_claims_in_words(name):
    notebook = NOTEBOOKS[name]
    assert faults(notebook) == []
    assertions = nodes([cell.source for cell in cells(notebook, "code")], ast.Assert)
    assert assertions
    assert [ast.unparse(node) for node in assertions if node.msg is None] == []


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_sets_its_parameters_in_one_cell(name):
    notebook = NOTEBOOKS[name]
    cell = parameter_cell(notebook)
    values = {
        line.targets[0].id: ast.literal_eval(line.value) for line in ast.parse(cell.source).body
    }
    rest = nodes([c.source for c in cells(notebook, "code") if c is not cell], ast.Name)
    assert values.keys() <= {node.id for node in rest if isinstance(node.ctx, ast.Load)}
    assert values.keys().isdisjoint(node.id for node in rest if isinstance(node.ctx, ast.Store))
    assert exercises(notebook)


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_imports_from_the_short_homes(name):
    sources = [cell.source for cell in cells(NOTEBOOKS[name], "code")]
    modules = [node.module for node in nodes(sources, ast.ImportFrom)]
    modules += [alias.name for node in nodes(sources, ast.Import) for alias in node.names]
    assert [module for module in modules if "sgen_theory" in module] == ["sgen_theory"]
    for home, member in re.findall(r"sg\.(theory|simulation|measure)\.(\w+)", "\n".join(sources)):
        assert f" as {member}\n" in (ROOT / "sgen_theory" / home / "__init__.pyi").read_text()


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_links_lead_to_the_index_and_onward(name):
    links = set(re.findall(r"\]\((?!http)([^)#]+)", prose(NOTEBOOKS[name])))
    assert [link for link in links if not (FOLDER / link).exists()] == []
    if name == INDEX:
        assert links >= set(LESSONS)
    else:
        assert links >= {INDEX, *LESSONS[LESSONS.index(name) + 1 :][:1]}


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize(
    ("name", "exercise"),
    [
        pytest.param(name, exercise, id=f"{name[:-6]}-{number}")
        for name in LESSONS
        for number, exercise in enumerate(exercises(NOTEBOOKS[name]), 1)
    ],
)
def test_an_exercise_shows_what_it_promises(name, exercise, monkeypatch, capsys):
    notebook, promises = NOTEBOOKS[name], re.findall(r"\*\*`(.+?)`\*\*", exercise)
    cell = parameter_cell(notebook)
    edited = cell.source
    for line, parameter in re.findall(r"(?<!\*)`((\w+) = [^`]+)`", exercise):
        edited, count = re.subn(rf"(?m)^{parameter} = .*", line, edited)
        assert count == 1, f"{parameter} is not in the cell of parameters"
    assert edited != cell.source

    code = cells(notebook, "code")
    outputs = [output for c in code for output in c.outputs]
    stored = "\n".join(o.get("text") or o.data["text/plain"] for o in outputs)
    assert not all(shows(stored, promise) for promise in promises), "nothing new is promised"

    monkeypatch.chdir(FOLDER)
    text = printed([edited if c is cell else c.source for c in code], capsys)
    assert [promise for promise in promises if not shows(text, promise)] == [], text


def nbval(notebook, folder):
    nbformat.write(notebook, folder / "copy.ipynb")
    options = ["--nbval", "--nbval-current-env", "--nbval-sanitize-with"]
    command = [sys.executable, "-m", "pytest", "-q", *options, FOLDER / "sanitize.cfg"]
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return done.stdout


def test_one_altered_digit_fails_a_notebook(tmp_path):
    notebook = nbformat.read(FOLDER / "01_tour.ipynb", 4)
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
    notebook = nbformat.read(FOLDER / "01_tour.ipynb", 4)
    for cell in cells(notebook, "code"):
        cell.outputs, cell.execution_count = [], None
    assert "not executed in order" in faults(notebook)


def test_a_lost_figure_fails_a_notebook_even_where_text_remains():
    notebook = nbformat.read(FOLDER / "02_onset.ipynb", 4)
    cell = next(c for c in cells(notebook, "code") if "print(" in c.source and "plt." in c.source)
    cell.outputs = [output for output in cell.outputs if "text" in output]
    assert cell.outputs
    assert faults(notebook) == ["a figure is missing"]
