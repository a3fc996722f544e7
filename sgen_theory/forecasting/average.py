"""The Bayesian average over linear models: scales, differencings, seasons, trends and lags."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import FloatArray
from ..core.errors import SgenError
from .autoregression import SPARE_ROWS, lag_sets, regression_candidates
from .candidates import Candidates, Process
from .differencing import Differencing, differencings
from .evidence import Likelihood
from .options import Options
from .quasirandom import evenly_drawn
from .scales import Scale
from .seasons import FOUND, Season
from .structural import structural_candidates

DRAWS = 200
# Prior weights by the number of unit roots, without and with a known season. Seasonal series come
# mostly from trade and seldom stay at one level; the others are as often stationary.
STRUCTURAL_PRIOR = (9.0, 1.0, 0.02), (0.3, 1.0, 0.02)
REGRESSION_PRIOR = (2.0, 0.2, 0.0002), (0.2, 0.02, 0.0002)
# All families are weighed on this many values. Those that count are then fitted to more, up to
# this many values times lags.
SCREENED_VALUES = 2_000
NEGLIGIBLE_SHARE = 1e-4
MAX_WORK = 10_000_000

Family = Callable[[Likelihood], Sequence[Candidates]]


class Member(NamedTuple):
    """One process on one scale. ``mean_variance`` is in units of the noise's variance."""

    scale: Scale
    differencing: Differencing
    process: Process
    mean: float
    mean_variance: float

    @property
    def setting(self) -> tuple[str, Differencing]:
        """What it shares with the members that it can be averaged with."""
        return self.scale.label, self.differencing


class Average(NamedTuple):
    """``members`` are equally weighted draws from the posterior.

    ``regressions`` has the best one for each scale and differencing, whatever its weight.
    """

    members: list[Member]
    regressions: list[Member]


def linear_average(
    scales: Sequence[Scale], options: Options, seasons: Sequence[Season], window: int
) -> Average:
    """Weigh every linear model of at most ``window`` lags that the options leave open."""
    count, longest = len(scales[0].values), max((season.length for season in seasons), default=1)
    period = round(seasons[0].length) if seasons else 1
    stated = period if seasons and seasons[0].source != FOUND else 1
    ways = [way for way in differencings(options, period) if way.degree <= window]
    given = min(max(way.degree, 1) for way in ways)
    weigh = partial(Likelihood, given=given, period=stated)
    length = int(max(SCREENED_VALUES, 4 * longest, 10 * max(options.lags or [0])))
    known = np.flatnonzero(~np.isnan(scales[0].values))
    length = count - known[-length:][0]
    tried: list[tuple[Family, Candidates]] = []
    for way in ways:
        likelihood = weigh(scales, way, length=length)
        for family in _families(way, options, seasons, window, len(known)):
            tried += [(family, candidates) for candidates in family(likelihood)]
    if not tried:
        raise SgenError(
            f"the series' {len(known)} values give too few rows without gaps: at least "
            f"{len(options.lags or ()) + SPARE_ROWS} values must have all of their lags known; "
            "give a longer series, fill its gaps, or ask for fewer lags or differences"
        )
    found = screened = [candidates for _, candidates in tried]
    if (whole := min(count, int(MAX_WORK / max(4 * longest, 50)))) > length:
        found = []
        for (family, each), weights in zip(tried, _weights(screened), strict=True):
            counting = weights.sum(axis=(0, 2)) > NEGLIGIBLE_SHARE
            if kept := [s for s, counts in zip(each.scales, counting, strict=True) if counts]:
                found += family(weigh(kept, each.differencing, length=whole))
    leaders = map(_best, [*screened, *found])
    regressions = {m.setting: m for m in leaders if m.process.lags is not None}
    return Average(list(_drawn(found)), list(regressions.values()))


def _families(
    way: Differencing, options: Options, seasons: Sequence[Season], window: int, count: int
) -> Iterator[Family]:
    period, roots = round(seasons[0].length) if seasons else 1, min(way.roots, 2)
    timescale = int(bool(seasons) and seasons[0].source != FOUND)
    odds = min(seasons[0].log_odds, 0.0) if seasons else 0.0
    sets = lag_sets(count, window - way.degree, period, odds)
    sets = {options.lags: 0.0} if options.lags else sets
    prior = math.log(REGRESSION_PRIOR[timescale][roots])
    yield lambda likelihood: list(regression_candidates(likelihood, sets, period, prior))
    if options.lags or way.order > 1 or count - way.degree < SPARE_ROWS:
        return
    # Any of the seasons may be absent.
    choices: dict[tuple[float, ...], float] = {(): math.log(STRUCTURAL_PRIOR[timescale][roots])}
    for season in (each for each in seasons if each.length <= window - way.degree):
        absent = -math.log1p(math.exp(season.log_odds))
        choices = {
            lengths + (season.length,) * present: weight + absent + present * season.log_odds
            for lengths, weight in choices.items()
            for present in (0, 1)
        }
    for lengths, weight in choices.items():
        yield partial(_structural, seasons=lengths, window=window, log_prior=weight)


def _structural(
    likelihood: Likelihood, seasons: tuple[float, ...], window: int, log_prior: float
) -> list[Candidates]:
    return [structural_candidates(likelihood, seasons, window, log_prior)]


def _weights(found: Sequence[Candidates]) -> list[FloatArray]:
    highest = max(each.evidence.log_weights.max() for each in found)
    weights = [np.exp(each.evidence.log_weights - highest) for each in found]
    total = sum(part.sum() for part in weights)
    return [part / total for part in weights]


def _drawn(found: Sequence[Candidates]) -> Iterator[Member]:
    # Scale by scale, so that each gets its exact share of the draws.
    weights = [part.transpose(1, 2, 0) for part in _weights(found)]
    picks, start = evenly_drawn(np.concatenate([part.ravel() for part in weights]), DRAWS), 0
    for candidates, part in zip(found, weights, strict=True):
        own = picks[(start <= picks) & (picks < start + part.size)] - start
        start += part.size
        for scale, drift, process in zip(*np.unravel_index(own, part.shape), strict=True):
            yield _member(candidates, process, scale, drift)


def _best(candidates: Candidates) -> Member:
    weights = candidates.evidence.log_weights
    return _member(candidates, *np.unravel_index(weights.argmax(), weights.shape))


def _member(candidates: Candidates, process: Any, scale: Any, drift: Any) -> Member:
    evidence, place = candidates.evidence, (process, scale, drift)
    return Member(
        candidates.scales[scale],
        candidates.differencing,
        candidates.process(process),
        float(evidence.means[place]),
        float(evidence.mean_variances[place]),
    )
