"""Verdicts on stationarity, level forms, fractional filters, and the checks by simulation."""

import numpy as np

import sgen_theory as sg
from sgen_theory.measure.ensembles import autocorrelation, law_distance, variance_growth
from sgen_theory.simulation.drift import simulated_drift
from sgen_theory.theory.stationarity.drift_function import drift_function
from sgen_theory.theory.stationarity.fractional import fractional_difference
from sgen_theory.theory.stationarity.integration import on_levels
from sgen_theory.theory.stationarity.transfer import stationary_density

from .harness import Job


def jobs(rng):
    for lags, limit in ((25, 0.05), (1000, 2.0)):
        yield from _verdicts(rng, lags, limit)
    wells = sg.perceptron([rng.uniform(2, 3)])
    yield Job("stationarity, closed classes", lambda: sg.stationarity(wells, sg.Uniform(0.2)))
    for cells in (200, 2000):
        yield Job(
            f"stationary_density, {cells} cells", lambda n=cells: stationary_density(wells, cells=n)
        )
    for lags in (100, 10_000):
        order = rng.uniform(0.1, 0.9)
        yield Job(
            f"fractional_difference, {lags} lags",
            lambda d=order, p=lags: fractional_difference(d, p),
        )
    for paths in (200, 20_000):
        a, b = rng.normal(size=(2, paths, 100))
        yield Job(f"variance_growth, {paths} paths", lambda a=a: variance_growth(a))
        yield Job(f"law_distance, {paths} paths", lambda a=a, b=b: law_distance(a, b))
        yield Job(f"autocorrelation, {a.size} values", lambda a=a: autocorrelation(a.ravel(), 100))


def _verdicts(rng, lags, limit):
    def network(shortcut, activation="tanh"):
        weights = rng.normal(size=(20, len(shortcut))) / lags**0.5
        return sg.two_layer(weights, rng.normal(size=20) / 5, 1, activation, shortcut=shortcut)

    dense = rng.normal(size=lags) / lags**0.5
    stable = network(0.2 * dense)
    crowded = np.append(1e-9 * dense[1:], 1 - 1e-8)
    models = {
        "roots outside": stable,
        "roots crowding the circle": network(crowded),
        "unit root": network(on_levels(sg.linear(0.2 * dense[1:])).shortcut),
        "model of differences": on_levels(network(0.2 * dense[1:])),
        "ReLU": network(0.2 * dense, "relu"),
    }
    for name, model in models.items():
        yield Job(
            f"stationarity, {lags} lags, {name}", lambda m=model: sg.stationarity(m), limit=limit
        )
    explosive = network(1.5 * dense)
    yield Job(
        f"stationarity, {lags} lags, roots inside",
        lambda: sg.stationarity(explosive).roots.inside,
        peers={"numpy.roots": lambda: (np.abs(np.roots([1, *-1.5 * dense])) > 1).sum()},
        same=lambda ours, theirs: ours == theirs,
        limit=limit,
    )
    yield Job(f"on_levels, {lags} lags", lambda: on_levels(stable, 1, 1, 12))
    yield Job(f"drift_function, {lags} lags", lambda: drift_function(stable))
    yield Job(f"simulated_drift, {lags} lags", lambda: simulated_drift(stable))
