"""The network part: its size, its penalty, and its errors on rows that it was not trained on."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import FloatArray
from ..core.errors import SgenError
from .filters import is_stable, lagged, polynomial_of, stabilised
from .inputs import MAX_TRAINING_ROWS, Sample, log_likelihood, screen_inputs
from .options import Options
from .ridge import ridge
from .selection import Setting
from .training import Network, Problem, initial, linearised_leave_one_out, train

SIZES = (1, 2, 3, 5, 8, 12)
PENALTIES = (3.0, 0.3, 0.03)
FOLDS = 5
MIN_ROWS = 30
POOL = 12
# No network is trained unless random units gain this much log-likelihood.
SCREENING_MARGIN = 2.0
# Size and penalty are chosen on this many rows.
MAX_SEARCH_ROWS = 3_000


class Nonlinear(NamedTuple):
    """``polynomial(L) w = constant + output . tanh(hidden @ lags of w + bias) + e``."""

    polynomial: FloatArray
    constant: float
    hidden: FloatArray
    bias: FloatArray
    output: FloatArray
    errors: FloatArray
    inputs: tuple[int, ...]
    shortcuts: tuple[int, ...]
    penalty: float


class _Trial(NamedTuple):
    score: float
    network: Network
    inputs: tuple[int, ...]
    shortcuts: tuple[int, ...]


def fit_network(
    setting: Setting, options: Options, window: int, rng: np.random.Generator
) -> Nonlinear | None:
    """Return the best network in a setting, or ``None`` if there is no sign that one would help."""
    smoother, series, outer = setting.linear.smoother, setting.differences, np.ones(1)
    if smoother:
        series, outer = smoother.apply(series), smoother.polynomial()
    room = window - setting.differencing.degree - (len(outer) - 1)
    shortcuts = setting.linear.lags
    pool = options.lags or _pool(series, setting.period, room)
    sample = Sample(series, sorted({*pool, *shortcuts}))
    required = bool(options.hidden)
    if not pool or len(sample.target) < (2 * FOLDS if required else MIN_ROWS):
        if required:
            raise SgenError("the series is too short for hidden units; leave hidden unset")
        return None
    inputs, gain = screen_inputs(sample, pool, shortcuts, rng)
    if gain < SCREENING_MARGIN and not required:
        return None
    inputs = options.lags or inputs
    best = _search(sample, inputs, tuple(sorted({*shortcuts, *inputs})), options, rng)
    if not options.lags:
        best = _pruned(best, sample)
    network, held_out = _validated(best, sample, rng)

    errors = np.full(len(series), np.nan)
    errors[sample.rows] = sample.spread * held_out
    inner = polynomial_of(best.shortcuts, network.shortcut[:-1])
    weights = network.hidden[:, :-1] / sample.spread
    rows = [np.convolve(outer, polynomial_of(best.inputs, -row, 0.0))[1:] for row in weights]
    return Nonlinear(
        polynomial=np.convolve(outer, inner),
        constant=sample.spread * network.shortcut[-1] + sample.mean * inner.sum(),
        hidden=np.array(rows),
        bias=network.hidden[:, -1] - sample.mean * weights.sum(axis=1),
        output=sample.spread * network.output,
        errors=errors,
        inputs=best.inputs,
        shortcuts=best.shortcuts,
        penalty=network.penalty,
    )


def _pool(series: FloatArray, period: int, room: int) -> tuple[int, ...]:
    """Return the lags that may be inputs: as many as the gaps leave most of the rows for."""
    known = ~np.isnan(series)
    rows, pool = known, []
    for lag in sorted({*range(1, min(POOL, max(len(series) // 12, 1)) + 1), period}):
        fewer = rows & ~np.isnan(lagged(series, [lag])[:, 0])
        if lag <= room and fewer.sum() >= 0.6 * known.sum():
            rows = fewer
            pool.append(lag)
    return tuple(pool)


def _trial(
    start: Network, sample: Sample, inputs: tuple[int, ...], shortcuts: tuple[int, ...]
) -> _Trial:
    problem = sample.problem(inputs, shortcuts).take(sample.spread_rows(MAX_SEARCH_ROWS))
    network = train(start, problem, 50)
    score = log_likelihood(linearised_leave_one_out(network, problem))
    return _Trial(score, network, inputs, shortcuts)


def _search(
    sample: Sample,
    inputs: tuple[int, ...],
    shortcuts: tuple[int, ...],
    options: Options,
    rng: np.random.Generator,
) -> _Trial:
    """Try ever larger networks under each penalty, until two sizes in a row bring nothing."""
    problem = sample.problem(inputs, shortcuts).take(sample.spread_rows(MAX_SEARCH_ROWS))
    affordable = [size for size in SIZES if size * (len(inputs) + 2) <= len(problem.target) / 3]
    trials: list[_Trial] = []
    failures = 0
    for size in [options.hidden] * 2 if options.hidden else affordable or [1]:
        record = max((trial.score for trial in trials), default=-np.inf)
        for penalty in [options.penalty] if options.penalty else PENALTIES:
            trial = _trial(initial(problem, size, penalty, rng), sample, inputs, shortcuts)
            trials.append(trial._replace(score=trial.score - size))
        failures = 0 if max(trial.score for trial in trials) > record + 1 else failures + 1
        if failures == 2:
            break
    return max(trials, key=lambda trial: trial.score)


def _pruned(best: _Trial, sample: Sample) -> _Trial:
    """Drop the shortcuts, then the inputs, that only stood in for what the network now does."""
    best = _trial(best.network, sample, best.inputs, best.shortcuts)

    def keeping(inputs: tuple[int, ...], shortcuts: tuple[int, ...]) -> _Trial:
        start = best.network._replace(
            hidden=best.network.hidden[:, [*map(best.inputs.index, inputs), -1]],
            shortcut=best.network.shortcut[[*map(best.shortcuts.index, shortcuts), -1]],
        )
        smaller = _trial(start, sample, inputs, shortcuts)
        return smaller if smaller.score > best.score - 2 else best

    if best.shortcuts != best.inputs:
        best = keeping(best.inputs, best.inputs)
    for dropped in best.inputs[::-1]:
        if inputs := tuple(lag for lag in best.inputs if lag != dropped):
            best = keeping(inputs, inputs if best.shortcuts == best.inputs else best.shortcuts)
    return best


def _validated(
    best: _Trial, sample: Sample, rng: np.random.Generator
) -> tuple[Network, FloatArray]:
    """Finish training, with stable shortcuts, and cross-validate on blocks of rows."""
    whole = sample.problem(best.inputs, best.shortcuts)
    rows = sample.spread_rows(MAX_TRAINING_ROWS)
    network, frozen = train(best.network, whole.take(rows), 200), np.zeros(0)
    if not is_stable(polynomial_of(best.shortcuts, network.shortcut[:-1])):
        # Bounded units can hide explosive shortcuts within the data's range, but not outside it.
        plain = ridge(whole.linear, whole.target, np.ones((1, whole.linear.shape[1]))).weights[0]
        frozen = _stable_weights(best.shortcuts, plain[:-1])
        whole = Problem(
            whole.inputs, whole.linear[:, -1:], whole.target - whole.linear[:, :-1] @ frozen
        )
        network = train(network._replace(shortcut=network.shortcut[-1:]), whole.take(rows), 300)
    errors = network.errors(whole)  # rows beyond the training limit are held out already
    # Trained weights remember the rows left out, which flatters a marginal network. So it starts
    # afresh in each fold, unless its gain is beyond doubt and only the size of its errors is sought.
    linear_errors = ridge(whole.linear, whole.target, np.zeros((1, whole.linear.shape[1]))).held_out
    beyond_doubt = np.mean(
        linearised_leave_one_out(network, whole.take(rows)) ** 2
    ) < 0.4 * np.mean(linear_errors**2)
    folds = np.arange(len(rows)) * (2 * FOLDS) // len(rows) % FOLDS
    for fold in range(FOLDS):
        left_out = rows[folds == fold]
        kept = whole.take(rows[folds != fold])
        start = (
            network if beyond_doubt else initial(kept, len(network.output), network.penalty, rng)
        )
        retrained = train(start, kept, 50)
        errors[left_out] = retrained.errors(whole.take(left_out))
    return network._replace(shortcut=np.concatenate([frozen, network.shortcut])), errors


def _stable_weights(lags: tuple[int, ...], weights: FloatArray) -> FloatArray:
    return -stabilised(polynomial_of(lags, weights))[list(lags)]
