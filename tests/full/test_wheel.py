"""The package as a user gets it: installed, outside the checkout, and without the extras."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import ROOT

EXTRAS = ("sklearn", "torch", "onnx", "statsmodels", "distributed", "ipywidgets", "IPython")
PIP = [sys.executable, "-m", "pip", "--quiet"]
WITHOUT_EXTRAS = f"""
import runpy, sys

class Absent:
    def find_spec(name, path, target=None):
        if name in {EXTRAS}:
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Absent)
site = sys.argv.pop(1)
import sgen_theory
assert sgen_theory.__file__.startswith(site)
runpy.run_path(site + "/bin/sgen", run_name="__main__")
"""


@pytest.fixture(scope="module", params=["wheel", "git"])
def site(request, tmp_path_factory):
    """A folder with an installed copy. The one from git has only what is committed."""
    folder = tmp_path_factory.mktemp(request.param)
    source = f"git+{ROOT.resolve().as_uri()}"
    if request.param == "wheel":
        subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
        (source,) = folder.glob("*.whl")
    subprocess.run([*PIP, "install", "--no-deps", "--target", folder / "site", source], check=True)
    return folder / "site"


def sgen(site, folder, *arguments):
    """Run the installed script, and return what it prints."""
    command = [sys.executable, "-c", WITHOUT_EXTRAS, site, *arguments]
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_verify(site, tmp_path):
    assert "statements" in sgen(site, tmp_path, "verify")


def test_derive(site, tmp_path):
    assert "A**2 = r - 2" in sgen(site, tmp_path, "derive", "--formula", "r*x1*(1 - x2)")


def test_analyze_finds_the_packaged_series_and_page(site, tmp_path):
    series = site / "sgen_theory" / "io" / "series" / "data" / "lynx.csv"
    printed = sgen(site, tmp_path, "analyze", series, "--json", "--html", "page.html")
    assert json.loads(printed)["stationarity"]["verdict"] == "stationary"
    assert "<math" in (tmp_path / "page.html").read_text(encoding="utf-8")
