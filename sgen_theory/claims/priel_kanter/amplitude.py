"""Eq. 12-14 and figure 3: the amplitude of the cycle."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...measure.oscillation import phasor
from ...model.families import perceptron
from ...model.network import Model
from ...model.weights import fourier
from ...theory.amplitude import amplitude_equation
from ...theory.modes.locking import locked_cycle
from ..ledger import PRIEL_KANTER, Claim, Limit, Range
from ..perceptron_runs import input_amplitude, settled_input
from .printed import cycle_amplitude, cycle_series

PARAMETERS = "N = 100, K = 17, a = 1.5"

claim = partial(Claim, paper=PRIEL_KANTER, notebook="03_amplitude")


def _figure_3(ratio: float) -> Model:
    return perceptron(fourier(100, 17, 1.5), ratio / 75)


def claims(seed: int) -> Iterator[Claim]:
    """Compare the series of eq. 14 with simulated amplitudes."""
    inputs, frequency = settled_input(_figure_3(2), seed), 2 * math.pi * 17 / 100
    wave = (phasor(inputs, frequency) * np.exp(1j * frequency * np.arange(len(inputs)))).real
    yield claim(
        id="pure_wave",
        where="eq. 12-13",
        says="The cycle is assumed to have the form tanh(A cos(2 pi K t/N)).",
        quantity="relative distance of the input from one cosine of any phase",
        parameters=f"{PARAMETERS}, twice the onset",
        printed=0,
        measured=abs(inputs - wave).max() / abs(inputs).max(),
        tolerance=1e-11,
    )
    yield claim(
        id="bernoulli_series",
        where="eq. 14",
        says="Self-consistency gives an equation for A, as a series in Bernoulli numbers.",
        quantity="A",
        parameters="N = 61, K = 9, a = 0.8, gain 0.05",
        printed=cycle_amplitude(61 * 0.8 / 2 * 0.05),
        measured=input_amplitude(perceptron(fourier(61, 9, 0.8), 0.05), seed),
        tolerance=1e-10,
    )
    sizes = {g: input_amplitude(_figure_3(g), seed) for g in (1.01, 1.02, 1.1, 1.2, 1.3, 1.4, 1.6)}
    yield claim(
        id="series_radius",
        where="eq. 14",
        says="For a given a and gain, that equation yields the exact long-run sequence.",
        quantity="A/g, against the series at the simulated A",
        parameters=f"{PARAMETERS}, g = 1.6 times the onset, 40 terms",
        printed=cycle_series(sizes[1.6], 40),
        corrected=float(amplitude_equation().solve(1.6, 15)) / 1.6,
        correction="The series converges for A < pi/2, which is g < 1.524. Summed over the poles "
        "of tanh instead, the same equation holds at every gain.",
        measured=sizes[1.6] / 1.6,
        tolerance=1e-10,
        inside=Range("At g = 1.4", cycle_series(sizes[1.4]), sizes[1.4] / 1.4),
    )
    yield claim(
        id="figure_3",
        where="fig. 3",
        says="Simulated amplitudes lie on the curve of eq. 14.",
        quantity="largest distance of a simulated amplitude from the printed series' solution",
        parameters=f"{PARAMETERS}, 1.1 to 1.4 times the onset",
        printed=0,
        measured=max(abs(sizes[g] - cycle_amplitude(g)) for g in (1.1, 1.2, 1.3, 1.4)),
        tolerance=1e-10,
    )
    yield claim(
        id="hopf_bifurcation",
        where="section 3.1",
        says="The transition from the fixed point to the cycle is a Hopf bifurcation.",
        quantity="exponent of A against g - 1, which is 1/2 for that bifurcation",
        parameters=f"{PARAMETERS}, g = 1.01 and 1.02",
        printed=0.5,
        measured=math.log2(sizes[1.02] / sizes[1.01]) if sizes[1.01] > 0 else math.nan,
        tolerance=0.01,
    )
    periods, free = (4, 8, 12), cycle_amplitude(1.4)
    short = [input_amplitude(perceptron(fourier(120, 120 // q), 1.4 / 60), seed) for q in periods]
    # The poles of tanh make the n-th harmonic of tanh(A cos t) fall like exp(-n asinh(pi/2A)).
    decay = math.asinh(math.pi / (2 * free))
    yield claim(
        id="aliased_amplitude",
        where="eq. 14",
        says="The equation for A has no K in it.",
        quantity="A",
        parameters="N = 120, K = 30, a = 1, 1.4 times the onset",
        printed=free,
        corrected=locked_cycle(120, 30, 1.4).amplitude,
        correction="With a short period N/gcd(N, K), harmonics fold onto the first, and the "
        "average over the phase becomes a sum over one period.",
        measured=short[0],
        tolerance=1e-10,
        limit=Limit("exp(period)", tuple(np.exp(periods)), tuple(A - free for A in short), decay),
        notebook="04_competing_modes",
    )
