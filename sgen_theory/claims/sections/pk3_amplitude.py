"""Priel & Kanter's eq. 12-14 and figure 3: the amplitude of the cycle."""

import cmath
import math
from collections.abc import Iterator

import numpy as np
import sympy

from ...measure.oscillation import amplitude, phasor
from ...model.families import perceptron
from ...model.network import Model
from ...model.weights import fourier
from ...theory.amplitude import A, amplitude_equation, g
from ...theory.modes.locking import locked_cycle
from ..ledger import Claim, Limit
from ..perceptron_runs import claim, input_amplitude, settled_input

PARAMETERS = "N = 100, K = 17, a = 1.5"
RATIOS = (1.1, 1.2, 1.5, 1.55, 1.6, 2, 3, 4)
TERMS = 40


def _figure_3(ratio: float) -> Model:
    return perceptron(fourier(100, 17, 1.5), ratio / 75)


def claims(seed: int) -> Iterator[Claim]:
    """Compare eq. 14, as a series and resummed, with simulated amplitudes."""
    equation = amplitude_equation()
    inputs, frequency = settled_input(_figure_3(2), seed), 2 * math.pi * 17 / 100
    wave = (phasor(inputs, frequency) * np.exp(1j * frequency * np.arange(len(inputs)))).real
    yield claim(
        id="pure_wave",
        where="eq. 12-13",
        says="On the cycle, the unit's input is a pure wave A cos(2 pi K t/N), up to its phase.",
        quantity="largest distance of the input from one cosine",
        parameters=f"{PARAMETERS}, twice the onset",
        printed=0,
        measured=abs(inputs - wave).max(),
        tolerance=1e-11,
        notebook="03_amplitude",
    )
    measured = {ratio: input_amplitude(_figure_3(ratio), seed) for ratio in RATIOS}
    series = sympy.lambdify(A, equation.series(2 * TERMS - 1).rhs / g, "math")
    yield claim(
        id="bernoulli_series",
        where="eq. 14",
        says="The amplitude solves a series in Bernoulli numbers.",
        quantity="A/g, against the series at the simulated A",
        parameters=f"{PARAMETERS}, g = 1.2 times the onset, {TERMS} terms",
        printed=series(measured[1.2]),
        measured=measured[1.2] / 1.2,
        tolerance=1e-10,
        notebook="03_amplitude",
    )
    near = (1.6, 1.55, 1.5)
    errors = tuple(series(measured[ratio]) - measured[ratio] / ratio for ratio in near)
    yield claim(
        id="series_radius",
        where="eq. 14",
        says="The series gives the exact behaviour at any gain.",
        quantity="A/g, against the series at the simulated A",
        parameters=f"{PARAMETERS}, g = 1.6 times the onset, {TERMS} terms",
        printed=series(measured[1.6]),
        corrected=measured[1.6] / equation.gain_ratio(measured[1.6], 15),
        correction="It diverges for A > pi/2, that is g > 1.5244. Its sum over the poles of tanh "
        "holds at every gain.",
        measured=measured[1.6] / 1.6,
        tolerance=1e-10,
        limit=Limit("1/(g - 1)", tuple(1 / (ratio - 1) for ratio in near), errors, TERMS),
        notebook="03_amplitude",
    )
    yield claim(
        id="figure_3",
        where="fig. 3",
        says="Simulated amplitudes lie on the curve of eq. 14 (summed over the poles of tanh).",
        quantity="largest distance of a simulated amplitude from the curve",
        parameters=f"{PARAMETERS}, {len(RATIOS)} gains from 1.1 to 4 times the onset",
        printed=0,
        measured=max(abs(size - equation.solve(ratio, 15)) for ratio, size in measured.items()),
        tolerance=1e-10,
        notebook="03_amplitude",
    )
    small = [input_amplitude(_figure_3(ratio), seed) for ratio in (1.01, 1.02)]
    yield claim(
        id="hopf_bifurcation",
        where="section 3.1",
        says="The transition is a Hopf bifurcation, so A grows like the root of the excess gain.",
        quantity="exponent of A against g - 1",
        parameters=f"{PARAMETERS}, g = 1.01 and 1.02",
        printed=0.5,
        measured=math.log2(small[1] / small[0]) if min(small) > 0 else math.nan,
        tolerance=0.01,
        notebook="03_amplitude",
    )
    yield from _resonance(seed, float(equation.solve(2)))


def _resonance(seed: int, unaliased: float) -> Iterator[Claim]:
    periods = (4, 8, 12)
    inputs = [settled_input(perceptron(fourier(120, 120 // q), "1/30"), seed) for q in periods]
    sizes, cycle = [amplitude(series) for series in inputs], locked_cycle(120, 30, 2)
    parameters = "N = 120, K = 30, a = 1, twice the onset"
    yield claim(
        id="aliased_amplitude",
        where="eq. 14",
        says="The amplitude does not depend on K.",
        quantity="A",
        parameters=parameters,
        printed=unaliased,
        corrected=cycle.amplitude,
        correction="With a short period N/gcd(N, K), harmonics fold onto the first, and the "
        "average over the phase becomes a sum over one period.",
        measured=sizes[0],
        tolerance=1e-10,
        limit=Limit("period", periods, tuple(size - unaliased for size in sizes), 2),
        notebook="05_competing_modes",
    )
    yield claim(
        id="locked_phase",
        where="eq. 12",
        says="The input is a cosine with no phase.",
        quantity="phase, up to a shift in time and the sign",
        parameters=parameters,
        printed=0,
        corrected=cycle.phase,
        correction="Eq. 12 leaves out a phase, which locks: at pi/q if 4 divides the period q.",
        measured=abs(cmath.phase(phasor(inputs[0], math.pi / 2) ** 4)) / 4,
        tolerance=1e-10,
        slip=True,
        notebook="05_competing_modes",
    )
