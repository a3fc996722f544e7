"""Eq. 21-22 and the end of section 3.1: weights with several Fourier components."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.arrays import FloatArray, generator
from ...measure.oscillation import amplitude
from ...model.families import perceptron
from ...model.weights import fourier
from ...simulation.long_run import LongRun
from ..ledger import PRIEL_KANTER, Claim, share
from ..network_runs import DRAWS, drawn_run, is_regular, unit_inputs
from ..perceptron_runs import settled_input
from .printed import cycle_amplitude, fixed_input

claim = partial(Claim, paper=PRIEL_KANTER, notebook="04_competing_modes")


def claims(seed: int) -> Iterator[Claim]:
    """Count the modes that survive, and measure their size."""
    rng = generator(seed)
    yield claim(
        id="one_survivor",
        where="eq. 21-22",
        says="If no K divides another, the generic stationary flow keeps one component only.",
        quantity="amplitudes in the unit's input",
        parameters="N = 401, three K that do not divide each other, a from 0.7 to 1, phi within "
        "0.5, 1.1 to 3 times the onset",
        printed="all but one below 5% of the largest",
        **share([_one_survives(rng, seed) for _ in range(DRAWS)]),
    )
    pair, parameters = fourier(120, 7) + fourier(120, 26), "N = 120, K = 7 and 26, a = 1"
    yield claim(
        id="survivor_amplitude",
        where="eq. 22",
        says="That flow is one of the attractors found for a single component.",
        quantity="A",
        parameters=f"{parameters}, 1.4 times the onset, a random start",
        printed=cycle_amplitude(1.4),
        measured=amplitude(settled_input(perceptron(pair, 1.4 / 60), seed)),
        tolerance=1e-10,
    )
    level = settled_input(perceptron(pair.replace(offset=0.6), 0.02), seed, rng.uniform(0, 1, 120))
    yield claim(
        id="survivor_fixed_point",
        where="eq. 22",
        says="With a bias, it may instead be the fixed point B, with every A zero.",
        quantity="the settled input that is furthest from eq. 17's B",
        parameters=f"{parameters}, b = 0.6, gain 0.02, above all three onsets",
        printed=(B := fixed_input(0.02 * 120 * 0.6)),
        measured=level[abs(level - B).argmax()],
        tolerance=1e-10,
    )
    rows = rng.normal(size=(60, 1, 32))  # more draws, since high gains bring more exceptions
    runs = [drawn_run(row, 10, rng) for row in rows]
    parameters = "N = 32, normal weights, 1.1 to 10 times the onset"
    yield claim(
        id="large_component_dominates",
        where="section 3.1",
        says="For general weights, the stable motion is shaped mainly by one of their larger "
        "Fourier components.",
        quantity="the series' strongest line",
        parameters=parameters,
        printed="over half of the power, at a frequency in the weights' strongest third",
        **share([_follows_a_peak(row[0], run) for row, run in zip(rows, runs, strict=True)]),
    )
    yield claim(
        id="torus_at_low_gain",
        where="sections 3.1 and 4",
        says="A typical perceptron has one dimension at most. Richer flows need specially related "
        "frequencies, and typically over ten times the onset gain.",
        quantity="attractor",
        parameters=parameters,
        printed="a point, a cycle or a circle",
        **share([is_regular(run, 1) for run in runs]),
    )


def _one_survives(rng: np.random.Generator, seed: int) -> bool:
    size, waves = 401, np.ones(3, int)
    while (waves[:, None] % waves == 0).sum() > len(waves):
        waves = rng.integers(10, 190, 3)
    heights, phases = rng.uniform(0.7, 1, 3), rng.uniform(-0.5, 0.5, 3)
    angles = 2 * math.pi * np.outer(np.arange(1, size + 1), waves) / size - math.pi * phases
    gain = rng.uniform(1.1, 3) * 2 / (size * (heights * np.sinc(phases)).max())
    inputs = unit_inputs(perceptron(np.cos(angles) @ heights, gain), seed, keep=9)[0]
    lines = abs(np.fft.rfft(inputs * np.hanning(len(inputs))))
    # Eight windows put K - phi at the bin 8 (K - phi).
    sizes = sorted(lines[at - 3 : at + 4].max() for at in np.rint(8 * (waves - phases)).astype(int))
    return bool(sizes[-2] < 0.05 * sizes[-1])


def _follows_a_peak(weights: FloatArray, run: LongRun) -> bool:
    if run.tail is None:
        return False
    power = abs(np.fft.rfft(run.tail * np.hanning(len(run.tail)))) ** 2
    response, peak = abs(np.fft.rfft(weights, len(run.tail))), int(power.argmax())
    strongest = power[max(peak - 2, 0) : peak + 3].sum() > power.sum() / 2
    return bool(strongest and (response > response[peak]).mean() < 1 / 3)
