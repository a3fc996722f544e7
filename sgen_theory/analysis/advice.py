"""The risks that a forecaster must hear of first, their remedies, and the limit of trust."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import mpmath

from ..simulation.attractors import attracts
from .pattern import FEWEST_VALUES, is_series, past_levels
from .plausibility import Concern
from .supported import best_supported
from .words import attractor_name, between, percent, roughly, sentence, steps, value_among

if TYPE_CHECKING:
    from .result import Analysis

# Another attractor is worth a warning from this share of the starts.
COMMON = 0.1
# The share of the plausible fits that blow up from which a 95% interval is theirs in the end.
_RISKY = 0.05
_LIMITS = {
    "negative": "forecasts turn negative",
    "level": "forecasts are far outside the history",
    "swing": "forecasts swing far outside the history",
    "swing_dies": "forecasts have lost the history's swing",
    "period": "forecasts are out of step with the history's swing",
}


def risks(analysis: "Analysis") -> Iterator[Concern]:
    """Yield the ways to blow up, and to end somewhere else."""
    model = analysis.model
    if analysis.course.behaviour == "explodes":
        words = "Forecasts blow up: they grow without bound, even without noise."
        yield Concern("blow_up", words, _against_blowing_up(analysis))
    elif (risk := analysis.blow_up) is not None:
        span, how = between(*analysis.start_range), "a large enough shock starts endless growth"
        if share := risk.share_of_starts:
            how = f"{percent(share)} of {analysis.starts} other starts {span} diverge"
        elif risk.far_start is not None:
            start = value_among(risk.far_start, *analysis.start_range)
            how = f"forecasts diverge from a start as far out as {start}"
        words = f"The model can blow up: {how}.{_escape(analysis)}"
        yield Concern("blow_up", words, _against_blowing_up(analysis))
    elif (fits := analysis.fit_support) and (share := fits.behaviours["explodes"]) >= _RISKY:
        words = f"The data do not rule out blowing up: {percent(share)} of the plausible fits do."
        yield Concern("blow_up", words, "Use the median, not the mean, of forecasts far ahead.")
    elif analysis.outlook and analysis.outlook.refusal:
        cause, _, remedy = analysis.outlook.refusal.rpartition("; ")
        words = f"Beyond {steps(len(analysis.outlook.forecast.path), 4)}, {cause or remedy}."
        yield Concern("refusal", words, sentence(remedy))
    others = [b for b in analysis.attractors if not b.from_history and b.share >= COMMON]
    if lost := sum(b.share for b in others if b.long_run.undefined):
        words = f"{percent(lost)} of {analysis.starts} other starts leave the formula's domain."
        yield Concern("domain", words, "Keep the history where the formula is defined.")
    rival = next((b for b in others if attracts(model, b.long_run)), None)
    if rival is not None and attracts(model, analysis.long_run):
        words = (
            f"The long run depends on the start: {percent(rival.share)} of {analysis.starts} "
            f"other starts end in {attractor_name(rival.long_run)}."
        )
        times = (part.steps for part in (analysis.switch, analysis.simulated_switch) if part)
        if (time := next(filter(None, times), None)) and not mpmath.isinf(time):
            words += f" Noise switches to it after about {long_time(time)}."
        advice = "Forecast again after each new observation: a shock can change the long run."
        yield Concern("start", words, advice)


def hints(analysis: "Analysis") -> Iterator[Concern]:
    """Yield advice that needs no warning: what would let the report say more."""
    model = analysis.model
    if analysis.course.behaviour == "undecided" and not analysis.long_run.undefined:
        more = "Raise budget, or judge" if "raise budget" in analysis.verdict else "Judge"
        yield Concern("undecided", None, f"{more} the steps that you need with sg.forecast.")
    if analysis.fit_support and best_supported(analysis.fit_support) is None:
        advice = "Rely on the intervals of sg.forecast, which allow for all the plausible fits."
        yield Concern("support", None, advice)
    # A hand-built model with a start of a few values is not a forecaster of any series.
    trained = model.history is not None and len(model.history) >= FEWEST_VALUES
    if model.history is None or model.formula is not None or not (trained or model.notes):
        return
    if not is_series(model):
        advice = "Give the whole series as history=, to judge the forecasts against it."
        yield Concern("history", None, advice)
    if model.noise is None and past_levels(model) is not None:  # a constant has no errors
        advice = 'For intervals, import the model with noise="residuals", or give it a noise.'
        yield Concern("noise", None, advice)


def trust(analysis: "Analysis") -> tuple[int | None, str]:
    """Return the steps for which single forecasts are of use, if they have a limit, and why."""
    outlook, course = analysis.outlook, analysis.course
    if course.behaviour == "explodes" and analysis.leaves_range_after is None:
        return 0, "Do not trust them beyond the first steps: every error grows with them."
    limits = [(c.step - 1, _LIMITS[c.topic]) for c in analysis.concerns if c.step is not None]
    if course.behaviour == "explodes" and analysis.leaves_range_after is not None:
        limits.append((analysis.leaves_range_after - 1, "forecasts have left the history's range"))
    if analysis.horizon is not None:
        chaos = "an error of 1% of the range has grown to all of it"
        limits.append((round(analysis.horizon), chaos))
    useful = None if outlook is None else outlook.useful_steps
    if useful is not None and course.behaviour != "trend":
        noise = "forecasts tell little: their 95% interval spans most of the series' range"
        limits.append((useful, noise))
    elif useful and not limits:  # the trend itself may well be of use for longer
        return useful, (
            f"After {steps(useful, 9)}, forecasts tell only the trend: their 95% interval spans "
            "the scatter about it."
        )
    if limits:
        count, reason = min(limits)
        if count == 0:
            return 0, f"From the first step, {reason}."
        return count, f"Trust single forecasts for {steps(count, 9)} at most. After that, {reason}."
    if outlook is not None:
        return None, (
            f"Over the {steps(len(outlook.forecast.path), 4)} that were tried, trust forecasts as "
            "far as their interval says, provided that the process does not change."
        )
    if analysis.model.noise is not None and analysis.model.noise.std > 0:
        return None, "How far to trust forecasts is not known: the noisy runs gave no result."
    return None, "The model has no noise, so it cannot say how far ahead its forecasts hold."


def long_time(count: float, digits: int = 2) -> str:
    """Return a number of steps, which may lie past the range of float64."""
    return steps(float(count), digits) if count < 1e300 else f"{mpmath.nstr(count, digits)} steps"


def _escape(analysis: "Analysis") -> str:
    """Return the time that noise takes to blow the model up, by the best method that gave one."""
    risk, theory, seen = analysis.blow_up, analysis.escape, analysis.simulated_escape
    if risk is None or not risk.runs or not risk.steps:
        return ""
    predicted, measured = theory and theory.steps, seen and seen.steps
    if predicted == mpmath.inf or measured == mpmath.inf:
        return " Its own noise is bounded, and too weak to cause that."
    if predicted:
        beside = f" (simulated: {roughly(measured)})" if measured else ""
        return f" Its noise causes that after about {long_time(predicted)} on average{beside}."
    if time := measured or risk.mean_steps:
        return f" In simulation, its noise causes that after about {long_time(time)} on average."
    if seen is not None:
        return f" In simulation, its noise needs at least {long_time(seen.at_least)} to cause that."
    return f" None of {risk.runs:,} noisy runs did so within {steps(risk.steps, 4)}."


def _against_blowing_up(analysis: "Analysis") -> str:
    if analysis.model.body.black_boxes:
        return "Clip the output of predict to a range around the data, so that it cannot blow up."
    call = "sg.stabilize(model)" if is_series(analysis.model) else "sg.stabilize(model, series)"
    return f"{call} bounds the model, and leaves it unchanged on the range of the series."
