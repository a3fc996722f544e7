"""Passage times of any model, from its least-action paths and the integral around them."""

import math
from typing import Any, NamedTuple

import mpmath
import numpy as np
import sympy
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import brentq
from scipy.special import lambertw

from ....core.arrays import FloatArray
from ....core.errors import SgenError
from ....core.records import Record
from ....model.network import Model
from ....model.noise import Noise
from ....model.structure import is_odd
from ..results import GAUSSIAN_TAIL, LEAST_ACTION, NO_ESCAPE, PassageTime, Rung, steps_from
from ..validity import MEASURE_IT
from .attractors import Attractor, attractor_of, checked_start, infinity, limits, rival_of, survey
from .descent import Route
from .events import Arrival, Divergence, Event, Threshold
from .integral import WORST_ERROR, Tube, tube
from .kicks import STRONGEST_TILT, MixtureKicks, kicks_for
from .linear import linear_tube
from .search import NEGLIGIBLE, Search, stacked
from .separatrix import entries_per_switch, growth_rate
from .stepping import coasted

MOST_LAGS = 500
# Below this barrier a passage is no rare event, and need not follow any path.
LOWEST_BARRIER = 2.0
# The most that the time for one passage, and the rest before it, may be of the time until it.
_MOST_DELAY, _MOST_REST = 0.1, 0.25
# What the noise's mean, which the routes leave out, may change the barrier by.
_MEAN_DOUBT = 1.0
# A path has diverged at this many times the furthest that a route goes from the start.
_FAR = 30


class Question(NamedTuple):
    """A passage from ``start``, to a ``target`` or over a ``level`` on the network's scale."""

    start: Attractor
    target: Attractor | None
    level: float | None
    others: list[Attractor]

    @property
    def sign(self) -> float:
        """Whether the level is above the start or below."""
        assert self.level is not None
        return math.copysign(1.0, self.level - self.start.values[0])


def is_infinity(target: Any) -> bool:
    """Say whether a ``target`` argument asks for the time to diverge."""
    return isinstance(target, str | float) and target in ("infinity", math.inf)


def question(model: Model, start: Any, target: Any, level: float | None) -> Question:
    """Find the attractors that a call's arguments stand for."""
    if model.lags > MOST_LAGS:
        raise SgenError(f"paths are sought for up to {MOST_LAGS} lags; {MEASURE_IT}")
    if any(activation.jumps for activation in model.graph.activations):
        raise SgenError(f"a model that jumps has no smooth path of least action; {MEASURE_IT}")
    goal = None
    if target is not None:
        goal = infinity(model) if is_infinity(target) else attractor_of(model, target, "target")
    if start is None and level is not None:
        start = model.history
    found = [] if model.is_linear and start is not None else survey(model)
    if start is not None:
        origin = attractor_of(model, start, "start")
    elif goal is not None and found and goal.matches(found[0]):
        origin = rival_of(goal, found)
    else:
        origin = found[0] if found else infinity(model)
    checked_start(origin)
    if level is None:
        goal = goal or rival_of(origin, found)
        if origin.matches(goal):
            raise SgenError(
                "start and target lead to the same attractor; give one in another basin"
            )
    elif origin.values.min() <= level <= origin.values.max():
        raise SgenError(f"the level lies within {origin}; give one above it or below it")
    others = [one for one in found if not (origin.matches(one) or (goal and goal.matches(one)))]
    return Question(origin, goal, level, [goal, *others] if goal else others)


def path_passage(asked: Question, noise: Noise, event: str) -> PassageTime:
    """Return the mean time of a passage, or refuse one that its routes do not describe."""
    model, notes = asked.start.model, list[str]()
    names = "level" if asked.target is None else event, str(asked.start), target_name(asked)
    if noise.support == (0, 0):
        rung = Rung(NO_ESCAPE, mpmath.inf, math.inf, sympy.oo)
        return PassageTime(rung.steps, math.inf, rung.method, rung.formula, *names, (rung,))
    search = Search(asked.start, asked.others, kicks_for(noise))
    end = _event(asked, event)
    if model.is_linear and noise.is_normal and isinstance(end, Threshold):
        method, (best, found) = GAUSSIAN_TAIL, linear_tube(search, end)
        _check_route(search, best)
        if found.error > WORST_ERROR:
            raise SgenError(f"the level is passed in clusters too long to count; {MEASURE_IT}")
    else:
        routes, end = _routes(search, end, notes)
        _check_route(search, best := routes[0])
        method, found = LEAST_ACTION, tube(search, routes, end)
    log_time, delay = _mean_time(found)
    if event == "separatrix" and _dividing_mean(asked) is None:
        entries = entries_per_switch(growth_rate(best.kicks))
        log_time -= math.log(entries)
        notes.append(f"The other basin is entered {entries:.3g} times for each switch.")
    rung = Rung(method, steps_from(log_time), best.barrier, _formula(method))
    return PassageTime(
        *(rung.steps, best.barrier, method, rung.formula, *names, (rung,), tuple(notes)),
        relative_error=found.error,
        delay=delay,
        route=_in_data(model, _most_probable(search, best, end)),
        escapes=_in_data(model, found.escapes),
    )


