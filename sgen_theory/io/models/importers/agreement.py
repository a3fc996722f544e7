"""The check of an import against its source's own predictions."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import FloatArray, generator
from ....core.errors import SgenError
from ....model.network import Model
from .history import history_rows
from .signal import INSTEAD

PROBES = 16
# An output may be off by these shares of the outputs' spread and of their size. Both are far above
# the rounding of a sound computation, and neither depends on the constants inside it.
TOLERANCES: dict[type, tuple[float, float]] = {np.float64: (1e-7, 1e-12), np.float32: (1e-4, 3e-5)}


class Source(NamedTuple):
    """The tool that a network comes from, and its own function of rows of inputs if it has one."""

    name: str
    predict: Callable[[FloatArray], Any] | None = None
    precision: type = np.float64


def require_agreement(
    bare: Model, model: Model, lags: Sequence[int], source: Source, center: float, scale: float
) -> None:
    """Refuse a model that parts from its source. ``bare`` takes the source's inputs in turn."""
    assert source.predict is not None
    groups = _probes(bare, history_rows(model, lags, 2 * PROBES)[1], center, scale)
    rows = (np.concatenate(groups) - center) / scale
    rows = rows.astype(source.precision).astype(np.float64)
    with np.errstate(all="ignore"):
        ours = bare.evaluate(rows * scale + center)
        defined, own = np.isfinite(ours), np.full(len(rows), np.nan)
        if not defined.any():
            raise SgenError(
                f"{source.name} has no finite value on the windows tried; give its history"
            )
        own[defined] = source.predict(rows[defined])
        if not defined.all():  # as for the logarithm of a negative value, which a source may refuse
            with contextlib.suppress(ValueError):
                own[~defined] = source.predict(rows[~defined])
    of_spread, of_size = TOLERANCES[source.precision]
    # Each group has its own tolerance, so that wild probes do not loosen the check near the data.
    sizes = [len(group) for group in groups]
    parts = np.split(own, np.cumsum(sizes)[:-1])
    parts = [part[finite] if (finite := np.isfinite(part)).any() else np.zeros(1) for part in parts]
    allowed = np.array([of_spread * part.std() + of_size * np.abs(part).max() for part in parts])
    allowed = scale * np.maximum(allowed, allowed[0]) + TOLERANCES[np.float64][1] * abs(center)
    theirs = own * scale + center
    with np.errstate(invalid="ignore"):
        wrong = ~(np.abs(ours - theirs) <= np.repeat(allowed, sizes))
    # float32 overflows where float64 does not.
    in_range = np.abs(ours - center) / scale < np.finfo(source.precision).max
    wrong &= in_range | np.isfinite(own)
    if wrong.any():
        raise SgenError(
            f"the imported network does not match {source.name}: {ours[wrong][0]:.9g} against its "
            f"own {theirs[wrong][0]:.9g}; it computes something that its weights do not show, or "
            f"loses its digits to rounding; {INSTEAD}"
        )


def _probes(bare: Model, seen: FloatArray, center: float, scale: float) -> list[FloatArray]:
    """Return groups of inputs: from the history, where the network responds, and about ``center``.

    The first group is the one most like the data.
    """
    draws = generator(0).standard_normal((PROBES, bare.lags))
    groups = [seen] if len(seen) else []
    if not bare.is_stack:
        groups += [center + scale * probes for probes in (draws, 0.1 + np.abs(draws))]
        return [*groups, center + 10 * scale * draws]
    if bare.stack and bare.stack[0].matrix.any():
        weights, bias = bare.stack[0].matrix, bare.stack[0].bias.values
        lengths = np.abs(weights).sum(axis=1)
        # Only the nearer half of the units count: a bound such as 1e20 says nothing of the data.
        distances = np.abs(bias) / np.where(lengths, lengths, np.nan)
        near = distances <= np.sort(distances)[(np.count_nonzero(lengths) - 1) // 2]
        level = np.linalg.lstsq(weights[near].sum(axis=1, keepdims=True), -bias[near])[0]
        groups += [level + reach / lengths.max() * draws for reach in (1, 10)]
    elif pull := 1 - bare.shortcut_values.sum():
        groups.append(bare.evaluate(np.zeros(bare.lags)) / pull + scale * draws)  # the mean
    return [*groups, center + scale * draws]
