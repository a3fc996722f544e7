"""What a user may set by hand in a fit. ``None`` leaves a choice to the data."""

from typing import Any

import numpy as np

from ..core.arrays import flag, one_of, whole_number
from ..core.errors import SgenError, brief
from ..core.exact import exact, to_float
from ..core.records import Record
from ..model.families import checked_lags
from ..model.transform import BoxCox

MAX_FITTED_LAG = 2_000
MAX_INPUTS = 200
MAX_HIDDEN = 64
_TRANSFORMS = {"none": "none", "log": BoxCox(0), "sqrt": BoxCox(0.5)}


class Options(Record):
    """The arguments of ``fit``, checked. ``transform`` is a ``BoxCox``, ``"none"`` or ``None``."""

    period: Any = None
    lags: Any = None
    transform: Any = None
    differences: Any = None
    seasonal_differences: Any = 0
    drift: Any = None
    hidden: Any = None
    penalty: Any = None

    def _checked(self) -> dict[str, Any]:
        ranges = {
            "differences": (0, 3),
            "seasonal_differences": (0, 2),
            "hidden": (0, MAX_HIDDEN),
        }
        checked: dict[str, Any] = {
            name: whole_number(getattr(self, name), name, *bounds)
            for name, bounds in ranges.items()
            if getattr(self, name) is not None
        }
        if self.period is not None:
            checked["period"] = _seasons(self.period)
        if self.lags is not None:
            checked["lags"] = tuple(sorted(checked_lags(self.lags)))
            whole_number(len(checked["lags"]), "the number of lags to fit", maximum=MAX_INPUTS)
            whole_number(checked["lags"][-1], "the longest lag to fit", maximum=MAX_FITTED_LAG)
        if self.penalty is not None:
            checked["penalty"] = to_float(exact(self.penalty, "penalty"))
            if not 1e-6 <= checked["penalty"] <= 1e12:
                raise SgenError(f"penalty must be from 1e-6 to 1e12, not {brief(self.penalty)}")
        if self.drift is not None:
            checked["drift"] = flag(self.drift, "drift")
        if self.drift and self.differences == 0 and not self.seasonal_differences:
            raise SgenError("drift is a constant in the differences; give differences of 1 or more")
        checked.setdefault("seasonal_differences", 0)
        return checked | {"transform": _transform(self.transform)}


def _seasons(period: Any) -> tuple[float, ...]:
    """Return one or two lengths, the shorter first. A year of 365.25 days need not be whole."""
    period = period.tolist() if isinstance(period, np.ndarray) else period
    given = list(period) if isinstance(period, list | tuple) else [period]
    lengths = sorted({to_float(exact(each, "period")) for each in given})
    if not 1 <= len(lengths) <= 2:
        raise SgenError(f"period must be one season's length or two, not {brief(period)}")
    if not all(each == 1 or 2 <= each <= MAX_FITTED_LAG for each in lengths):
        raise SgenError(
            f"period must be 1, for no season, or from 2 to the limit of {MAX_FITTED_LAG:,}, not "
            f"{brief(period)}"
        )
    return tuple(each for each in lengths if each > 1) or (1.0,)


def _transform(value: Any) -> Any:
    if value is None:
        return None
    if isinstance(value, str) and value[:1].isalpha():
        return _TRANSFORMS[one_of(value, "transform", list(_TRANSFORMS))]
    transform = value if isinstance(value, BoxCox) else BoxCox(value)
    if abs(transform.power) > 2:
        raise SgenError(f"the Box-Cox power must be from -2 to 2, not {transform.power}")
    return transform