class PathFinder(Record):
    """The arguments of a passage whose path of least action is found only on demand."""

    model: Model
    noise: Noise
    event: str
    start: Any
    target: Any
    level: float | None = None

    def __call__(self) -> FloatArray | None:
        """Return the path in the data's units, or ``None`` if it cannot be found."""
        try:
            asked = question(self.model, self.start, self.target, self.level)
            search = Search(asked.start, asked.others, kicks_for(self.noise))
            routes, end = _routes(search, _event(asked, self.event), None)
        except SgenError:
            return None
        return _in_data(self.model, _most_probable(search, routes[0], end))


def target_name(asked: Question) -> str:
    """Return a few words on where a passage ends."""
    if asked.level is None:
        return str(asked.target)
    return f"x {'>' if asked.sign > 0 else '<'} {float(asked.start.model.to_data(asked.level)):.6g}"


def _in_data(model: Model, values: FloatArray) -> FloatArray:
    with np.errstate(all="ignore"):
        return np.asarray(model.to_data(values))


def _event(asked: Question, event: str) -> Event:
    start, target = asked.start, asked.target
    if target is None:
        assert asked.level is not None
        return Threshold(1, asked.level, asked.sign)
    if target.is_infinity:
        return Divergence(float(start.values.mean()), math.inf, target)
    if not start.period == target.period == 1:
        return Arrival(start, target)
    level = _dividing_mean(asked) if event == "separatrix" else None
    level = float(target.values[0]) if level is None else level
    return Threshold(start.model.lags, level, math.copysign(1.0, level - start.values[0]), target)


def _dividing_mean(asked: Question) -> float | None:
    """Return the window's mean that stands for the separatrix, by symmetry or equal weights."""
    start, target, model = asked.start, asked.target, asked.start.model
    if target is None or not start.period == target.period == 1:
        return None
    if is_odd(model.body) and start.matches(Attractor(model, -target.values, 1)):
        return 0.0
    rows = model.graph.bank.values
    if not (np.ptp(rows, axis=1) <= 1e-12 * np.abs(rows).max()).all():
        return None
    a, b = start.values[0], target.values[0]
    ends = a + 1e-4 * (b - a), b - 1e-4 * (b - a)
    return float(brentq(lambda x: model.evaluate(np.full(model.lags, x)) - x, *ends))


def _routes(search: Search, end: Event, notes: list[str] | None) -> tuple[list[Route], Event]:
    """Return the routes to an event. With ``notes``, refuse if a way elsewhere competes."""
    model, lags = search.model, search.model.lags
    routes = search.to_threshold(end) if isinstance(end, Threshold) else []
    highest = routes[0].barrier + NEGLIGIBLE if routes else math.inf
    if not all(_counts(search, end, other) for other in search.others):
        highest = math.inf  # however rare a visit there is, the stay may be long enough to matter
    exits, astray = [] if model.is_linear else search.exits(highest), []
    if exits:
        if notes is not None:
            cheap = [route for route in exits if route.barrier < exits[0].barrier + NEGLIGIBLE / 2]
            exits += [copy for route in cheap for copy in search.between_steps(route)]
        paths = search.paths(stacked([1.002 * route.kicks for route in exits]), 4 * search.memory)
        if isinstance(end, Divergence):
            climb = paths[: lags + int(np.argmax(np.abs(exits[0].kicks))) + lags + 1, 0]
            far = _FAR * (np.abs(climb - end.centre).max() + search.law.std)
            end = Divergence(end.centre, float(far), end.target)
        passed = end.times(paths, lags) > 0
        ends = iter(() if passed.all() else limits(model, paths[-lags:, ~passed]))
        for route, done in zip(exits, passed, strict=True):
            if done or _counts(search, end, limit := next(ends)):
                routes.append(route)
            elif not limit.matches(search.start):
                astray.append((route.barrier, limit))
    routes = search.distinct(routes)
    for barrier, limit in astray if notes is not None else []:
        rare = routes and barrier > routes[0].barrier + NEGLIGIBLE
        if not (rare and (limit.is_infinity or _stay(search, end, limit) < barrier - NEGLIGIBLE)):
            raise SgenError(
                f"the noise may first carry the path to {limit}, over a barrier of {barrier:.3g}, "
                f"and the mean time then depends on its stay there; {MEASURE_IT}"
            )
    if notes is not None and (lost := [barrier for barrier, to in astray if to.is_infinity]):
        notes.append(f"Paths that blow up first, over a barrier of {min(lost):.3g}, are left out.")
    if not routes:
        raise SgenError(f"no path from {search.start} to the passage's end was found; {MEASURE_IT}")
    return routes, end


