"""Priel & Kanter's section 3.2 and figure 5: sin, even activations, chaos, the bit generator."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.arrays import generator
from ...measure.oscillation import amplitude, frequency
from ...model.families import perceptron
from ...model.weights import fourier
from ...simulation.exponent_scan import exponent_scan
from ...simulation.long_run import long_run
from ...simulation.paths import simulate
from ...theory.amplitude import amplitude_equation
from ...theory.bit_generator import square_waves
from ...theory.onset import onset
from ...theory.orbits.orbit import orbit
from ..ledger import Claim
from ..network_runs import amplitude_at, in_words, unit_inputs
from ..perceptron_runs import claim as paper_claim

claim = partial(paper_claim, notebook="07_chaos")

ZERO_SUM = (5, -5, -3, 5, -2)
DOUBLING_GAINS = (1.73, 1.748, 1.755, 1.7563, 1.85)


def claims(seed: int) -> Iterator[Claim]:
    """Compare the section's remarks with simulations."""
    yield from _sine(seed)
    yield from _chaos(seed)
    yield from _even(seed)
    yield _bit_generator()


def _sine(seed: int) -> Iterator[Claim]:
    model = perceptron(fourier(100, 17), "4/50", "sin")
    yield claim(
        id="sine_amplitude",
        where="section 3.2",
        says="The results for tanh carry over to sin: its amplitude solves A = 2 g J1(A).",
        quantity="amplitude A",
        parameters="N = 100, K = 17, 4 times the onset",
        printed=amplitude_equation("sin").solve(4, 15),
        measured=amplitude_at(unit_inputs(model, seed)[0], 17, 100),
        tolerance=1e-10,
    )
    weights, parameters = fourier(100, 17, phi="0.471"), "sin, N = 100, K = 17, phi = 0.471"
    circle = perceptron(weights, "1/25", "sin")
    yield claim(
        id="figure_5_circle",
        where="fig. 5",
        says="At gain 1/25 the attractor is a closed line.",
        quantity="attractor",
        parameters=f"{parameters}, gain 1/25",
        printed="circle",
        measured=in_words(long_run(circle, seed=seed)),
    )
    yield claim(
        id="figure_5_amplitude",
        where="fig. 5",
        says="The line is the oscillation that is born at the onset.",
        quantity="amplitude A",
        parameters=f"{parameters}, gain 1/25",
        printed=orbit(circle).amplitudes[0],
        measured=amplitude(unit_inputs(circle, seed, keep=200)[0]),
        tolerance=1e-10,
    )
    yield claim(
        id="figure_5_folded",
        where="fig. 5",
        says="At gain 2/15 the attractor is a line that folds back.",
        quantity="attractor",
        parameters=f"{parameters}, gain 2/15",
        printed="circle",
        corrected="chaotic",
        correction="With the caption's parameters the circle is unstable, and the path is "
        "chaotic, with a small exponent.",
        measured=in_words(long_run(circle.with_gain("2/15"), seed=seed)),
    )


def _chaos(seed: int) -> Iterator[Claim]:
    sine = perceptron([-1, 1], activation="sin")
    route = [in_words(long_run(sine.with_gain(gain), seed=seed)) for gain in DOUBLING_GAINS]
    yield claim(
        id="period_doubling",
        where="section 3.2",
        says="With sin, period doubling leads to chaos even if the weights have no bias.",
        quantity="attractors at rising gains",
        parameters=f"W = (-1, 1), gains {DOUBLING_GAINS}",
        printed="period 6, period 12, period 24, period 48, chaotic",
        measured=", ".join(route),
    )
    monotonic = perceptron(ZERO_SUM, 0.464)
    yield claim(
        id="chaos_needs_bias",
        where="section 3.2",
        says="A monotonic activation generates chaos only if the weights have a bias.",
        quantity="attractor",
        parameters=f"tanh, W = {ZERO_SUM}, which sum to 0, gain 0.464",
        printed="not chaotic",
        corrected="chaotic",
        correction="Weights that sum to zero can give chaos, in a narrow range of gains.",
        measured=in_words(long_run(monotonic, seed=seed)),
    )
    around = np.linspace(0.9, 1.1, 21)
    for name, activation, gain, says, expected in (
        ("fragile_chaos", "tanh", 0.464, "With tanh, chaos is fragile.", "under half"),
        ("robust_chaos", "sin", 2.0, "With a non-monotonic activation it can be robust.", "all"),
    ):
        scan = exponent_scan(perceptron(ZERO_SUM, 1, activation), gain * around, seed=seed)
        share = scan.chaotic_share
        yield claim(
            id=name,
            where="sections 1 and 3.2",
            says=says,
            quantity="chaotic share of 21 gains within 10%",
            parameters=f"{activation}, W = {ZERO_SUM}, around gain {gain}",
            printed=expected,
            measured="all" if share == 1 else "under half" if 0 < share < 0.5 else f"{share:.0%}",
        )


def _even(seed: int) -> Iterator[Claim]:
    model = perceptron([0.5, 1], activation="cos")
    first = onset(model, 15)
    just_above = model.with_gain(1.001 * float(first.gain))
    start = float(first.value) + generator(seed).uniform(-0.01, 0.01, 2)
    parameters = "cos, W = (0.5, 1), 1.001 times the onset"
    yield claim(
        id="even_no_hopf",
        where="section 3.2",
        says="Even activations have no Hopf bifurcation, for lack of a linear term.",
        quantity="attractor just above the first instability",
        parameters=parameters,
        printed="no circle",
        corrected="circle" if first.kind == "hopf" else first.kind,
        correction="That holds at an input of 0, but F has a slope at the actual fixed point.",
        measured=in_words(long_run(just_above, start)),
    )
    yield claim(
        id="even_frequency",
        where="section 3.2",
        says="An even activation's bifurcations follow from its slope at the fixed point.",
        quantity="frequency just above the onset",
        parameters=parameters,
        printed=first.frequency,
        measured=frequency(simulate(just_above, 4000, start, burn_in=50_000)),
        tolerance=1e-3,  # the frequency moves in proportion to the distance from the onset
    )


def _bit_generator() -> Claim:
    weights = fourier(20, 3, phi="0.3")
    cycle = square_waves(weights)[0]
    history = np.tile(cycle.bits, math.ceil(20 / cycle.period))
    path = simulate(perceptron(weights, 15 / cycle.margin), 50 * cycle.period, history)
    return claim(
        id="bit_generator",
        where="section 1",
        says="At infinite gain the perceptron becomes the bit generator.",
        quantity="largest distance from the predicted cycle of bits",
        parameters="tanh, N = 20, K = 3, phi = 0.3, gain 15 over the cycle's margin",
        printed=0.0,
        measured=np.abs(path - np.tile(cycle.bits, 50)).max(),
        tolerance=1e-12,  # 2 exp(-30) is 2e-13
    )
