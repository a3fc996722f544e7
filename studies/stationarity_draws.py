"""Verdicts on random networks, against 1e5 simulated steps from the origin and from far away.

python studies/stationarity_draws.py [draws] [seed]
"""

import sys
from collections import Counter
from fractions import Fraction

import numpy as np

import sgen_theory as sg
from sgen_theory.theory.stationarity.integration import on_levels

FAMILIES = ("outside", "inside", "at +1", "other on circle", "differences", "relu", "deep relu")
STEPS, BLOCK, FAR = 100_000, 1_000, 1e6


def shortcuts(rng, lags, first):
    """Exact weights whose polynomial is ``first`` times random factors with roots outside."""
    polynomial = np.array([Fraction(c) for c in first])
    while len(polynomial) <= lags:
        size, angle = rng.uniform(0.1, 0.95), rng.uniform(0, np.pi)
        pair = len(polynomial) < lags and rng.random() < 0.5
        factor = [1, -2 * size * np.cos(angle), size**2] if pair else [1, size * np.cos(angle)]
        polynomial = np.convolve(polynomial, [Fraction(f"{c:.3f}") for c in factor])
    return list(-polynomial[1:])


def layers(rng, lags, activations, size=1.0):
    built, inputs = [], lags
    for activation in activations:
        units = int(rng.integers(1, 7))
        weights = rng.normal(size=(units, inputs))
        if activation == "gaussian":
            built.append(sg.radial_layer(weights))
        else:
            built.append(sg.layer(weights / inputs**0.5, rng.normal(size=units), activation))
        inputs = units
    top = size * rng.normal(size=(1, inputs)) / inputs**0.5
    return [*built, sg.layer(top, [0.3 * rng.normal()])]


def draw(rng, family):
    lags = int(rng.choice([1, 2, 2, 3, 3, 4, 6, 12]))
    if "relu" in family:
        ramp = str(rng.choice(["relu", "relu", "relu", "softplus", "elu", "gelu"]))
        stack = layers(rng, lags, [ramp] * (1 + ("deep" in family)), rng.uniform(0.2, 2))
        first = [[1], [1], [1, -1], [1, "-1.1"]][rng.integers(4)]
        linear = shortcuts(rng, min(lags, 2), first) + [0] * (lags - 2)
        return sg.network(stack, shortcut=linear if rng.random() < 0.6 else None)
    kinds = ["tanh"], ["logistic"], ["sin"], ["sign"], ["gaussian"], ["relu", "tanh"], ["tanh"] * 2
    first = {
        "inside": [1, f"{rng.choice([-1, 1]) * rng.uniform(1.01, 1.5):.3f}"],
        "at +1": [1, -1],
        "other on circle": [[1, 1], [1, 1], [1, "-0.75", 1], [1, -2, 1]][rng.integers(4)],
    }.get(family, [1])
    linear = shortcuts(rng, lags, first)
    model = sg.network(layers(rng, len(linear), kinds[rng.integers(len(kinds))]), shortcut=linear)
    if family == "differences":
        return on_levels(model, *[(1,), (2,), (0, 1, 4), (1, 1, 4)][rng.integers(4)])
    return model


def fate(model, noise, start, rng):
    """Say what one path does, from its tapered size in blocks. Slow drifts show in their trend."""
    path = sg.simulate(model, STEPS, start, noise, rng, on_divergence="keep")
    if not (np.abs(path) < 1e4 * FAR).all():
        return "out"
    taper = np.hanning(BLOCK) ** 2
    sizes = np.sqrt(path.reshape(-1, BLOCK) ** 2 @ taper / taper.sum())
    if sizes[-10:].max() < FAR / 1e3:
        return "back"
    steps = np.diff(sizes[1:])
    score = steps.mean() / (steps.std() / len(steps) ** 0.5 + 1e-9)
    return "out" if score > 5 else "in" if score < -5 else "level"


def judge(model, noise, verdict, rng):
    """Return "confirmed", "too slow to tell" or "CONTRADICTED"."""
    ones = np.ones(model.lags)
    starts = [0 * ones, FAR * ones, -FAR * ones]
    fates = {fate(model, noise, start, rng) for start in starts}
    if verdict == "stationary":
        if "out" in fates:
            return "CONTRADICTED"
        return "too slow to tell" if "level" in fates else "confirmed"
    for _ in range(40):  # a growing cone need not hold the constant histories
        if fates & {"out", "level"}:
            return "confirmed"
        fates.add(fate(model, noise, FAR * rng.normal(size=model.lags), rng))
    return "CONTRADICTED"


def trial(seed, index):
    rng = np.random.default_rng([seed, index])
    family = FAMILIES[index % len(FAMILIES)]
    model = draw(rng, family)
    noise = sg.StudentT(5) if rng.random() < 0.2 else sg.Gaussian(round(rng.uniform(0.3, 2), 2))
    found = sg.stationarity(model, noise)
    if found.verdict == "undecided":
        return family, model, found, "undecided"
    return family, model, found, judge(model, noise, found.verdict, rng)


if __name__ == "__main__":
    draws, seed = (int(word) for word in [*sys.argv[1:], *["1000", "0"][len(sys.argv) - 1 :]])
    tally = Counter()
    for index in range(draws):
        family, model, found, outcome = trial(seed, index)
        tally[family, outcome] += 1
        print(index, family, model, found.verdict, found.rule, outcome, sep=" | ")
    outcomes = ("confirmed", "too slow to tell", "undecided", "CONTRADICTED")
    body = [(family, *(tally[family, outcome] for outcome in outcomes)) for family in FAMILIES]
    print(sg.Table(("family", *outcomes), body))
