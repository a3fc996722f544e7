"""Priel & Kanter's eq. 29-30 and figure 7: hidden units with phases, and the dimension."""

import math
from collections.abc import Iterator
from functools import partial

from ...measure.oscillation import amplitude, frequency
from ...model.families import perceptron, two_layer
from ...model.weights import fourier
from ...simulation.long_run import long_run
from ...theory.orbits.orbit import orbit
from ...theory.two_layer import hidden_units
from ..ledger import Claim, Limit
from ..network_runs import figure_7, in_words, unit_inputs
from ..perceptron_runs import claim as paper_claim
from ..perceptron_runs import settled
from .pk5_other_activations import ZERO_SUM

claim = partial(paper_claim, notebook="08_two_layers")

FIGURE_7 = "N = 100, (K, phi) = (11, 0.176), (17, 0.431), (23, 0.585)"


def claims(seed: int) -> Iterator[Claim]:
    """Compare the picture of one frequency for each unit with simulations."""
    yield from _phases(seed)
    yield claim(
        id="figure_7",
        where="fig. 7",
        says="As the gain rises, the units switch on in turn: the dimension is 1, 2 and 3.",
        quantity="attractors",
        parameters=f"{FIGURE_7} with the sign of eq. 29, gains 1/40, 1/33, 1/25",
        printed="circle, 2-torus, 3-torus",
        measured=", ".join(in_words(long_run(figure_7(f"1/{n}"), seed=seed)) for n in (40, 33, 25)),
    )
    yield claim(
        id="sine_units",
        where="section 4",
        says="Hidden units with sin give the same picture.",
        quantity="attractor",
        parameters=f"{FIGURE_7}, sin, gain 1/25",
        printed="3-torus",
        measured=in_words(long_run(figure_7("1/25", activation="sin"), seed=seed)),
    )
    dimension = long_run(perceptron(ZERO_SUM, 2, "sin"), seed=seed).dimension or 0
    monotonic = long_run(perceptron(ZERO_SUM, 0.464), seed=seed).dimension or 0
    yield claim(
        id="dimension_bound",
        where="abstract",
        says="The attractor's dimension is limited by the number of hidden units.",
        quantity="Kaplan-Yorke dimensions with one unit",
        parameters=f"W = {ZERO_SUM}; tanh at gain 0.464, sin at gain 2",
        printed="at most 1",
        corrected="above 1",
        correction="It describes typical weights at low gain, as the paper says, but is no bound.",
        measured="above 1" if min(dimension, monotonic) > 1.1 else "at most 1",
    )


def _phases(seed: int) -> Iterator[Claim]:
    single = two_layer([fourier(100, 17, phi="-0.3")], [0.5], "3/50")
    series = settled(single, seed, keep=100)
    yield claim(
        id="phase_sign",
        where="eq. 29-30",
        says="The phase +pi phi gives the wave number K + phi: the opposite sign to eq. 18-19.",
        quantity="wave number",
        parameters="N = 100, K = 17, phi = 0.3, R = 0.5, gain 3/50",
        printed=17.3,
        measured=frequency(series) * 100 / (2 * math.pi),
        tolerance=0.3 / 17,  # the paper's own corrections of order phi/K
    )
    peak = math.tanh(float(orbit(single).amplitudes[0]))
    yield claim(
        id="output_weights_in_solution",
        where="eq. 30",
        says="The series is the plain sum of the units' outputs.",
        quantity="largest value of the series",
        parameters="N = 100, K = 17, phi = 0.3, R = 0.5, gain 3/50",
        printed=peak,
        corrected=0.5 * peak,
        correction="The output weights R are missing, as eq. 24 and 26 show.",
        slip=True,
        measured=series.max(),
        tolerance=0.01,  # eq. 30 leaves out the harmonics of the input
    )
    gaps, errors, rows = (6, 24, 96), [], []
    for gap in gaps:
        size = 100 * gap // 6
        weights = [
            fourier(size, 11 * gap // 6, phi="-0.176"),
            fourier(size, 17 * gap // 6, phi="-0.431"),
        ]
        model = two_layer(weights, [1, 1], 4 / size)
        together = amplitude(unit_inputs(model, seed, keep=100)[1])
        alone = orbit(two_layer(weights[1:], [1], 4 / size), 10).amplitudes[0]
        errors.append(float(alone) - together)
        rows.append((model, alone, together))
    model, alone, together = rows[0]
    yield claim(
        id="units_with_phases",
        where="eq. 30",
        says="With phases, each hidden unit still operates independently.",
        quantity="amplitude of the second unit",
        parameters="N = 100, (K, phi) = (11, 0.176), (17, 0.431), gain 1/25; "
        f"coupling {hidden_units(model).coupling[1, 0]:.2f}",
        printed=alone,
        corrected=orbit(model, 9).amplitudes[1],
        correction="A unit feels another's mode in proportion to 1/(K_m - K_n), whatever N is.",
        measured=together,
        tolerance=1e-7,
        limit=Limit("K_m - K_n", gaps, tuple(errors), 1),
    )
