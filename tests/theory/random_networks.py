"""Seeded small networks, and their stability by the companion matrix."""

from itertools import pairwise

import numpy as np

import sgen_theory as sg


def random_network(seed, activation):
    rng = np.random.default_rng(seed)
    sizes = [rng.integers(1, 6), *rng.integers(1, 4, 1 + seed % 2)]
    layers = [
        sg.layer(rng.normal(size=(units, inputs)), rng.normal(size=units), activation)
        for inputs, units in pairwise(sizes)
    ]
    output = sg.layer(1.5 * rng.normal(size=(1, sizes[-1])), rng.normal(size=1))
    shortcut = rng.uniform(-0.9, 0.9, sizes[0]) / sizes[0] if seed % 3 else None
    return sg.network([*layers, output], shortcut=shortcut)


def multipliers(model, level):
    return np.roots(np.r_[1, -model.gradient(np.full(model.lags, float(level)))])


def spectral_radius(model, level):
    return abs(multipliers(model, level)).max()
