"""One stretch of a path, with what the tests share about it."""

from functools import cached_property

import numpy as np

from ...core.arrays import FloatArray
from ...model.network import Model
from ..engine.cost import charge, slope_seconds
from ..engine.free_run import round_off, run_from
from ..lyapunov.growth_rates import descending, mean_rates, stride_for
from ..lyapunov.tangent import Tangents

SHOWN_EXPONENTS = 3
# Exponents are taken over the steps that fit into this time, or else over a share of the stage at
# which they cost about as much as its path did.
_WATCH_SECONDS, _WATCHED_SHARE = 6, 1 / 16


def shortest_stage(model: Model) -> int:
    """Return the steps of the first stage: rates scale like 1/N, so it grows with N."""
    return max(4096, 1 << (32 * model.lags - 1).bit_length())


class Stage:
    """``steps`` further steps of a path. The tests judge it by ``end``, its last three quarters."""

    def __init__(
        self, model: Model, before: FloatArray, steps: int, rng: np.random.Generator
    ) -> None:
        self.model, self.steps, self.rng = model, steps, rng
        self.run = run_from(model, before, steps)
        self.end = self.run[steps // 4 :]

    @cached_property
    def spread(self) -> float:
        """The range of the end."""
        return float(np.ptp(self.end))

    @cached_property
    def noise(self) -> float:
        """The most by which rounding alone makes two values differ."""
        return 32 * round_off(self.model, self.end)

    @cached_property
    def watched(self) -> int:
        """The most steps to take exponents over: all of them, unless slopes are dear."""
        if self.model.body.black_boxes:
            return self.steps
        affordable = max(_WATCH_SECONDS / slope_seconds(self.model), _WATCHED_SHARE * self.steps)
        return min(self.steps, max(int(affordable), shortest_stage(self.model)))

    def exponents(self, count: int, steps: int) -> tuple[FloatArray, ...]:
        """Return exponents and errors over about the last ``steps``, a fifth of them to align."""
        lags, count = self.model.lags, min(count, self.model.lags)
        steps = min(steps, self.steps)
        charge(steps * slope_seconds(self.model))
        stride = stride_for(steps * 4 // 5, count)
        growth = np.zeros((steps * 4 // 5 // stride, count))
        split = len(self.run) - len(growth) * stride
        tangents = Tangents(self.model, count, self.rng)
        growth = growth[:, : tangents.count]
        tangents.follow(self.run[-steps - lags : split], growth[:1].copy(), steps)
        tangents.follow(self.run[split - lags :], growth, stride)
        return descending(*mean_rates(growth, stride), count)
