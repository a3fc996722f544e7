"""A function that is known only by its values, and the little that can be measured about it."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.arrays import FloatArray, generator
from ..core.errors import SgenError, brief

_PROBES, _SLOPE_PROBES = 64, 3
# Steps for differences, as shares of the inputs' spread. The largest suit float32.
_STEPS = 10.0 ** np.arange(-8, -1)
# Far from zero float32 is too coarse for those. Then come so many of its spacings, up to a share.
_COARSE_STEPS, _LONGEST_STEP = 2.0 ** np.arange(4, 9), 0.3
# With a finer spacing than this share of the spread, a smooth function would have shown slopes.
# Trees also take their inputs in float32, so that alone counts only where it costs them the data.
_COARSE_OUTPUTS, _COARSE_INPUTS = 1e-4, 1e-3
# A function has slopes if its two one-sided differences agree this well at some step.
_AGREEING = 0.05
# One-sided differences that part by this share lie on a jump or a kink.
_BROKEN = 0.5
# A row's value may depend on its batch by this share, as rounding in float32 makes it.
_BATCH_ROUNDING = 1e-4
# From here on squares overflow float32, so a failure is the path's divergence and not a fault.
FAR = 1e18
_BATCH_VALUES = 2**19


class BlackBox:
    """``predict``, from rows of inputs to one number each. ``typical`` are rows like the data.

    It is ``flat`` if it is piecewise constant there, as trees are, and also ``coarse`` if its steps
    are no more than the rounding of float32. ``rounding`` is the error of one value,
    ``slope_error`` that of a row's slopes together, and ``seconds`` the time of a call.
    """

    def __init__(self, predict: Callable[[FloatArray], Any], typical: FloatArray) -> None:
        self.predict = predict
        self.size, self.spread = float(np.abs(typical).max()), float(typical.std())
        # Never as many rows as columns, or a sum along the wrong axis would pass.
        rows = np.resize(typical, (_PROBES + (typical.shape[1] == _PROBES), typical.shape[1]))
        values = self.values(rows)
        if not (known := np.isfinite(values)).any():
            raise self.not_finite(rows[0], values[0])
        rows, values = rows[known], values[known]
        self.seconds = self._timed_alone(rows, values)
        self._spacing = 2.0 ** (math.frexp(self.size)[1] - 24)  # of float32
        self.flat, self.step, self.rounding = self._resolution(rows, values)
        self.coarse = self.flat and self._is_coarse(rows, values)
        near, far = (self._differences(rows[:_SLOPE_PROBES], k * self.step) for k in (1, 2))
        self.slope_error = float(np.median(np.nan_to_num(np.abs(near - far)).sum(axis=1)))
        self.slope_error += self.rounding / self.step

    def values(self, rows: FloatArray) -> FloatArray:
        """Return the function of each row. Rows that have overflowed give infinity."""
        sizes = np.abs(rows).max(axis=1, initial=0.0)
        if len(rows) and sizes.max() < max(FAR, 1e3 * self.size):
            return self._called(rows)
        values = np.full(len(rows), np.inf)
        for limit in (np.inf, float(np.finfo(np.float32).max)):  # trees refuse what is beyond
            try:
                if (near := sizes < limit).any():
                    values[near] = self._called(rows[near])
                break
            except SgenError:
                if limit < np.inf:
                    raise
        return np.where(np.isnan(values) & (sizes >= FAR), np.inf, values)

    def slopes(self, rows: FloatArray) -> FloatArray:
        """Return the derivatives by each input, by central differences.

        Beside a jump the smaller one-sided difference is taken, so a tree has no slope at all.
        """
        distinct, places = np.unique(rows, axis=0, return_inverse=True)  # a cycle has few
        count = 1 + 2 * distinct.size * rows.shape[1] // _BATCH_VALUES
        parts = np.array_split(distinct, min(count, len(distinct)))
        slopes = np.concatenate([self._differences(part, self.step) for part in parts])
        return slopes[places.ravel()]

    def errors(self, rows: FloatArray) -> FloatArray:
        """Return about the rounding error of the function of each row."""
        sizes = np.abs(rows).max(axis=1)
        return np.maximum(self.rounding * np.maximum(sizes / self.size, 1), 2.0**-52 * sizes)

    def not_finite(self, row: FloatArray, value: float) -> SgenError:
        """Return the error for a row at which the function has no value."""
        return SgenError(
            f"predict returned {value} for the inputs {brief(row.tolist(), 80)}; it must return "
            "finite numbers, so give a history within its domain, or clip its inputs"
        )

    def _called(self, rows: FloatArray) -> FloatArray:
        try:
            with np.errstate(all="ignore"):
                result = self.predict(np.array(rows, order="C"))  # a copy: it may work in place
        except Exception as error:
            raise SgenError(
                f"predict failed on a float64 array of shape {rows.shape}, which has one row for "
                f"each window: {type(error).__name__}: {error}"
            ) from error
        try:
            values = np.asarray(result.detach() if hasattr(result, "detach") else result)
        except (TypeError, ValueError):
            values = np.array(None)
        if values.dtype.kind not in "fiub":
            raise SgenError(f"predict must return an array of real numbers, not {brief(result)}")
        squeezed = len(rows) == 1 and values.shape == ()
        if values.shape not in ((len(rows),), (len(rows), 1)) and not squeezed:
            raise SgenError(
                f"predict returned the shape {values.shape} for rows of shape {rows.shape}; it "
                f"must return one number for each row, ({len(rows)},): pick one output, as with "
                "[:, 0]"
            )
        return values.astype(np.float64).ravel()

    def _timed_alone(self, rows: FloatArray, values: FloatArray) -> float:
        """Return the time of a call on one row, which must give what it gave in the batch."""
        times, allowed = [], _BATCH_ROUNDING * (np.abs(values).max() + self.size)
        for index in np.linspace(0, len(rows) - 1, 4).astype(int):
            start = time.perf_counter()
            (alone,) = self.values(rows[index : index + 1])
            times.append(time.perf_counter() - start)
            if not abs(alone - values[index]) <= allowed:
                raise SgenError(
                    f"predict gave {values[index]:.9g} and then {alone:.9g} for the same row; its "
                    "value must depend on that row alone, so switch off dropout and batch "
                    "statistics (eval() in torch), and give any noise as noise="
                )
        return min(times)

    @np.errstate(all="ignore")
    def _resolution(self, rows: FloatArray, values: FloatArray) -> tuple[bool, float, float]:
        """Return whether the function is flat, the step for differences, and the rounding."""
        directions = generator(0).uniform(-1, 1, rows.shape) * self.spread
        found: list[tuple[float, float, Any]] = []
        coarse = _COARSE_STEPS * self._spacing / self.spread
        for step in (*_STEPS, *coarse[(coarse > _STEPS[-1]) & (coarse < _LONGEST_STEP)]):
            up, down = (s * (self.values(rows + s * step * directions) - values) for s in (1, -1))
            moved = np.abs(up) + np.abs(down)
            # Among few moving rows, rounding alone can make the two sides agree.
            if np.count_nonzero(moving := moved > 0) >= len(rows) / 4:
                gaps = np.abs(up - down)[moving]
                found.append((np.quantile(gaps / moved[moving], 0.75), step, gaps))
        parting, step, gaps = min(found or [(1.0, 0.0, values)], key=lambda each: each[0])
        if not parting < _AGREEING:
            return True, 1e-9 * self.spread, 0.0
        # Central differences have a smaller truncation error, so their best step is longer.
        central = step / max(parting, 1e-9) ** (1 / 4)
        rounding = max(float(np.quantile(gaps, 0.75)) / 2, 2.0**-53 * float(np.abs(values).max()))
        return False, float(min(central, max(step, _STEPS[-1]))) * self.spread, rounding

    @np.errstate(all="ignore")
    def _is_coarse(self, rows: FloatArray, values: FloatArray) -> bool:
        """Say whether the function works in float32, and mostly moves within a few of its steps."""
        share = self._spacing / self.spread
        gives = share > _COARSE_OUTPUTS and (values == _in_float32(values)).all()
        takes = share > _COARSE_INPUTS and (values == self.values(_in_float32(rows))).all()
        if not (gives or takes):
            return False
        moves = generator(0).uniform(-1, 1, rows.shape) * _COARSE_STEPS[0] * self._spacing
        return bool(np.mean(self.values(rows + moves) != values) > 1 / 2)

    @np.errstate(all="ignore")
    def _differences(self, rows: FloatArray, step: float) -> FloatArray:
        count, inputs = rows.shape
        steps = step * np.maximum(np.abs(rows).max(axis=1, keepdims=True) / self.size, 1)
        moves = steps[:, :, None] * np.eye(inputs)
        around = [(rows[:, None] + sign * moves).reshape(-1, inputs) for sign in (1, -1)]
        values = self.values(np.concatenate([rows, *around]))
        above, below = values[count:].reshape(2, count, inputs) - values[:count, None]
        up, down = above / ((rows + steps) - rows), below / ((rows - steps) - rows)
        smaller = np.where((np.abs(up) < np.abs(down)) | np.isnan(down), up, down)
        whole = np.abs(up - down) <= _BROKEN * (np.abs(up) + np.abs(down))
        return np.where(whole, (up + down) / 2, smaller)


def _in_float32(values: FloatArray) -> FloatArray:
    return values.astype(np.float32).astype(np.float64)


def needs_more_than_values() -> SgenError:
    """Return the refusal of whatever has to look inside a model."""
    return SgenError(
        "this needs the model's formula or weights, but the model is known only by its values "
        "(from_function); simulate, ensemble, forecast, backtest, long_run, attractors, lyapunov "
        "and analyze work with it"
    )
