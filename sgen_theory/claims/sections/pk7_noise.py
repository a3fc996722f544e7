"""Priel & Kanter's section 5 near one attractor: the noisy rules, the width and the phase."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.arrays import FloatArray, seed_sequence
from ...measure.batches import batch_mean
from ...measure.diffusion import MeasuredDiffusion, unwrapped
from ...measure.windows import window_phasors
from ...model.families import perceptron, two_layer
from ...model.network import Model
from ...model.noise import Gaussian, Uniform
from ...model.weights import fourier
from ...simulation.parallel import parallel_phase_diffusion, simulate_parallel
from ...simulation.paths import simulate
from ...theory.noise.diffusion import phase_diffusion
from ...theory.noise.relaxation import relaxation_time
from ...theory.noise.width import attractor_width
from .. import perceptron_runs
from ..ledger import Claim
from ..noisy_runs import diffusion, field_of, log_slope, settled, wave_network, widths

claim = partial(perceptron_runs.claim, notebook="09_width_and_phase")

NOISE, PHI, RATIO = Uniform("1/10"), 0.123, 1.434
FIGURE_8 = "N = 50, K = 17, phi = 0.123, gain 1/17, uniform noise of +-0.1"
WAVES = {50: 17, 160: 29, 500: 91}
SCAN = f"N = 50, 160, 500; phi, noise and gain over onset ({RATIO}) as in fig. 8"


def claims(seed: int) -> Iterator[Claim]:
    """Measure fig. 8's network, and the same network at other sizes."""
    seeds = iter(seed_sequence(seed).spawn(32))
    figure = perceptron(fourier(50, 17, phi=PHI), "1/17")
    scan = [wave_network(size, wave, PHI, RATIO) for size, wave in WAVES.items()]
    for part in (_rules(figure, seeds), _widths(figure, scan, seeds), _phase(figure, seeds)):
        yield from part
    yield from _sizes(scan, seeds)
    yield _time_rescaling(seeds)


def _rules(model: Model, seeds: Iterator[np.random.SeedSequence]) -> Iterator[Claim]:
    size = model.lags
    series = simulate(model, 50_000, noise=NOISE, seed=next(seeds))
    kicks = (series[size:] - np.tanh(field_of(model, series)[:-1])) / NOISE.std
    # Uncorrelated kicks of mean 0 and variance 1 give sums of 2 with a mean square of 2.
    measured, error = batch_mean((kicks[1:] + kicks[:-1]) ** 2 / 2)
    yield claim(
        id="sequential_noise",
        where="eq. 31-33",
        says="White noise of variance sigma^2 is added to each output before it is fed back.",
        quantity="mean square of the sum of two successive residuals, over 2 sigma^2",
        parameters=FIGURE_8,
        printed=1,
        measured=measured,
        error=error,
    )
    frames = simulate_parallel(model, 1000, noise=NOISE, seed=next(seeds))
    units = np.arange(size + 1)
    matrix = np.append(0, model.stack[0].matrix)[(units[:, None] - units) % (size + 1)]
    kicks = (frames[1:] - np.tanh(model.gain_value * frames[:-1] @ matrix.T)) / NOISE.std
    measured, error = batch_mean((kicks[:, 1:] + kicks[:, :-1]) ** 2 / 2)
    yield claim(
        id="parallel_noise",
        where="eq. 34",
        says="In the parallel scheme all N + 1 units are renewed, each with noise of its own.",
        quantity="mean square of the sum of two neighbours' residuals, over 2 sigma^2",
        parameters=FIGURE_8,
        printed=1,
        measured=measured,
        error=error,
    )


def _widths(
    figure: Model, scan: list[Model], seeds: Iterator[np.random.SeedSequence]
) -> Iterator[Claim]:
    short, long = (widths(figure, NOISE, count, next(seeds))["output"] for count in (400, 3200))
    growth, error = log_slope([1, 8], *np.array([[w.value, w.error] for w in (short, long)]).T)
    yield claim(
        id="broadened_orbit",
        where="fig. 8",
        says="Noise broadens the orbit, but the trajectory stays confined.",
        quantity="exponent of the output's width in the length of the run",
        parameters=FIGURE_8,
        printed=0,
        measured=growth,
        error=error,
    )
    runs = [widths(model, NOISE, 300, next(seeds)) for model in scan]
    exponents = {
        name: log_slope([*WAVES], *np.array([[run[name].value, run[name].error] for run in runs]).T)
        for name in ("output", "series")
    }
    width_claim = partial(claim, where="section 5, fig. 8", parameters=SCAN, printed=-0.5)
    yield width_claim(
        id="width_of_output",
        says="The width of the attractor is proportional to 1/sqrt(N).",
        quantity="exponent in N of the width of the output, before the noise is added",
        measured=exponents["output"][0],
        error=exponents["output"][1],
        tolerance=0.03,
    )
    predicted = np.array([attractor_width(model, NOISE).series for model in scan])
    yield width_claim(
        id="width_of_series",
        says="The same law, read as one for the series with its added noise.",
        quantity="exponent in N of the width of the noisy series",
        corrected=log_slope([*WAVES], predicted, 0)[0],
        correction="The series itself is about sigma wide at every N; the law is for the output.",
        measured=exponents["series"][0],
        error=exponents["series"][1],
        tolerance=0.01,
    )


def _polar_steps(series: FloatArray) -> FloatArray:
    """Return the steps of eq. 35's polar angle, which always turns the same way."""
    points = series[1:] + 1j * series[:-1]
    return np.angle(points[1:] / points[:-1]) % (2 * math.pi)


