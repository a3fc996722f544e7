"""Files that R wrote, against R's own forecasts."""

import json

import numpy as np
import pytest

import sgen_theory as sg
from tests.support import DATA

EXPORTS = DATA / "trained-models" / "r-exports"


def stored(name):
    return json.loads((EXPORTS / f"{name}.json").read_text())


@pytest.mark.parametrize("name", sorted(p.name.split(".")[0] for p in EXPORTS.glob("*.forecast.*")))
def test_nnetar_reproduces_the_forecast_of_r(name):
    model = sg.load(EXPORTS / f"{name}.json")
    error = sg.simulate(model, 24) - stored(f"{name}.forecast")
    assert np.abs(error).max() < 1e-5 * np.nanstd(model.history)


@pytest.mark.parametrize(
    ("name", "sd_in_r"), [("nnetar_lh_unscaled", 0.4453196), ("nnetar_presidents_gaps", 9.095029)]
)
def test_noise_is_the_residual_deviation(name, sd_in_r):
    assert sg.load(EXPORTS / f"{name}.json").noise.std == pytest.approx(sd_in_r, rel=1e-6)


@pytest.mark.parametrize("name", ["nnet_lh_logistic", "nnet_lh_skip", "nnet_lh_linear"])
def test_bare_nnet_predicts_as_r_does(name):
    r = stored(f"{name}.predict")
    newest = sg.load(EXPORTS / f"{name}.json", order="newest_first")
    oldest = sg.load(EXPORTS / f"{name}.json", order="oldest_first")
    assert newest.evaluate(r["inputs"]) == pytest.approx(r["outputs"], abs=1e-12)
    assert oldest.evaluate(np.fliplr(r["inputs"])) == pytest.approx(r["outputs"], abs=1e-12)


@pytest.mark.parametrize(
    ("name", "order", "cause"),
    [
        ("nnetar_lh_xreg", None, "xreg"),
        ("nnet_lh_skip", None, "order"),
        ("nnet_lh_skip_logistic", "newest_first", "skip=TRUE"),
    ],
)
def test_what_cannot_be_imported_is_named(name, order, cause):
    with pytest.raises(sg.SgenError, match=cause):
        sg.load(EXPORTS / f"{name}.json", order=order)


def test_an_import_survives_saving(tmp_path):
    model = sg.load(EXPORTS / "nnetar_ldeaths_skip_log.json")
    sg.save(model, tmp_path / "model.json")
    assert sg.load(tmp_path / "model.json") == model
    assert model.lags == 24
