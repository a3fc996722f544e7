"""The average's members on one scale and differencing, merged into one autoregression."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import FloatArray
from .autoregression import leave_one_out_inflation
from .average import Average, Member
from .differencing import Differencing
from .evidence import first_window
from .filters import stabilised, weighted_sum
from .levinson import from_polynomial, innovations, to_polynomial
from .options import Options
from .scales import Scale

# The members with the longest windows are left out of the merged one, up to this share.
LONG_WINDOWS_DROPPED = 0.2
# The merged model has a drift only if this share of its members has one.
SURE_DRIFT = 0.8
# The log-likelihood that a network must gain to be worth a transform.
TRANSFORM_MARGIN = 2.0


class Autoregression(NamedTuple):
    """``polynomial(L) w = constant + e``, and the one-step e at each time (NaN if there is none).

    ``lags`` are those of the best regression, which a network takes as its shortcuts.
    """

    polynomial: FloatArray
    constant: float
    errors: FloatArray
    lags: tuple[int, ...]


class Setting(NamedTuple):
    """A scale and a differencing, the average's ``members`` there, and their merged model."""

    scale: Scale
    differencing: Differencing
    period: int
    linear: Autoregression
    members: Sequence[Member]
    merit: float = 0.0
    margin: float = 0.0

    @property
    def differences(self) -> FloatArray:
        """The series that is fitted."""
        return self.differencing.apply(self.scale.values)

    @property
    def is_structural(self) -> bool:
        """Whether most members are structural models rather than regressions."""
        return 2 * sum(member.process.lags is None for member in self.members) > len(self.members)


def settings(average: Average, options: Options, period: int) -> list[Setting]:
    """Return the settings that have weight, the heaviest first, and the plainest ones besides.

    A linear fit to a non-linear series may favour a transform or a difference for no reason, so a
    network should try without them too.
    """
    groups: dict[tuple[str, Differencing], list[Member]] = {}
    for member in average.members:
        groups.setdefault(member.setting, []).append(member)
    leader = max(groups.values(), key=len)[0]
    regressions = {member.setting: member for member in average.regressions}
    for key, member in regressions.items():
        is_lowest = all(member.differencing.order <= way.order for _, way in regressions)
        if is_lowest and (member.scale is leader.scale or member.scale.transform is None):
            groups.setdefault(key, [])
    found = []
    for key, members in groups.items():
        regression = regressions.get(key)
        merged = members or [regressions[key]]
        linear = _merged(merged, (regression and regression.process.lags) or (), options)
        found.append(Setting(merged[0].scale, key[1], period, linear, members))
    rows = ~np.isnan(sum(setting.linear.errors for setting in found))
    for index, each in enumerate(found if rows.any() else ()):
        margin = TRANSFORM_MARGIN * (each.scale.transform is not None)
        merit = each.scale.score(each.linear.errors, rows) - margin
        found[index] = each._replace(merit=merit, margin=margin)
    return sorted(found, key=lambda setting: -len(setting.members))


def finalists(ranked: Sequence[Setting]) -> list[Setting]:
    """Return the best setting, then plainer ones for a network to try."""
    leader = ranked[0]
    plain_first = sorted(
        ranked, key=lambda s: (s.scale.transform is not None, s.differencing.order)
    )
    same_scale = next(s for s in plain_first if s.scale is leader.scale)
    return list({id(s): s for s in (leader, plain_first[0], same_scale)}.values())


def _merged(members: Sequence[Member], lags: tuple[int, ...], options: Options) -> Autoregression:
    """Return the mean of autoregressions, which is one too."""
    scale, way = members[0].scale, members[0].differencing
    polynomials = [to_polynomial(member.process.reflections) for member in members]
    reach = sorted(map(len, polynomials))[int((1 - LONG_WINDOWS_DROPPED) * len(members))]
    kept = [(p, member) for p, member in zip(polynomials, members, strict=True) if len(p) <= reach]
    polynomial = weighted_sum([p for p, _ in kept], [1 / len(kept)] * len(kept))
    polynomial[0] = 1.0
    if options.lags:  # exactly those lags, without round-off between them
        named = np.zeros(options.lags[-1] + 1)
        named[: len(polynomial)] = polynomial
        polynomial = named * np.isin(np.arange(len(named)), (0, *options.lags))
    polynomial = stabilised(polynomial)
    has_mean = np.mean([member.mean_variance > 0 for member in members]) > SURE_DRIFT
    mean = has_mean * np.average([m.mean for _, m in kept], weights=[p.sum() for p, _ in kept])
    errors = _one_step_errors(scale.values, way, polynomial, mean)
    if options.lags:
        errors *= leave_one_out_inflation(way.apply(scale.values), lags, float(np.nanstd(errors)))
    else:  # generalised cross-validation: every row has the mean leverage
        parameters = np.mean([member.process.parameters for member in members]) + has_mean
        errors /= max(1 - parameters / np.sum(~np.isnan(errors)), 0.5)
    return Autoregression(polynomial, float(mean * polynomial.sum()), errors, lags)


def _one_step_errors(
    values: FloatArray, way: Differencing, polynomial: FloatArray, mean: float
) -> FloatArray:
    """Return each value's error given those before it, scaled to the noise's size."""
    start = first_window(values, 0, way.degree)
    levels = values[start:] - mean * way.ramp(len(values) - start)
    reflections, gaps = from_polynomial(polynomial, 1.0), np.flatnonzero(np.isnan(levels))
    (found,), variances = innovations(reflections, levels[None], gaps, way.polynomial)
    errors = np.full(len(values), np.nan)
    errors[start:] = np.where(np.isnan(levels), np.nan, found / np.sqrt(variances))
    errors[: start + way.degree] = np.nan
    return errors
