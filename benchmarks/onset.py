"""Onsets, fixed points and amplitude equations."""

import numpy as np
import sympy
from scipy.optimize import brentq

import sgen_theory as sg
from sgen_theory.theory.modes.bistability import regime_diagram, stability_threshold
from sgen_theory.theory.modes.locking import locked_cycle
from sgen_theory.theory.modes.phase import phase_onset
from sgen_theory.theory.onset import gain_margins

from .harness import Job, close


def roots_and_brentq(weights):
    def excess(gain):
        return abs(np.roots(np.r_[1, -gain * weights])).max() - 1

    # No multiplier reaches the circle before gain max |G| = 1.
    low = 0.95 / abs(np.fft.rfft(weights, 16 * len(weights))).max()
    while excess(1.25 * low) < 0:
        low *= 1.25
    return brentq(excess, low, 1.25 * low, xtol=1e-15)


def network(rng, sizes, activation):
    shapes = zip(sizes[1:], sizes, strict=False)
    layers = [
        sg.layer(
            1.5 * rng.normal(size=shape) / shape[1] ** 0.5, rng.normal(size=shape[0]), activation
        )
        for shape in shapes
    ]
    return sg.network([*layers, sg.layer(rng.normal(size=(1, sizes[-1])) / sizes[-1], [0.3])])


def jobs(rng):
    for size, goal in ((100, {}), (1000, {"target": 100}), (100_000, {"limit": 5})):
        weights = rng.normal(size=size)
        peers = {"numpy.roots + brentq": lambda w=weights: roots_and_brentq(w)}
        yield Job(
            f"onset to 30 digits, dense, N = {size:,}",
            ours=lambda w=weights: sg.onset(sg.perceptron(w)).gain,
            peers=peers if size <= 1000 else {},
            same=close(1e-9),
            **goal,
        )
    for size in (1000, 100_000):
        biased = sg.perceptron(rng.normal(size=size) / (10 * size**0.5), bias=0.1)
        yield Job(f"onset with a bias, N = {size:,}", lambda m=biased: sg.onset(m))
        yield Job(f"fixed_points, perceptron, N = {size:,}", lambda m=biased: sg.fixed_points(m))
    for sizes, activation in (((12, 120), "logistic"), ((12, 100, 100), "relu")):
        model, name = network(rng, sizes, activation), "-".join(map(str, (*sizes, 1)))
        yield Job(
            f"fixed_points, {name} {activation}", lambda m=model: sg.fixed_points(m), limit=0.2
        )
        yield Job(f"onset, {name} {activation}", lambda m=model: sg.onset(m))
        point = sg.fixed_points(model)[0]
        yield Job(f"gain_margins, {name} {activation}", lambda p=point: gain_margins(p))
        yield Job(
            f"characteristic_equation, {name} {activation}",
            lambda m=model: sg.characteristic_equation(m),
        )
    symbolic = sg.perceptron(sg.fourier(*sympy.symbols("N K a")), sympy.Symbol("beta"))
    yield Job("characteristic_equation, symbolic N", lambda: sg.characteristic_equation(symbolic))
    ratio = rng.uniform(1.1, 1.9)
    for digits in (30, 300):
        yield Job(
            f"amplitude to {digits} digits",
            lambda d=digits: sg.amplitude_equation().solve(ratio, d),
        )
    for size in (100, 10_000):
        detuned = sg.fourier(size, 17, phi=rng.uniform(0.1, 0.6))
        yield Job(f"phase_onset, N = {size:,}", lambda w=detuned: phase_onset(w))
        yield Job(f"locked_cycle, period {size:,}", lambda n=size: locked_cycle(n, 17, ratio))
    yield Job("stability_threshold", lambda: stability_threshold(ratio, "cycle"))
    yield Job("regime_diagram, 42 ratios", regime_diagram)
