"""The classifier: what one noise-free path does in the long run.

The path is run in stages, each four times as long as the last, until one of the tests in
``outcomes`` is sure. Only the end of the latest stage is judged, and every threshold is relative to
the path's own range, round-off and length, so that the data's units and offset do not matter.
"""

import math
from typing import Any

import numpy as np

from ...core.arrays import FloatArray, whole_number
from ...core.errors import SgenError
from ...measure.cloud import Cloud
from ...measure.oscillation import Windowed
from ...model.network import Model
from ..engine.cost import step_seconds
from ..engine.free_run import run_from
from .chaos import chaotic
from .cycles import repeating
from .drift import follow_drift
from .escape import HUGE, escaping, overflowing
from .rest import at_rest
from .result import LongRun
from .stage import Stage, shortest_stage
from .tori import winding

# Chaos and slow growth can both end, so they are believed only after this many steps.
PATIENCE = 2**20
LONGEST_STAGE = 2**24
MOST_STEPS = 2**26
LARGEST_START = 1e100
TAIL = 8192
NEAR = 0.01
# A black box may take a million times longer for a step than a network, so it gets a time.
BLACK_BOX_SECONDS = 20
# So does a large network. Its tests take about as long again.
NETWORK_SECONDS = 12


def step_limit(model: Model, max_steps: int | None, seconds: float | None = None) -> int:
    """Return the most steps that one path is followed for.

    With ``seconds``, they are those of the whole stages that fit, and at least of the first.
    """
    least = shortest_stage(model)
    if max_steps is not None:
        return whole_number(max_steps, "max_steps", least, max(MOST_STEPS, 5 * least))
    most = max(min(1400 * least, 3 * LONGEST_STAGE // 2), 5 * least)
    seconds = seconds or (BLACK_BOX_SECONDS if model.body.black_boxes else NETWORK_SECONDS)
    total = stage = least
    while total < most and min(total + 4 * stage, most) * step_seconds(model) <= seconds:
        stage *= 4
        total += stage
    # Once trees are on their cycle, which the first stage may see only in part, steps are free.
    flat = any(box.flat for box in model.body.black_boxes)
    return min(max(total, 5 * least * flat), most)


def classify(model: Model, window: FloatArray, rng: np.random.Generator, max_steps: int) -> LongRun:
    """Return where the one float64 path from a window, on the network's scale, ends."""
    if np.abs(window).max() > LARGEST_START:
        raise SgenError(
            f"the history exceeds {LARGEST_START:g}, where growth cannot be told from overflow; "
            "rescale the data"
        )
    steps = shortest_stage(model)
    pieces, done, skipped = [window], 0, 0.0
    # Overflow is one of the outcomes, and every test checks what it computes.
    with np.errstate(all="ignore"):
        while True:
            stage = Stage(model, window, steps, rng)
            pieces.append(stage.run[model.lags :])
            done, window = done + steps, stage.run
            if not np.abs(stage.run).max() < HUGE:
                path = np.concatenate(pieces)
                path = path[: max(int((np.abs(path) < HUGE).argmin()), 1)]
                return _described(overflowing(model, path), model, path, 0.0)
            steps = min(4 * steps, max(LONGEST_STAGE, steps), max_steps - done)
            last = steps < stage.steps
            found = at_rest(stage, last) or repeating(stage)
            drift = None if found else follow_drift(stage)
            if drift is None:
                found = found or winding(stage)
            elif drift.locked is not None and not last:
                window, skipped, steps = drift.locked, skipped + drift.steps, stage.steps
            else:
                found = drift.verdict
            if found is None and (last or done >= max(PATIENCE, 20 * shortest_stage(model))):
                found = escaping(stage) or chaotic(stage)
            if found is None and last:
                found = _undecided(done, drift.period if drift else None)
            if found is not None:
                settled = len(stage.end)
                if found.kind == "quasi_periodic":
                    # The smooth window hides the last of a transient, which would spoil the range.
                    settled = max(stage.steps // 2, 2 * TAIL)
                    pieces.append(run_from(model, stage.run, settled)[model.lags :])
                elif found.kind == "chaotic":
                    settled //= 2
                return _described(found, model, np.concatenate(pieces), skipped, settled)


def _undecided(steps: int, near_period: int | None) -> LongRun:
    if near_period is None:
        doubt = (
            "has not settled on a point, a cycle or a torus, and is not clearly chaotic or "
            "diverging; raise max_steps"
        )
    else:
        doubt = f"nearly repeats every {near_period} steps, but drifts too slowly to tell where to"
    return LongRun("undecided", f"after {steps:,} steps the path {doubt}")


def _described(
    found: LongRun, model: Model, path: FloatArray, skipped: float, settled: int = 0
) -> LongRun:
    """Add what every kind reports. The last ``settled`` values are those that were judged."""
    tail = path[-max(TAIL, 2 * (found.period or 0), 4 * model.lags) :]
    tail = tail[-settled:] if settled else tail
    facts: dict[str, Any] = {"steps": max(len(path) - model.lags, 0)}
    if found.exponents is not None:
        facts["lyapunov"] = float(found.exponents[0])
    if found.value is not None and found.exponents is not None:
        value = float(model.to_data(found.value))
        # A linear model never moves along a neutral direction, so the next exponent sets its pace.
        rates = [rate for rate in found.exponents if rate or not model.is_linear] or [0.0]
        transient = _steps_to_rest(path, found.value, rates[0], model.lags)
        facts |= {"value": value, "minimum": value, "maximum": value, "transient": transient}
        tail = np.full(len(tail), found.value)
    elif found.kind not in ("diverges", "undecided"):
        end = path[-settled:]
        low, high = model.to_data(np.array([end.min(), end.max()]))
        arrival = _steps_to_cloud(found, path, tail, model.lags)
        # The tail of a torus that is covered slowly does not show where the path arrived.
        known = found.period is not None or arrival < len(path) - settled
        facts |= {
            "minimum": float(low),
            "maximum": float(high),
            "dominant_period": _dominant_period(found, end),
            "transient": arrival + round(skipped) if known else None,
        }
    return found.replace(tail=model.to_data(tail), network_tail=tail, **facts)


def _dominant_period(found: LongRun, end: FloatArray) -> float | None:
    if found.period is not None:
        cycle = end[-found.period :]
        heights = np.abs(np.fft.rfft(cycle - cycle.mean()))
        heights[-1] /= 1 if found.period % 2 else 2
        return found.period / int(heights.argmax())
    turn = Windowed(end[-(2**16) :] if found.kind == "chaotic" else end).strongest()
    return 2 * math.pi / turn if turn > 0 else None


def _steps_to_rest(path: FloatArray, value: float, exponent: float, lags: int) -> int | None:
    distances = np.abs(path - value)
    near = NEAR * distances.max()
    late = len(path) - max(len(path) // 16, lags)
    if (left := distances[late:].max()) > near:
        return late - lags + int(math.log(near / left) / exponent) if exponent < -1e-12 else None
    far = np.flatnonzero(distances > near)
    return max(int(far[-1]) + 2 - lags, 0) if far.size else 0


def _steps_to_cloud(found: LongRun, path: FloatArray, tail: FloatArray, lags: int) -> int:
    if (found.period or 0) > TAIL:
        late = np.abs(path[found.period :] - path[: -(found.period or 0)]) > NEAR * np.ptp(tail)
        return int(np.flatnonzero(late).max(initial=0))
    cloud = Cloud(tail, lags, found.period or TAIL)
    times = np.unique(np.geomspace(1, len(path) - lags + 1, 200).astype(int)) - 1
    reach = NEAR if found.period else max(NEAR, 1.5 * cloud.spacing.max())
    far = cloud.distances(path, times + lags - 1) > reach
    if found.kind != "periodic":
        # A finite cloud misses an attractor's rarely visited parts, so lone strays do not count.
        far &= np.convolve(far, np.ones(5), "same") >= 3
    return int(times[min(np.flatnonzero(far)[-1] + 1, len(times) - 1)]) if far.any() else 0
