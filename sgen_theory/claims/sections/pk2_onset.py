"""Priel & Kanter's eq. 5-11: the fixed point, its multipliers and the onset."""

import math
from collections.abc import Iterator
from fractions import Fraction

import sympy

from ...measure.period import exact_period
from ...model.families import perceptron
from ...model.weights import fourier
from ...theory.characteristic import characteristic_equation
from ...theory.fixed_points import fixed_points
from ...theory.linear.closed_sum import multiplier
from ...theory.onset import onset
from ..ledger import Claim
from ..perceptron_runs import claim, fastest_multiplier, measured_onset, settled

N, K, a = sympy.symbols("N K a", positive=True)
FIGURE_3 = {N: 100, K: 17, a: Fraction(3, 2)}
PARAMETERS = "N = 100, K = 17, a = 1.5"


def claims(seed: int) -> Iterator[Claim]:
    """Compare the linear theory with the growth of small disturbances."""
    weights, formula = fourier(*FIGURE_3.values()), onset(perceptron(fourier(N, K, a)))
    gain, frequency = formula.gain.subs(FIGURE_3), formula.frequency.subs(FIGURE_3)
    below, above = (perceptron(weights, gain * Fraction(g)) for g in ("0.9", "1.05"))
    yield claim(
        id="only_fixed_point",
        where="eq. 5-6",
        says="With one Fourier component, zero is the only fixed point.",
        quantity="size of the state that a run settles on",
        parameters=f"{PARAMETERS}, 0.9 times the onset",
        printed=max(abs(point.value) for point in fixed_points(below)),
        measured=abs(settled(below, seed)).max(),
        tolerance=1e-12,
        notebook="02_onset",
    )
    left = characteristic_equation(perceptron(fourier(N, K, a), gain * Fraction("1.05"))).lhs
    growth = fastest_multiplier(above, seed)
    yield claim(
        id="characteristic_equation",
        where="eq. 7-9",
        says="Small disturbances grow by a root of the Jacobian's characteristic equation.",
        quantity="distance from 1 of the sum in eq. 9, at the measured multiplier",
        parameters=f"{PARAMETERS}, 1.05 times the onset",
        printed=0,
        measured=abs(complex(left.subs(FIGURE_3).evalf(20, subs={multiplier: growth})) - 1),
        tolerance=1e-9,
        notebook="02_onset",
    )
    measured_gain, measured_frequency = measured_onset(weights, gain, seed)
    yield claim(
        id="onset_frequency",
        where="eq. 10-11",
        says="The multipliers cross the unit circle at the weights' own frequency, 2 pi K/N.",
        quantity="frequency at onset",
        parameters=PARAMETERS,
        printed=frequency,
        measured=measured_frequency,
        tolerance=1e-10,
        notebook="02_onset",
    )
    yield claim(
        id="onset_gain",
        where="eq. 11",
        says="The fixed point loses stability at the gain 2/(aN).",
        quantity="onset gain",
        parameters=PARAMETERS,
        printed=gain,
        measured=measured_gain,
        tolerance=1e-11,
        notebook="02_onset",
    )
    yield claim(
        id="onset_period",
        where="eq. 11",
        says="What sets in is an N-cycle.",
        quantity="period",
        parameters=f"{PARAMETERS}, 1.05 times the onset",
        printed=100,
        measured=exact_period(settled(above, seed)) or math.nan,
        notebook="02_onset",
    )
    alternating = fourier(60, 30)
    flip = onset(perceptron(alternating)).gain
    yield claim(
        id="onset_at_half_n",
        where="eq. 11",
        says="The onset is 2/(aN) for any positive whole K.",
        quantity="onset gain",
        parameters="N = 60, K = 30, a = 1",
        printed=formula.gain.subs({N: 60, a: 1}),
        corrected=flip,
        correction="2K must not be a multiple of N. At K = N/2 the onset is a flip at 1/(aN).",
        measured=measured_onset(alternating, flip, seed)[0],
        tolerance=1e-11,
        notebook="02_onset",
    )
