"""Our findings on noisy networks, beside Priel & Kanter's section 5 and Leisch et al."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.arrays import generator
from ...measure.batches import batch_mean
from ...measure.ensembles import autocorrelation
from ...model.families import perceptron, two_layer
from ...model.noise import Gaussian, Uniform
from ...simulation.parallel import simulate_parallel
from ...simulation.paths import ensemble, simulate
from ...theory.noise.diffusion import phase_diffusion
from ...theory.noise.passage import passage_time
from ...theory.noise.relaxation import relaxation_time
from ...theory.noise.width import attractor_width
from ...theory.stationarity.fractional import fractional_difference
from ...theory.stationarity.transfer import stationary_density
from ...theory.stationarity.verdict import stationarity
from ..ledger import LEISCH, PRIEL_KANTER, Claim, finding
from ..leisch.integration import INNER, level_form_gap
from ..leisch.stationarity import PULLED_BACK
from ..noisy_runs import (
    amplitude_relaxation,
    diffusion,
    escape_against_root_law,
    log_slope,
    root_law,
    wave_network,
)
from ..priel_kanter.noise import FIGURE_8, FIGURE_8_WORDS, NOISE, SCAN, WAVES, scan, width_exponent

section_5 = partial(finding, paper=PRIEL_KANTER, where="section 5", notebook="09_width_and_phase")


def on_noise(seed: int) -> Iterator[Claim]:
    """Yield the constants of the scaling laws, and what the laws leave out."""
    rng = generator(seed)
    slope, error = width_exponent("series", 100, rng)
    predicted = [attractor_width(model, NOISE).series for model in scan()]
    yield section_5(
        id="width_of_series",
        beside="width_of_output",
        says="The law is for the output. With its added noise the series is about sigma wide at "
        "every N.",
        quantity="exponent in N of the width of the noisy series",
        parameters=SCAN,
        predicted=log_slope([*WAVES], predicted)[0],
        measured=slope,
        error=error,
        tolerance=0.01,
    )
    run = diffusion(FIGURE_8, NOISE, 100_000, rng, 3)
    coefficient = phase_diffusion(FIGURE_8, NOISE).coefficient
    yield section_5(
        id="diffusion_constant",
        beside="diffusion_exponent",
        says="D is about 8 sigma^2/(N a_1)^2, for a series of amplitude a_1.",
        quantity="D",
        parameters=FIGURE_8_WORDS,
        predicted=coefficient,
        measured=run.coefficient,
        error=run.error,
        tolerance=0.03 * coefficient,
    )
    near = wave_network(400, 73, 0, 1.2)
    steps = relaxation_time(near).steps
    yield section_5(
        id="relaxation_constant",
        says="Near the onset, the amplitude relaxes in about N/(4 tau) steps at 1 + tau times it.",
        quantity="e-folding time",
        parameters="N = 400, K = 73, tau = 0.2",
        predicted=steps,
        measured=amplitude_relaxation(near).steps,
        tolerance=0.01 * steps,
    )
    size, noise = 100, Gaussian("1/10")
    model = perceptron([1] * size, 1.2 / size)
    series = simulate(model, 20_000 * size, np.ones(size), noise, rng, burn_in=50 * size)
    ring = simulate_parallel(model, 10_050, np.ones(size + 1), noise, rng)[50:]
    means = ring.mean(axis=1), series.reshape(-1, size).mean(axis=1)
    (top, top_error), (bottom, bottom_error) = (batch_mean((m - m.mean()) ** 2) for m in means)
    yield section_5(
        id="parallel_temperature",
        beside="update_rules",
        says="The constants differ: near the onset the parallel rule halves the noise's effect.",
        quantity="stationary variance of the mean, parallel over sequential",
        parameters=f"constant weights, N = {size}, 20% above the onset, Gaussian noise of 0.1",
        # A map's variance is sigma^2/(M (1 - g^2)), and the window's is sigma^2/(N_eff (1 - g)).
        predicted=1 / (1 + relaxation_time(model).slope),
        measured=top / bottom,
        error=top / bottom * math.hypot(top_error / top, bottom_error / bottom),
        tolerance=0.01,
        notebook="10_passage_times",
    )


def on_passage(seed: int) -> Iterator[Claim]:
    """Yield the escape between two fixed points."""
    networks, noise = [perceptron([1] * n, 1.1 / n) for n in (16, 28, 64)], Gaussian(0.2)
    logs = [math.log(passage_time(model, noise).steps) for model in networks]
    _, excess, error = escape_against_root_law(networks, noise, seed)
    yield section_5(
        id="escape_between_fixed_points",
        beside="escape_exponent",
        says="At 1 + tau times the onset, the exponent is near 3 N tau^2/(4 sigma^2) between "
        "fixed points, and N tau^2/(6 sigma^2) between cycles.",
        quantity="excess of ln t at N = 64 over the law in sqrt(N) through N = 16 and 28",
        parameters="constant weights, tau = 0.1, Gaussian noise of 0.2, from +B to -B",
        predicted=float(root_law(networks) @ logs),
        measured=excess,
        error=error,
        tolerance=0.1,
        notebook="10_passage_times",
    )


def on_stationarity(seed: int) -> Iterator[Claim]:
    """Yield what happens outside the theorem's conditions."""
    rng, outside = generator(seed), partial(finding, paper=LEISCH, notebook="12_stationarity")
    wells = perceptron([3])
    ((low, high),) = (stationarity(wells, Uniform(0.4)).closed_classes or ())[-1]
    path = simulate(wells, 10**6, [1], Uniform(0.4), rng)
    yield outside(
        id="lemma-needs-unbounded-noise",
        where="Lemma 1",
        beside="lemma-irreducible",
        says="The condition is needed: bounded noise can leave a path in one well for ever.",
        quantity=f"steps of 1e6 that a path from 1 spends outside [{low:.2f}, {high:.2f}]",
        parameters="tanh(3 x1) + uniform noise within 0.4",
        predicted=0,
        measured=((path < low) | (path > high)).sum(),
    )
    growing = perceptron([1.1], activation="relu")
    path = simulate(growing, 200, [1e3], Gaussian(1), rng)
    yield outside(
        id="theorem-needs-bounded-range",
        where="section 3",
        beside="ergodic-deep",
        says="The bounded range is needed: ReLU units without shortcuts can explode.",
        quantity="growth per step",
        parameters="1.1 relu(x1) + e",
        predicted=stationarity(growing).growth or math.nan,
        measured=path[-1] / path[-2],
        tolerance=1e-6,
    )
    square, error = batch_mean(simulate(PULLED_BACK, 10**6, [0], Gaussian(1), rng) ** 2)
    yield outside(
        id="unit-root-variance",
        where="section 3",
        says="A network with a unit root can have a stationary law, which we compute.",
        quantity="variance along one path, against the transfer operator",
        parameters="x1 - 0.5 tanh(x1) + e, 1e6 steps",
        predicted=stationary_density(PULLED_BACK).variance or math.nan,
        measured=square,
        error=error,
    )


