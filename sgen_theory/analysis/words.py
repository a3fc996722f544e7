"""Numbers, ranges and attractors as a report words them."""

import math

from ..simulation.long_run import LongRun

# The eye takes in a cycle up to this long as a whole, however often it swings within it.
_SHORT_CYCLE = 8


def roughly(number: float, digits: int = 2) -> str:
    """Return a count or a time to a few significant digits.

    >>> roughly(1234), roughly(3.106, 3), roughly(2.6e12)
    ('1,200', '3.11', '2.6e+12')
    """
    rounded = float(f"{number:.{digits}g}")
    whole = rounded.is_integer() and abs(rounded) < 1e7
    return f"{rounded + 0.0:,.0f}" if whole else f"{rounded:.{digits}g}"


def steps(count: float, digits: int = 2) -> str:
    """Return a number of steps, with its noun."""
    shown = roughly(count, digits)
    return f"{shown} step{'' if shown == '1' else 's'}"


def percent(share: float) -> str:
    """Return a share, without rounding a few to none or most to all."""
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def value_among(value: float, low: float, high: float) -> str:
    """Return a value with the digits that tell a range's ends apart, whatever its offset.

    >>> value_among(579.0646, 576, 582), value_among(0.003, -2, 2)
    ('579.1', '0.003')
    """
    size, width = max(abs(low), abs(high)), high - low
    extra = math.floor(math.log10(size / width)) if 0 < width < size < math.inf else 0
    return "infinity" if value == math.inf else roughly(value, 3 + extra)


def between(low: float, high: float) -> str:
    """Return a range with the digits that tell its ends apart."""
    return f"between {value_among(low, low, high)} and {value_among(high, low, high)}"


def sentence(words: str) -> str:
    """Return a reason or a note as a sentence."""
    first = words[:1] if words.startswith(("g ", "g(")) else words[:1].upper()
    return first + words[1:].rstrip(".") + "."


def swings_within_its_cycle(run: LongRun) -> bool:
    """Say whether an exact period is many swings long, so that the dominant one says more."""
    return (run.period or 0) > max(_SHORT_CYCLE, run.dominant_period or math.inf)


def attractor_name(run: LongRun) -> str:
    """Return what a path ends on, as a noun phrase."""
    if run.kind == "fixed_point":
        return f"the fixed point {run.value:.6g}"
    if run.undefined:
        return "an exit from the formula's domain"
    if run.minimum is None or run.maximum is None:
        return "divergence" if run.kind == "diverges" else "undecided"
    span, swing = between(run.minimum, run.maximum), run.dominant_period
    if run.kind == "chaotic":
        return f"chaos {span}"
    if run.period is not None and not swings_within_its_cycle(run):
        return f"a cycle of exactly {run.period:,} steps {span}"
    if swing is None:
        return f"an oscillation {span}"
    if run.period is not None:
        return f"a cycle of about {steps(swing, 3)} {span}"
    if run.dimension != 1:
        return f"a swing of about {steps(swing, 3)} {span}, made of {run.dimension:g} frequencies"
    # Enough digits to show that the period is not a whole number.
    digits = next((d for d in range(3, 7) if "." in roughly(swing, d)), 3)
    return f"a cycle of {steps(swing, digits if swing < 100 else 3)} {span}"
