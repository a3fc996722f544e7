import io

import numpy as np
import pytest
from matplotlib.image import imread

import sgen_theory as sg
from tests.support import trained_model

NAME = '<img src="x.png" onerror="document.title=1"> $x^$ & co'


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    model = trained_model("nnetar_sunspot").replace(name=NAME, noise=sg.Gaussian(1))
    sg.analyze(model).to_html(path)
    return path.as_uri()


@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_renders_and_requests_nothing(browser, report, width):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    requested, complaints = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(report)
    assert [url for url in requested if not url.startswith("data:")] == [report]
    assert complaints == []
    assert NAME in page.inner_text("h1")
    assert "cycle of 10.6 steps" in page.inner_text(".verdict")
    assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 5
    assert page.locator("munderover").first.bounding_box()["height"] > 20
    assert "\\" not in page.inner_text("body")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize(("scheme", "paper"), [("light", 1), ("dark", 0)])
def test_a_figure_follows_the_theme(browser, report, scheme, paper):
    page = browser.new_page(color_scheme=scheme, offline=True)
    page.goto(report)
    shades = imread(io.BytesIO(page.locator("img").first.screenshot()))[..., :3].mean(axis=2)
    assert np.median(shades) == pytest.approx(paper, abs=0.15)
    assert np.abs(shades - paper).max() > 0.7


def test_a_risk_of_blowing_up_is_on_a_phones_first_screen(browser, tmp_path):
    model = trained_model("sklearn_relu2_lynx").replace(noise=sg.Gaussian(300))
    sg.analyze(model, starts=8).to_html(tmp_path / "report.html")
    page = browser.new_page(viewport={"width": 375, "height": 667}, offline=True)
    page.goto((tmp_path / "report.html").as_uri())
    box = page.get_by_text("can blow up").bounding_box()
    assert box["y"] + box["height"] < 667
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
