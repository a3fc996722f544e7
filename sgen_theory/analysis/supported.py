"""What the data support, in words: the sentence that leads a verdict about a fitted series."""

from ..simulation.attractors import NEUTRAL
from ..simulation.long_run import LongRun
from .course import Course
from .support import Support
from .words import percent, steps

_DOINGS = {
    "settles": "settle to one level",
    "oscillates": "keep oscillating",
    "chaotic": "turn chaotic",
    "trend": "have no level to return to",
    "explodes": "blow up",
    "undecided": "are undecided",
}
_FINDINGS = {
    "settles": "a return to one level",
    "oscillates": "a lasting cycle",
    "chaotic": "chaos",
    "trend": "a wandering level",
    "explodes": "growth without bound",
}
# The data tell the long run if it has twice the support of all others together.
_CLEAR = 2 / 3
_WORTH_NAMING = 0.1
# Before any data, few fits without a season wander. If more do afterwards, the data spoke for that.
_RULED_OUT = 0.1


def ranked(support: Support) -> list[tuple[str, float]]:
    """Return the behaviours and their shares, the best supported first."""
    return sorted(support.behaviours.items(), key=lambda pair: -pair[1])


def doing(support: Support, behaviour: str) -> str:
    """Return what the fits of a behaviour do. A swing that fades is not called endless."""
    if behaviour == "oscillates" and support.outlasted:
        return f"still swing after {steps(support.outlasted, 9)}"
    return _DOINGS[behaviour]


def best_supported(support: Support) -> str | None:
    """Return the behaviour that the data point to, or ``None`` if they cannot tell."""
    name, share = ranked(support)[0]
    if name == "settles" and support.behaviours["trend"] >= _RULED_OUT:
        return None
    return name if share >= _CLEAR and name != "undecided" else None


def supported(support: Support, course: Course) -> str:
    """Return the best-supported behaviour with its share, or say that the data cannot tell."""
    (name, share), *others = ranked(support)
    shares = f"{percent(share)} of the plausible fits {doing(support, name)}"
    rivals = [f"{percent(s)} {doing(support, each)}" for each, s in others if s >= _WORTH_NAMING]
    if rivals:
        shares = f"{', '.join([shares, *rivals[:-1]])}, and {rivals[-1]}"
    if best_supported(support) is None:
        return f"The data cannot tell the long run: without noise, {shares}."
    finding = _FINDINGS[name]
    if name == "trend" and course.behaviour == "trend":
        finding = "a trend"
    if name == "trend" and course.period and course.lasts:
        finding += f" with {'seasons' if course.inner_period else 'a season'} of {course.rhythm}"
    elif name == "oscillates" and course.period and course.lasts and course.period.is_integer():
        finding = "lasting cycles" if course.inner_period else finding
        finding += f" of {course.rhythm}"  # any other period would vary with the fit
    elif name == course.behaviour == "settles" and course.period and course.lasts:
        finding = f"a swing of {course.rhythm} that fades only slowly"
    return f"The data support {finding}: without noise, {shares}."


def about_one_fit(support: Support, run: LongRun, course: Course) -> str | None:
    """Return a reminder that the central fit follows, unless it does what the data support."""
    best = best_supported(support)
    # A random walk is at rest without noise, and its exponent is 0.
    wanders = run.kind != "chaotic" and abs(run.lyapunov or 0) < NEUTRAL
    swings = course.behaviour == "settles" and course.lasts
    if best in (course.behaviour, wanders and "trend", swings and "oscillates"):
        return None
    return "What follows holds for the central fit alone."
