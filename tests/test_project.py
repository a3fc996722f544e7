"""The project's own files: the two lists of dependencies, and the docs' examples."""

import doctest
import operator
import re
import shlex
import tomllib

import pytest
import yaml

import sgen_theory as sg
from sgen_theory.cli.main import main
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NEEDS = re.compile(r"^# Needs (\w+)\.$", re.MULTILINE)
RECIPES = [(page, name) for page in PAGES for name in NEEDS.findall(page.read_text("utf-8"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
FOLDERS = ("sgen_theory", "tests", "studies", "benchmarks")
SOURCES = [path.as_posix() for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")]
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


def run_command(line):
    try:
        return main(shlex.split(line, comments=True)[1:])
    except SystemExit as end:  # after --help
        return end.code


def run_examples(text, name, library=None):
    """Run a page's blocks in order, as a reader would in one folder and one session.

    A block that starts with "# Needs LIBRARY." is run only for that ``library``.
    """
    names = {}
    for language, block in BLOCK.findall(text):
        assert language in ("python", "pycon", "sh", "r"), f"nothing runs a {language!r} block"
        if (needs := NEEDS.match(block)) and needs[1] != library:
            continue
        if language == "python":
            exec(compile(block, name, "exec"), names)
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(block, names, name, name, 0)
            assert doctest.DocTestRunner().run(session, clear_globs=False).failed == 0
            names = session.globs
        elif language == "sh":
            # The whole of "sgen verify" is slow, and is run by tests/full/test_wheel.py.
            for line in re.findall(r"^sgen (?!verify$).*", block, re.MULTILINE):
                assert run_command(line) == 0, line


@each_page
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page.read_text(encoding="utf-8"), page.name)


@pytest.mark.parametrize(("page", "library"), RECIPES, ids=[library for _, library in RECIPES])
def test_a_recipe_runs_if_its_library_is_installed(page, library, tmp_path, monkeypatch):
    pytest.importorskip(library)
    monkeypatch.chdir(tmp_path)
    run_examples(page.read_text(encoding="utf-8"), page.name, library)


@pytest.mark.parametrize(
    "example", ["pycon\n>>> 1 + 1\n3", "sh\nsgen derive --no-such-option", "py\nnever_run()"]
)
def test_a_wrong_example_fails(example):
    with pytest.raises(AssertionError):
        run_examples(f"```{example}\n```\n", "page")


@each_page
def test_a_pages_links_and_names_exist(page):
    text = page.read_text(encoding="utf-8")
    for name in re.findall(r"`sg\.([\w.]*\w)", text):
        operator.attrgetter(name)(sg)
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", text))
    for target in re.findall(r"\]\((?!http)([^)#]+)", prose):
        assert (page.parent / target).exists(), target


@each_page
def test_the_scripts_and_modules_that_a_page_names_exist(page):
    text = page.read_text(encoding="utf-8")
    modules = re.findall(r"python -m (studies\.\w+)", text)
    files = re.findall(r"[` ]([\w/]+\.py)\b", text)
    for name in files + [module.replace(".", "/") + ".py" for module in modules]:
        assert any(source.endswith("/" + name) for source in SOURCES), name


def test_the_manual_stays_short():
    written = [page for page in PAGES if page.name != "errata.md"]
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in written) < 20_000
