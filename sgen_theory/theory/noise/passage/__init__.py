"""The mean time that noise takes to carry a network to another attractor, or over a level."""

import math
from contextlib import suppress
from functools import partial
from typing import Any

import mpmath
import numpy as np
import sympy

from ....core.arrays import one_of, real_number
from ....core.errors import SgenError
from ....core.precision import working_precision
from ....model.network import Model, checked_model
from ....model.noise import Noise, checked_noise
from ....model.unit_root import refuse_unit_root
from .. import ladder
from ..backward import MODERATE_BARRIER
from ..escape import Escape
from ..landscape import FEWEST_LAGS, HIGHEST_GAIN, INTEGRALS, Landscape
from ..modes import single_unit
from ..paths import PathFinder, is_infinity, path_passage, question
from ..results import NO_ESCAPE, PassageTime, Rung
from ..route import Well, attractor_of, attractors, chosen_pair
from ..update import UPDATES, Parallel, Sequential
from ..validity import MEASURE_IT, barrier_change, exponent_doubt, forbids_escape, locking_factor
from .one_lag import one_lag_level, one_lag_passage

EVENTS = ("switch", "separatrix")
# Nearer to the onset than this, rounding in float64 shows in the barrier.
_NEAREST_ONSET = 1e-6


def passage_time(
    model: Model,
    noise: Noise,
    event: str = "switch",
    start: Any = None,
    target: Any = None,
    *,
    level: float | None = None,
    update: str = "sequential",
) -> PassageTime:
    """Return the mean number of steps from the attractor of ``start`` to that of ``target``.

    By default the passage starts on the attractor with the earliest onset (of a tie, the lowest
    frequency; of +B and -B, the positive one) and ends at its rival. With r the window's Fourier
    amplitudes and r* the noise-free ones, a ``"switch"`` is the first time that
    (r_target/r_target*)^2 - (r_start/r_start*)^2 >= 1; between two fixed points it is the window's
    mean reaching the target. ``"separatrix"`` is the first crossing of the basins' boundary.

    ``target="infinity"`` asks for the time until the path diverges. With ``level``, in the data's
    units, it is the time until x is first beyond that value, from the attractor of ``start``, or
    else of the model's history; upward if the level is above the attractor, and downward if below.

    A network with one lag is solved to 1e-6 by its integral equation. A tanh or sine perceptron
    whose weights are one or two Fourier modes without phases (a constant is one) is solved by the
    backward equation of its amplitudes, for N >= 16 and up to three times the onset. The time is
    then near N exp(B) with a barrier B proportional to N/sigma^2 (Priel & Kanter's section 5 has
    sqrt(N)). ``update="parallel"`` is their eq. 34. Any other model that starts on a fixed point or
    a cycle is solved by its paths of least action. Outside their range it is an ``SgenError``.

    Args:
        model: The network or map.
        noise: The noise that is added at every step, on the network's scale.
        event: ``"switch"`` or ``"separatrix"``.
        start: A history that leads to the first attractor.
        target: A history that leads to the second one, or ``"infinity"``.
        level: The value to pass, in place of a target.
        update: ``"sequential"``, or ``"parallel"`` for eq. 34.

    Examples:
        >>> from sgen_theory import Gaussian, fourier, perceptron
        >>> model = perceptron(fourier(200, 26) + fourier(200, 53), gain=0.011)
        >>> found = passage_time(model, Gaussian(0.261))
        >>> round(found.barrier, 2), round(float(found.steps), -4), found.method
        (4.0, 120000.0, 'backward equation')
        >>> from sgen_theory import linear
        >>> flood = passage_time(linear([0.5, 0.3]), Gaussian(1), level=6)
        >>> round(float(flood.steps), -4), round(float(flood.path[-1]), 6)
        (40000.0, 6.0)
    """
    model, noise = checked_model(model), checked_noise(noise)
    event, update = one_of(event, "event", EVENTS), one_of(update, "update", UPDATES)
    refuse_unit_root(model, "attractor from which a passage could start")
    if level is not None:
        if target is not None or event != "switch" or update != "sequential":
            raise SgenError("a level is an event of its own; leave out target, event and update")
        return _over_level(model, noise, start, real_number(level, "level"))
    if update == "parallel":
        return _between_modes(*_recognised(model, update), noise, event, start, target)
    special, waves = None, False
    if not is_infinity(target):
        if model.lags == 1:
            special = partial(one_lag_passage, model)
        else:
            with suppress(SgenError):
                rule, landscape = _recognised(model, update)
                special = partial(_between_modes, rule, landscape)
                waves = any(mode.wave_number for mode in landscape.modes)
    if special is None:
        return path_passage(question(model, start, target, None), noise, event)
    try:
        return special(noise, event, start, target)
    except SgenError:
        if not waves:  # between fixed points, the paths hold where the special methods do not
            with suppress(SgenError):
                return path_passage(question(model, start, target, None), noise, event)
        raise


def _over_level(model: Model, noise: Noise, start: Any, level: float) -> PassageTime:
    asked = question(model, start, None, float(model.from_data(np.array([level]))[0]))
    if model.lags == 1 and noise.spread:
        with suppress(SgenError):
            return one_lag_level(asked, noise)
    return path_passage(asked, noise, "switch")


