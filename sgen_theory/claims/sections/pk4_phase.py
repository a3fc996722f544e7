"""Priel & Kanter's eq. 18-20 and figure 4: weights with a phase."""

import math
from collections.abc import Iterator

import numpy as np

from ...measure.oscillation import amplitude, frequency
from ...measure.period import exact_period
from ...model.families import perceptron
from ...model.weights import fourier
from ...theory.amplitude import amplitude_equation
from ...theory.linear.closed_sum import transfer_function
from ...theory.modes.phase import phase_onset
from ..ledger import Claim, Limit
from ..perceptron_runs import claim, input_amplitude, measured_onset, settled, settled_input

NOTEBOOK = "04_bias_and_phase"
SCALES = (1, 2, 4)
WAVE_NUMBERS = tuple(17 * scale for scale in SCALES)


def claims(seed: int) -> Iterator[Claim]:
    """Compare the asymptotic formulas with simulations at growing K, with K/N fixed."""
    family = [fourier(100 * scale, 17 * scale, phi=0.471) for scale in SCALES]
    onsets = [phase_onset(weights, 15) for weights in family]
    runs = [measured_onset(w, o.exact.gain, seed) for w, o in zip(family, onsets, strict=True)]
    pairs = list(zip(onsets, runs, strict=True))
    parameters = "N = 100, K = 17, a = 1, phi = 0.471"
    yield claim(
        id="phase_frequency",
        where="eq. 18-19",
        says="A phase in the weights shifts the wave number to K - phi.",
        quantity="frequency at onset",
        parameters=parameters,
        printed=onsets[0].asymptotic.frequency,
        corrected=onsets[0].exact.frequency,
        correction="The wave number has a further shift of order 1/K.",
        measured=runs[0][1],
        tolerance=1e-10,
        limit=Limit(
            "K", WAVE_NUMBERS, tuple(float(o.asymptotic.frequency - run[1]) for o, run in pairs), 2
        ),
        notebook=NOTEBOOK,
    )
    yield claim(
        id="phase_onset",
        where="eq. 19-20",
        says="For large N the onset is (2/aN) pi phi/sin(pi phi).",
        quantity="onset gain",
        parameters=parameters,
        printed=onsets[0].asymptotic.gain,
        corrected=onsets[0].exact.gain,
        correction="The relative error is of order 1/min(K, N/2 - K), so K must grow with N.",
        measured=runs[0][0],
        tolerance=1e-11,
        limit=Limit(
            "K", WAVE_NUMBERS, tuple(float(o.asymptotic.gain / run[0] - 1) for o, run in pairs), 1
        ),
        notebook=NOTEBOOK,
    )
    yield _bias_and_phase(seed)
    yield from _figure_4(seed)


def _bias_and_phase(seed: int) -> Claim:
    plain, biased = (
        [phase_onset(fourier(128 * s, 17 * s, 1, 0.123, b), 15).exact.gain for s in SCALES]
        for b in (0, 0.3)
    )
    runs = [
        measured_onset(fourier(128 * s, 17 * s, 1, 0.123, 0.3), gain, seed)[0]
        for s, gain in zip(SCALES, biased, strict=True)
    ]
    errors = tuple(float(gain / run - 1) for gain, run in zip(plain, runs, strict=True))
    return claim(
        id="bias_and_phase",
        where="eq. 20",
        says="The onset of the oscillation does not depend on the bias.",
        quantity="onset gain",
        parameters="N = 128, K = 17, a = 1, phi = 0.123, b = 0.3",
        printed=plain[0],
        corrected=biased[0],
        correction="With a phase, the bias shifts it by a share of order b/(aK).",
        measured=runs[0],
        tolerance=1e-11,
        limit=Limit("K", WAVE_NUMBERS, errors, 1),
        notebook=NOTEBOOK,
    )


def _figure_4(seed: int) -> Iterator[Claim]:
    family = [perceptron(fourier(128 * s, 17 * s, phi=0.123), 1 / (45 * s)) for s in SCALES]
    model, weights, equation = family[0], fourier(128, 17, phi=0.123), amplitude_equation()
    onset, parameters = phase_onset(weights), "N = 128, K = 17, a = 1, phi = 0.123, gain 1/45"
    ratio = model.gain_value / onset.asymptotic.gain
    size = float(equation.solve(ratio, 15))
    yield claim(
        id="phase_amplitude",
        where="eq. 20",
        says="With a phase, A solves eq. 14's series times beta N a sin(pi phi)/(pi phi).",
        quantity="A",
        parameters=parameters,
        printed=equation.solve(2 * ratio, 15),
        corrected=size,
        correction="Eq. 17's factor 1/2 is missing. With it, the error is of order 1/K.",
        measured=input_amplitude(model, seed),
        tolerance=0.5 / 17,
        slip=True,
        notebook=NOTEBOOK,
    )
    inputs = [settled_input(member, seed) for member in family]
    thirds = tuple(amplitude(series, 3 * frequency(series)) for series in inputs)
    phases = 2 * math.pi * np.arange(64) / 64
    put_out = 2 * np.mean(np.tanh(size * np.cos(phases)) * np.cos(3 * phases))
    passed = complex(transfer_function(weights, np.exp(3j * float(onset.exact.frequency))))
    third = abs(model.gain_value * passed * put_out)
    yield claim(
        id="higher_harmonics",
        where="eq. 19",
        says="The input is one wave, up to higher harmonics of order 1/K.",
        quantity="amplitude of the third harmonic of the input",
        parameters=parameters,
        printed=0,
        corrected=third,
        correction="It is the output's third harmonic, passed once through the weights.",
        measured=thirds[0],
        tolerance=third / 17,
        limit=Limit("K", WAVE_NUMBERS, thirds, 1),
        notebook=NOTEBOOK,
    )
    period = exact_period(settled(model, seed, keep=200))
    yield claim(
        id="figure_4_quasi_periodic",
        where="fig. 4",
        says="With a phase the sequence is quasi-periodic.",
        quantity="period, up to 12,800",
        parameters=parameters,
        printed="none",
        measured=str(period or "none"),
        notebook=NOTEBOOK,
    )
