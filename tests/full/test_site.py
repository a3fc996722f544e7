"""The built manual. ``make test-full`` builds it first, which fails on a broken link."""

import doctest
import inspect
import re
import subprocess
import sys
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup

import sgen_theory as sg
from tests.support import ROOT

SITE = ROOT / "build" / "site"
NOTEBOOKS = sorted(path.stem for path in (ROOT / "notebooks").glob("*.ipynb"))


@cache
def pages():
    found = sorted(SITE.rglob("*.html"))
    assert found, "build the site first: make docs"
    return {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in found}


def test_nothing_is_loaded_from_the_network():
    for path, page in pages().items():
        for tag in page.select("[src], link[href]"):
            assert not urlsplit(tag.get("src") or tag["href"]).netloc, (path, tag)
    for path in SITE.rglob("*.css"):
        remote = re.findall(r"(?:url\(|@import)\s*[\"']?(?:https?:)?//", path.read_text("utf-8"))
        assert remote == [], path


def test_every_link_and_anchor_leads_somewhere():
    anchors = {path: {tag["id"] for tag in page.select("[id]")} for path, page in pages().items()}
    for path, page in pages().items():
        for link in (urlsplit(tag["href"]) for tag in page.select("article a[href]")):
            if link.scheme:
                continue
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            assert target.exists(), (path, link)
            assert not link.fragment or unquote(link.fragment) in anchors[target], (path, link)


@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_a_notebooks_formulas_are_typeset(notebook):
    article = pages()[SITE / "notebooks" / f"{notebook}.html"].article
    words = [text for text in article.strings if not text.find_parent(["pre", "code"])]
    assert [text for text in words if re.search(r"\\[a-z]{2}|\$.+\$", text)] == []


def test_the_reference_has_every_public_function():
    entries = {tag["id"] for page in pages().values() for tag in page.select("dt[id]")}
    for home in (sg, sg.theory, sg.simulation, sg.measure):
        names = [name for name in home.__all__ if not inspect.ismodule(getattr(home, name))]
        assert {f"{home.__name__}.{name}" for name in names} <= entries


def test_each_call_in_the_reference_has_its_parameters_and_an_example():
    calls = [call for page in pages().values() for call in page.select("dl.function, dl.method")]
    assert len(calls) > 100
    for call in calls:
        if call.dt.select(".sig-param"):
            assert "Parameters" in call.dd.text and ">>>" in call.dd.text, call.dt["id"]
        elif "function" in call["class"]:
            assert ">>>" in call.dd.text, call.dt["id"]


def test_the_references_examples_import_what_they_use(tmp_path):
    blocks = [block for page in pages().values() for block in page.select("dd pre")]
    assert len(blocks) > 100
    for number, block in enumerate(blocks):
        examples = doctest.DocTestParser().get_examples(block.get_text())
        source = "".join(one.source for one in examples)
        (tmp_path / f"example_{number}.py").write_text(f"import sgen_theory as sg\n{source}")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F821", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("library", ["torch", "skforecast"])
def test_an_example_that_the_quick_suite_skips(library):
    pytest.importorskip(library)
    name = f"from_{library}"
    text = getattr(sg, name).__doc__.replace("# doctest: +SKIP", "")
    session = doctest.DocTestParser().get_doctest(text, {name: getattr(sg, name)}, name, name, 0)
    failed, tried = doctest.DocTestRunner().run(session)
    assert tried and not failed


def test_pages_fit_a_phone_and_ask_only_for_their_own_files(browser):
    tab = browser.new_page(viewport={"width": 375, "height": 700})
    tab.context.set_offline(True)
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    for path in pages().keys() - {SITE / "index.html"}:  # that one only redirects
        tab.goto(path.as_uri())
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375, path
    assert {urlsplit(url).scheme for url in requests} <= {"file", "data"}


@pytest.mark.parametrize("text", ["[a](missing.md)", "[a](other.md#missing)", r"$\missing$"])
def test_a_broken_link_anchor_or_formula_fails_the_build(text, tmp_path):
    (tmp_path / "docs" / "reference").mkdir(parents=True)
    (tmp_path / "docs" / "index.md").write_text(f"# Index\n\n{text}\n\n## All\n\n[b](other.md)\n")
    (tmp_path / "docs" / "other.md").write_text("# Other\n")
    options = ["-qW", "-c", ROOT / "docs" / "site", "-D", "include_patterns=docs/*.md"]
    command = [sys.executable, "-m", "sphinx", *options, tmp_path, tmp_path / "build"]
    done = subprocess.run(command, capture_output=True, text=True)
    (warning,) = done.stderr.splitlines()
    assert done.returncode == 1 and "missing" in warning
