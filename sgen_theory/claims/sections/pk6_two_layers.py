"""Priel & Kanter's eq. 4 and 23-28, and figure 6: hidden units without phases."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.arrays import generator
from ...model.families import network, two_layer
from ...model.layers import layer
from ...model.weights import fourier
from ...simulation.free_run import lagged
from ...simulation.long_run import long_run
from ...simulation.lyapunov import lyapunov
from ...simulation.paths import simulate
from ...theory.amplitude import amplitude_equation
from ...theory.mode_balance import mode_balance
from ...theory.two_layer import hidden_units
from ..ledger import Claim
from ..network_runs import amplitude_at, figure_6, in_words, unit_inputs, waves
from ..perceptron_runs import claim as paper_claim
from ..perceptron_runs import fastest_multiplier, neutral_gain

claim = partial(paper_claim, notebook="08_two_layers")

SIZE = 120
PAIR = (fourier(SIZE, 7), fourier(SIZE, 26, a=2))
PAIR_WORDS = "N = 120, K = (7, 26), a = (1, 2), R = (0.8, 0.3)"


def claims(seed: int) -> Iterator[Claim]:
    """Compare the independent units, and the coupled equations, with simulations."""
    yield from _independent_units(seed)
    yield from _figure_6(seed)
    yield from _coupled_units(seed)
    yield from _richer_networks(seed)


def _independent_units(seed: int) -> Iterator[Claim]:
    model = two_layer(PAIR, [0.8, 0.3], "1/30")
    history = generator(seed).uniform(-1, 1, SIZE)
    path = np.concatenate([history, simulate(model, 500, history)])
    literal = np.tanh(lagged(path, SIZE) @ np.array(PAIR).T / 30) @ [0.8, 0.3]
    yield claim(
        id="two_layer_rule",
        where="eq. 23-25",
        says="The output is a weighted sum of tanh units, each with its own Fourier weights.",
        quantity="largest difference between the simulation and the formula",
        parameters=f"{PAIR_WORDS}, gain 1/30",
        printed=0.0,
        measured=np.abs(path[SIZE:] - literal).max(),
        tolerance=1e-12,
    )
    units, inputs = hidden_units(model).units, unit_inputs(model, seed)
    yield claim(
        id="independent_units",
        where="eq. 26",
        says="Each hidden unit oscillates at its own wave number, as it would alone.",
        quantity="amplitude of the first unit",
        parameters=f"{PAIR_WORDS}, gain 1/30",
        printed=units[0].amplitude,
        measured=amplitude_at(inputs[0], 7, SIZE),
        tolerance=1e-8,
    )
    yield claim(
        id="unit_amplitude",
        where="eq. 27",
        says="A unit's amplitude solves eq. 14 with the factor beta a N R.",
        quantity="amplitude of the second unit",
        parameters=f"{PAIR_WORDS}, gain 1/30",
        printed=amplitude_equation().solve(2 * SIZE * 0.3 / 30, 15),
        corrected=units[1].amplitude,
        correction="A factor 1/2 is missing, as eq. 14 and 28 show.",
        slip=True,
        measured=amplitude_at(inputs[1], 26, SIZE),
        tolerance=1e-8,
    )

    def growth(gain: float) -> float:
        return float(np.log(abs(fastest_multiplier(model.with_gain(gain), seed))))

    yield claim(
        id="unit_onset",
        where="eq. 28",
        says="A unit starts to oscillate at the gain 2/(a R N).",
        quantity="first onset",
        parameters=PAIR_WORDS,
        printed=2 / (0.8 * SIZE),
        measured=neutral_gain(growth, float(hidden_units(model).units[0].onset or 0)),
        tolerance=1e-9,
    )


def _figure_6(seed: int) -> Iterator[Claim]:
    model, parameters = figure_6(), "N = 1024, K = (71, 211), 1.2 times the onset"
    found = long_run(model, seed=seed)
    yield claim(
        id="figure_6_period",
        where="fig. 6",
        says="Two units without phases give a periodic attractor, of dimension zero.",
        quantity="attractor",
        parameters=parameters,
        printed="period 1024",
        measured=in_words(found),
    )
    exponents = lyapunov(model, 4, 60_000, found.tail, seed, burn_in=60_000).exponents
    yield claim(
        id="figure_6_torus",
        where="fig. 6",
        says="The points lie on the surface of a 3D-torus, read as a torus in three dimensions.",
        quantity="directions along which the attractor can be shifted",
        parameters=parameters,
        printed=2,
        measured=int((np.abs(exponents) < 1e-5).sum()),
    )


def _coupled_units(seed: int) -> Iterator[Claim]:
    model = two_layer([fourier(SIZE, 7), fourier(SIZE, 21)], [1, 1], "1/50")
    inputs = unit_inputs(model, seed)
    alone = float(hidden_units(model).units[1].amplitude or 0)
    yield claim(
        id="resonant_units",
        where="eq. 26",
        says="Independence needs incommensurate wave numbers.",
        quantity="second unit, against its amplitude alone",
        parameters="N = 120, K = (7, 21), 1.2 times the onset",
        printed="differs by over 10%",
        measured="differs by over 10%"
        if abs(amplitude_at(inputs[1], 21, SIZE) / alone - 1) > 0.1
        else "the same",
    )
    biased = [fourier(SIZE, 7, 1, offset=0.2), fourier(SIZE, 26, 0.1, offset=1)]
    model = two_layer(biased, [1, 1], "1/30")
    yield claim(
        id="biased_units",
        where="eq. 29-30",
        says="With biased weights too, each hidden unit operates independently.",
        quantity="amplitude of the first unit, at twice its onset",
        parameters="N = 120, (K, a, b) = (7, 1, 0.2) and (26, 0.1, 1), gain 1/30",
        printed=amplitude_equation().solve(2, 15),
        corrected=mode_balance(model).amplitudes[0, 0],
        correction="All offsets see one mean output, which can switch a unit's cycle off.",
        measured=amplitude_at(unit_inputs(model, seed, waves(SIZE, {7: 0.1}, 0.1))[0], 7, SIZE),
        tolerance=1e-8,
    )


def _richer_networks(seed: int) -> Iterator[Claim]:
    size, words = 1024, "N = 1024, K = (71, 211)"
    pair = [fourier(size, 71), fourier(size, 211)]
    start = waves(size, {71: 0.3, 211: 0.6})
    squashed = two_layer(pair, [1, 1], "1/1024", output_gain=3, output_activation="tanh")
    deeper = network(
        [layer(pair, None, "tanh"), layer([[1, 0.3], [0.2, -1]], None, "tanh"), layer([[1, -0.7]])],
        gain="3/1024",
    )
    for name, where, says, model, parameters in (
        (
            "non_linear_output",
            "eq. 4",
            "The output may be non-linear, with a second gain. The units then compete for it.",
            squashed,
            f"{words}, tanh output, gains 1/1024 and 3",
        ),
        (
            "further_layer",
            "section 4",
            "A further hidden layer does not change the fundamental results: both units oscillate.",
            deeper,
            f"{words}, second layer ((1, 0.3), (0.2, -1)), output (1, -0.7), gain 3/1024",
        ),
    ):
        yield claim(
            id=name,
            where=where,
            says=says,
            quantity="amplitude of the second unit",
            parameters=parameters,
            printed=mode_balance(model, [0, 0.3, 0.6]).amplitudes[1, 1],
            measured=amplitude_at(unit_inputs(model, seed, start, 4)[1], 211, size),
            tolerance=1e-8,
        )
    rich = [pair[0] + fourier(size, 150, 0.9), pair[1] + fourier(size, 334, 0.8)]
    model = two_layer(rich, [1, 1], "3/1024")
    inputs = unit_inputs(model, seed, keep=4)
    active = [
        sum(amplitude_at(row, wave, size) > 1e-3 for wave in own)
        for row, own in zip(inputs, ((71, 150), (211, 334)), strict=True)
    ]
    yield claim(
        id="several_components",
        where="section 4",
        says="A hidden unit with several components oscillates in one of them.",
        quantity="components that survive in each unit",
        parameters="N = 1024, K = (71, 150) and (211, 334), a = (1, 0.9) and (1, 0.8), gain 3/1024",
        printed="1 and 1",
        measured=" and ".join(map(str, active)),
    )
