"""The headline, in plain words: what forecasts do without noise, and with it."""

import math

from ..model.network import Model
from ..simulation.attractors import NEUTRAL, attracts
from ..simulation.long_run import LongRun
from ..theory.fixed_points import FixedPoint
from .basins import nearest_point
from .course import Course
from .outlook import Outlook
from .words import attractor_name, between, roughly, steps, swings_within_its_cycle, value_among

Points = tuple[FixedPoint, ...]

# A mean and a median that differ by this share of the interval are both worth giving.
_SKEWED = 0.05


def without_noise(
    model: Model,
    run: LongRun,
    course: Course,
    points: Points,
    leaves: int | None,
    plausible: bool,
) -> str:
    """Return what the noise-free forecasts do, and from where.

    ``points`` are the theory's fixed points; there are none if they form a continuum.
    """
    start = "From a small random start"
    if model.history is not None:
        last = next(value for value in model.history[::-1] if not math.isnan(value))
        start = f"From the last observation ({last:.6g})"
    subject = "noise-free forecasts" if model.noise and model.noise.std > 0 else "forecasts"
    if run.undefined:
        return f"{start}, {run.reason}."
    if course.behaviour == "trend":
        return f"{start}, {subject} {_trend(model, run, course)}"
    opening = f"{subject} swing every {course.rhythm} at first"
    if run.kind == "undecided":
        opening = f"{opening}. The" if course.lasts else "the"
        return f"{start}, {opening} long run is undecided: {run.reason}."
    if run.kind == "diverges":
        opening = f"{opening}, but" if course.lasts and (leaves or 0) > course.steps else subject
        return f"{start}, {opening} {_divergence(model, run, leaves)}"
    ending = _chaos(run, course) if run.kind == "chaotic" else _settling(model, run, points)
    if run.kind == "fixed_point" and course.period:
        fading = ". Only slowly does that fade: they" if course.lasts else ", less and less, and"
        ending = f"swing every {course.rhythm}{fading} {ending}"
    flat = run.kind == "fixed_point" and not course.lasts
    if flat and plausible and not _is_unstable(run, points):
        ending += " Forecasts that end flat are a property of the model, not a fault."
    transform = model.transform
    assert run.network_tail is not None
    if transform and not transform.signed and not transform.has_inverse(run.network_tail).all():
        ending += " They leave the range that the transform can undo, and are taken to its edge."
    return f"{start}, {subject} {ending}"


def with_noise(outlook: Outlook, course: Course) -> str:
    """Return what to expect of the series itself."""
    low, high = outlook.lower, outlook.upper
    span, width = between(low, high), high - low

    def shown(value: float) -> str:  # the runs do not resolve less than this
        zero = low <= 0 < high and abs(value) < width / 100 < math.inf
        return "0" if zero else value_among(value, low, high)

    centre = f"a median of {shown(outlook.median)}"
    if outlook.mean is not None:
        skewed = abs(outlook.mean - outlook.median) > _SKEWED * width
        centre = f"about {shown(outlook.mean)}" + f" (median {shown(outlook.median)})" * skewed
    if outlook.first == outlook.last:
        return f"With noise, expect {centre} after {steps(outlook.last, 4)}, and {span} (95%)."
    ahead = f"at steps {outlook.first} to {outlook.last}"
    if outlook.in_step:
        return f"With noise, the swing still keeps its timing {ahead}, and stays {span} (95%)."
    blur = "swings go on but lose their timing: " if course.swings else ""
    return f"With noise, {blur}{ahead}, expect {centre}, and 95% of values {span}."


def evidence(run: LongRun) -> str:
    """Return a sentence that says over how many steps a verdict holds."""
    if run.kind == "undecided":
        return ""
    doubt = " Chaos can end later than that." if run.kind == "chaotic" else ""
    return f" This holds over the {run.steps:,} steps that were followed.{doubt}"


def chaos_horizon(run: LongRun) -> float | None:
    """Return the steps in which chaos magnifies an error a hundredfold."""
    return math.log(100) / run.lyapunov if run.kind == "chaotic" and run.lyapunov else None


def _chaos(run: LongRun, course: Course) -> str:
    assert run.minimum is not None and run.maximum is not None
    swing = f", swinging about every {steps(course.period)}" if course.period else ""
    words = (
        f"turn chaotic, {between(run.minimum, run.maximum)}{swing}. A small error grows a "
        f"hundredfold in about {steps(chaos_horizon(run) or math.inf)}."
    )
    if run.landing:
        words += f" That is so for any disturbance at all: without one, {run.landing}."
    return words