def _phase(model: Model, seeds: Iterator[np.random.SeedSequence]) -> Iterator[Claim]:
    history = settled(model)[0]
    noisy, clean = (simulate(model, 10**6, history, noise, next(seeds)) for noise in (NOISE, None))
    lead, error = batch_mean(_polar_steps(noisy) - _polar_steps(clean))
    yield claim(
        id="mean_phase",
        where="eq. 35",
        says="On average the noisy phase keeps pace with the noise-free one.",
        quantity="mean difference of the two polar angles' steps, in radians",
        parameters=FIGURE_8,
        printed=0,
        measured=lead,
        error=error,
        tolerance=1e-4,
    )
    early, late = (diffusion(model, NOISE, 80_000, next(seeds), lag) for lag in (8, 64))
    growth, error = _exponent([1, 8], [early, late])
    yield claim(
        id="phase_diffuses",
        where="eq. 36",
        says="The variance of the phase grows linearly with time.",
        quantity="exponent of the variance's growth in time, from the window's Fourier phase",
        parameters=FIGURE_8,
        printed=1,
        measured=1 + growth,
        error=error,
    )
    loud = Gaussian("1/5")
    lag = round(phase_diffusion(model, loud).coherence_time / model.lags)
    series = simulate(model, 10**7, history, loud, next(seeds))
    phases = unwrapped(window_phasors(series, model.lags))[0]
    coherence, error = batch_mean(np.cos(phases[lag:] - phases[:-lag]))
    yield claim(
        id="coherence_is_lost",
        where="section 5",
        says="Noise destroys the coherence of the phase, which broadens the spectral line.",
        quantity="mean cosine of the phase's change over the predicted coherence time 2/D",
        parameters="fig. 8's network, Gaussian noise of 0.2",
        printed=math.exp(-1),
        measured=coherence,
        error=error,
        tolerance=0.04,
    )


def _exponent(sizes: list[int], runs: list[MeasuredDiffusion]) -> tuple[float, float]:
    return log_slope(sizes, *np.array([[run.coefficient, run.error] for run in runs]).T)


def _sizes(scan: list[Model], seeds: Iterator[np.random.SeedSequence]) -> Iterator[Claim]:
    sizes = [*WAVES]
    slope, error = _exponent(
        sizes, [diffusion(m, NOISE, 6 * 10**6 // m.lags, next(seeds)) for m in scan]
    )
    yield claim(
        id="diffusion_exponent",
        where="eq. 37, fig. 9",
        says="D falls like 1/N^2, so the phase stays coherent for a time quadratic in N.",
        quantity="exponent of D in N",
        parameters=SCAN,
        printed=-2,
        measured=slope,
        error=error,
        tolerance=0.036,
        correction="D = 8 sigma^2/(N_eff a_1)^2. The caption gives no gain or noise, so its "
        "constant 0.154 cannot be checked; it would need sigma/a_1 = 0.139.",
    )
    layered = [
        two_layer([fourier(n, k, phi=PHI), fourier(n, k // 2, a=0.3)], [1, 0.5], m.gain)
        for m, (n, k) in zip(scan, WAVES.items(), strict=True)
    ]
    slope, error = _exponent(
        sizes, [diffusion(m, NOISE, 4 * 10**6 // m.lags, next(seeds)) for m in layered]
    )
    yield claim(
        id="hidden_layer_diffusion",
        where="section 5",
        says="The same laws hold with a hidden layer.",
        quantity="exponent of D in N",
        parameters=f"{SCAN}; a second hidden unit below its onset",
        printed=-2,
        measured=slope,
        error=error,
        tolerance=0.06,
    )
    # On a small ring the weights are far from a whole wave, which changes the amplitude.
    large = [wave_network(n - 1, k, PHI, RATIO) for n, k in ((200, 37), (640, 117), (2000, 363))]
    rings = [
        parallel_phase_diffusion(model, NOISE, 250, 16, seed=next(seeds), lags=(2, 6))
        for model in large
    ]
    slope, error = _exponent([model.lags for model in large], rings)
    yield claim(
        id="parallel_coherence",
        where="section 6",
        says="The phase stays coherent for a time linear in N.",
        quantity="exponent in N of the coherence time 2/D, in parallel steps",
        parameters="rings of 200, 640 and 2000 units; phi, noise and gain over onset as in fig. 8",
        printed=1,
        measured=-slope,
        error=error,
        tolerance=0.036,
        correction="That is in parallel steps; in sequential ones it is quadratic, as in eq. 37.",
    )


def _time_rescaling(seeds: Iterator[np.random.SeedSequence]) -> Claim:
    size, noise = 100, Gaussian("1/10")
    model = perceptron([1] * size, 1.2 / size)
    series = simulate(model, 20_000 * size, np.ones(size), noise, next(seeds), burn_in=50 * size)
    ring = simulate_parallel(model, 10_050, np.ones(size + 1), noise, next(seeds))[50:]
    means = ring.mean(axis=1), series.reshape(-1, size).mean(axis=1)
    (top, top_error), (bottom, bottom_error) = (batch_mean((m - m.mean()) ** 2) for m in means)
    return claim(
        id="update_rules",
        where="section 5, eq. 32 and 34",
        says="The sequential and the parallel rule give similar results up to a rescaling of time.",
        quantity="stationary variance of the mean, parallel over sequential",
        parameters=f"constant weights, N = {size}, 20% above the onset, Gaussian noise of 0.1",
        printed=1,
        # A map's variance is sigma^2/(M (1 - g^2)), and the window's is sigma^2/(N_eff (1 - g)).
        corrected=1 / (1 + relaxation_time(model).slope),
        correction="The scaling laws agree, but near the onset the parallel rule also halves the "
        "temperature, and so doubles every barrier.",
        measured=top / bottom,
        error=top / bottom * math.hypot(top_error / top, bottom_error / bottom),
        tolerance=0.01,
        notebook="10_passage_times",
    )
