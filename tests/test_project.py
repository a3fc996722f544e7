"""The project's own files: the two lists of dependencies, and the docs' examples."""

import re
import tomllib

import pytest
import yaml

import sgen_theory as sg
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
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
