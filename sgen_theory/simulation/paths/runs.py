"""One run, cut into chunks: which of its steps are kept, and where it diverges."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import FloatArray, allocate, one_of, whole_number
from ...core.budget import check_budget
from ...core.errors import SgenError
from ...core.limits import MAX_STEPS
from ...model.domain import leaves_domain, undefined_part
from ...model.network import Model
from ...model.noise import Noise
from ..engine import advance_freely, advance_path, plan_for
from ..engine.kernels.layout import FREE_PATH
from ..engine.kernels.plan import Plan

# Steps between two chances to notice an interrupt.
_FREE_CHUNK = 2**20


class Diverged(SgenError):
    """A path overflowed or turned NaN.

    ``step`` counts the finite steps before that, burn-in included, and ``path`` holds those of them
    that were to be returned. In an ensemble, ``index`` is the row of the first path to diverge.
    If the path left the domain of a formula, ``undefined`` names the function and its input.
    """

    def __init__(
        self, step: int, path: FloatArray, index: int | None = None, undefined: str | None = None
    ) -> None:
        subject = "the path" if index is None else f"path {index}"
        super().__init__(
            f"{subject} {leaves_domain(step, undefined)}"
            if undefined
            else f"{subject} diverges: it leaves the range of float64 after {step:,} steps; "
            'ask for fewer steps, or pass on_divergence="keep"'
        )
        self.step, self.path, self.index, self.undefined = step, path, index, undefined

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.step, self.path, self.index, self.undefined)


class Schedule(NamedTuple):
    """Of ``total`` steps, the ``steps`` values ``x[burn_in::thin]`` are kept."""

    steps: int
    burn_in: int
    thin: int
    total: int
    checked: bool

    def kept_before(self, step: int) -> int:
        """Return how many values are kept from the steps before this one."""
        return max(0, -((self.burn_in - step) // self.thin))

    def step_of(self, kept: int) -> int:
        """Return the step of a kept value."""
        return self.burn_in + kept * self.thin


def checked_schedule(
    steps: Any, burn_in: Any, thin: Any, on_divergence: Any, paths: int = 1
) -> Schedule:
    """Return the schedule that a call's arguments ask for."""
    steps = whole_number(steps, "steps", 0, MAX_STEPS)
    burn_in = whole_number(burn_in, "burn_in", 0, MAX_STEPS)
    thin = whole_number(thin, "thin", 1, MAX_STEPS)
    total = burn_in + (steps - 1) * thin + 1 if steps else 0
    whole_number(total * paths, "the number of steps in all", 0, MAX_STEPS)
    checked = one_of(on_divergence, "on_divergence", ("raise", "keep")) == "raise"
    return Schedule(steps, burn_in, thin, total, checked)


def finite_length(values: FloatArray) -> int:
    """Return the number of values before the first that is not finite."""
    first = np.isfinite(values).tobytes().find(0)
    return len(values) if first < 0 else first


def chunks(
    model: Model, window: FloatArray, noise: Noise | None, rng: Any, schedule: Schedule
) -> Iterator[FloatArray]:
    """Yield a run's kept values in the data's units, as arrays that the next one overwrites.

    The cuts depend on the model alone, so a run's numbers do not depend on what is kept of it.
    ``Diverged`` comes after the last finite values, with an empty path.
    """
    plan = plan_for(model)
    lags, chunk = plan.lags, plan.chunk
    buffer = allocate((lags + min(schedule.total, chunk),), "use fewer lags")
    buffer[:lags], kept = window, 0
    for start in range(0, schedule.total, chunk):
        if start:
            buffer[:lags] = buffer[-lags:]
        count = min(chunk, schedule.total - start)
        new = buffer[lags : lags + count]
        if noise is None:
            new.fill(0.0)
        else:
            with np.errstate(all="ignore"):
                noise.fill(rng, new)
        if isinstance(plan, Plan):  # the checks of ``advance`` take as long as a short run
            check_budget()
            advance_path(plan.program, buffer[: lags + count])
        else:
            plan.advance(buffer[: lags + count])
        good = finite_length(new) if schedule.checked else count
        part = new[schedule.step_of(kept) - start : good : schedule.thin]
        if model.transform is not None:
            with np.errstate(all="ignore"):
                part = model.to_data(part)
            if schedule.checked and (finite := finite_length(part)) < len(part):
                part, good = part[:finite], schedule.step_of(kept + finite) - start
        yield part
        kept += len(part)
        if good < count:
            undefined = undefined_part(model, buffer[: lags + good])
            raise Diverged(start + good, np.empty(0), None, undefined)


def free_path(model: Model, window: FloatArray, schedule: Schedule) -> FloatArray | None:
    """Return a delay map's whole path without noise, or ``None`` if that needs ``chunks``.

    It is written where it stays: a formula's step takes little longer than copying its value.
    """
    if model.formula is None or schedule.total != schedule.steps or model.transform is not None:
        return None
    plan = plan_for(model)
    if not (isinstance(plan, Plan) and plan.program[FREE_PATH]):
        return None
    lags, program, _ = plan
    run = allocate((lags + schedule.steps,), "ask for fewer steps, thin them, or use iterate")
    run[:lags] = window
    for start in range(0, schedule.steps, _FREE_CHUNK):
        finite = advance_freely(program, run[start : start + lags + _FREE_CHUNK])
        if schedule.checked and not finite:
            end = start + finite_length(run[start : start + lags + _FREE_CHUNK])
            raise Diverged(end - lags, run[lags:end].copy(), None, undefined_part(model, run[:end]))
    return run[lags:]


def gather(parts: Iterator[FloatArray], out: FloatArray, index: int | None = None) -> None:
    """Copy consecutive parts into ``out``. ``Diverged`` gets the values so far, and this row."""
    filled = 0
    try:
        for part in parts:
            out[filled : filled + len(part)] = part
            filled += len(part)
    except Diverged as error:
        raise Diverged(error.step, out[:filled].copy(), index, error.undefined) from None
