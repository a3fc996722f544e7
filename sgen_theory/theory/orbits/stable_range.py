"""The gains over which an orbit exists and is stable."""

import numpy as np

from ...core.errors import SgenError, brief
from ...core.exact import exact, to_float
from ...core.records import Record
from ..bifurcations.parameter import is_gain, varied
from ..bifurcations.starts import own_value
from .continuation.route import Route
from .orbit import Orbit
from .solver.filter_bank import Axis, FilterBank
from .solver.floquet import Floquet
from .solver.series import FourierSeries

_ROUGHNESS = 3e-4


class StabilityRange(Record):
    """The gains around an orbit's own between which it exists and is stable.

    ``lower_event`` and ``upper_event`` name what happens there, as a ``Bifurcation`` does. ``None``
    means that the search stopped at that gain with the orbit still stable. The two gains are
    ``lower`` and ``upper``.
    """

    lower: float
    upper: float
    lower_event: str | None
    upper_event: str | None


def stability_range(
    orbit: Orbit, factor: float = 2.0, effort: float = 0.4, parameter: str | None = None
) -> StabilityRange:
    """Return the nearest gains, within a ``factor`` of its own, at which an orbit is lost.

    A cycle is lost where it unlocks. A circle is followed through the Arnold tongues that it
    crosses, which are countless.
    Another ``parameter``, or a delay map's, changes by the same shares of its own size, or of 1.

    Args:
        orbit: A stable result of ``orbit(model)``.
        factor: How far to look each way, as a ratio above 1.
        effort: The limit on work each way, in very roughly seconds.
        parameter: The name or symbol that varies; by default the gain, or a map's only parameter.

    Examples:
        >>> import sgen_theory as sg
        >>> found = stability_range(sg.orbit(sg.perceptron([0.5, -1], gain=1.1)), factor=1.2)
        >>> round(found.lower, 3), found.lower_event, round(found.upper, 3), found.upper_event
        (1.0, 'hopf', 1.32, None)
    """
    if not isinstance(orbit, Orbit) or not orbit.stable:
        raise SgenError(f"expected a stable result of orbit(model), not {brief(orbit)}")
    factor, effort = to_float(exact(factor, "factor")), to_float(exact(effort, "effort"))
    if factor <= 1 or effort <= 0:
        raise SgenError("factor must be above 1, and effort positive")
    bank, wave = FilterBank(orbit.model), orbit.wave
    limits = sorted([wave.gain / factor, wave.gain * factor])
    if not is_gain(orbit.model, name := varied(orbit.model, parameter)):
        own = own_value(orbit.model, name)
        axis = Axis(name, own, abs(own) or 1.0, 2 * wave.size)
        bank, wave = FilterBank(orbit.model, axis=axis), wave.replace(gain=1.0)
        limits = [1 / factor, factor]
    bank.roughness = _ROUGHNESS
    start = wave.pruned(_ROUGHNESS) if wave.dimension else wave
    (low, below), (high, above) = (
        _first_loss(bank, start, orbit.exponent, end, effort) for end in limits
    )
    return StabilityRange(bank.value(low), bank.value(high), below, above)


def _first_loss(
    bank: FilterBank, start: FourierSeries, exponent: float, limit: float, effort: float
) -> tuple[float, str | None]:
    route = Route(bank, limit, effort=effort)
    last = start
    for event in route.travel(start):
        met = (zip(leg.waves, leg.stable, strict=True) for leg in route.legs)
        before, last = [start, start, *(wave for leg in met for wave, ok in leg if ok)][-2:]
        if event.kind not in ("end", "fold", *(("lock", "unlock") if start.dimension else ())):
            return event.critical, event.kind
        # An oscillation that shrinks to nothing, as the root of the distance, is at its own birth.
        old, new = _weakest(before) ** 2, _weakest(last) ** 2
        if new < min(old, 0.05 * _weakest(start) ** 2):
            born = "flip" if (last.dimension, last.period) == (0, 2) else "hopf"
            gain = last.gain + (last.gain - before.gain) * new / (old - new)
            return gain, "torus" if len(last.fundamentals) > 1 else born
        # A circle also seems to turn back at a resonance, but without becoming neutral.
        if event.kind == "fold" and (
            not start.dimension
            or (last.dimension and Floquet(bank, last).exponent > 0.1 * exponent)
        ):
            return event.critical, "fold"
    return (limit if route.reached else last.gain), None


def _weakest(wave: FourierSeries) -> float:
    return float(np.abs(wave.coefficients[wave.harmonics.find(wave.fundamentals)]).min())
