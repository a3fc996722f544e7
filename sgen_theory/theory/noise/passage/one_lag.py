"""The passage time of any network with one lag, from its exact integral equation."""

import math
from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np
import sympy
from scipy.optimize import brentq

from ....core.arrays import FloatArray
from ....core.errors import SgenError
from ....model.network import Model
from ....model.noise import Gaussian, Noise
from ....model.precedence import by_onset
from ...fixed_points import fixed_points
from ..paths import PathFinder, Question, target_name
from ..paths.events import Threshold
from ..paths.kicks import kicks_for
from ..paths.search import Search
from ..results import INTEGRAL, NO_ESCAPE, PassageTime, Rung, steps_from
from ..route import Well, chosen_pair
from ..validity import MEASURE_IT
from . import panels, transitions

ACCURACY = 1e-6
MOST_NODES = 2400


def integral_equation() -> sympy.Eq:
    """Return the equation of the mean time t(x) to the first value at or below the level c."""
    x, y, c = sympy.symbols("x y c", real=True)
    t, p, g = (sympy.Function(name) for name in "tpg")
    return sympy.Eq(t(x), 1 + sympy.Integral(p(y - g(x)) * t(y), (y, c, sympy.oo)))


def one_lag_passage(model: Model, noise: Noise, event: str, start: Any, target: Any) -> PassageTime:
    """Return the mean time between two stable fixed points of x -> g(x) + noise.

    The barrier is that of U = x^2/2 - integral of g at the temperature sigma^2/2. It is reported
    for comparison only: steps are large here, and the time is not exp(B).
    """
    points = sorted((float(point.level), point.stable) for point in fixed_points(model))
    wells = [value for value, stable in points if stable]
    if len(wells) < 2:
        raise SgenError(
            f"the model has {len(wells)} stable fixed point{'' if len(wells) == 1 else 's'}, and a "
            "passage needs two; raise the gain"
        )
    ends = [
        None if history is None else _well_of(model, wells, model.window(history)[0], name)
        for name, history in (("start", start), ("target", target))
    ]
    if len(wells) > 2 and None in ends:
        raise SgenError(f"the model has {len(wells)} attractors; give both start and target")
    if ends == [None, None]:
        ends[0] = Well(by_onset(model, [0, 0], wells)[0])
    origin, goal = (wells[well.mode] for well in chosen_pair([Well(0), Well(1)], *ends))

    # Mirrored if need be, so that the passage runs downwards.
    sign = math.copysign(1.0, origin - goal)

    def step(x: Any) -> Any:
        return sign * model.evaluate(sign * np.asarray(x)[..., None])

    high, low = sign * origin, sign * goal
    passes = [sign * value for value, stable in points if low < sign * value < high and not stable]
    gap = 1e-9 * (high - low)
    ridge = (
        max(passes) if passes else brentq(lambda x: step(x) - x, low + gap, high - gap, xtol=1e-15)
    )
    nodes, weights = transitions.panel_nodes(np.linspace(ridge, high, 65), 8)
    height = 2 * float(np.sum(weights * (step(nodes) - nodes)))
    barrier = height / noise.std / noise.std if noise.std else math.inf
    level = low if event == "switch" else ridge
    outermost = max(sign * value for value, _ in points)
    log_time = _converged(noise if sign > 0 else noise.mirrored(), step, level, high, outermost)

    first, last = (f"the fixed point {float(model.to_data(x)):.6g}" for x in (origin, goal))
    if math.isinf(log_time):
        rung = Rung(NO_ESCAPE, mpmath.inf, barrier, sympy.oo)
        note = "The noise is bounded, and the path may stay in a basin for ever."
    else:
        rung = Rung(INTEGRAL, steps_from(log_time), barrier, integral_equation())
        edge = float(model.to_data(sign * level))
        note = f"The passage ends at the first value {'<=' if sign > 0 else '>='} {edge:.6g}."
    slopes = np.abs(model.gradient(sign * np.array([[high], [ridge], [low]]))).clip(0.1, 10)
    # A passage takes about ln B times half the relaxation time of each point on its way.
    relaxations = float(np.sum(0.4 / np.abs(np.log(slopes)).clip(1e-9)))
    first_value, last_value = model.to_data(np.array([[origin], [goal]]))
    return PassageTime(
        *(rung.steps, barrier, rung.method, rung.formula, event, first, last, (rung,), (note,)),
        delay=1 + math.log(2 + min(barrier, 1e6)) * relaxations,
        route=PathFinder(model, noise, event, first_value, last_value),
    )


def one_lag_level(asked: Question, noise: Noise) -> PassageTime:
    """Return the mean time until x -> g(x) + noise is first beyond a level.

    The barrier, a guide only, is the least action for Gaussian noise of the same spread.
    """
    start, model, sign = asked.start, asked.start.model, -asked.sign
    assert asked.level is not None

    def step(x: Any) -> Any:
        return sign * model.evaluate(sign * np.asarray(x)[..., None])

    search = Search(start, asked.others, kicks_for(Gaussian(noise.spread)))
    routes = search.to_threshold(Threshold(1, asked.level, asked.sign))
    barrier = routes[0].barrier if routes else math.nan
    outermost = max((sign * a.values).max() for a in (start, *asked.others) if not a.is_infinity)
    law = noise if sign > 0 else noise.mirrored()
    log_time = _converged(law, step, sign * asked.level, sign * start.values[0], outermost)
    if math.isinf(log_time):
        rung = Rung(NO_ESCAPE, mpmath.inf, barrier, sympy.oo)
    else:
        rung = Rung(INTEGRAL, steps_from(log_time), barrier, integral_equation())
    # With another attractor, the wait may be a mixture of very different ones.
    alone = not asked.others and bool(routes)
    names = "level", str(start), target_name(asked)
    finder = PathFinder(model, noise, "switch", model.to_data(start.states[0]), None, asked.level)
    return PassageTime(
        *(rung.steps, barrier, rung.method, rung.formula, *names, (rung,)),
        notes=("Stays at other attractors count, however rare.",) if asked.others else (),
        delay=1 + start.relaxation * math.log(2 + barrier) / 2 if alone else math.inf,
        route=finder,
    )


def _converged(
    noise: Noise, step: Callable[[Any], Any], level: float, start: float, outermost: float
) -> float:
    """Return ln of the time, once a finer rule on a wider domain no longer changes it."""
    previous = math.nan
    for refinement in range(5):
        edges = panels.edges(noise, step, level, start, outermost, refinement)
        if edges is None:
            return math.inf
        order = 9 + 2 * refinement
        if (len(edges) - 1) * order > MOST_NODES:
            break
        found = transitions.log_time(noise, step, edges, order, start)
        if abs(found - previous) < ACCURACY / 2:
            return found
        previous = found
    raise SgenError(
        f"the integral equation does not reach {ACCURACY:g} on {MOST_NODES} nodes, since the noise "
        f"is too narrow for this network or only just allows the passage; raise it, or {MEASURE_IT}"
    )


def _well_of(model: Model, wells: list[float], value: float, name: str) -> Well:
    """Return the fixed point that a value leads to, in the limit of the iterated map."""
    ends: FloatArray = np.array(wells)
    near = 1e-7 * np.diff(ends).min()
    point = np.array([value])
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(20_000):
            distance = np.abs(ends - point)
            if distance.min() < near:
                return Well(int(distance.argmin()))
            point, last = np.atleast_1d(model.evaluate(point)), point
            if point == last or not np.isfinite(point):
                break
    raise SgenError(f"{name} does not lead to a stable fixed point; give a value nearer to one")
