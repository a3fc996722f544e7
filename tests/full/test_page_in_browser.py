import pytest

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
    assert page.locator("mfrac").first.bounding_box()["height"] > 20
    assert "\\" not in page.inner_text("body")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
