"""Networks of the paper's figures, and measurements on a literal loop."""

import numpy as np

import sgen_theory as sg
from sgen_theory.measure.oscillation import Windowed
from tests.support import case_model, literal_path, noise_free_cases

LYAPUNOV = {case["id"].removeprefix("lyapunov_"): case for case in noise_free_cases("lyapunov")}


def reference_model(name):
    return case_model(LYAPUNOV[name], LYAPUNOV[name]["beta"])


def zero_sum(random, *shape):
    weights = random.normal(size=shape)
    return weights - weights.mean(axis=-1, keepdims=True)


def above_onset(model, ratio):
    return model.with_gain(float(f"{ratio * float(sg.onset(model, 15).gain):.6g}"))


def literal_run(model, history, steps):
    return literal_path(model.evaluate, history, steps)


def ramped(model, steps):
    """The settled series after the gain has been raised slowly from the onset."""
    first, random = sg.onset(model, 15), np.random.default_rng(0)
    window = np.full(model.lags, float(first.level))
    for gain in np.geomspace(1.01 * float(first.gain), model.gain_value, 20):
        window = window + 1e-4 * random.normal(size=model.lags)
        window = sg.simulate(model.with_gain(gain), 200 * model.lags, history=window)[-model.lags :]
    return sg.simulate(model, 2 * steps, history=window)[steps:]


def disagreement(orbit, series):
    """The largest relative difference of an orbit's frequencies and amplitudes from a series'."""
    model, errors = orbit.model, []
    inputs = [model.gain_value * np.convolve(series, w, "valid") for w in model.stack[0].matrix]
    units = list(map(Windowed, inputs))
    for frequency, amplitude in zip(orbit.frequencies, orbit.amplitudes, strict=True):
        unit = max(units, key=lambda each: abs(each.phasor(float(frequency))))
        measured = unit.peak_near(float(frequency))
        errors += [measured / frequency - 1, abs(unit.phasor(measured)) / amplitude - 1]
    return float(max(map(abs, errors)))