def _between_modes(
    rule: Sequential, landscape: Landscape, noise: Noise, event: str, start: Any, target: Any
) -> PassageTime:
    found = attractors(landscape)
    ends = [
        None
        if history is None
        else attractor_of(landscape, rule.state(history) / rule.unit.scale, name, rule.draws == 1)
        for name, history in (("start", start), ("target", target))
    ]
    origin, goal = chosen_pair(found, *ends)
    first, last = (_name(landscape, rule, well) for well in (origin, goal))
    escape = Escape(landscape, origin.mode, goal.mode)
    rungs, notes = _ladder(escape, rule, noise, event)
    if len(found) == 3 and not escape.mirrored and goal.mode == 0:
        notes.append("The fixed point's mirror image ends the passage too.")
    best = rungs[-1]
    assert best.barrier is not None
    # An amplitude relaxes in about N/(G - 1) steps, and a passage takes ln B of those.
    slowest = min(abs(mode.gain - 1) for mode in landscape.modes)
    relaxation = rule.size / rule.duration * (1 + 1 / max(slowest, _NEAREST_ONSET)) / 2
    given = [x if x is None else rule.model.to_data(rule.state(x)) for x in (start, target)]
    return PassageTime(
        *(best.steps, best.barrier, best.method, best.formula, event, first, last),
        *(rungs, tuple(notes)),
        delay=relaxation * math.log(2 + min(best.barrier, 1e6)),
        route=PathFinder(rule.model, noise, event, *given) if rule.draws == 1 else None,
    )


def _recognised(model: Model, update: str) -> tuple[Sequential, Landscape]:
    unit = single_unit(model)
    if unit is None or unit.activation not in INTEGRALS:
        raise SgenError(
            "the parallel update is derived for one tanh or sin unit with Fourier "
            f"weights and no bias or shortcut; for this network {MEASURE_IT}"
        )
    if model.lags < FEWEST_LAGS:
        raise SgenError(
            f"the amplitudes of {model.lags} lags do not move slowly enough for the formulas, "
            f"which need at least {FEWEST_LAGS}; {MEASURE_IT}"
        )
    rule = (Parallel if update == "parallel" else Sequential)(model, unit)
    modes = rule.modes(MEASURE_IT)
    gain = max(abs(mode.gain) for mode in modes)
    highest = min(rule.highest_gain, HIGHEST_GAIN[unit.activation])
    if gain > highest * (1 + 1e-6):
        raise SgenError(
            f"the gain is {gain:.4g} times the onset, and the formulas hold up to {highest:g} "
            f"times; {MEASURE_IT}"
        )
    if any(1e-12 < mode.gain - 1 < _NEAREST_ONSET for mode in modes):
        raise SgenError(f"the gain is within {_NEAREST_ONSET:g} of an onset; move it further off")
    return rule, Landscape(modes, unit.activation)


def _name(landscape: Landscape, rule: Sequential, well: Well) -> str:
    mode = landscape.modes[well.mode]
    if mode.wave_number:
        return str(mode)
    value = well.sign * rule.unit.scale * landscape.wells[well.mode][well.mode]
    return f"{mode} {float(rule.model.to_data(value)):.6g}"


def _ladder(
    escape: Escape, rule: Sequential, noise: Noise, event: str
) -> tuple[tuple[Rung, ...], list[str]]:
    scale = rule.unit.scale
    if noise.support != (0, 0) and noise.std < 1e-60 * scale:
        raise SgenError("the noise is too weak for its barrier to fit in float64; raise it")
    variance = min(noise.std / scale, 1e60) ** 2 / rule.draws
    barrier = escape.action / variance if variance else math.inf
    if forbids_escape(escape, noise, scale):
        reason = "The noise is bounded, and too weak ever to leave the start's basin."
        return (Rung(NO_ESCAPE, mpmath.inf, barrier, sympy.oo),), [reason]
    change = barrier_change(escape, noise, scale, barrier, rule.draws)
    doubt = exponent_doubt(escape, rule.size, barrier)
    locking = locking_factor(escape, rule.size, barrier)
    notes = []
    if abs(locking - 1) > 0.01:
        notes.append(f"A weak resonance multiplies the backward equation's time by {locking:.3g}.")
    if doubt > 0.05:
        notes.append(f"With this few lags, the time's logarithm may be {doubt:.2g} too large.")
    if not escape.mirrored and escape.return_share * barrier < 1 <= barrier:
        notes.append("The target's own barrier is below 1, so the path will not stay there long.")
    if change:
        notes.append(f"The noise's kurtosis adds {change:.2g} to the barrier.")
    if not (escape.mirrored and len(escape.landscape.wells) == 2):
        *crude, best = ladder.rungs(escape, rule, variance, event, change)
        return (*crude, _longer(best, locking)), notes
    if event == "separatrix":
        raise SgenError(
            "an oscillation's basin lies between the two fixed points, so no one separatrix parts "
            'them; use event="switch", or make the oscillation the target'
        )
    notes.append("The passage rests on the oscillation on its way.")
    legs = [Escape(escape.landscape, i, 1 - i) for i in (0, 1)]
    there, back = (_ladder(leg, rule, noise, event)[0][-1] for leg in legs)
    if max(there.barrier or 0, back.barrier or 0) <= MODERATE_BARRIER:
        best = ladder.backward_rung(escape, rule, variance, event, change)
        return (_longer(best, locking),), notes
    # From the oscillation, half of all escapes lead back to the start.
    with working_precision(15):
        return (there.replace(steps=2 * (there.steps + back.steps)),), notes


def _longer(rung: Rung, factor: float) -> Rung:
    with working_precision(15):
        return rung.replace(steps=rung.steps * factor)
