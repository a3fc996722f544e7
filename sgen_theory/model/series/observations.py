"""A series with what is known about its times, from an array, a list or a pandas object."""

import os
import sys
from dataclasses import field
from typing import Any

import numpy as np

from ...core.arrays import FloatArray, float_series, whole_number
from ...core.errors import SgenError, brief
from ...core.records import Record
from .times import Timeline, time_labels, times_at


class Observations(Record):
    """Evenly spaced values, oldest first, with NaN at gaps. ``fit`` and ``forecast`` take one.

    Attributes:
        values: The numbers.
        name: The column's name, if it has one.
        timeline: The last time and the spacing, if the times are known.
        period: The season's length according to the dates.
        remarks: What a reader did besides reading, such as reversing the rows.
    """

    values: FloatArray = field(repr=False)
    name: str | None = None
    timeline: Timeline | None = None
    period: int | None = None
    remarks: tuple[str, ...] = ()

    def place(self, index: int) -> str:
        """Return an index, with its time if that is known.

        Args:
            index: A position among the values, from 0.

        Examples:
            >>> Observations(np.ones(3), timeline=Timeline(2000, 1)).place(0)
            'index 0 (1998)'
        """
        index = whole_number(index, "index", 0, len(self.values) - 1)
        if self.timeline is None:
            return f"index {index}"
        (label,) = time_labels(times_at(self.timeline, [index + 1 - len(self.values)]))
        return f"index {index} ({label})"

    def until(self, count: int) -> "Observations":
        """Return the first values, with their times.

        Args:
            count: How many to keep.

        Examples:
            >>> Observations(np.arange(4.0)).until(2).values
            array([0., 1.])
        """
        count = whole_number(count, "count", 0, len(self.values))
        timeline = self.timeline and moved(self.timeline, count - len(self.values))
        return self.replace(values=self.values[:count], timeline=timeline)


def moved(timeline: Timeline, steps: int) -> Timeline:
    """Return the timeline of a history that ends some steps later."""
    time = times_at(timeline, [steps])
    return timeline.replace(last=float(time[0]) if time.dtype.kind == "f" else time_labels(time)[0])


def continued(
    timeline: Timeline | None, own: FloatArray | None, values: FloatArray, lags: int
) -> Timeline | None:
    """Return the timeline of plain values that cut or extend a dated history, and else none."""
    if timeline is None or own is None:
        return None
    shared = min(len(own), len(values))
    if not np.array_equal(own[:shared], values[:shared], equal_nan=True):
        return None
    if len(values) == len(own):
        return timeline
    return moved(timeline, len(values) - len(own)) if shared > lags else None


def observations(series: Any, name: str = "series") -> Observations:
    """Return a ``series`` or ``history`` argument. Its times set the order and the gaps.

    They are a pandas series' index, or a data frame's column of times, as in ``ds`` and ``y``.
    """
    if isinstance(series, Observations):
        return series
    if isinstance(series, str | bytes | os.PathLike):
        raise SgenError(
            f"{name} must be numbers, not the text {brief(series)}; read a file with read_series"
        )
    if getattr(getattr(series, "dtype", None), "kind", "f") in "Mm":
        raise SgenError(f"{name} holds times, not values; pass the values, indexed by these times")
    if _is_pandas(series):
        from .frames import pandas_observations

        return pandas_observations(series, name)
    if isinstance(series, np.ndarray) and series.shape[1:] == (1,):
        series = series[:, 0]
    return Observations(float_series(series, name, gaps=True))


def is_dated_frame(table: Any) -> bool:
    """Say whether a table is a data frame of one series with its times, not one series a row."""
    if not _is_pandas(table) or table.ndim == 1:
        return False
    from .frames import has_times

    return has_times(table)


def _is_pandas(value: Any) -> bool:
    pd = sys.modules.get("pandas")  # if it is not imported, this is no pandas object
    return pd is not None and isinstance(value, pd.Series | pd.DataFrame)


def complete_series(series: Any, name: str) -> FloatArray:
    """Return a ``series`` argument in time order, for a method that cannot work with gaps."""
    return float_series(observations(series, name).values, name)
