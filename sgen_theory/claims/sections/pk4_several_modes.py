"""Priel & Kanter's eq. 21-22: weights with several Fourier components."""

import math
from collections.abc import Iterator

from ...core.arrays import FloatArray
from ...measure.oscillation import amplitude
from ...model.families import perceptron
from ...model.weights import fourier
from ...simulation.lyapunov import lyapunov
from ...theory.amplitude import amplitude_equation
from ...theory.onset import onset
from ..ledger import Claim
from ..perceptron_runs import claim, settled_input, wave

NOTEBOOK = "05_competing_modes"
TORUS_WEIGHTS = (-1, -2, 5, -1, -1, -4, 2, -3, 1, -2, 2, 4)


def _amplitudes(
    size: int, pair: tuple[int, int], seed: int, history: FloatArray | None
) -> list[float]:
    model = perceptron(fourier(size, pair[0]) + fourier(size, pair[1]), 4 / size)
    inputs = settled_input(model, seed, history)
    return sorted(amplitude(inputs, 2 * math.pi * number / size) for number in pair)


def claims(seed: int) -> Iterator[Claim]:
    """Count the modes that survive, and measure their size."""
    loser, winner = _amplitudes(120, (7, 26), seed, None)
    parameters = "N = 120, K = 7 and 26, a = 1, twice the onset, a random start"
    yield claim(
        id="one_survivor",
        where="eq. 21-22",
        says="Of components whose K do not divide each other, only one survives.",
        quantity="the smaller amplitude",
        parameters=parameters,
        printed=0,
        measured=loser,
        tolerance=1e-10,
        notebook=NOTEBOOK,
    )
    yield claim(
        id="survivor_amplitude",
        where="eq. 22",
        says="The survivor has the amplitude that it would have alone.",
        quantity="the larger amplitude",
        parameters=parameters,
        printed=amplitude_equation().solve(2),
        measured=winner,
        tolerance=1e-10,
        notebook=NOTEBOOK,
    )
    yield claim(
        id="resonant_modes",
        where="eq. 21-22",
        says="A second component survives only if one K divides the other.",
        quantity="components with an amplitude above 0.001",
        parameters="N = 101, K = 17 and 50, a = 1, twice the onset, started on K = 17",
        printed=1,
        corrected=2,
        correction="It survives if a small odd multiple of one K is plus or minus the other, "
        "modulo N: here 3 x 17 = 101 - 50.",
        measured=sum(size > 1e-3 for size in _amplitudes(101, (17, 50), seed, wave(101, 17))),
        notebook=NOTEBOOK,
    )
    model = perceptron(TORUS_WEIGHTS, 0.172)
    exponents = lyapunov(model, 3, 100_000, history=wave(12, 3.5) + wave(12, 2)).exponents
    yield claim(
        id="torus_at_low_gain",
        where="section 3.1",
        says="A perceptron's flow has dimension 1 at most, up to about ten times the onset.",
        quantity="dimension: Lyapunov exponents within 1e-4 of zero",
        parameters=f"W = {TORUS_WEIGHTS}, {0.172 / float(onset(model).gain):.2f} times the onset",
        printed=1,
        corrected=2,
        correction="One circle is typical, but some weights give a 2-torus at low gain.",
        measured=sum(abs(exponent) < 1e-4 for exponent in exponents),
        notebook=NOTEBOOK,
    )
