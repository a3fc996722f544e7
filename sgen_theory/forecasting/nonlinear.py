"""The search for a network: its inputs, its size and its penalty."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import FloatArray
from ..core.errors import SgenError
from .filters import lagged
from .inputs import Sample, log_likelihood, screen_inputs
from .options import Options
from .selection import Setting
from .training import Network, Problem, initial, linearised_leave_one_out, train
from .validation import FOLDS, cross_validated_penalty

SIZES = (1, 2, 3, 5, 8, 12)
PENALTIES = (3.0, 0.3, 0.03)
# With fewer rows for each weight, a network can learn its rows by heart, and its linearised
# leave-one-out errors do not show it. Such a size is used only on request, and tries STIFF too.
ROWS_PER_WEIGHT = 3
STIFF = (30.0, 10.0)
MIN_ROWS = 30
MAX_POOL = 30
# No network is trained unless random units gain this much log-likelihood.
SCREENING_MARGIN = 3.0
# Past this gain, small networks that fail do not end the search: a product needs several units.
STRONG_SIGN = 40.0
# Size and penalty are chosen on this many rows.
MAX_SEARCH_ROWS = 3_000


class Trial(NamedTuple):
    """A trained network, its lags, and the log-likelihood of its leave-one-out errors."""

    score: float
    network: Network
    inputs: tuple[int, ...]
    shortcuts: tuple[int, ...]


class Proposal(NamedTuple):
    """The best network of a search, on a setting's differences.

    If its inputs are filters matched to a cycle, that has the period ``cycle``.
    """

    setting: Setting
    sample: Sample
    best: Trial
    cycle: float | None = None

    @property
    def problem(self) -> Problem:
        """The regression on the best network's lags, in all rows."""
        return self.sample.problem(self.best.inputs, self.best.shortcuts)

    def aligned(self, errors: FloatArray) -> FloatArray:
        """Return the errors of the rows in the setting's units and times, with NaN elsewhere."""
        result = np.full(len(self.sample.rows), np.nan)
        result[self.sample.rows] = self.sample.spread * errors
        return result

    def hopeful_errors(self) -> FloatArray:
        """Return leave-one-out errors that cost no training, and flatter the network a little."""
        problem, network = self.problem, self.best.network
        errors, rows = network.errors(problem), self.sample.spread_rows(MAX_SEARCH_ROWS)
        errors[rows] = linearised_leave_one_out(network, problem.take(rows))
        return self.aligned(errors)


def propose(
    setting: Setting, options: Options, window: int, behind: float, rng: np.random.Generator
) -> Proposal | None:
    """Return the best network in a setting, or ``None`` if there is no sign that one would help.

    ``behind`` is the log-likelihood that such a sign must make up besides.
    """
    series, room = setting.differences, window - setting.differencing.degree
    shortcuts = setting.linear.lags
    pool = options.lags or _pool(series, setting.period, room)
    sample = Sample(series, sorted({*pool, *shortcuts}))
    required = bool(options.hidden)
    if not pool or len(sample.target) < (2 * FOLDS if required else MIN_ROWS):
        if required:
            raise SgenError("the series is too short for hidden units; leave hidden unset")
        return None
    needed = -np.inf if required else SCREENING_MARGIN + behind
    inputs, gain = screen_inputs(sample, pool, shortcuts, needed, rng)
    if gain < needed:
        return None
    inputs = options.lags or inputs
    shortcuts = tuple(sorted({*shortcuts, *inputs}))
    best = search(sample, inputs, shortcuts, options, 8 if gain > STRONG_SIGN else 1, rng)
    return Proposal(setting, sample, best if options.lags else _pruned(best, sample))


def _pool(series: FloatArray, period: int, room: int) -> tuple[int, ...]:
    """Return the lags that may be inputs: as many as the gaps leave most of the rows for."""
    known = ~np.isnan(series)
    rows, pool = known, []
    longest = max(min(len(series) // 12, 12), min(len(series) // 30, MAX_POOL), 1)
    for lag in sorted({*range(1, longest + 1), period}):
        fewer = rows & ~np.isnan(lagged(series, [lag])[:, 0])
        if lag <= room and fewer.sum() >= 0.6 * known.sum():
            rows = fewer
            pool.append(lag)
    return tuple(pool)


def _trial(
    start: Network, sample: Sample, inputs: tuple[int, ...], shortcuts: tuple[int, ...]
) -> Trial:
    problem = sample.problem(inputs, shortcuts, sample.spread_rows(MAX_SEARCH_ROWS))
    network = train(start, problem, 50)
    score = log_likelihood(linearised_leave_one_out(network, problem))
    return Trial(score, network, inputs, shortcuts)


def search(
    sample: Sample,
    inputs: tuple[int, ...],
    shortcuts: tuple[int, ...],
    options: Options,
    least_size: int,
    rng: np.random.Generator,
) -> Trial:
    """Try ever larger networks under each penalty, until two sizes in a row bring nothing."""
    problem = sample.problem(inputs, shortcuts, sample.spread_rows(MAX_SEARCH_ROWS))
    most_units = len(problem.target) / ROWS_PER_WEIGHT / (len(inputs) + 2)
    affordable = [size for size in SIZES if size <= most_units]
    penalties = (options.penalty,) if options.penalty else PENALTIES
    if options.hidden and options.hidden > most_units and not options.penalty:
        penalties = (cross_validated_penalty(problem, options.hidden, STIFF + PENALTIES, rng),)
    trials: list[Trial] = []
    failures = 0
    for size in [options.hidden] * 2 if options.hidden else affordable or [1]:
        record = max((trial.score for trial in trials), default=-np.inf)
        for penalty in penalties:
            trial = _trial(initial(problem, size, penalty, rng), sample, inputs, shortcuts)
            trials.append(trial._replace(score=trial.score - size))
        failures = 0 if max(trial.score for trial in trials) > record + 1 else failures + 1
        if failures >= 2 and size >= least_size:
            break
    return max(trials, key=lambda trial: trial.score)


def _pruned(best: Trial, sample: Sample) -> Trial:
    """Drop the shortcuts, then the inputs, that only stood in for what the network now does."""
    best = _trial(best.network, sample, best.inputs, best.shortcuts)

    def keeping(inputs: tuple[int, ...], shortcuts: tuple[int, ...]) -> Trial:
        start = best.network._replace(
            hidden=best.network.hidden[:, [*map(best.inputs.index, inputs), -1]],
            shortcut=best.network.shortcut[[*map(best.shortcuts.index, shortcuts), -1]],
        )
        smaller = _trial(start, sample, inputs, shortcuts)
        saved = len(best.network.parameters) - len(start.parameters)
        return smaller if smaller.score > best.score - 2 - 0.3 * saved else best

    full = best
    for order in (0, 1, 2, 3, 4, 6, 9):
        fewer = tuple(lag for lag in full.shortcuts if lag <= order or lag in full.inputs)
        if best is full and fewer != full.shortcuts and (order == 0 or order in fewer):
            best = keeping(full.inputs, fewer)
    for dropped in best.inputs[::-1]:
        if inputs := tuple(lag for lag in best.inputs if lag != dropped):
            best = keeping(inputs, inputs if best.shortcuts == best.inputs else best.shortcuts)
    return best
