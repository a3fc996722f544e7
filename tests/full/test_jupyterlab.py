"""The tour in real JupyterLab, on loopback."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from tests.support import ROOT

MINUTES = 60_000


@pytest.fixture
def lab(tmp_path):
    """Serve a copy of the notebooks, and yield a function from a notebook's name to its address."""
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    folders = ("CONFIG_DIR", "DATA_DIR", "RUNTIME_DIR")
    private = {f"JUPYTER_{name}": str(tmp_path / name) for name in folders}
    token = secrets.token_hex()
    environment = os.environ | private | {"JUPYTER_TOKEN": token}
    del environment["MPLBACKEND"]
    options = [
        *("--no-browser", "--ip=127.0.0.1", "--expose-app-in-browser"),
        *("--LabApp.news_url=", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        *(["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path / "notebooks", env=environment) as server:
        try:
            for _ in range(600):
                time.sleep(0.1)
                if list(tmp_path.glob("RUNTIME_DIR/jpserver-*-open.html")):
                    break
            (description,) = tmp_path.glob("RUNTIME_DIR/jpserver-*.json")
            port = json.loads(description.read_text())["port"]
            yield lambda name: f"http://127.0.0.1:{port}/lab/tree/{name}?token={token}&reset"
        finally:
            server.terminate()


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
