"""Reference data, and a literal loop that shares no code with the simulation."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np

import sgen_theory as sg

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
EXPECTED = json.loads((DATA / "trained-models" / "expected.json").read_text())


def trained_model(name):
    return sg.load(DATA / "trained-models" / f"{name}.json")


def noise_free_cases(kind):
    cases = json.loads((DATA / "reference" / "noise_free.json").read_text())["cases"]
    return [case for case in cases if case["kind"] == kind]


def noise_cases(quantity):
    cases = json.loads((DATA / "reference" / "noise.json").read_text())["cases"]
    return [case for case in cases if case["quantity"] == quantity]


def case_id(case):
    return str(case["id"])


def case_model(case, gain=1):
    """The network of a case in noise_free.json."""
    network, activation = case["network"], case.get("activation", "tanh")

    def weights(unit):
        waves = (sg.fourier(network["N"], c["K"], c["a"], c["phi"]) for c in unit["components"])
        return sum(waves).replace(offset=Fraction(unit.get("b", 0)))

    if "hidden" in network:
        units = network["hidden"]
        return sg.two_layer([weights(u) for u in units], [u["R"] for u in units], gain, activation)
    return sg.perceptron(network["W"] if "W" in network else weights(network), gain, activation)


def literal_path(step, history, steps, noise=None):
    """Iterate x[t] = step(x[t-1], ..., x[t-N]) + noise[t], with N = len(history)."""
    values, lags = list(history), len(history)
    for t in range(steps):
        values.append(float(step(np.array(values[: -lags - 1 : -1]))))
        if noise is not None:
            values[-1] += noise[t]
    return np.array(values[lags:])