def _trend(model: Model, run: LongRun, course: Course) -> str:
    assert course.slope is not None and run.network_tail is not None
    slope = course.slope if run.drift is None else run.drift
    transform, level = model.transform, float(course.path[: round(course.period or 1)].mean())
    rate = roughly(abs(float(model.to_data(level + slope) - model.to_data(level))))
    if transform is not None and transform.power == 0:
        rate = f"{roughly(100 * abs(math.expm1(min(slope, 700))))}%"
    season = f" with a season of {course.rhythm}" if course.period else ""
    words = f"follow a {'rising' if slope > 0 else 'falling'} trend{season}."
    words += f" The trend is {rate} a step"
    if run.kind == "undecided":
        return f"{words} at first. Its end is undecided: {run.reason}."
    if run.kind != "diverges":
        assert run.minimum is not None and run.maximum is not None
        end = f"at {run.value:.6g}" if run.value is not None else between(run.minimum, run.maximum)
        when = f"after about {steps(run.transient)}" if run.transient else "in the end"
        if (run.transient or 0) > course.steps:
            end += ", but that is further ahead than the history can tell"
        return f"{words} at first, and fades: {when} they stay {end}."
    if run.drift is None:
        return f"{words} at first, and steepens without end."
    to_zero = transform is not None and not transform.signed and slope < 0
    words += " at first" * (transform is not None and transform.power != 0)
    return f"{words}, {'so they fall towards 0' if to_zero else 'and never ends'}."


def _is_unstable(run: LongRun, points: Points) -> bool:
    doubt = 0.0 if run.errors is None else 3 * float(run.errors[0])
    if run.landing or (run.kind != "quasi_periodic" and (run.lyapunov or 0) > NEUTRAL + doubt):
        return True
    if run.kind != "fixed_point" or run.network_tail is None:
        return False
    # The theory also sees growth that is slower than any exponential, or than the run.
    point = nearest_point(points, run.network_tail[-1])
    return point is not None and point.stable is False


def _settling(model: Model, run: LongRun, points: Points) -> str:
    at_rest, unstable = run.kind == "fixed_point", _is_unstable(run, points)
    # A marginal point that stands alone, as that of tanh(x), can still draw paths in.
    neutral = not (attracts(model, run) or unstable or (at_rest and points))
    end = f"{'settle at' if at_rest else 'approach'} {attractor_name(run)}"
    if at_rest and neutral:
        end = f"{'stay' if run.transient == 0 else 'level off'} at {run.value:.6g}"
    elif run.transient == 0:
        end = f"keep to {attractor_name(run)}"
    sentences = [end + (f", within about {steps(run.transient)}" if run.transient else "")]
    if run.kind == "quasi_periodic":
        sentences.append("It never repeats exactly")
    elif swings_within_its_cycle(run):
        sentences.append(f"It repeats exactly only every {run.period:,} steps")
    if unstable:
        sentences.append("It is unstable: the least disturbance can grow")
    elif neutral:
        sentences.append("Nothing pulls them back there: a shock changes them for good")
    return ". ".join(sentences) + "."


def _divergence(model: Model, run: LongRun, leaves: int | None) -> str:
    assert run.network_tail is not None
    words = f"diverge{_rate(run)}."
    if (transform := model.transform) is not None:
        scale = f"on the {transform.label} scale"
        words = f"diverge {scale}{_rate(run)}."
        if not transform.signed and (run.network_tail[-max(2, model.lags) :] < 0).all():
            words = f"fall towards 0: {scale} they diverge{_rate(run)}."
    if leaves is not None:
        words += f" They leave the history's range for good after {steps(leaves, 6)}."
    return words


def _rate(run: LongRun) -> str:
    if run.growth_factor is None:
        return f": {run.reason}"
    if run.growth_factor == 1:
        return ", in swings that grow like a power of time"
    if math.isinf(run.growth_factor):
        return " faster than exponentially"
    size = abs(run.growth_factor)
    digits = 4 + max(0, -math.floor(math.log10(abs(size - 1) or 1)) - 2)
    swing = " and changing sign" if run.growth_factor < 0 else ""
    return f", growing by a factor of {size:.{digits}g} a step{swing}"
