"""What noisy paths do far from the origin: evidence on stationarity where no theorem decides."""

import math
from typing import Any, Literal

import numpy as np

from ..core.arrays import FloatArray, Seed, allocate, generator, whole_number
from ..core.errors import SgenError
from ..core.exact import exact, to_float
from ..core.records import Record
from ..model.domain import undefined_part
from ..model.network import Model
from ..model.noise import Gaussian, Noise, checked_noise
from .engine import advance, block_plan_for

PATHS = 32
_DISTANCE = 1e6
_SHORTEST_WINDOW = 1_000
_WINDOWS_PER_LAG = 2
_CLEAR_CHANGE = 10
_STANDARD_ERRORS = 4


class FarPaths(Record):
    """The fate of paths from one distant start.

    Attributes:
        fate: ``"returns"``, ``"escapes"`` or ``"no drift"``.
        outward: The change per step of their distance from the origin; ``None`` if that distance
            changed more than tenfold.
        error: Its standard error.
    """

    fate: Literal["returns", "escapes", "no drift"]
    outward: float | None = None
    error: float | None = None

    def __str__(self) -> str:
        if self.outward is None:
            return f"{self.fate} quickly"
        return f"{self.fate}: outward drift {self.outward:.4g} +- {self.error:.1g} a step"


class SimulatedDrift(Record):
    """What paths do far from the origin. Evidence, not proof.

    Attributes:
        suggests: ``"stationary"`` if they return from both sides, ``"non_stationary"`` if they
            escape on one, and otherwise ``"undecided"``.
        above: The paths from ``+start``.
        below: The paths from ``-start``.
        start: Their first distance, on the network's scale.
    """

    suggests: Literal["stationary", "non_stationary", "undecided"]
    above: FarPaths
    below: FarPaths
    start: float

    def rows(self) -> list[tuple[str, Any]]:
        return [
            ("simulation suggests", self.suggests.replace("_", "-")),
            (f"from {self.start:.3g}", str(self.above)),
            (f"from {-self.start:.3g}", str(self.below)),
        ]


def simulated_drift(
    model: Model,
    noise: Noise | None = None,
    seed: Seed = 0,
    *,
    start: float | None = None,
    steps: int | None = None,
) -> SimulatedDrift:
    """Run 32 noisy paths from each of two distant constant histories, and measure their drift.

    Args:
        model: Any model with numbers for its parameters.
        noise: By default the model's own, or standard normal noise.
        seed: For the noise.
        start: The histories' distance from 0 on the network's scale, below 1e150; by default a
            million times the size of the noise and the history.
        steps: At least 300; by default 3,000, or 6 for each lag if that is more.

    Examples:
        >>> from sgen_theory import two_layer
        >>> found = simulated_drift(two_layer([[1]], [-0.5], shortcut=[1]))
        >>> found.suggests, round(found.above.outward, 1)
        ('stationary', -0.5)
    """
    plan, rng = block_plan_for(model), generator(seed)
    noise = (model.noise or Gaussian(1)) if noise is None else checked_noise(noise)
    window = max(_SHORTEST_WINDOW, _WINDOWS_PER_LAG * model.lags)
    if steps is not None:
        window = whole_number(steps, "steps", 300) // 3
    start = _DISTANCE * _size(model, noise, rng) if start is None else start
    level = to_float(exact(start, "start"))
    if not 0 < level < 1e150:
        raise SgenError(f"start must be above 0 and below 1e150, not {level:g}")
    block = allocate((model.lags + 3 * window, PATHS), "ask for fewer steps")
    sides = []
    for sign in (1, -1):
        block[: model.lags] = sign * level
        noise.fill(rng, block[model.lags :])
        advance(plan, block)
        if not (finite := np.isfinite(block)).all():
            end, path = divmod(int(finite.argmin()), PATHS)
            if undefined := undefined_part(model, block[:end, path]):
                raise SgenError(f"noisy paths from far away leave the domain of g: {undefined}")
        sides.append(_fate(block[-2 * window :].reshape(2, window, PATHS), level))
    above, below = sides
    if "escapes" in (above.fate, below.fate):
        return SimulatedDrift("non_stationary", above, below, level)
    returns = above.fate == below.fate == "returns"
    return SimulatedDrift("stationary" if returns else "undecided", above, below, level)


def _size(model: Model, noise: Noise, rng: np.random.Generator) -> float:
    draws = np.empty(101)
    noise.fill(rng, draws)
    sizes = [np.median(np.abs(draws)), abs(model.evaluate(np.zeros(model.lags)))]
    if model.history is not None:
        sizes.append(np.abs(model.window(model.history)).max())
    return 10.0 ** math.ceil(math.log10(min(max(filter(math.isfinite, sizes)), 1e140) or 1))


def _fate(windows: FloatArray, level: float) -> FarPaths:
    # A smooth taper, so that the size of an oscillation does not depend on its phase.
    length = windows.shape[1]
    taper = np.hanning(length) ** 2
    with np.errstate(over="ignore", invalid="ignore"):
        early, late = np.sqrt(taper @ (windows / level) ** 2 / taper.sum())
        if not (np.isfinite(late) & (late <= _CLEAR_CHANGE * np.maximum(early, 1))).all():
            return FarPaths("escapes")
    if (late < 1 / _CLEAR_CHANGE).all():
        return FarPaths("returns")
    speeds = (late - early) * level / length
    mean, error = float(speeds.mean()), float(speeds.std(ddof=1)) / math.sqrt(PATHS)
    if abs(mean) <= _STANDARD_ERRORS * error + 1e-12 * level:
        return FarPaths("no drift", mean, error)
    return FarPaths("escapes" if mean > 0 else "returns", mean, error)
