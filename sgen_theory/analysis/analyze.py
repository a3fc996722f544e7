"""The whole long-run analysis of one network."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import FloatArray, generator, whole_number
from ..core.budget import OutOfTime
from ..model.network import Model, runnable_model
from ..simulation.attractors import Attractor, attractors, attracts
from ..simulation.drift import simulated_drift
from ..simulation.engine import starting_window
from ..simulation.engine.free_run import run_from
from ..simulation.long_run import LongRun, long_run
from ..simulation.outcomes.classifier import step_limit
from ..simulation.paths import iterate
from ..theory.fixed_points import FixedPoint, checked_range, fixed_points
from ..theory.noise.results import PassageTime
from ..theory.stationarity.verdict import stationarity
from .advice import COMMON, hints, risks, trust
from .basins import Basin, basins, default_starts, points_for, refined, spread_starts, start_range
from .blow_up import blow_up
from .course import course
from .effort import Effort
from .gain import gain_margin
from .outlook import outlook
from .plausibility import implausible
from .result import Analysis
from .support import fit_support
from .supported import about_one_fit, supported
from .verdict import chaos_horizon, evidence, with_noise, without_noise

# The theory of noise takes a third of a second to import, and most reports need none of it.
if TYPE_CHECKING:
    from ..simulation.passages.passage_time import MeasuredPassage

MAX_STARTS = 10_000
# A fit is one of many that the data allow, so its rare events deserve less time.
_PASSAGE_SECONDS, _FIT_PASSAGE_SECONDS = 0.5, 0.1
_LONGEST_EXIT = 2**20
# So many ranges away, a swinging path has next to no chance of landing in the range again.
_GONE = 1e9
# The shares of a budget for the steps of the history's path, and of another start's. Judging them
# takes about as long again.
_PATH_SHARE, _START_SHARE = 0.3, 0.05
_FEW_STEPS = 16


def analyze(
    model: Model,
    history: Any = None,
    *,
    starts: int | None = None,
    seed: int = 0,
    within: Any = None,
    budget: float | None = None,
    progress: bool | None = None,
) -> Analysis:
    """Say what a model's forecasts do, whether that is plausible, and how far to trust them.

    The simulation finds the long run from the history and from other starts. The theory gives the
    fixed points, the stationarity verdict and the nearest bifurcations, and refines the cycles. A
    part that cannot be decided is named in ``.undecided`` and does not block the rest.

    Args:
        model: Any model. Its own noise is used, if it has one.
        history: Replaces the model's own. The whole series lets forecasts be judged against it.
        starts: How many other histories to try; by default up to 32.
        seed: Fixes those starts, and that of a model without a history.
        within: ``(low, high)`` in the data's units: where to seek fixed points and start paths.
        budget: A time in seconds, which limits the path's length and each part. The verdict then
            says over how many steps it holds. By default a large model or a black box gets 8 s or
            more, and a small one no limit.
        progress: Whether to show a bar: by default after 2 s, in a terminal or Jupyter.

    Examples:
        >>> import sgen_theory as sg
        >>> found = analyze(sg.perceptron([1.5], activation="relu"), history=[1])
        >>> found.verdict
        'From the last observation (1), forecasts diverge, growing by a factor of 1.5 a step.'
        >>> "sg.stabilize" in found.advice[0]
        True
    """
    model = runnable_model(model)
    seed = whole_number(seed, "seed", 0)
    starts = None if starts is None else whole_number(starts, "starts", 2, MAX_STARTS)
    if history is not None:
        model = model.replace(history=history)
    given = None if within is None else checked_range(model, within)
    effort = Effort(model, budget, progress)
    with effort.running():
        return _analysis(model, effort, starts, seed, within, given)


def _analysis(
    model: Model,
    effort: Effort,
    starts: int | None,
    seed: int,
    within: Any,
    given: tuple[float, float] | None,
) -> Analysis:
    attempt, seconds = effort.attempt, effort.budget
    noisy = model.noise is not None and model.noise.std > 0
    run = _own_run(model, effort, seed)
    ahead = course(model, run, seed)
    exploding = ahead.behaviour == "explodes"
    leaves = None
    if run.kind == "diverges":
        leaves = attempt("leaves_range_after", _steps_to_leave, model, run)
    support = attempt("support", fit_support, model) if model.uncertainty else None
    points = attempt("fixed_points", fixed_points, model, within=within) or ()
    theory = attempt("stationarity", stationarity, model)
    span = given or start_range(model, run, points)
    histories, reached = _other_starts(model, effort, run, span, starts, seed)
    found = basins(model, run, points, reached, given)
    risk = None if exploding else attempt("blow_up", blow_up, model, found, theory, span, seed)
    expected = escape = simulated_escape = None
    quiet = (leaves or 1) - 1 if exploding else risk.quiet_steps if risk else None
    if noisy and quiet != 0:
        expected = attempt("outlook", outlook, model, run, ahead, quiet, seed)
    if risk is not None and noisy and attracts(model, run):
        escape, simulated_escape = _passage(model, effort, "escape", run, "infinity", seed)
    found = attempt("orbits", refined, model, found) or found
    own = next((b for b in found if b.from_history), Basin(run.kind, 0.0, True, run))
    drift = coherence = switch = simulated_switch = None
    if theory is not None and theory.verdict == "undecided":
        drift = attempt("drift", simulated_drift, model, seed=seed)
    margin = attempt("bifurcations", gain_margin, model, own, seed)
    if noisy and own.orbit is not None:
        from ..theory.noise.diffusion import phase_diffusion

        coherence = attempt("coherence", phase_diffusion, model, model.noise, orbit=own.orbit)
    least = COMMON if model.uncertainty else 0  # a fit's rare attractors lie outside its data
    others = (b.long_run for b in found if b is not own and b.share >= least)
    rival = next((other for other in others if attracts(model, other)), None)
    if noisy and rival is not None and attracts(model, run):
        switch, simulated_switch = _passage(model, effort, "switch", run, rival.tail, seed)
    low, high = model.to_data(np.array(span)).tolist()
    if math.isinf(high):  # past the edge of a transform's domain
        high = float(histories.max(initial=low))
    facts = Analysis(
        verdict="",
        long_run=run,
        fixed_points=points,
        attractors=found,
        starts=sum(len(one.starts) for one in reached),
        start_range=(low, high),
        stationarity=theory,
        drift=drift,
        bifurcations=margin,
        horizon=chaos_horizon(run),
        leaves_range_after=leaves,
        coherence=coherence,
        switch=switch,
        simulated_switch=simulated_switch,
        undecided=tuple(effort.undecided),
        budget=seconds,
        fit_support=support,
        course=ahead,
        outlook=expected,
        blow_up=risk,
        escape=escape,
        simulated_escape=simulated_escape,
        model=model,
        seed=seed,
        within=given and (low, high),
    )
    return _in_words(facts, points_for(run, points, given))


def _in_words(facts: Analysis, points: tuple[FixedPoint, ...]) -> Analysis:
    """Add the verdict, the concerns and the limit of trust to what was found."""
    model, run, ahead = facts.model, facts.long_run, facts.course
    faults = tuple(implausible(model, run, ahead, facts.outlook))
    support = facts.fit_support
    reminder = about_one_fit(support, run, ahead) if support else None
    plausible = not reminder and all(fault.topic.endswith("_interval") for fault in faults)
    words = without_noise(model, run, ahead, points, facts.leaves_range_after, plausible)
    words += evidence(run) if facts.budget else ""
    expected = with_noise(facts.outlook, ahead) if facts.outlook else None
    parts = [words, expected]
    if support is not None:  # one fit is not the truth about the data
        parts = [supported(support, ahead), expected, reminder, words]
    found = facts.replace(verdict=" ".join(filter(None, parts)))
    found = found.replace(concerns=(*risks(found), *faults, *hints(found)))
    trusted_steps, reason = trust(found)
    return found.replace(trusted_steps=trusted_steps, trust=reason)


def _own_run(model: Model, effort: Effort, seed: int) -> LongRun:
    limit = step_limit(model, None, effort.budget and _PATH_SHARE * effort.budget)
    try:
        run = effort.within_share("long_run", lambda: long_run(model, seed=seed, max_steps=limit))
    except OutOfTime:
        path = run_from(model, starting_window(model, None, seed), _FEW_STEPS)
        path = path[: max(int(np.append(np.isfinite(path), False).argmin()), 1)]
        reason = f"judging the path {effort.unfinished}"
        return LongRun("undecided", reason, tail=model.to_data(path), network_tail=path)
    # An analysis has no max_steps, and more time lengthens the path only up to the default.
    remedy = "; raise budget" if limit < step_limit(model, None, math.inf) else ""
    return run.replace(reason=run.reason.replace("; raise max_steps", remedy))


def _other_starts(
    model: Model,
    effort: Effort,
    run: LongRun,
    span: tuple[float, float],
    starts: int | None,
    seed: int,
) -> tuple[FloatArray, tuple[Attractor, ...]]:
    """Return histories spread over a range, and where they lead."""
    count = starts or effort.attempt("attractors", default_starts, model, run) or 0
    histories = spread_starts(model, span, count, seed)
    if effort.budget:  # the time may end before they do, so any first few must be a fair sample
        histories = generator(seed).permutation(histories)
    if not len(histories):
        return histories, ()
    limit = step_limit(model, None, effort.budget and _START_SHARE * effort.budget)
    options = {"known": (run,), "max_steps": limit}
    reached = effort.attempt("attractors", attractors, model, histories, seed, **options)
    return histories, reached or ()


def _passage(
    model: Model, effort: Effort, part: str, run: LongRun, target: Any, seed: int
) -> tuple[PassageTime | None, "MeasuredPassage | None"]:
    """Return the time in which noise takes the history's attractor to a target, both ways."""
    from ..simulation.passages.passage_time import simulate_passage_time
    from ..theory.noise.passage import passage_time

    ends = {"noise": model.noise, "start": run.tail, "target": target}
    seconds = _FIT_PASSAGE_SECONDS if model.uncertainty else _PASSAGE_SECONDS
    short = {"rtol": 0.1, "budget": seconds, "seed": seed, "progress": False}
    return (
        effort.attempt(part, passage_time, model, **ends),
        effort.attempt(f"simulated_{part}", simulate_passage_time, model, **ends, **short),
    )


def _steps_to_leave(model: Model, run: LongRun) -> int | None:
    if model.history is None or (low := np.nanmin(model.history)) == np.nanmax(model.history):
        return None
    high, done, last = np.nanmax(model.history), 0, 0
    steps, chunk = min(run.steps + 1, _LONGEST_EXIT), max(1024, 4 * model.lags)
    for part in iterate(model, steps, chunk=chunk, on_divergence="keep"):
        if (inside := np.flatnonzero((part >= low) & (part <= high))).size:
            last = done + int(inside[-1]) + 1
        elif not np.abs(part - low).max() < _GONE * (high - low):
            return last + 1
        done += len(part)
    return last + 1 if last < 0.9 * done else None
