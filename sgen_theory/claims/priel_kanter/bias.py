"""Eq. 15-17: biased weights, and the three regimes."""

import math
from collections.abc import Iterator
from functools import partial

from ...measure.period import exact_period
from ...model.families import perceptron
from ...model.weights import fourier
from ...theory.modes.bistability import stable_states
from ..ledger import PRIEL_KANTER, Claim
from ..perceptron_runs import (
    input_amplitude,
    measured_onset,
    mixed_starts,
    settled,
    settled_input,
    states,
)
from .printed import cycle_amplitude, fixed_input

# The onsets of the cycle and of the fixed point are 1/50 and 1/(100 b).
CYCLE_FIRST, FIXED_POINT_FIRST = fourier(100, 17, offset="1/3"), fourier(100, 17, offset="3/4")

claim = partial(Claim, paper=PRIEL_KANTER, notebook="04_competing_modes")


def claims(seed: int) -> Iterator[Claim]:
    """Compare the two states of biased weights, and their ranges, with the simulation."""
    figure_4 = perceptron(fourier(128, 17, offset=0.3), "1/40")
    yield claim(
        id="biased_cycle",
        where="eq. 15-17",
        says="With a bias, one solution is the same cycle as without, with B = 0.",
        quantity="A",
        parameters="N = 128, K = 17, a = 1, b = 0.3, gain 1/48",
        printed=cycle_amplitude(128 / 48 / 2),
        measured=input_amplitude(figure_4.with_gain("1/48"), seed),
        tolerance=1e-10,
    )
    yield claim(
        id="figure_4_periodic",
        where="fig. 4",
        says="Without a phase the sequence is periodic.",
        quantity="period",
        parameters="N = 128, K = 17, a = 1, b = 0.3, gain 1/40",
        printed=128,
        measured=exact_period(settled(figure_4, seed)) or math.nan,
    )
    yield claim(
        id="mean_series",
        where="eq. 17, eq. 20",
        says="The other solution is a fixed point, whose B solves a second series.",
        quantity="B",
        parameters="N = 100, K = 17, a = 1, b = 3/4, 1.1 times the onset",
        printed=fixed_input(1.1),
        correction="We read the factorial, whose bracket is misplaced in our copy, as (2 rho)!. "
        "The series then sums to tanh B.",
        measured=abs(settled_input(perceptron(FIXED_POINT_FIRST, 1.1 / 75), seed)[-1]),
        tolerance=1e-10,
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
    )
    starts = mixed_starts(100, 17, seed)
    regime = partial(claim, where="section 3.1", quantity="states reached from 8 starts")
    parameters = "N = 100, K = 17, a = 1, b = 1/3, so onsets 0.02 and 0.03"
    yield regime(
        id="first_regime",
        says="Below both onsets, the stable solution is zero.",
        parameters=f"{parameters}; gain 0.019",
        printed="zero",
        measured=states(perceptron(CYCLE_FIRST, 0.019), seed, starts),
    )
    yield regime(
        id="second_regime",
        says="Between the onsets, every start leads to the attractor whose onset is lower.",
        parameters=f"{parameters}; gain 0.028",
        printed="cycle",
        measured=states(perceptron(CYCLE_FIRST, 0.028), seed, starts),
    )
    stable = ("cycle" if wave else "fixed point" for wave in stable_states(CYCLE_FIRST, 0.034))
    yield regime(
        id="third_regime_fixed_point",
        says="Above both onsets, the start decides between the fixed point and the cycle.",
        parameters=f"{parameters}; gain 0.034",
        printed="cycle and fixed point",
        corrected=" and ".join(sorted(stable)),
        correction="Both solutions exist there, but the later one is born unstable. The choice "
        "begins only at a higher gain, and the further apart the onsets are, the higher.",
        measured=states(perceptron(CYCLE_FIRST, 0.034), seed, starts),
    )
