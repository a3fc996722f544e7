import numpy as np
import pytest
from scipy import stats

import sgen_theory as sg
from sgen_theory.measure.ensembles import autocorrelation, law_distance, variance_growth


def test_the_exponent_of_a_walk_and_its_error_bar():
    rng = np.random.default_rng(0)
    fits = [variance_growth(rng.normal(size=(400, 64)).cumsum(axis=1)) for _ in range(100)]
    scores = [(fit.exponent - 1) / fit.error for fit in fits]
    assert abs(np.mean(scores)) < 0.4 and 0.75 < np.std(scores) < 1.4


def test_the_distance_is_kolmogorov_and_smirnovs():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(300, 3)).round(1), rng.normal(1, size=(200, 3)).round(1)
    found = law_distance(first, second)
    assert found.distances == pytest.approx(stats.ks_2samp(first, second).statistic)
    assert found.merged_at is None


def test_the_autocorrelation_is_the_literal_sum():
    series = np.random.default_rng(0).normal(size=50).cumsum()
    sums = np.correlate(series - series.mean(), series - series.mean(), "full")[49:]
    for lags in range(50):  # each has its own padding
        assert autocorrelation(series, lags) == pytest.approx(sums[: lags + 1] / sums[0])


@pytest.mark.parametrize(
    "call",
    [
        lambda: variance_growth(np.ones(100)),
        lambda: variance_growth(np.ones((100, 100))),
        lambda: variance_growth(np.full((100, 100), np.nan)),
        lambda: law_distance(np.ones((100, 3)), np.ones((100, 4))),
        lambda: autocorrelation([1, 1, 1], 1),
        lambda: autocorrelation([1, 2], 2),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(sg.SgenError):
        call()
