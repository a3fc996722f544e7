"""Eq. 29-30 and figure 7: hidden units with phases, and the dimension."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...measure.oscillation import amplitude, frequency
from ...model.families import two_layer
from ...model.weights import fourier
from ...simulation.long_run import LongRun, long_run
from ...theory.orbits.orbit import orbit
from ..ledger import PRIEL_KANTER, Claim, Limit, Restated
from ..network_runs import FIGURE_7_UNITS, figure_7, in_words, trend, unit_inputs
from ..perceptron_runs import settled

FIGURE_7 = "N = 100, (K, phi) = (11, 0.176), (17, 0.431), (23, 0.585) in eq. 29, a = R = 1"

claim = partial(Claim, paper=PRIEL_KANTER, notebook="06_tori_and_chaos")


def claims(seed: int) -> Iterator[Claim]:
    """Compare the picture of one frequency for each unit with simulations."""
    yield from _phases(seed)
    runs = [long_run(figure_7(f"1/{n}"), seed=seed) for n in (40, 33, 25)]
    counts, parameters = [_lines(run) for run in runs], f"{FIGURE_7}, gains 1/40, 1/33, 1/25"
    yield claim(
        id="dimension_counts_units",
        where="section 4",
        says="For generic phases, the dimension is the number of units whose A is not zero.",
        quantity="dimensions, against the number of the units' own lines in the spectrum",
        parameters=parameters,
        printed=", ".join(map(str, counts)),
        measured=", ".join(f"{run.dimension or 0:g}" for run in runs),
    )
    yield claim(
        id="figure_7_spectra",
        where="fig. 7",
        says="As the gain rises, more components appear in the power spectrum.",
        quantity="number of lines near a unit's wave number K + phi",
        parameters=parameters,
        printed="rises",
        measured=trend(counts),
    )
    yield claim(
        id="figure_7",
        where="fig. 7",
        says="At the gain 1/25 the three units give an attractor of three dimensions.",
        quantity="attractor",
        parameters=f"{FIGURE_7}, gain 1/25",
        printed="3-torus",
        measured=in_words(runs[-1]),
    )
    yield claim(
        id="sine_units",
        where="section 4",
        says="Hidden units with sin leave the fundamental results as they are.",
        quantity="attractor",
        parameters=f"{FIGURE_7}, sin, gain 1/25",
        printed="3-torus",
        measured=in_words(long_run(figure_7("1/25", activation="sin"), seed=seed)),
    )


def _lines(run: LongRun) -> int:
    """Count the units with a line of over a fifth of the strongest, within 1/4 of K + phi."""
    assert run.tail is not None
    lines = abs(np.fft.rfft(run.tail * np.hanning(len(run.tail))))
    numbers = 100 * np.fft.rfftfreq(len(run.tail))
    near = (abs(numbers - wave - float(phi)) < 0.25 for wave, phi in FIGURE_7_UNITS)
    return sum(bool(lines[band].max() > lines.max() / 5) for band in near)


def _phases(seed: int) -> Iterator[Claim]:
    single = two_layer([fourier(100, 17, phi="-0.3")], [0.5], "3/50")
    series, parameters = settled(single, seed, keep=100), "N = 100, K = 17, phi = 0.3, gain 3/50"
    yield claim(
        id="phase_sign",
        where="eq. 29-30",
        says="As for the perceptron, a phase +pi phi gives the wave number K + phi.",
        quantity="wave number",
        parameters=f"{parameters}, R = 0.5",
        printed=17.3,
        measured=frequency(series) * 100 / (2 * math.pi),
        tolerance=0.3 / 17,  # the paper's own corrections, of order phi/K
    )
    peak = math.tanh(amplitude(unit_inputs(single, seed)[0]))
    yield claim(
        id="output_weights_in_solution",
        where="eq. 30",
        says="The series is written as the plain sum of the units' outputs.",
        quantity="largest value of the series, from the simulated A",
        parameters=f"{parameters}, R = 0.5",
        printed=peak,
        restated=Restated("eq. 26", 0.5 * peak),
        correction="The output weights R of eq. 24 and 26 are missing, unless they are meant to "
        "be 1.",
        measured=series.max(),
        tolerance=0.01,  # eq. 30 leaves out the harmonics of the input
    )
    scales, models, alone, together = (1, 4, 16), [], [], []
    for s in scales:
        weights = [fourier(100 * s, K * s, phi=f"-{phi}") for K, phi in FIGURE_7_UNITS[:2]]
        models.append(two_layer(weights, [1, 1], 0.04 / s))
        together.append(amplitude(unit_inputs(models[-1], seed, keep=100 if s == 1 else 20)[1]))
        alone.append(amplitude(unit_inputs(two_layer(weights[1:], [1], 0.04 / s), seed, keep=4)[0]))
    yield claim(
        id="units_with_phases",
        where="eq. 30",
        says="With phases the solution combines perceptron solutions: the equations are coupled, "
        "but each unit works independently.",
        quantity="amplitude of the second unit, against its simulation alone",
        parameters="N = 100, (K, phi) = (11, 0.176), (17, 0.431), gain 1/25",
        printed=alone[0],
        corrected=orbit(models[0], 9).amplitudes[1],
        correction="The coupling fades as the wave numbers move apart; here N grows with them.",
        measured=together[0],
        tolerance=1e-7,
        limit=Limit(
            "K_m - K_n", tuple(6 * s for s in scales), tuple(np.subtract(together, alone)), 1
        ),
    )
