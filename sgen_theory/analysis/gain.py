"""How the long run depends on the gain, or on a map's own parameter.

That is, the nearest bifurcations, and a simulated diagram.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import islice

import numpy as np

from ..core.arrays import FloatArray, instance
from ..core.errors import SgenError
from ..core.records import Plottable, Record
from ..model.network import Model, checked_model
from ..simulation.engine.cost import step_seconds
from ..simulation.long_run import LongRun
from ..simulation.paths import simulate
from ..theory.bifurcations.arclength import Lost
from ..theory.bifurcations.local import Local
from ..theory.bifurcations.parameter import varied
from ..theory.bifurcations.starts import nearest_first, own_value, walk_from
from ..theory.fixed_points import fixed_points
from ..theory.onset import gain_margins
from ..theory.orbits.continuation.onward import event_of
from ..theory.orbits.orbit import Orbit, orbit
from ..theory.orbits.stable_range import stability_range
from .basins import Basin, nearest_point
from .centring import at_gain, centred, pivot
from .changes import behaviour_at, nearest_change

_ORBIT_DIGITS = 4
_SEARCH_FACTOR = 1.5
# The second of each is for a fit, which is only one of many that the data allow.
_SEARCH_EFFORT, _FIT_SEARCH_EFFORT = 0.15, 0.05
_SCAN_GAINS, _FIT_SCAN_GAINS = 121, 61
_USEFUL_SEARCH = 0.05
# A map's fixed point is followed this many times the parameter's size, or 1, in this many steps.
_MAP_REACH, _MAP_STEPS = 10, 200
_SCAN_VALUES = 150
_SCAN_SECONDS = 30


class GainLimit(Record):
    """A ``gain`` at which an ``event`` happens; with no event, the gain up to which none does."""

    gain: float
    event: str | None


class GainMargin(Record):
    """The nearest bifurcations of a ``subject`` below and above the model's ``gain``.

    ``None`` means that there is none on that side. The gain scales the first layer's inputs about
    ``pivot``, a level in the data's units. For a delay map, its own ``parameter`` stands for the
    gain, and there is no pivot. Chaos, and a cycle that the theory cannot follow, are
    ``simulated``: an event is then what forecasts turn to, "rest", "oscillation", "chaos" or
    "escape". The two sides are ``below`` and ``above``.
    """

    subject: str
    gain: float
    pivot: float | None
    below: GainLimit | None
    above: GainLimit | None
    parameter: str = "gain"
    simulated: bool = False


def gain_margin(model: Model, basin: Basin, seed: int = 0) -> GainMargin:
    """Return the margins of an attractor: by theory if it can be followed, or else simulated."""
    effort = _FIT_SEARCH_EFFORT if checked_model(model).uncertainty else _SEARCH_EFFORT
    model = model.replace(uncertainty=None)  # or each gain would check the draws
    if model.formula is not None:
        return _map_margin(model, basin, seed)
    if not model.body.bank.values.any():
        raise SgenError("the model is linear, so its gain changes nothing")
    level, run = pivot(model), basin.long_run
    if run.minimum is None or run.network_tail is None:
        raise SgenError("the path reaches no attractor to follow")
    frame = model.gain_value, float(model.to_data(level))
    if basin.orbit is not None and basin.orbit.stable:
        with suppress(SgenError):
            guess = run.network_tail - level
            exact = orbit(centred(model), _ORBIT_DIGITS, guess=guess, period=run.period)
            if (sides := _cycle_limits(exact, model.gain_value, effort)) is not None:
                return GainMargin("the cycle", *frame, *sides)
    if run.kind != "fixed_point":
        return _simulated(run, lambda gain: at_gain(model, gain), seed, *frame)
    point = nearest_point(fixed_points(centred(model)), run.network_tail.mean() - level)
    if point is None:
        raise SgenError("there is no fixed point to follow")
    margins = gain_margins(point)
    lower, upper = (
        None if side is None else GainLimit(float(side.gain), side.kind)
        for side in (margins.below, margins.above)
    )
    subject = f"the {point.stability} fixed point {float(model.to_data(point.level + level)):.6g}"
    return GainMargin(subject, *frame, lower, upper)


def _simulated(
    run: LongRun,
    at: Callable[[float], Model],
    seed: int,
    own: float,
    level: float | None,
    name: str = "gain",
) -> GainMargin:
    """Return the nearest values at which the same history leads to another kind of long run."""
    now = "chaos" if run.kind == "chaotic" else "oscillation"
    # A gain of exactly 2 can put a tent map on an unstable orbit, which no other gain would.
    behaviour = cache(lambda value: behaviour_at(at(value), seed))
    if behaviour(own * (1 - 1e-6)) != now:
        raise SgenError(f"the {now} takes too long to show for other values to be tried")
    below, above = (GainLimit(*nearest_change(behaviour, now, own, way)) for way in (-1, 1))
    return GainMargin(f"the {now}", own, level, below, above, name, simulated=True)


def _cycle_limits(exact: Orbit, own: float, effort: float) -> tuple[GainLimit, GainLimit] | None:
    """Return where an orbit is lost on each side, unless the search has got nowhere."""
    found = stability_range(exact, _SEARCH_FACTOR, effort)
    sides = GainLimit(found.lower, found.lower_event), GainLimit(found.upper, found.upper_event)
    useful = any(side.event or abs(side.gain - own) > _USEFUL_SEARCH * abs(own) for side in sides)
    return sides if useful else None


def _map_margin(model: Model, basin: Basin, seed: int) -> GainMargin:
    """Return the margins in a delay map's only parameter."""
    if len(model.parameters) > 1 and "gain" not in model.parameters:
        raise SgenError(
            f"the map has the parameters {', '.join(model.parameters)}; choose one for onset or "
            "bifurcation_diagram, by parameter="
        )
    name, run = varied(model, None), basin.long_run
    own = own_value(model, name)
    if basin.orbit is not None and basin.orbit.stable:
        with suppress(SgenError):
            if (cycle := _cycle_limits(basin.orbit, own, _SEARCH_EFFORT)) is not None:
                return GainMargin("the cycle", own, None, *cycle, name)
    if run.minimum is None or run.network_tail is None:
        raise SgenError("the path reaches no attractor to follow")
    if run.kind != "fixed_point":
        return _simulated(run, lambda v: model.with_parameters(**{name: v}), seed, own, None, name)
    point = nearest_point(tuple(nearest_first(model)), run.network_tail.mean())
    if point is None or point.slopes is None or point.stability == "marginal":
        raise SgenError("there is no fixed point to follow, or it is at a kink or a bifurcation")
    local, reach = Local(model, [name]), _MAP_REACH * max(abs(own), 1.0)
    below, above = (_next_change(local, (point.level, own), own + way * reach) for way in (-1, 1))
    subject = f"the {point.stability} fixed point {point.value:.6g}"
    return GainMargin(subject, own, None, below, above, name)


