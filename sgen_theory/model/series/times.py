"""An evenly spaced time axis: where it ends, how it goes on, and how its times are written."""

import datetime
import zoneinfo
from dataclasses import field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import real_number
from ...core.errors import SgenError, brief
from ...core.records import Record

# What pandas' business offsets take besides their name, which alone does not tell these.
CALENDAR_KEYS = ("weekmask", "holidays", "start", "end")


class Timeline(Record):
    """When the history ends, and how far apart its values are.

    Attributes:
        last: A number or an ISO date. Its offset from UTC stays fixed unless there is a zone.
        step: A number, or with a date a pandas frequency such as ``"MS"``.
        zone: A time zone such as ``"Europe/Berlin"``.
        calendar: (key, texts) pairs for a business frequency's own days and hours.
    """

    last: float | str
    step: float | str
    zone: str | None = None
    calendar: tuple[tuple[str, tuple[str, ...]], ...] = field(default=(), repr=False)

    def _checked(self) -> dict[str, Any]:
        last = self.last.isoformat() if isinstance(self.last, datetime.date) else self.last
        ends: dict[str, Any] = {"last": last, "step": getattr(self.step, "freqstr", self.step)}
        if isinstance(ends["last"], str) != isinstance(ends["step"], str):
            raise SgenError(
                "a timeline takes two numbers, or an ISO date and a pandas frequency such as "
                f"'MS', not {brief(self.last)} and {brief(self.step)}"
            )
        if not isinstance(last, str):
            ends = {name: real_number(end, f"a timeline's {name}") for name, end in ends.items()}
        if self.zone is not None:
            time_zone(self.zone)
        try:
            calendar = {key: tuple(map(str, texts)) for key, texts in self.calendar}
        except (TypeError, ValueError):
            calendar = {"": ()}
        if not calendar.keys() <= set(CALENDAR_KEYS):
            raise SgenError(
                f"a timeline's calendar has (key, texts) pairs for {', '.join(CALENDAR_KEYS)}, "
                f"not {brief(self.calendar)}"
            )
        return ends | {"calendar": tuple(calendar.items())}


def time_zone(name: Any) -> zoneinfo.ZoneInfo:
    """Return the time zone of a name."""
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, TypeError, OSError):
        raise SgenError(
            f"unknown time zone {brief(name)}; give a name such as 'Europe/Berlin'"
        ) from None


def times_at(timeline: Timeline, offsets: Any) -> NDArray[Any]:
    """Return the times some whole steps after a timeline's last.

    They are floats, ``datetime64`` or, with a zone, objects of pandas' ``Timestamp``. Across a
    clock change, days and longer steps keep the time of day, and shorter ones their length.

    >>> time_labels(times_at(Timeline("2024-01-31", "ME"), [0, 1]))
    ['2024-01-31', '2024-02-29']
    >>> time_labels(times_at(Timeline("2024-03-31T01:00+01:00", "h", "Europe/Berlin"), [1]))
    ['2024-03-31T03:00:00+02:00']
    """
    last, step, offsets = timeline.last, timeline.step, np.asarray(offsets)
    if not isinstance(last, str) and not isinstance(step, str):
        return np.asarray(last + step * offsets, dtype=float)
    import pandas as pd

    try:
        start, stride = pd.Timestamp(last), pd.tseries.frequencies.to_offset(step)
        if timeline.zone is not None:
            zone = time_zone(timeline.zone)
            start = start.tz_convert(zone) if start.tz else start.tz_localize(zone)
        if timeline.calendar:
            own = {k: " ".join(v) if k == "weekmask" else list(v) for k, v in timeline.calendar}
            stride = type(stride)(stride.n, **own)
        if isinstance(stride, pd.offsets.Tick) and not isinstance(stride, pd.offsets.Day):
            times = start + pd.TimedeltaIndex(offsets * pd.Timedelta(stride).to_timedelta64())
        else:
            times = _on_the_clock(start.tz_localize(None), stride, offsets)
            summer = np.ones(len(times), bool)  # of an hour that comes twice, the first
            times = times.tz_localize(start.tz, ambiguous=summer, nonexistent="shift_forward")
        if times.hasnans or (times.tz and len(times) and times.year.max() > datetime.MAXYEAR):
            raise ValueError
        return np.asarray(times.to_numpy())
    except (ValueError, TypeError, OverflowError, NotImplementedError):
        raise SgenError(
            f"the dates cannot be continued from {brief(last)} in steps of {brief(step)}; "
            "ask for fewer steps, or remove the timeline with model.replace(timeline=None)"
        ) from None


def time_labels(times: NDArray[Any]) -> list[str]:
    """Return times as text: numbers, or ISO dates with any time of day and offset from UTC."""
    if times.dtype == object:
        return [time.isoformat() for time in times]
    if times.dtype.kind != "M":
        return [f"{time:.10g}" if time % 1 else f"{time:.0f}" for time in times.tolist()]
    exact = (u for u in ("D", "s", "ms") if (times.astype(f"datetime64[{u}]") == times).all())
    return [str(label) for label in times.astype(f"datetime64[{next(exact, 'us')}]")]


def _on_the_clock(start: Any, stride: Any, offsets: NDArray[Any]) -> Any:
    import pandas as pd

    if isinstance(stride, pd.offsets.Day):
        return start + pd.TimedeltaIndex(offsets * np.timedelta64(stride.n, "D"))
    if isinstance(stride, pd.offsets.MonthBegin) and start.day != 1:
        stride = pd.DateOffset(months=stride.n)
    if isinstance(stride, pd.offsets.BusinessHour):
        # Counting back, pandas calls a day's first hour the close of the day before.
        return pd.DatetimeIndex([start + (int(k) - 1) * stride + stride for k in offsets])
    return pd.DatetimeIndex([start + int(k) * stride if k else start for k in offsets])