def _stay(search: Search, end: Event, limit: Attractor) -> float:
    """Return the barrier of the way back from an attractor, or infinity if it leads elsewhere.

    Visits come at the rate exp(-B_in) and last exp(B_back), so their product is their share of the
    mean time, whatever the barrier of the passage itself.
    """
    if not limit.period:
        return math.inf
    others = [search.start, *(one for one in search.others if not one.matches(limit))]
    back = Search(limit, others, search.law)
    for route in back.exits()[:1]:
        path = back.paths(1.002 * route.kicks[:, None], 4 * back.memory)
        (then,) = limits(search.model, path[-search.model.lags :])
        if then.matches(search.start) or _counts(search, end, then):
            return route.barrier
    return math.inf


def _counts(search: Search, end: Event, limit: Attractor) -> bool:
    """Say whether a path that is bound for this attractor will pass."""
    if end.target is not None and end.target.matches(limit):
        return True
    if limit.is_infinity or not isinstance(end, Threshold):
        return False
    lags = search.model.lags
    run = np.resize(limit.values, lags + len(limit.values))
    return bool(end.times(run[:, None], lags)[0])


def _check_route(search: Search, route: Route) -> None:
    law = search.law
    if route.barrier < LOWEST_BARRIER:
        raise SgenError(
            f"the barrier is {route.barrier:.2g} temperatures high, so the noise drowns it; lower "
            f"the noise, or {MEASURE_IT}"
        )
    tilts = law.tilt(route.kicks)
    if isinstance(law, MixtureKicks) and np.abs(tilts).max() * law.std > STRONGEST_TILT:
        raise SgenError(
            "the passage needs kicks at the very end of the noise's tails, and may be impossible; "
            + MEASURE_IT
        )
    if abs(law.mean) * np.linalg.norm(tilts, 1) > _MEAN_DOUBT:
        raise SgenError(
            f"the noise's mean moves the attractors; put it into the model's bias, or {MEASURE_IT}"
        )


def _mean_time(found: Tube) -> tuple[float, float]:
    """Return ln of the mean time, and the delay d in it.

    After d steps passages come at a steady rate k, so that the chance of a first one, w steps
    later, is k exp(-k w). The mean is d + 1/k.
    """
    delay, chance = max(found.step - found.waited, 1.0), math.exp(found.log_chance)
    if not (chance * (delay - 1) < _MOST_DELAY and chance * found.waited < _MOST_REST):
        raise SgenError(
            f"the noise needs up to {found.step:.0f} steps to build up a passage, and the wait is "
            f"not much longer, so there is no steady rate; ask for a rarer event, or {MEASURE_IT}"
        )
    # In whole steps the wait is geometric, and its first step is the delay's last.
    log_rate = found.log_chance - float(lambertw(-chance * found.waited).real)
    return math.log1p((delay - 1) * math.exp(log_rate)) - log_rate, delay


def _most_probable(search: Search, route: Route, end: Event) -> FloatArray:
    """Return a route's path, from shortly before it leaves the start until it passes or settles."""
    path = search.paths(route.kicks[:, None])[:, 0]
    on_it = isinstance(end, Threshold) and math.isclose(
        path[-end.span :].mean(), end.level, rel_tol=1e-4, abs_tol=1e-3 * search.law.std
    )
    if not on_it:
        # The exact route stays on the boundary for ever. A typical passage spends one temperature
        # more, and crosses at the pace that simulations show.
        for excess in (max(0.5 / route.barrier, 0.002), 0.002):
            path, ended = _to_the_end(search, (1 + excess) * route.kicks, end)
            if ended:
                break
        path = path[np.isfinite(path)]
    spent = np.cumsum(route.kicks**2)
    return np.asarray(path[max(int(np.argmax(spent > 1e-5 * spent[-1])) - 1, 0) :])


def _to_the_end(search: Search, kicks: FloatArray, end: Event) -> tuple[FloatArray, bool]:
    """Return the path of some kicks until it passes or settles on the target, and if it does."""
    lags, paths = search.model.lags, search.paths(kicks[:, None])
    for _ in range(12):
        paths = np.vstack([paths[:-lags], coasted(search.model, paths[-lags:], 2 * search.memory)])
        with np.errstate(all="ignore"):
            ended = end.holds(paths, lags)[:, 0]
        if end.target is not None and end.target.period:
            gap = search.start.distances(end.target.states.T).min()
            ended |= end.target.distances(sliding_window_view(paths[1:, 0], lags).T) < 0.02 * gap
        if ended.any():
            return paths[: lags + int(ended.argmax()) + 1, 0], True
    return paths[:, 0], False


def _formula(method: str) -> sympy.Basic:
    time, delay, barrier, index, prefactor = sympy.symbols("T d B theta A", positive=True)
    if method == GAUSSIAN_TAIL:
        return sympy.Eq(time, delay + 2 / (index * sympy.erfc(sympy.sqrt(barrier))))
    return sympy.Eq(time, delay + prefactor * sympy.exp(barrier))
