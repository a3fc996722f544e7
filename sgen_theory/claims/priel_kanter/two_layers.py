"""Section 4 without phases: eq. 26-28, figure 6, and the number of attractors."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.arrays import FloatArray, generator
from ...model.families import network, two_layer
from ...model.layers import layer
from ...model.network import Model
from ...model.weights import fourier
from ...simulation.long_run import long_run
from ..ledger import PRIEL_KANTER, Claim, Restated, share
from ..network_runs import DRAWS, amplitude_at, figure_6, in_words, trend, unit_inputs, waves
from ..perceptron_runs import fastest_multiplier, neutral_gain, settled
from .printed import cycle_amplitude, cycle_series

SIZE = 120
PAIR_WORDS = "N = 120, K = (7, 26), a = (1, 2), R = (0.8, 0.35)"

claim = partial(Claim, paper=PRIEL_KANTER, where="section 4", notebook="06_tori_and_chaos")


def claims(seed: int) -> Iterator[Claim]:
    """Compare the picture of independent units with simulations."""
    yield from _independent_units(seed)
    yield claim(
        id="figure_6_period",
        where="fig. 6",
        says="Two units without phases give a periodic attractor, of dimension zero.",
        quantity="attractor",
        parameters="N = 1024, K = (71, 211), 1.2 times the onset",
        printed="period 1024",
        measured=in_words(long_run(figure_6(), seed=seed)),
    )
    yield from _biased_units(seed)
    yield from _richer_networks(seed)


def _independent_units(seed: int) -> Iterator[Claim]:
    model = two_layer([fourier(SIZE, 7), fourier(SIZE, 26, a=2)], [0.8, 0.35], "1/35")
    inputs = unit_inputs(model, seed)
    yield claim(
        id="independent_units",
        where="eq. 26",
        says="If the wave numbers are incommensurate, each hidden unit oscillates as a perceptron "
        "of its own.",
        quantity="amplitude of the first unit, against eq. 14",
        parameters=f"{PAIR_WORDS}, gain 1/35",
        printed=cycle_amplitude(SIZE * 0.8 / 35 / 2),
        measured=amplitude_at(inputs[0], 7, SIZE),
        tolerance=1e-8,
    )
    size = amplitude_at(inputs[1], 26, SIZE)
    implied = size / (2 * SIZE * 0.35 * cycle_series(size))
    yield claim(
        id="unit_amplitude",
        where="eq. 27",
        says="A unit's amplitude solves eq. 14's series times beta a N R.",
        quantity="gain at which the equation gives the second unit's simulated A",
        parameters=f"{PAIR_WORDS}, gain 1/35",
        printed=implied,
        restated=Restated("eq. 14's factor", 2 * implied),
        correction="The factor 1/2 of eq. 14 is missing, which the paper's own eq. 28 needs.",
        measured=1 / 35,
        tolerance=1e-10,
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
        measured=neutral_gain(growth, 2 / (0.8 * SIZE)),
        tolerance=1e-9,
    )
    rows = [fourier(SIZE, 7).values / 30, fourier(SIZE, 26, a=2).values / 32]
    yield claim(
        id="separate_gains",
        says="The analysis extends to a different gain for each unit.",
        quantity="amplitude of the second unit, against eq. 14 at its own gain",
        parameters=f"{PAIR_WORDS}, gains 1/30 and 1/32",
        printed=cycle_amplitude(2 * SIZE * 0.35 / 32 / 2),
        measured=amplitude_at(unit_inputs(two_layer(rows, [0.8, 0.35]), seed)[1], 26, SIZE),
        tolerance=1e-8,
    )


def _biased_units(seed: int) -> Iterator[Claim]:
    model = two_layer([fourier(SIZE, K, offset=0.25) for K in (7, 26)], [1, 1], 1.4 / 60)
    parameters = "N = 120, K = (7, 26), a = 1, b = 0.25, 1.4 times the onset"
    inputs = unit_inputs(model, seed, waves(SIZE, {7: 0.5, 26: 0.5}, 0.1))
    yield claim(
        id="biased_units",
        where="eq. 29-30",
        says="With biases the equations are coupled, but each unit works independently and can "
        "potentially develop its own attractor.",
        quantity="the lesser of the two units' amplitudes, against eq. 14",
        parameters=f"{parameters}, started on both waves",
        printed=cycle_amplitude(1.4),
        measured=min(amplitude_at(inputs[0], 7, SIZE), amplitude_at(inputs[1], 26, SIZE)),
        tolerance=1e-8,
    )
    rng = generator(seed)
    corners = itertools.product((0.001, 1.0), repeat=3)
    starts = [waves(SIZE, {7: first, 26: second}, mean) for first, second, mean in corners]
    ends = [settled(model, seed, start + rng.normal(0, 0.01, SIZE), 2) for start in starts]
    levels = {round(abs(end[-1]), 6) for end in ends if np.ptp(end) < 1e-6}
    cycles = set().union(*(_active(model, seed, start) for start in starts))
    yield claim(
        id="attractor_count",
        says="H units have at most H periodic attractors, and with a bias possibly a fixed point.",
        quantity="waves and fixed points (up to sign) found from 8 starts",
        parameters=f"{parameters}, so H = 2",
        printed="at most 2 waves and 1 fixed point",
        measured="at most 2 waves and 1 fixed point"
        if 0 < len(cycles) <= 2 and len(levels) == 1
        else f"{len(cycles)} waves and {len(levels)} fixed points",
    )


def _active(model: Model, seed: int, history: FloatArray | None = None) -> list[int]:
    """Return the wave numbers above 0.05 in each first-layer unit's input, unit after unit."""
    inputs = unit_inputs(model, seed, history, keep=2)
    sizes = 2 * abs(np.fft.rfft(inputs))[:, 1:] / model.lags
    return [int(index) + 1 for index in np.nonzero(sizes > 0.05)[1]]


