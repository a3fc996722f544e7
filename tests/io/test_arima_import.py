"""statsmodels' ARIMA(p, d, 0), against its own forecasts and their variance."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.statespace.sarimax import SARIMAX

import sgen_theory as sg

pytestmark = pytest.mark.filterwarnings("ignore")
SERIES = np.log(np.asarray(sg.dataset("lynx"))) + 0.05 * np.arange(114)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (ARIMA, {"order": (2, 0, 0)}),
        (ARIMA, {"order": ([1, 4], 1, 0)}),
        (ARIMA, {"order": (0, 1, 0)}),
        (ARIMA, {"order": (0, 0, 0)}),
        (ARIMA, {"order": (2, 1, 0), "trend": "t"}),
        (ARIMA, {"order": (1, 2, 0), "trend": [0, 0, 1]}),
        (ARIMA, {"order": (1, 1, 0), "concentrate_scale": True}),
        (ARIMA, {"order": (1, 0, 0), "seasonal_order": (1, 1, 0, 4), "trend": "t"}),
        (SARIMAX, {"order": (2, 1, 0), "trend": "c"}),
    ],
)
def test_forecasts_are_its_own(kind, options):
    results = kind(SERIES, **options).fit(**({"disp": 0} if kind is SARIMAX else {}))
    model, own = sg.from_statsmodels(results), results.get_forecast(12)
    assert sg.simulate(model, 12) == pytest.approx(own.predicted_mean, rel=1e-8)
    assert model.noise.std == pytest.approx(own.se_mean[0], rel=1e-6)
    if "seasonal_order" not in options:
        assert sg.stationarity(model).integration_order == options["order"][1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"order": (1, 1, 1)}, "moving average"),
        ({"order": (1, 0, 0), "trend": "ct"}, "depend on time"),
        ({"order": (1, 0, 0), "trend": "t"}, "depend on time"),
        ({"order": (1, 0, 0), "exog": np.cos(np.arange(114))}, "exog"),
        ({"order": (1, 1, 0), "exog": np.cos(np.arange(114))}, "exog"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(sg.SgenError, match=cause):
        sg.from_statsmodels(ARIMA(SERIES, **options).fit())


def test_autoreg_with_held_regressors():
    results = AutoReg(SERIES, 2, exog=np.c_[np.cos(np.arange(114)), np.arange(114)]).fit()
    model = sg.from_statsmodels(results, regressors=[0.5, 120])
    own = results.forecast(6, exog=np.tile([0.5, 120], (6, 1)))
    assert sg.simulate(model, 6) == pytest.approx(own, rel=1e-10)


@pytest.mark.parametrize("gaps", [[-2], [-3, -4, -9], [-1], [-1, -3], [-1, -2, -4], [-5], [-20]])
@pytest.mark.parametrize(
    "options",
    [
        {"order": (3, 0, 0)},
        {"order": (2, 1, 0), "trend": "t", "concentrate_scale": True},
        {"order": (1, 0, 0), "seasonal_order": (1, 1, 0, 4)},
    ],
)
def test_forecasts_after_late_gaps_are_its_own(options, gaps):
    series, source = SERIES.copy(), ARIMA(SERIES, **options)
    series[gaps] = np.nan
    results = ARIMA(series, **options).filter(source.start_params)
    model = sg.from_statsmodels(results)
    assert sg.simulate(model, 12) == pytest.approx(results.forecast(12), rel=1e-8)


@pytest.mark.parametrize("fitted", [lambda y: AutoReg(y, 3), lambda y: ARIMA(y, order=(3, 0, 0))])
def test_a_late_date_that_the_fit_skipped_is_refused(fitted):
    series = pd.Series(SERIES, pd.date_range("2020-01-01", periods=len(SERIES)))
    with pytest.raises(sg.SgenError, match="skips a date"):
        sg.from_statsmodels(fitted(series.drop(series.index[-2])).fit())
