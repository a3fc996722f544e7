"""An analysis as titled sentences and tables. The terminal, Jupyter and the page all show these."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import mpmath

from ..analysis.advice import long_time
from ..analysis.basins import Basin
from ..analysis.blow_up import explodes
from ..analysis.changes import WIDEST_WINDOW, probe_steps
from ..analysis.gain import GainLimit, GainMargin
from ..analysis.result import Analysis
from ..analysis.supported import doing, ranked
from ..analysis.words import attractor_name, between, percent, roughly, sentence, steps
from ..core.display import text
from ..core.records import Table
from ..model.equation import describe
from ..simulation.attractors import attracts
from ..theory.noise.results import PassageTime

if TYPE_CHECKING:
    from ..simulation.passages.passage_time import MeasuredPassage

Block = str | Table

_MOST_ROWS = 20
_NEED_WEIGHTS = ("Fixed points", "Stationarity", "Distance to a bifurcation")
_EVENTS = {
    "hopf": "an oscillation is born or dies (Hopf)",
    "torus": "a frequency is gained or lost",
    "flip": "the period doubles or halves (flip)",
    "pitchfork": "it splits or merges (pitchfork)",
    "transcritical": "it crosses another fixed point (transcritical)",
    "fold": "it vanishes (fold)",
    "lock": "its period locks",
    "unlock": "its period unlocks",
    "rest": "forecasts settle instead",
    "oscillation": "forecasts cycle regularly instead",
    "chaos": "forecasts turn chaotic",
    "escape": "forecasts diverge",
}
_STATES = {
    "stationary": "the process is stationary: it forgets its start, and keeps one distribution",
    "non_stationary": "the process is not stationary: it keeps no one distribution",
    "undecided": "no theorem here decides whether it is stationary, and keeps one distribution",
}
_FATES = {"returns": "come back", "escapes": "run away", "no drift": "stay out there"}
_SUGGESTIONS = {
    "stationary": " That suggests that it is stationary, without proof.",
    "non_stationary": " That suggests that it is not stationary, without proof.",
    "undecided": "",
}
# The theory's reasons use these.
_SYMBOLS = {
    "g": "g is the model",
    "H": "H is the model far from the data, where its biases no longer count",
    "z": "z shifts a series one step back, so that 1 - z takes differences",
}


class Section(NamedTuple):
    """A title, and paragraphs and tables under it."""

    title: str
    blocks: list[Block]


def sections(analysis: Analysis) -> list[Section]:
    """Return the report's sections, without those that have nothing to say."""
    parts = {
        "What the data support": _support,
        "Chaos": _chaos,
        "Fixed points": _fixed_points,
        "Attractors": _attractors,
        "Stationarity": _stationarity,
        "Distance to a bifurcation": _bifurcations,
        "With noise": _noise,
        "What needs more than values": _beyond_values,
        "Model": _model,
    }
    if analysis.model.body.black_boxes:
        parts = {title: write for title, write in parts.items() if title not in _NEED_WEIGHTS}
    written = (Section(title, list(write(analysis))) for title, write in parts.items())
    return [section for section in written if section.blocks]


def _why_not(analysis: Analysis, *parts: str) -> Iterator[str]:
    return (sentence(reason) for part, reason in analysis.undecided if part in parts)


def _support(analysis: Analysis) -> Iterator[Block]:
    yield from _why_not(analysis, "support")
    if (support := analysis.fit_support) is None:
        return
    yield (
        f"The data leave the weights and the form of the fit open. {support.fits} of the fits that "
        "they allow were followed without noise. The sections below are about the central fit."
    )
    rows = tuple((percent(part), doing(support, name)) for name, part in ranked(support) if part)
    yield Table(("share", "their forecasts"), rows)
    if support.exponent is not None:
        low, high = (roughly(end) for end in support.exponent)
        span = low if low == high else f"from {low} to {high}"
        yield (
            f"For 90% of them, the largest Lyapunov exponent is {span}. That is the "
            "rate at which a small error grows in a step; chaos needs it above 0."
        )