def on_integration(seed: int) -> Iterator[Claim]:
    """Yield two remarks on the level form, and the cost of a truncation."""
    rng, remark = generator(seed), partial(finding, paper=LEISCH, notebook="12_stationarity")
    yield remark(
        id="level-form-any-order",
        where="section 4",
        beside="level-form-shortcuts",
        says="On p + k levels, the condition p > k is not needed.",
        quantity="largest miss of the rule on differences",
        parameters="two tanh units, p = 3, k = 4, 30 steps",
        predicted=0,
        measured=level_form_gap(INNER, 4, rng),
        tolerance=1e-8,
    )
    added = two_layer([[1 + 1, -0.4, 0]], [0.5], shortcut=[1, 0, 0])
    step, error = batch_mean(np.diff(simulate(added, 100_000, [100] * 3, Gaussian(1), rng)))
    drifts = stationarity(added).drifts
    yield remark(
        id="level-form-by-adding",
        where="section 4",
        beside="level-form-exists",
        says="The paper's \"adding c\" is a gloss, not a recipe: each unit's weights are convolved "
        "with the difference filter. Literal addition gives a process that drifts.",
        quantity="mean step from a level of 100; that of the network on differences is zero",
        parameters="0.5 tanh(w1 - 0.4 w2) + e on first differences w, with c added to its weights",
        predicted=drifts[0][0] if drifts else math.nan,
        measured=step,
        error=error,
    )
    cut = fractional_difference(0.3, 10)
    paths = ensemble(cut.model(), 50_000, 32, np.zeros(10), Gaussian(1), rng)
    measured, error = batch_mean(np.array([autocorrelation(path, 40)[40] for path in paths]))
    yield remark(
        id="truncation-forgets",
        where="section 4.1",
        beside="fractional-by-shortcuts",
        says="Past its last lag, a truncation has short memory.",
        quantity=f"autocorrelation at lag 40; uncut, it is {cut.uncut_autocorrelation(40)[40]:.2f}",
        parameters="k = 0.3, p = 10",
        predicted=cut.autocorrelation(40)[40],
        measured=measured,
        error=error,
        tolerance=3e-4,  # taking off a path's own mean lowers the estimate by about 2e-4
    )
