"""The abstract and section 1: the typical attractor, and the bit generator."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.arrays import generator
from ...model.families import perceptron
from ...model.weights import fourier
from ...simulation.paths import simulate
from ...theory.bit_generator import square_waves
from ..ledger import PRIEL_KANTER, Claim, Limit, share
from ..network_runs import DRAWS, drawn_run, is_regular

claim = partial(Claim, paper=PRIEL_KANTER)


def claims(seed: int) -> Iterator[Claim]:
    """Draw networks of one to three units, and raise one network's gain."""
    rng = generator(seed)
    outcomes = [
        is_regular(drawn_run(rng.normal(size=(units, 32)), 3, rng), units)
        for units in (1, 2, 3) * (DRAWS // 3)
    ]
    yield claim(
        id="dimension_bound",
        where="abstract",
        says="The asymptotic solutions suggest that stable motion is typically periodic or "
        "quasi-periodic, with no more dimensions than hidden units, whatever the weights' details.",
        quantity="attractor",
        parameters="H = 1, 2 and 3 tanh units, N = 32, normal weights, 1.1 to 3 times the onset",
        printed="a point, a cycle or a torus of dimension H at most",
        **share(outcomes),
        notebook="06_tori_and_chaos",
    )
    weights, gains = fourier(20, 3, phi="0.3"), (8, 10, 12)
    cycle = square_waves(weights)[0]
    history = np.tile(cycle.bits, math.ceil(20 / cycle.period))[-20:]
    bits = list(history)
    for _ in range(50 * cycle.period):
        bits.append(np.sign(weights.values @ bits[:-21:-1]))
    gaps = tuple(
        abs(
            simulate(perceptron(weights, g / cycle.margin), len(bits) - 20, history) - bits[20:]
        ).max()
        for g in gains
    )
    yield claim(
        id="bit_generator",
        where="section 1",
        says="As the gain tends to infinity, the network becomes the bit generator.",
        quantity="largest distance from the bit generator's sequence",
        parameters="N = 20, K = 3, phi = 0.3, gain 10/m, for the smallest input m of the bits",
        printed=0,
        corrected=1 - math.tanh(10),
        correction="The paper states it as a limit. The distance is about 1 - tanh(m gain).",
        measured=gaps[1],
        tolerance=1e-11,
        limit=Limit("exp(m gain)", tuple(np.exp(gains)), gaps, 2),
        notebook="06_tori_and_chaos",
    )