def _next_change(local: Local, start: tuple[float, float], end: float) -> GainLimit:
    """Return a fixed point's first change on the way to a value, or how far it has none."""
    value, walk = start[1], walk_from(local, start, end, depth=2)
    with suppress(Lost):
        for station in islice(walk.stations(start, [0, end - value]), _MAP_STEPS):
            if station.change is not None:
                event = event_of(station.change, local.names[0])
                return GainLimit(event.critical, event.kind)
            value = float(station.point[1])
    return GainLimit(value, None)


class GainScan(Plottable):
    """Late ``values`` of the path from the history at each of ``gains``; NaN if it overflows.

    ``own_gain`` is the model's, and ``marks`` are the nearest bifurcations. For a delay map, its
    own ``parameter`` stands for the gain.
    """

    gains: FloatArray
    values: FloatArray
    own_gain: float
    marks: tuple[GainLimit, ...]
    parameter: str = "gain"


def has_gain_scan(model: Model) -> bool:
    """Say whether a report draws the scan: the gain must act, and the scan must not take long."""
    seconds = _SCAN_GAINS * _burn_in(model) * step_seconds(model)
    acts = not model.body.black_boxes and model.body.bank.values.any()
    return bool(acts and seconds <= _SCAN_SECONDS)


def _burn_in(model: Model) -> int:
    return max(3000, 50 * model.lags)


def gain_scan(model: Model, margin: GainMargin | None, seed: int) -> GainScan:
    """Simulate from a gain of zero to twice the model's own, or just past the next bifurcation.

    A delay map's parameter goes somewhat beyond its nearest bifurcations.

    Args:
        model: A network, or a delay map with one parameter. Each path starts from its history.
        margin: An analysis's ``bifurcations``, to be marked in the figure, or ``None``.
        seed: Fixes the start of a model without a history.

    Examples:
        >>> import sgen_theory as sg
        >>> scan = gain_scan(sg.perceptron([1], history=[1]), None, seed=0)
        >>> float(scan.gains[-1]), round(float(scan.values[-1, -1]), 4)
        (2.0, 0.9575)
    """
    if margin is not None:
        instance(margin, "margin", GainMargin, "an analysis's bifurcations, or None")
    sides = () if margin is None else (margin.below, margin.above)
    marks = tuple(side for side in sides if side is not None and side.event is not None)
    count = _FIT_SCAN_GAINS if checked_model(model).uncertainty else _SCAN_GAINS
    model = model.replace(uncertainty=None)
    name = "gain" if model.formula is None else varied(model, None)
    own = own_value(model, name)
    if model.formula is None:
        reach = max(
            [2 * abs(own), *(1.3 * abs(m.gain) for m in marks if abs(m.gain) < 10 * abs(own))]
        )
        gains = np.linspace(0, math.copysign(reach or 1.0, own), count)
        models = [at_gain(model, gain) for gain in gains]
    else:
        known = [own, *(mark.gain for mark in marks)]
        margin_width = max(float(np.ptp(known)) / 2, abs(own) / 8) or 1.0
        gains = np.linspace(min(known) - margin_width, max(known) + margin_width, count)
        allowed = {}
        for value in gains:
            with suppress(SgenError):  # a positive symbol, say, takes no other values
                allowed[value] = model.with_parameters(**{name: value})
        gains, models = np.array(list(allowed)), list(allowed.values())
    burn_in = _burn_in(model)
    values = [
        simulate(each, _SCAN_VALUES, seed=seed, burn_in=burn_in, on_divergence="keep")
        for each in models
    ]
    return GainScan(gains, np.where(np.isfinite(values), values, np.nan), own, marks, name)
