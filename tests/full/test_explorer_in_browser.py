"""The explorer's sliders, dragged with the mouse in real JupyterLab."""

import re

import nbformat
import pytest
from playwright.sync_api import expect

from tests.full.test_jupyterlab import MINUTES, lab, printed_address  # noqa: F401

CELLS = [
    "import sgen_theory as sg\nsg.explore(sg.perceptron(sg.fourier(100, 17), 0.014))",
    # No round step reaches a third, and a browser moves a slider to its nearest step.
    'sg.explore(sg.delay_map("a*x1 + c", a="1/3", c=1))',
    "sg.explore(sg.linear([0.5], 1))",
]


@pytest.fixture
def panels(browser, lab, tmp_path):  # noqa: F811
    """Run a notebook of explorers, and yield their outputs."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "clone" / "notebooks" / "explorers.ipynb")
    page = browser.new_page(viewport={"width": 1300, "height": 1300 * len(CELLS)})
    page.set_default_timeout(2 * MINUTES)
    page.goto(lab("explorers.ipynb"))
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
    )
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    # Once all pictures have their size, no slider moves from under the mouse.
    page.wait_for_function(
        "count => [...document.querySelectorAll('img.widget-image')]"
        ".filter(picture => picture.naturalWidth).length === count",
        arg=len(CELLS),
        timeout=4 * MINUTES,
    )
    yield page.locator(".jp-OutputArea-output").all()
    expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
    page.close()


def slider(panel, name):
    label = panel.page.locator(".widget-label", has_text=re.compile(rf"^{name}\b"))
    return panel.locator(".widget-slider", has=label)


def drag(panel, name, *shares):
    """Pull a slider through some shares of its track, without waiting for any redraw."""
    mouse = panel.page.mouse
    slider(panel, name).locator(".noUi-handle").hover()
    track = slider(panel, name).locator(".noUi-base").bounding_box()
    mouse.down()
    for share in shares:
        mouse.move(track["x"] + share * track["width"], track["y"], steps=12)
    mouse.up()


def shows(panel, label, *cells):
    """Wait for a row of the table to start with these cells."""
    row = panel.locator("tr", has=panel.page.get_by_role("cell", name=label, exact=True))
    for index, cell in enumerate(cells, start=1):
        expect(row.locator("td").nth(index)).to_have_text(cell, timeout=MINUTES)


def test_dragging_the_sliders(panels):
    network, formula, linear = panels

    shows(network, "gain / onset", "0.7")  # the onset is 2/N
    picture = network.locator("img").get_attribute("src")
    drag(network, "N", 0.9, 0.3, 1.1)
    shows(network, "gain at N = 400", "0.0035")
    # The kernel answers in order, so whatever the drag of N set off is over before this shows.
    drag(network, "noise", 0.2)
    shows(network, "level (median)", "0")
    shows(network, "gain / onset", "0.7")
    expect(slider(network, "gain").locator(".widget-readout")).to_have_text("0.01400")
    expect(network.locator("img")).not_to_have_attribute("src", picture)
    drag(network, "gain", 1.1)
    shows(network, "gain / onset", "5")
    drag(network, "N", -0.1)  # which takes K down with it
    shows(network, "gain at N = 4", "2.5")
    expect(slider(network, "K").locator(".widget-readout")).to_have_text("2", timeout=MINUTES)

    # The level is c/(1 - a). Both go through zero, and a stays a third until it is moved.
    drag(formula, "c", -0.1)
    shows(formula, "level", "-3", "-3")
    shows(formula, "largest multiplier", "0.333333")
    drag(formula, "a", 0.25)
    shows(formula, "level", re.compile(r"^-1\.[1-4]"), re.compile(r"^-1\.[1-4]"))
    drag(formula, "a", -0.1)
    expect(formula).to_contain_text("The path diverges", timeout=MINUTES)

    expect(linear).to_contain_text("that slider is off")
    expect(slider(linear, "gain").locator(".noUi-target")).to_have_attribute("disabled", "true")
    drag(linear, "noise", 1.1)
    shows(linear, "standard deviation", "0.57735")  # 0.5/sqrt(1 - 0.5^2)
