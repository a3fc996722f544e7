"""The course in real JupyterLab, on loopback."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from tests.support import ROOT

MINUTES = 60_000


def lab_arguments():
    """Return what `make lab` passes to `jupyter lab`."""
    plan = subprocess.check_output(["make", "--dry-run", "lab"], cwd=ROOT, text=True)
    recipe = plan.replace("\\\n", " ").partition("/jupyter lab ")[2]
    return shlex.split(recipe.splitlines()[0])


@pytest.fixture
def printed_address(tmp_path):
    """Serve a copy of the course as `make lab` does, and yield the address that it prints."""
    for folder in ("notebooks", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / "clone" / folder)
    folders = ("CONFIG_DIR", "DATA_DIR", "RUNTIME_DIR")
    environment = os.environ | {f"JUPYTER_{name}": str(tmp_path / name) for name in folders}
    del environment["MPLBACKEND"]
    options = [
        *("--no-browser", "--ip=127.0.0.1", "--expose-app-in-browser"),
        *("--LabApp.news_url=", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    command = [sys.executable, "-m", "jupyterlab", *lab_arguments(), *options]
    log = tmp_path / "server.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(command, cwd=tmp_path / "clone", env=environment, stderr=errors) as server,
    ):
        try:
            for _ in range(1200):
                time.sleep(0.1)
                if found := re.search(r"(http://127\.0\.0\.1\S+token=\w+)\n", log.read_text()):
                    break
            assert found, log.read_text()
            yield found[1]
        finally:
            server.terminate()


@pytest.fixture
def lab(printed_address):
    """Return a function from a notebook's name to its address."""
    return lambda name: printed_address.replace("00_index.ipynb", name) + "&reset"


def test_the_printed_address_opens_the_index_and_its_links_open(browser, printed_address):
    page = browser.new_page(viewport={"width": 1300, "height": 3000})
    page.goto(printed_address)
    shown = page.locator(".jp-MainAreaWidget:visible")

    def follow(link, heading):
        shown.get_by_role("link", name=link, exact=True).first.click()
        expect(shown.get_by_role("heading", name=heading)).to_be_visible(timeout=MINUTES)

    expect(shown.get_by_role("heading", name="a course")).to_be_visible(timeout=2 * MINUTES)
    last = "What will my trained forecaster do, and can it be mended?"
    follow(last, last)
    page.set_viewport_size({"width": 1300, "height": 9000})  # cells out of sight are not drawn
    follow("Index and notation", "a course")
    follow("errata", (ROOT / "docs" / "errata.md").read_text("utf-8").splitlines()[0].strip("# "))
    follow("02", "When does a network start to oscillate?")


def test_the_tour_runs_and_a_slider_redraws(browser, lab):
    page = browser.new_page(viewport={"width": 1300, "height": 6000})
    page.goto(lab("01_tour.ipynb"))
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'",
        timeout=2 * MINUTES,
    )
    page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    picture, table = page.locator("img.widget-image"), page.locator(".widget-html table")
    expect(table).to_contain_text("frequency", timeout=4 * MINUTES)
    expect(page.locator(".jp-OutputArea", has_text="2.31634373417449846732651")).to_have_count(1)
    expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
    before = picture.get_attribute("src")

    handle = page.locator(".widget-slider", has_text="gain").locator(".noUi-handle")
    box = handle.bounding_box()
    handle.hover()
    page.mouse.down()
    page.mouse.move(box["x"] - 25, box["y"], steps=3)
    page.mouse.up()
    # Below the onset there is no wave, and the table gives the level of the resting state.
    expect(table).to_contain_text("level", timeout=MINUTES)
    expect(picture).not_to_have_attribute("src", before)