def _richer_networks(seed: int) -> Iterator[Claim]:
    pair = [fourier(SIZE, 7), fourier(SIZE, 26)]
    deeper = network(
        [layer(pair, None, "tanh"), layer([[1, 0.3], [0.2, -1]], None, "tanh"), layer([[1, -0.7]])],
        gain="1/40",
    )
    yield claim(
        id="further_layer",
        says="Further hidden layers leave the fundamental results as they are.",
        quantity="wave numbers in the units' inputs",
        parameters="N = 120, K = (7, 26), second layer ((1, 0.3), (0.2, -1)), output (1, -0.7), "
        "gain 1/40",
        printed="[7, 26]",
        measured=str(_active(deeper, seed)),
    )
    rng = generator(seed)
    yield claim(
        id="several_components",
        says="A unit with several components has one dominant one, and possibly much smaller ones.",
        quantity="lines in each of two units' inputs",
        parameters="N = 251, two distinct K a unit, a from 0.7 to 1, gain 3/N to 5/N",
        printed="the second below a fifth of the first",
        **share([_one_dominates(rng, seed) for _ in range(DRAWS)]),
    )
    components = ((7, 1), (26, 0.8), (44, 0.7)), ((17, 1), (38, 0.8))
    rich = two_layer(
        [np.sum([fourier(251, K, a).values for K, a in unit], axis=0) for unit in components],
        [1, 1],
    )
    starts = [
        waves(251, {first: 1, second: 1}) + rng.normal(0, 0.01, 251)
        for first, _ in components[0]
        for second, _ in components[1]
    ]
    counts = [
        len({tuple(_active(rich.with_gain(ratio * 2 / 251), seed, start)) for start in starts})
        for ratio in (1.2, 1.8, 3)
    ]
    yield claim(
        id="more_attractors",
        says="As the gain grows, more components become available, and so more attractors.",
        quantity="number of attractors found from 6 starts",
        parameters=f"N = 251, units with (K, a) = {components}; 1.2, 1.8 and 3 times the onset",
        printed="rises",
        measured=trend(counts),
    )


def _one_dominates(rng: np.random.Generator, seed: int) -> bool:
    size = 251
    numbers = rng.choice(np.arange(1, size // 2), (2, 2, 1), replace=False)
    parts = np.cos(2 * np.pi * numbers * np.arange(1, size + 1) / size)
    rows = (rng.uniform(0.7, 1, (2, 2, 1)) * parts).sum(axis=1)
    inputs = unit_inputs(two_layer(rows, [1, 1], rng.uniform(3, 5) / size), seed, keep=2)
    lines = np.sort(abs(np.fft.rfft(inputs)))
    return bool((lines[:, -2] < lines[:, -1] / 5).all())
