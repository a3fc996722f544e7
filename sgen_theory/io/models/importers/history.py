"""An import's one-step errors on the user's history: whether they are credible, and their size.

A source knows nothing of how its inputs were prepared, so only the history can show that a
scaling, a difference or another feature was left out of the import.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ....core.arrays import FloatArray
from ....core.errors import SgenError
from ....model.network import Model
from ....model.noise import Gaussian

CHECKED_ROWS = 500
LEAST_ROWS = 3
# A trained model's root-mean-square error does not pass this many times the naive forecast's, nor
# this many times that of the worse of the naive forecast and the mean.
TIMES_NAIVE = 3.0
TIMES_WORSE = 1.25
# Nor does another reading of its inputs divide that error by this much.
TIMES_RIVAL = 1.5
# Each of the three limits is wider by this over the number of rows, since few errors say little.
CHANCE = 10
_BLOCK_VALUES = 1_000_000
_INSIST = "to take the model as it is, give insist=True (on the command line, --insist)"


def history_rows(model: Model, lags: Sequence[int], limit: int) -> tuple[FloatArray, FloatArray]:
    """Return up to ``limit`` values from all over the history, and a row of ``lags`` for each."""
    values, times = _complete_times(model, lags)
    if len(times) > limit:
        times = times[np.linspace(0, len(times) - 1, limit).astype(int)]
    return values[times], values[times[:, None] - lags]


def one_step_errors(model: Model, lags: Sequence[int]) -> FloatArray:
    """Return each value of the history less its prediction, or NaN if it lacks one of ``lags``."""
    values, times = _complete_times(model, lags)
    errors = np.full(len(values), np.nan)
    for block in np.array_split(times, 1 + len(times) * model.lags // _BLOCK_VALUES):
        errors[block] = values[block] - _predicted(model, lags, values[block[:, None] - lags])
    return errors


def residual_noise(errors: FloatArray) -> Gaussian:
    """Return noise with the errors' deviation, widened by a mean that chance does not explain."""
    errors = errors[~np.isnan(errors)]
    if len(errors) < 2:
        raise SgenError("the history is too short to give residuals; give the training series")
    deviation, mean = errors.std(ddof=1), errors.mean()
    is_biased = abs(mean) > 2 * deviation / np.sqrt(len(errors))
    return Gaussian(np.hypot(deviation, mean) if is_biased else deviation)


def checked_against_history(
    model: Model, lags: Sequence[int], is_scaled: bool, insist: bool, has_regressors: bool = False
) -> list[tuple[str, str]]:
    """Refuse a model that cannot have been trained on such a history. Return a note of its errors.

    The naive forecast is the nearest of ``lags``, or the last value if that does worse. Regressors
    varied over the history but are held in the model, so with them large errors show no slip.
    """
    targets, rows = history_rows(model, lags, CHECKED_ROWS)
    if len(targets) < LEAST_ROWS or model.history is None:
        return []
    values = model.from_data(model.history)
    naive = max(_size(values[lag:] - values[:-lag]) for lag in {1, min(lags)})
    if not naive:  # a constant history is a start, not data
        return []
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(targets - _predicted(model, lags, rows), nan=np.inf)
        size, bias = _size(errors), errors.mean()
    scale = f" on the {model.transform.label} scale" if model.transform else ""
    found = (
        f"one-step errors of {size:.3g} (root mean square; mean {bias:.2g}){scale}, against "
        f"{naive:.3g} for the naive forecast"
    )
    if insist:
        return [("history", found)]
    credible = size / (1 + CHANCE / len(targets))
    for remedy, predictions in _rivals(model, lags, rows, values, is_scaled):
        if (rival := _size(targets - predictions)) < min(credible / TIMES_RIVAL, naive):
            raise SgenError(
                f"on its history the model has {found}, but {rival:.3g} with {remedy}; {_INSIST}"
            )
    limit = min(TIMES_NAIVE * naive, TIMES_WORSE * max(naive, float(np.nanstd(values))))
    if credible > limit and not has_regressors:
        raise SgenError(
            f"on its history the model has {found}. Likely causes: center, scale or transform is "
            "missing; order or lags is wrong; an input is no lag, such as the month (give "
            "regressors); it was trained on differences (give differences=1), on "
            f"another series, or too briefly; {_INSIST}"
        )
    return [("history", found)]


def _rivals(
    model: Model, lags: Sequence[int], rows: FloatArray, values: FloatArray, is_scaled: bool
) -> Iterator[tuple[str, FloatArray]]:
    """Yield the usual slips in an import's options, with the predictions once each is mended."""
    yield "the other order of its inputs: check order", _predicted(model, lags, rows[:, ::-1])
    if is_scaled:
        return
    low, high = np.nanmin(values), np.nanmax(values)
    for center, scale in ((np.nanmean(values), np.nanstd(values)), (low, high - low)):
        yield (
            f"center={center:.6g} and scale={scale:.6g}: give those that it was trained with",
            center + scale * _predicted(model, lags, (rows - center) / scale),
        )


def _complete_times(model: Model, lags: Sequence[int]) -> tuple[FloatArray, np.ndarray]:
    """Return the history on the network's scale, and the times known together with their lags."""
    values = np.empty(0) if model.history is None else model.from_data(model.history)
    times, known = np.arange(model.lags, len(values)), ~np.isnan(values)
    for lag in () if known.all() else (0, *lags):
        times = times[known[times - lag]]
    return values, times


def _predicted(model: Model, lags: Sequence[int], rows: FloatArray) -> FloatArray:
    windows = np.zeros((len(rows), model.lags))
    windows[:, np.subtract(lags, 1)] = rows
    with np.errstate(all="ignore"):
        return np.asarray(model.evaluate(windows))


def _size(errors: FloatArray) -> float:
    """Return the root mean square of the errors that are known, or 0 if none is."""
    with np.errstate(over="ignore"):
        if np.isnan(total := errors @ errors):
            return _size(errors[~np.isnan(errors)])
    return float(np.sqrt(total / max(len(errors), 1)))
