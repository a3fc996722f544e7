"""Eq. 18-20 and figure 4: weights with a phase."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...measure.oscillation import amplitude, frequency
from ...model.families import perceptron
from ...model.weights import fourier
from ...simulation.long_run import long_run
from ...theory.onset import onset
from ..ledger import PRIEL_KANTER, Claim, Limit, Restated
from ..network_runs import in_words
from ..noisy_runs import log_slope
from ..perceptron_runs import measured_onset, mixed_starts, settled_input, states
from .printed import cycle_series, phase_onset

SCALES = (1, 2, 4)
WAVE_NUMBERS = tuple(17 * scale for scale in SCALES)

claim = partial(Claim, paper=PRIEL_KANTER, notebook="05_exact_orbits")


def claims(seed: int) -> Iterator[Claim]:
    """Compare the asymptotic formulas with simulations at growing K, with K/N fixed."""
    gains, shifts, errors = _onsets(100, 0.471, 0, seed)
    exact = onset(perceptron(fourier(100, 17, phi=0.471)), 15)
    parameters = "N = 100, K = 17, a = 1, phi = 0.471"
    yield claim(
        id="phase_frequency",
        where="eq. 18-19",
        says="To leading order at large N, a phase in the weights makes the wave number K - phi.",
        quantity="wave number at onset",
        parameters=parameters,
        printed=17 - 0.471,
        corrected=exact.frequency * 100 / (2 * math.pi),
        correction="The paper gives it as an approximation. The next term is of order 1/K.",
        measured=17 + shifts[0],
        tolerance=1e-9,
        limit=Limit("K", WAVE_NUMBERS, tuple(shift + 0.471 for shift in shifts), 1),
    )
    yield claim(
        id="phase_onset",
        where="eq. 19-20",
        says="In the same approximation, the onset is (2/aN) pi phi/sin(pi phi).",
        quantity="onset gain",
        parameters=parameters,
        printed=phase_onset(100, 1, 0.471),
        corrected=exact.gain,
        correction="The relative error is of order 1/min(K, N/2 - K), so K must grow with N.",
        measured=gains[0],
        tolerance=1e-11,
        limit=Limit("K", WAVE_NUMBERS, errors, 1),
    )
    gains, _, errors = _onsets(128, 0.123, 0.3, seed)
    yield claim(
        id="bias_and_phase",
        where="eq. 20",
        says="That approximation covers biased weights, and the cycle's equation has no b in it.",
        quantity="onset gain",
        parameters="N = 128, K = 17, a = 1, phi = 0.123, b = 0.3",
        printed=phase_onset(128, 1, 0.123),
        corrected=onset(perceptron(fourier(128, 17, 1, 0.123, 0.3)), 15).gain,
        correction="With a phase, the bias shifts the onset by a share of order b/(aK).",
        measured=gains[0],
        tolerance=1e-11,
        limit=Limit("K", WAVE_NUMBERS, errors, 1),
    )
    biased, starts = perceptron(fourier(100, 17, 1, 0.123, "1/3")), mixed_starts(100, 17, seed)
    yield claim(
        id="regimes_with_phase",
        where="section 3.1",
        says="The three regimes appear with a phase too.",
        quantity="states reached from 8 starts, at each gain",
        parameters="N = 100, K = 17, a = 1, phi = 0.123, b = 1/3; gains 0.019, 0.028, 0.045",
        printed="zero, then cycle, then cycle and fixed point",
        correction="The third is tested well above both onsets; see its entry without a phase.",
        measured=", then ".join(
            states(biased.with_gain(gain), seed, starts) for gain in (0.019, 0.028, 0.045)
        ),
    )
    yield from _figure_4(seed)


def _onsets(size: int, phi: float, b: float, seed: int) -> tuple[tuple[float, ...], ...]:
    """Return at each scale the onset, its wave number less K, and the formula's relative error."""
    rows = []
    for N, K in ((size * scale, 17 * scale) for scale in SCALES):
        printed = phase_onset(N, 1, phi)
        gain, turn = measured_onset(fourier(N, K, 1, phi, b), printed, seed)
        rows.append((gain, turn * N / (2 * math.pi) - K, printed / gain - 1))
    return tuple(zip(*rows, strict=True))


def _figure_4(seed: int) -> Iterator[Claim]:
    family = [perceptron(fourier(128 * s, 17 * s, phi=0.123), 1 / (45 * s)) for s in SCALES]
    inputs = [settled_input(member, seed) for member in family]
    parameters, size = "N = 128, K = 17, a = 1, phi = 0.123, gain 1/45", amplitude(inputs[0])
    implied = size / (128 * np.sinc(0.123) * cycle_series(size))
    yield claim(
        id="phase_amplitude",
        where="eq. 20",
        says="With a phase, A solves eq. 14's series times beta N a sin(pi phi)/(pi phi).",
        quantity="gain at which the equation gives the simulated A",
        parameters=parameters,
        printed=implied,
        restated=Restated("eq. 17's factor", 2 * implied),
        correction="The factor 1/2 of eq. 17 is missing, which the paper's own onset needs.",
        measured=1 / 45,
        tolerance=0.123 / 17 / 45,  # the paper's own corrections, of relative order phi/K
    )
    thirds = [amplitude(series, 3 * frequency(series)) for series in inputs]
    yield claim(
        id="higher_harmonics",
        where="eq. 19",
        says="The corrections from higher harmonics are of order 1/K.",
        quantity="exponent in K of the input's third harmonic",
        parameters=f"{parameters}; N and K doubled twice, at the same gain over onset",
        printed=-1,
        measured=log_slope(WAVE_NUMBERS, thirds)[0],
        tolerance=0.1,
    )
    yield claim(
        id="figure_4_quasi_periodic",
        where="eq. 19, fig. 4",
        says="With a generic phase the motion is quasi-periodic.",
        quantity="attractor",
        parameters=parameters,
        printed="circle",
        measured=in_words(long_run(family[0], seed=seed)),
    )
