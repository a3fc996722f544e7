"""Gaps among the values that a run starts from, filled by the model's own predictions."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import FloatArray, allocate
from ..core.errors import SgenError

if TYPE_CHECKING:
    from .network import Model

# A long linear window weighs each old value lightly. If no window is complete, one that ends this
# many steps before the last value may start the run, with up to this share of it interpolated.
RECENT_STEPS, MOST_INTERPOLATED = 30, 0.25


def runs_without_gaps(values: FloatArray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first index and the length of the stretch before, between and after the gaps."""
    edges = np.r_[-1, np.flatnonzero(np.isnan(values)), len(values)]
    return edges[:-1] + 1, np.diff(edges) - 1


def most_linear_lags(history: FloatArray) -> int:
    """Return up to how many lags a linear model can start from a history."""
    longest = int(runs_without_gaps(history)[1].max(initial=0))
    older = np.isnan(history[: _end_of_older(history)])[::-1]
    is_sparse = older.cumsum() <= MOST_INTERPOLATED * np.arange(1, len(older) + 1)
    return longest + int(np.append(is_sparse[longest:], False).argmin())


def last_stretch(history: FloatArray, lags: int, linear: bool) -> FloatArray | None:
    """Return the last complete window and all from the next gap on; ``None`` if there is none."""
    starts, lengths = runs_without_gaps(history)
    if (complete := (starts + lengths)[lengths >= lags]).size:
        return history[complete[-1] - lags :]
    if not linear or lags > most_linear_lags(history):
        return None
    end, known = _end_of_older(history), np.flatnonzero(~np.isnan(history))
    end += int(np.append(np.isnan(history[end:]), True).argmax())  # on to the next gap
    return np.r_[np.interp(np.arange(end - lags, end), known, history[known]), history[end:]]


def _end_of_older(history: FloatArray) -> int:
    return max(int(np.flatnonzero(~np.isnan(history)).max(initial=0)) + 1 - RECENT_STEPS, 0)


def filled_windows(
    model: "Model",
    history: FloatArray,
    paths: int = 1,
    kicks: Callable[[], FloatArray] | None = None,
) -> FloatArray:
    """Return the last N values on the network's scale, in a row for each of ``paths``.

    From the last complete window on, each gap in turn becomes the model's
    prediction from what precedes it, plus ``kicks()``, which draws the noise for every path.
    """
    lags = model.lags
    if (stretch := last_stretch(history, lags, model.is_linear)) is None:
        raise SgenError(
            f"the history has a gap (NaN) at index {np.flatnonzero(np.isnan(history))[-1]}, "
            f"within its last {lags} values, and no {lags} values in a row from which to predict "
            "it; fill the gap or give a longer history"
        )
    values = model.from_data(stretch)
    windows = allocate((paths, lags), "ask for fewer paths")
    windows[:] = values[:lags]
    rest = values[lags:]
    # Each piece is a gap and the known values after it, which are fewer than N.
    for piece in np.split(rest, np.flatnonzero(np.isnan(rest)))[1:]:
        with np.errstate(all="ignore"):
            predicted = model.evaluate(windows[:, ::-1]) + (kicks() if kicks else 0.0)
        if not np.isfinite(predicted).all():
            raise SgenError("the model diverges within the history's last gaps; fill them")
        windows[:, : -len(piece)] = windows[:, len(piece) :]
        windows[:, -len(piece) :] = piece
        windows[:, -len(piece)] = predicted
    return windows
