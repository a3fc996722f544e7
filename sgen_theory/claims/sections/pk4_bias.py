"""Priel & Kanter's eq. 15-17: biased weights, and the three regimes."""

import math
from collections.abc import Iterator
from fractions import Fraction

import sympy

from ...core.arrays import generator
from ...measure.oscillation import amplitude
from ...measure.period import exact_period
from ...model.families import perceptron
from ...model.weights import fourier
from ...theory.amplitude import amplitude_equation, rho, taylor_coefficient
from ...theory.modes.bistability import mean_input, stability_threshold
from ..ledger import Claim
from ..perceptron_runs import (
    claim,
    input_amplitude,
    measured_onset,
    neutral_gain,
    rival_growth,
    settled,
    settled_input,
)

NOTEBOOK = "04_bias_and_phase"
# The onsets of the cycle and of the fixed point are 1/50 and 1/(100 b).
CYCLE_FIRST, FIXED_POINT_FIRST = fourier(100, 17, offset="1/3"), fourier(100, 17, offset="3/4")


def _mean_series(size: float, misprint: bool, terms: int) -> float:
    term = taylor_coefficient(amplitude_equation().activation) * size ** (2 * rho - 1)
    if misprint:
        term *= sympy.factorial(2 * rho) / (2 * sympy.factorial(rho))
    return float(sum(term.subs(rho, n) for n in range(1, terms + 1)))


def claims(seed: int) -> Iterator[Claim]:
    """Compare the two states of biased weights, and their ranges, with the simulation."""
    figure_4 = perceptron(fourier(128, 17, offset=0.3), "1/40")
    parameters = "N = 128, K = 17, a = 1, b = 0.3, gain 1/40"
    yield claim(
        id="biased_cycle",
        where="eq. 15-17",
        says="With a bias, one solution is the same cycle as without, with B = 0.",
        quantity="A",
        parameters=parameters,
        printed=amplitude_equation().solve(1.6),
        measured=input_amplitude(figure_4, seed),
        tolerance=1e-10,
        notebook=NOTEBOOK,
    )
    yield claim(
        id="figure_4_periodic",
        where="fig. 4",
        says="Without a phase the sequence is periodic.",
        quantity="period",
        parameters=parameters,
        printed=128,
        measured=exact_period(settled(figure_4, seed)) or math.nan,
        notebook=NOTEBOOK,
    )
    size = float(mean_input(1.1))
    yield claim(
        id="mean_series",
        where="eq. 17, eq. 20",
        says="The other solution is a fixed point, whose B solves a series with 1/(2 rho!).",
        quantity="the fixed point, from the series at its B",
        parameters="N = 100, K = 17, a = 1, b = 3/4, 1.1 times the onset; 4 terms as printed",
        printed=_mean_series(size, True, 4),
        corrected=_mean_series(size, False, 20),
        correction="The factor is 1/(2 rho)!, with which the series sums to B = beta N b tanh B.",
        measured=abs(settled(perceptron(FIXED_POINT_FIRST, 1.1 / 75), seed)[-1]),
        tolerance=1e-10,
        slip=True,
        notebook=NOTEBOOK,
    )
    yield claim(
        id="fixed_point_onset",
        where="eq. 17",
        says="The fixed point sets in at the gain 1/(bN), with or without a phase.",
        quantity="onset gain",
        parameters="N = 100, K = 17, a = 1, b = 3/4, phi = 0.123",
        printed=1 / 75,
        measured=measured_onset(fourier(100, 17, 1, 0.123, 0.75), 1 / 75, seed)[0],
        tolerance=1e-11,
        notebook=NOTEBOOK,
    )
    yield from _regimes(seed)


def _regimes(seed: int) -> Iterator[Claim]:
    starts = generator(seed).uniform(-1, 1, (8, 100)) + generator(seed).uniform(-1, 1, (8, 1))
    parameters = "N = 100, K = 17, a = 1, b = 1/3"
    yield claim(
        id="first_regime",
        where="section 3.1",
        says="Below both onsets, the stable solution is zero.",
        quantity="largest settled value from 8 starts",
        parameters=f"{parameters}, gain 0.018",
        printed=0,
        measured=max(abs(settled(perceptron(CYCLE_FIRST, 0.018), seed, s)).max() for s in starts),
        tolerance=1e-12,
        notebook=NOTEBOOK,
    )
    between = perceptron(CYCLE_FIRST, 0.028)
    yield claim(
        id="second_regime",
        where="section 3.1",
        says="Between the onsets, every start leads to the attractor whose onset is lower.",
        quantity="least A from 8 starts",
        parameters=f"{parameters}, gain 0.028",
        printed=amplitude_equation().solve(1.4),
        measured=min(amplitude(settled_input(between, seed, start)) for start in starts),
        tolerance=1e-10,
        notebook=NOTEBOOK,
    )
    for later, weights, own, rival, onset in (
        ("fixed_point", CYCLE_FIRST, 0, 17, 0.03),
        ("cycle", FIXED_POINT_FIRST, 17, 0, 0.02),
    ):
        model, name = perceptron(weights), later.replace("_", " ")
        threshold = float(stability_threshold(Fraction(3, 2), later, 15) or math.inf)

        def growth(ratio: float) -> float:
            return rival_growth(model.with_gain(ratio * onset), own, rival)  # noqa: B023

        yield claim(
            id=f"third_regime_{later}",
            where="section 3.1",
            says="Above both onsets, either attractor is reached, depending on the start.",
            quantity=f"gain, over its own onset, from which the later {name} is stable",
            parameters=f"N = 100, K = 17, a = 1, b = {weights.offset}: onsets in the ratio 1.5",
            printed=1,
            corrected=threshold,
            correction=f"The later {name} is born unstable. It attracts only once it saturates the "
            "unit enough to suppress its rival.",
            measured=neutral_gain(growth, threshold),
            tolerance=1e-4,
            notebook=NOTEBOOK,
        )
