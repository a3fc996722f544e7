"""A long run in plain words."""

import math

from ..model.network import Model
from ..simulation.long_run import LongRun


def roughly(number: float, digits: int = 2) -> str:
    """Return a count or a time to a few significant digits.

    >>> roughly(1234), roughly(3.106, 3), roughly(2.6e12)
    ('1,200', '3.11', '2.6e+12')
    """
    rounded = float(f"{number:.{digits}g}")
    return (
        f"{rounded:,.0f}" if 10 ** (digits - 1) <= abs(rounded) < 1e7 else f"{rounded:.{digits}g}"
    )


def steps(count: float, digits: int = 2) -> str:
    """Return a number of steps, with its noun."""
    shown = roughly(count, digits)
    return f"{shown} step{'' if shown == '1' else 's'}"


def between(low: float, high: float) -> str:
    """Return a range with the digits that tell its ends apart, whatever its offset."""
    size, width = max(abs(low), abs(high)), high - low
    extra = math.floor(math.log10(size / width)) if 0 < width < size < math.inf else 0
    return f"between {roughly(low, 3 + extra)} and {roughly(high, 3 + extra)}"


def attractor_name(run: LongRun) -> str:
    """Return what a path ends on, as a noun phrase."""
    if run.kind == "fixed_point":
        return f"the fixed point {run.value:.6g}"
    if run.minimum is None or run.maximum is None:
        return "divergence" if run.kind == "diverges" else "undecided"
    span = between(run.minimum, run.maximum)
    if run.kind == "chaotic":
        return f"chaos {span}"
    if run.period is not None:
        return f"a cycle of exactly {run.period:,} steps {span}"
    if run.dimension == 1 and run.dominant_period is not None:
        # Enough digits to show that the period is not a whole number.
        digits = next((d for d in range(3, 7) if "." in roughly(run.dominant_period, d)), 3)
        return f"a cycle of {steps(run.dominant_period, digits if run.dominant_period < 100 else 3)} {span}"
    return f"an oscillation of {run.dimension:g} independent frequencies {span}"


def verdict(model: Model, run: LongRun, horizon: float | None, leaves: int | None) -> str:
    """Return what the noise-free forecasts do, and from where."""
    start = "From a small random start"
    if model.history is not None:
        start = f"From the last observation ({model.history[-1]:.6g})"
    if run.kind == "undecided":
        return f"{start}, the long run is undecided: {run.reason}."
    if run.kind == "diverges":
        leaving = (
            ""
            if leaves is None
            else f" They leave the history's range for good after {steps(leaves, 6)}."
        )
        return f"{start}, forecasts diverge{_rate(model, run)}.{leaving}"
    if run.kind == "chaotic":
        assert run.minimum is not None and run.maximum is not None and horizon is not None
        return (
            f"{start}, forecasts turn chaotic, {between(run.minimum, run.maximum)}. A small error "
            f"grows a hundredfold in about {steps(horizon)}."
        )
    verb = "settle at" if run.kind == "fixed_point" else "approach"
    sentence = f"{start}, forecasts {verb} {attractor_name(run)}"
    if run.transient == 0:
        sentence = f"{start}, forecasts keep to {attractor_name(run)}"
    elif run.transient is not None:
        sentence += f", within about {steps(run.transient)}"
    if run.kind == "fixed_point":
        return f"{sentence}. Such flat forecasts are a property of the model, not a fault."
    return f"{sentence}.{'' if run.period else ' It never repeats exactly.'}"


def _rate(model: Model, run: LongRun) -> str:
    scale = "" if model.transform is None else " on the Box-Cox scale"
    if run.drift is not None:
        return f", drifting by {run.drift:.4g} a step{scale}"
    if run.growth_factor is None:
        return f": {run.reason}"
    if math.isinf(run.growth_factor):
        return " faster than exponentially"
    size = abs(run.growth_factor)
    digits = 4 + max(0, -math.floor(math.log10(abs(size - 1) or 1)) - 2)
    swing = " and changing sign" if run.growth_factor < 0 else ""
    return f", growing by a factor of {size:.{digits}g} a step{swing}{scale}"
