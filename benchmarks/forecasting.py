"""Reading a series, fitting, forecasting and backtesting."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import sgen_theory as sg

from .harness import Job, close


def seasonal(rng, count):
    trend = lfilter([1], [1, -0.99], rng.normal(0, 0.02, count))
    return 100 * np.exp(trend + np.resize(rng.normal(0, 0.3, 12), count))


def oscillating(rng, count):
    model = sg.perceptron([0.5, -1], gain=2)
    return sg.simulate(model, count, noise=sg.Gaussian(0.05), seed=rng, burn_in=100)


def jobs(rng):
    yield Job("dataset", lambda: sg.dataset("sunspots"))
    for draw in (seasonal, oscillating):
        for count, limit in ((300, 2), (100_000, 60)):
            values = draw(rng, count)
            yield Job(f"fit, {count:,} {draw.__name__} values", lambda: sg.fit(values), limit=limit)
        model = sg.fit(values[:300])
        for steps, paths, limit in ((20, 1000, 0.01), (200, 10_000, None)):
            yield Job(
                f"forecast, {draw.__name__}, {steps} steps, {paths:,} paths",
                lambda: sg.forecast(model, steps, paths=paths),
                limit=limit,
            )
    for count in (300, 3000):
        values = oscillating(rng, count)
        yield Job(f"backtest, {count:,} values, 12 steps", lambda: sg.backtest(values, 12))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "series.csv"
        for count in (100_000, 300):
            dates = pd.date_range("2000", periods=count, freq="h", name="time")
            pd.Series(seasonal(rng, count), dates, name="load").to_csv(path)
            yield Job(
                f"read_series, {count:,} dated rows",
                lambda: sg.read_series(path),
                {"pandas, told the layout": lambda: pd.read_csv(path, parse_dates=[0])["load"]},
                close(1e-12),
                per=(count, "row"),
            )
