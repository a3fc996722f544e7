"""Sections 5 and 6 on several attractors: escape, relaxation and prediction."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import generator
from ...measure.oscillation import phasor
from ...model.families import perceptron
from ...model.noise import Gaussian
from ...model.weights import fourier
from ...simulation.paths import simulate
from ...theory.noise.passage import passage_time
from ..ledger import PRIEL_KANTER, Claim, share
from ..network_runs import DRAWS, drawn_run, is_regular
from ..noisy_runs import amplitude_relaxation, escape_against_root_law, log_slope, wave_network
from ..perceptron_runs import settled
from .printed import cycle_amplitude, fixed_input

# N and two wave numbers without a low resonance.
RIVALS = ((37, 10, 14), (61, 11, 21), (151, 25, 49))

claim = partial(Claim, paper=PRIEL_KANTER, where="section 6", notebook="10_passage_times")


def claims(seed: int) -> Iterator[Claim]:
    """Measure passage and relaxation times at three sizes, and what follows from them."""
    networks = [perceptron(fourier(n, k) + fourier(n, other), 2.2 / n) for n, k, other in RIVALS]
    noise = Gaussian(0.14)
    measured, excess, error = escape_against_root_law(networks, noise, seed)
    yield claim(
        id="escape_exponent",
        where="sections 5 and 6",
        says="With weak noise and a weak non-linearity, the typical time to pass between "
        "attractors is exponential in sqrt(N).",
        quantity="ln of the mean time at N = 151, with the law's constants from N = 37 and 61",
        parameters="two cycles of amplitude 0.6, 10% above their onset, Gaussian noise of 0.14; "
        "barriers of 2.8, 4.4 and 10.6 times the noise's temperature",
        printed=measured - excess,
        corrected=math.log(passage_time(networks[-1], noise).steps),
        correction="We find an exponent linear in N, both between cycles and between fixed "
        "points, so escapes from a large network are rarer still. Over low barriers either law "
        "fits. The paper cites earlier work for the derivation.",
        measured=measured,
        error=error,
        tolerance=0.1,  # our formula is good to about 10%
    )
    waves = {100: 17, 400: 73, 1600: 291}
    times = [amplitude_relaxation(wave_network(n, k, 0, 1.5)).steps for n, k in waves.items()]
    yield claim(
        id="relaxation_is_linear",
        says="The time to relax to an attractor is proportional to N.",
        quantity="exponent in N of the amplitude's e-folding time",
        parameters="one wave at 1.5 times the onset, N = 100, 400, 1600",
        printed=1,
        measured=log_slope([*waves], times)[0],
        tolerance=0.02,
        notebook="09_width_and_phase",
    )
    series = simulate(perceptron([1] * 25, 1.1 / 25), 25 * 10**5, None, Gaussian(0.2), seed)
    means = series.reshape(-1, 25).mean(axis=1)
    near = abs(means) > math.tanh(fixed_input(1.1)) / 2
    jumps = np.count_nonzero(np.diff(np.sign(means[near])))
    yield claim(
        id="time_near_attractors",
        says="The system spends most of its time near attractors, and jumps now and then.",
        quantity="whether over 3/4 of the windows are nearer to +-B than to 0, with jumps between",
        parameters="constant weights, N = 25, 10% above the onset, Gaussian noise of 0.2",
        printed="yes",
        measured="yes" if near.mean() > 0.75 and jumps >= 2 else "no",
    )
    yield from _prediction(seed)


def _prediction(seed: int) -> Iterator[Claim]:
    series, turn = settled(wave_network(100, 17, 0, 1.4), seed, keep=1000), 2 * math.pi * 0.17
    phases = turn * np.arange(len(series)) + np.angle(phasor(np.arctanh(series[:4000]), turn))
    yield claim(
        id="predictable_up_to_a_phase",
        says="In the stable regime and without noise, the trajectory can be predicted up to a "
        "constant phase.",
        quantity="largest miss of eq. 12 and 14 in 1e5 steps, with the phase of the first 4,000",
        parameters="N = 100, K = 17, 1.4 times the onset, a random start",
        printed=0,
        measured=abs(series - np.tanh(cycle_amplitude(1.4) * np.cos(phases))).max(),
        tolerance=1e-8,
        notebook="05_exact_orbits",
    )
    rng = generator(seed)
    laws: tuple[Any, ...] = (partial(rng.uniform, -1, 1), rng.laplace, partial(rng.standard_t, 3))
    runs = [
        drawn_run(law(size=(1, 32)), 3, rng, rng.uniform(-1, 1, 32)) for law in laws * (DRAWS // 3)
    ]
    yield claim(
        id="architecture_decides",
        says="In the stable regime, with chaos set aside, any start leads a perceptron to an "
        "attractor of one dimension: the architecture decides, not the weights' details.",
        quantity="attractor from a large random start",
        parameters="N = 32; uniform, Laplace and Student-t weights; 1.1 to 3 times the onset",
        printed="a point, a cycle or a circle",
        **share([is_regular(run, 1) for run in runs]),
        notebook="06_tori_and_chaos",
    )