def _chaos(analysis: Analysis) -> Iterator[Block]:
    run = analysis.long_run
    if analysis.horizon is None or run.exponents is None or run.errors is None:
        return
    dimension = (
        ""
        if run.dimension is None
        else f" The chaos has {run.dimension:.2f} dimensions (Kaplan-Yorke)."
    )
    yield (
        "A small error grows by a factor of exp(exponent) a step, for the largest exponent below. "
        f"The horizon of predictability is about {steps(analysis.horizon)}.{dimension}"
    )
    rows = [(f"{e:.3g}", f"{s:.1g}") for e, s in zip(run.exponents, run.errors, strict=True)]
    yield Table(("Lyapunov exponent per step", "standard error"), tuple(rows))


def _fixed_points(analysis: Analysis) -> Iterator[Block]:
    points = analysis.fixed_points
    if analysis.within:
        yield f"They were sought only {between(*analysis.within)}."
    if not points:
        # The theory's remedy is for its own callers: the report is complete without it.
        reasons = [why.partition("; analyse the")[0] for why in _why_not(analysis, "fixed_points")]
        none = f"There is no level{' there' * bool(analysis.within)} at which forecasts could stay"
        yield from map(sentence, reasons or [none])
        return
    yield (
        "At these levels forecasts can stay. Near one, a disturbance is multiplied by up to its "
        "largest multiplier each step: it halves in the half-life, and swings with the period."
    )
    rows = [
        (
            p.value,
            p.stability,
            "" if p.leading_multiplier is None else f"{abs(p.leading_multiplier):.5g}",
            "" if p.half_life is None else steps(p.half_life, 3),
            "" if p.period is None else steps(p.period, 3),
        )
        for p in points[:_MOST_ROWS]
    ]
    yield Table(("value", "stability", "multiplier", "half-life", "period"), tuple(rows))
    if len(points) > _MOST_ROWS:
        yield f"These are the lowest {_MOST_ROWS} of {len(points)}; the JSON lists them all."


def _attractors(analysis: Analysis) -> Iterator[Block]:
    yield from _why_not(analysis, "attractors", "orbits")
    if not analysis.attractors:
        return
    starts, shown = (
        f"{analysis.starts} start{'s' * (analysis.starts != 1)} {between(*analysis.start_range)}",
        analysis.attractors,
    )
    if len(shown) > 2 and all(
        basin.long_run.minimum is not None and not attracts(analysis.model, basin.long_run)
        for basin in shown
    ):
        yield f"There is none: from {starts}, where a path ends depends on where it began."
        return
    if analysis.starts:
        yield f"An attractor is where noise-free forecasts end. From {starts}:"
    if len(shown) > _MOST_ROWS:
        shown = tuple(b for rank, b in enumerate(shown) if rank < _MOST_ROWS or b.from_history)
        yield f"These are {len(shown)} of {len(analysis.attractors)} ends; the JSON lists them all."
    rows = [
        (
            number,
            f"{basin.share:.0%}" if analysis.starts else "",
            _end(analysis, basin) + (" (from the history)" if basin.from_history else ""),
        )
        for number, basin in enumerate(shown, start=1)
    ]
    yield Table(("no.", "share", "the path ends in"), tuple(rows))
    compared = [
        (number, pair.quantity, pair.predicted, pair.simulated)
        for number, basin in enumerate(shown, start=1)
        for pair in basin.comparison
    ]
    if compared:
        yield Table(("no.", "quantity", "predicted", "simulated"), tuple(compared))
    yield from map(sentence, dict.fromkeys(b.remark for b in shown if b.remark and b.orbit is None))


def _end(analysis: Analysis, basin: Basin) -> str:
    run = basin.long_run
    trend = analysis.course.behaviour == "trend" if basin.from_history else not explodes(run)
    return "a trend" if run.kind == "diverges" and trend else attractor_name(run)


def _stationarity(analysis: Analysis) -> Iterator[Block]:
    yield from _why_not(analysis, "stationarity", "drift")
    if (found := analysis.stationarity) is None:
        return
    noise = "Gaussian noise" if analysis.model.noise is None else "its noise"
    words = f"With {noise}, {_STATES[found.verdict]}."
    if found.verdict != "undecided":  # why a proof failed is for sg.stationarity to say
        used = [m for name, m in _SYMBOLS.items() if re.search(rf"\b{name}\b", found.reason)]
        words += f" {sentence(found.reason)}" + (f" Here {'; '.join(used)}." if used else "")
    yield words
    if (drift := analysis.drift) is not None:
        yield (
            f"In simulation, noisy paths from far above {_FATES[drift.above.fate]}, and those from "
            f"far below {_FATES[drift.below.fate]}.{_SUGGESTIONS[drift.suggests]}"
        )


