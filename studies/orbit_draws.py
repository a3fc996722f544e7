"""sg.orbit on random networks at up to 4 times the onset, beside a slow rise of the gain.

Run from the project's root: python -m studies.orbit_draws [first seed] [count]
"""

import sys
from collections import Counter

import numpy as np

import sgen_theory as sg
from tests.theory.orbits.support import above_onset, disagreement, ramped, zero_sum


def draw(rng, family):
    lags, activation = int(rng.choice([3, 5, 8, 12, 20, 32, 64])), rng.choice(["tanh", "sin"])
    if family == "dense":
        return sg.perceptron(zero_sum(rng, lags), activation=activation)
    if family == "biased":
        return sg.perceptron(zero_sum(rng, lags), bias=0.5 * rng.normal())
    if family == "resonant":
        period, wave = int(rng.integers(3, 13)), int(rng.integers(2, 12))
        phi = rng.choice([-1, 1]) * 10 ** rng.uniform(-3, -0.5)
        return sg.perceptron(sg.fourier(period * wave, wave, phi=phi), activation=activation)
    if family == "deep":
        sizes = [zero_sum(rng, 3, lags), 0.7 * rng.normal(size=(3, 3))]
        layers = [sg.layer(weights, 0.3 * rng.normal(size=3), "tanh") for weights in sizes]
        shortcut = 0.1 * rng.normal(size=lags) / lags**0.5
        return sg.network([*layers, sg.layer(rng.normal(size=(1, 3)))], shortcut=shortcut)
    size = int(rng.integers(20, 200))
    waves = rng.choice(np.arange(1, size // 2), 2, replace=False)
    rows = [sg.fourier(size, int(wave), phi=rng.uniform(-0.6, 0.6)) for wave in waves]
    if family == "fourier":
        return sg.perceptron(rows[0], activation=activation)
    return sg.two_layer(rows, [1, rng.uniform(0.5, 1)])


def outcome(model):
    """Return a verdict, and the figures behind it."""
    series = ramped(model, 300_000)
    exponent = sg.lyapunov(model, steps=100_000, history=series).exponents[0]
    found = "chaos" if exponent > 1e-3 else "a regular orbit"
    try:
        orbit = sg.orbit(model)
    except sg.SgenError:
        return f"refused; the simulation shows {found}", ""
    if not orbit.stable:
        return f"called unstable; the simulation shows {found}", ""
    error = disagreement(orbit, series)
    figures = f"dimension {orbit.dimension}, {orbit.digits} digits, off by {error:.0e}"
    if error < (1e-8 if orbit.dimension > 1 else 1e-10):
        return "agrees", figures
    own = sg.simulate(model, 2_000_000, history=orbit.sample(model.lags))[100_000:]
    stays = disagreement(orbit, own) < 1e-9
    return "a run started on it agrees" if stays else "WRONG", figures


def main(first=0, count=120):
    families, tally = ["dense", "biased", "resonant", "deep", "fourier", "two units"], Counter()
    for seed in range(first, first + count):
        rng, family = np.random.default_rng(seed), families[seed % len(families)]
        model, ratio = draw(rng, family), rng.uniform(1.02, 4)
        if sg.onset(model, 15).kind in ("hopf", "flip"):
            verdict, figures = outcome(above_onset(model, ratio))
            tally[verdict] += 1
            print(f"{seed} {family}, N={model.lags}, {ratio:.2f}: {verdict} {figures}", flush=True)
    print(*(f"{number:4} {verdict}" for verdict, number in tally.most_common()), sep="\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