def _bifurcations(analysis: Analysis) -> Iterator[Block]:
    if (margin := analysis.bifurcations) is None:
        yield from _why_not(analysis, "bifurcations")
        return
    scaled = "the first layer's inputs" if analysis.model.is_stack else "the filters' inputs"
    if margin.pivot is None:
        yield f"For {margin.subject}, as {margin.parameter} (now {margin.gain:.6g}) changes:"
    else:
        yield (
            f"The gain (now {margin.gain:.6g}) scales {scaled} about {margin.pivot:.6g}. "
            f"As it changes, for {margin.subject}:"
        )
    rows = (_side("lower", margin.below, margin), _side("higher", margin.above, margin))
    yield Table((margin.parameter, "at", "change", "what happens"), rows)
    if margin.simulated:
        yield (
            f"This is simulated from the history, in runs of {2 * probe_steps(analysis.model):,} "
            f"steps. A change counts if it prevails over the next {WIDEST_WINDOW:.0%}."
        )
    period, birth = analysis.long_run.period, margin.below if margin.gain > 0 else margin.above
    if margin.subject == "the cycle" and period in (3, 4) and birth and birth.event == "hopf":
        yield (
            f"It is born at the strong 1:{period} resonance, where the generic amplitude law does "
            "not hold; the values above are those of the locked cycle."
        )


def _side(name: str, limit: GainLimit | None, margin: GainMargin) -> tuple[str, ...]:
    if limit is None:
        return name, "", "", "nothing"
    step = limit.gain - margin.gain
    digits = 2 if margin.simulated else 3
    change = f"{roughly(100 * step / abs(margin.gain), digits)}%" if margin.gain else ""
    event = "nothing up to here, where the search ended" if limit.event is None else limit.event
    return name, f"{limit.gain:.{digits + 1}g}", change, _EVENTS.get(event, event)


def _noise(analysis: Analysis) -> Iterator[Block]:
    yield from _why_not(analysis, "outlook", "blow_up", "coherence")
    if (phase := analysis.coherence) is not None:
        if not phase.locked:  # the notes explain a locked one
            yield (
                "By the theory of weak noise, the cycle forgets its phase in about "
                f"{steps(phase.coherence_time)}, its coherence time."
            )
        yield from map(sentence, phase.notes)
    yield from _passage(analysis, "switch", analysis.switch, analysis.simulated_switch)
    yield from _passage(analysis, "escape", analysis.escape, analysis.simulated_escape)
    if (risk := analysis.blow_up) and risk.share_of_runs is not None:
        yield (
            f"Of {risk.runs:,} noisy runs from the history, {percent(risk.share_of_runs)} blew up "
            f"within {risk.steps:,} steps."
        )


def _passage(
    analysis: Analysis, part: str, theory: PassageTime | None, seen: "MeasuredPassage | None"
) -> Iterator[str]:
    if analysis.model.body.black_boxes:
        return
    if (either := theory or seen) is None:
        yield from _why_not(analysis, f"simulated_{part}")
        return
    event = "blow up" if part == "escape" else f"switch to {either.target}"
    if theory is not None:
        time = "never" if mpmath.isinf(theory.steps) else long_time(theory.steps, 3)
        yield f"Predicted time to {event}: {time}."
    if seen is not None:
        time = f"at least {steps(seen.at_least)}"
        if seen.steps is not None:
            time = "never" if mpmath.isinf(seen.steps) else steps(seen.steps, 3)
            time += f" (standard error {roughly(seen.error, 1)})" if seen.error else ""
        yield f"Simulated time to {event}: {time}."


def _beyond_values(analysis: Analysis) -> Iterator[Block]:
    if analysis.model.body.black_boxes:
        yield (
            "The model is known only by its values, so all of the above is simulated, with slopes "
            "by differences. A list of all fixed points, a proof of stationarity, exact orbits, "
            "the distance to a bifurcation and the effects of weak noise need its formula or "
            "weights."
        )


def _model(analysis: Analysis) -> Iterator[Block]:
    yield describe(analysis.model) + "."
    if analysis.model.formula is not None:
        yield "Here x1 is the last value, x2 the one before, and so on."
    yield from (f"{topic.capitalize()}: {text(words)}" for topic, words in analysis.model.notes)
