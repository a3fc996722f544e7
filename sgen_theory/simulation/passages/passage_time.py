"""The mean time in which noise carries a network to another attractor or a level, by simulation."""

import math
from dataclasses import field
from typing import Any, NamedTuple

from ...core.arrays import FloatArray, Seed, one_of, real_number, seed_sequence, whole_number
from ...core.errors import SgenError, brief
from ...core.records import Plottable
from ...model.network import Model, checked_model
from ...model.noise import Noise, checked_noise
from ...model.unit_root import refuse_unit_root
from ..engine.workers import Workers, is_client, progress_bar, worker_count
from .basins import Basins
from .choice import Attractors
from .confinement import confining_interval
from .direct import FEWEST_TRIALS, Trials, direct, trials_for, unseen_stays
from .effort import Effort, Estimate
from .ends import End
from .escapes import MOST_ESCAPES, draw_escapes
from .events import define_event
from .level_routes import LevelRoutes
from .levels import over_level, to_infinity
from .routes import Routes
from .updates import Parallel, Sequential
from .walk import Course, Unsplittable

MAX_PASSAGE_LAGS = 20_000
SMALLEST_RTOL = 1e-3
# In nominal seconds: the first look, and the work below which splitting is not worth a pilot.
PROBE_SECONDS, CHEAP_SECONDS = 0.1, 3.0
# Where splitting has failed, the time given to see whether waiting does any better.
LAST_RESORT_SECONDS = 3.0


class MeasuredPassage(Plottable):
    """A mean first passage time in ``steps``, with one standard ``error``.

    ``steps`` is infinite where escape is impossible, and ``None`` where too few passages were seen
    for an estimate, or where rare stays at another attractor could not be weighed; ``at_least`` is
    a 95% lower bound in every case. ``censored`` is the share of trials that were stopped before
    they passed. ``method`` is ``"direct"``, ``"splitting"`` or ``"confinement"``, and ``trials``
    counts its trials or replicas. ``definition`` says what was measured, and ``note`` anything else
    that qualifies the number. ``times`` holds the direct trials' times, infinite where censored.
    ``escapes``, if asked for, has a row for each of some passages: the series up to the event, in
    the data's units. ``event`` names what ends a passage, and ``start`` and ``target`` describe its
    two ends.
    """

    steps: float | None
    error: float | None
    censored: float
    method: str
    at_least: float
    trials: int
    event: str
    definition: str
    start: str
    target: str
    note: str | None = None
    times: FloatArray | None = field(default=None, repr=False)
    escapes: FloatArray | None = field(default=None, repr=False)


def simulate_passage_time(
    model: Model,
    noise: Noise,
    event: str = "switch",
    start: Any = None,
    target: Any = None,
    rtol: float = 0.05,
    seed: Seed = None,
    *,
    level: float | None = None,
    escapes: int = 0,
    method: str = "auto",
    max_steps: int | None = None,
    budget: float = 100,
    update: str = "sequential",
    workers: Workers = None,
    client: Any = None,
    progress: bool | None = None,
) -> MeasuredPassage:
    """Measure the mean first passage time between two attractors (Priel & Kanter, section 5).

    The passage runs from the attractor that the history ``start`` leads to, to that of ``target``;
    by default, from the one with the earliest onset to its rival. ``"switch"`` is reaching the
    target's noise-free amplitude, and ``"separatrix"`` is crossing the boundary between the two, in
    terms of amplitudes where those describe it. ``"basin"`` is entering the target's true basin.

    With ``level``, the event is the first value beyond it, in the data's units, and the start is
    by default the attractor of the model's history. ``target="infinity"`` is blowing up, which is
    also the default if there is no second attractor. ``escapes`` asks for so many sample passages.

    The work goes on until the standard error is ``rtol`` of the mean. The mean includes the time
    spent at other attractors on the way, however rare a visit is.

    Args:
        model: The network or map.
        noise: The noise that is added at every step, on the network's scale.
        event: ``"switch"``, ``"separatrix"`` or ``"basin"``.
        start: A history that leads to the first attractor.
        target: A history that leads to the second one, or ``"infinity"``.
        rtol: The standard error that is aimed at, as a share of the mean.
        seed: Fixes the result, for any ``workers`` or ``client``.
        level: The value to pass, in place of a target.
        escapes: How many sample passages to keep.
        method: ``"direct"``, ``"splitting"``, or ``"auto"`` for the cheaper one that holds.
        max_steps: The cap on each direct trial.
        budget: The cap on the work, in nominal CPU seconds that are counted from the steps taken.
        update: ``"sequential"``, or ``"parallel"`` for eq. 34.
        workers: The number of threads; by default, one for each core.
        client: A Dask client to do the work instead.
        progress: Whether to show a progress bar; by default, only to an interactive user.

    Examples:
        >>> import sgen_theory as sg
        >>> model, noise = sg.perceptron([2]), sg.Gaussian(0.3)
        >>> found = simulate_passage_time(model, noise, "separatrix", seed=0)
        >>> found.definition, abs(found.steps - 155.09) < 3 * found.error
        ('x <= 0', True)
    """
    model, noise = checked_model(model), checked_noise(noise)
    whole_number(model.lags, "the number of lags of a simulated passage", maximum=MAX_PASSAGE_LAGS)
    refuse_unit_root(model, "attractor from which a passage could start")
    one_of(event, "event", ("switch", "separatrix", "basin"))
    one_of(method, "method", ("auto", "direct", "splitting"))
    one_of(update, "update", ("sequential", "parallel"))
    rtol, budget = real_number(rtol, "rtol", above=0), real_number(budget, "budget", above=0)
    root = seed_sequence(seed)
    if client is not None and not is_client(client):
        raise SgenError(f"client must be a distributed.Client, not {brief(client)}")
    workers = workers if client is None else client
    worker_count(workers)
    if not SMALLEST_RTOL <= rtol <= 1:
        raise SgenError(f"rtol must be from {SMALLEST_RTOL} to 1, not {rtol:g}")
    cap = math.inf if max_steps is None else whole_number(max_steps, "max_steps", maximum=2**53)
    if max_steps is not None and method == "splitting":
        raise SgenError("max_steps caps direct trials, and splitting has none; use budget instead")

    escapes = whole_number(escapes, "escapes", 0, MOST_ESCAPES)
    level = None if level is None else real_number(level, "level")
    if level is not None and (target is not None or event != "switch"):
        raise SgenError("a level is the event and the target in itself; leave those two out")
    infinite = isinstance(target, str | float) and target in ("infinity", math.inf)
    alone = infinite or level is not None
    if update == "parallel" and (alone or escapes):
        raise SgenError('levels, infinity and escapes are for one series; use update="sequential"')

    rule = Sequential(model) if update == "sequential" else Parallel(model)
    ends = Attractors(rule, start, None if infinite else target, alone)
    kind, course = _course(ends, event, level, noise)
    drawn = None
    if obstacle := _obstacle(course):
        found, used, notes = Estimate(math.inf, 0.0, math.inf, 0, 1.0), "confinement", [obstacle]
    else:
        with progress_bar(100, progress, "passage time", "%") as bar:
            effort = Effort(budget, root, workers, bar)
            found, used, holding, said = _measure(course, kind, ends, effort, rtol, cap, method)
            if escapes:
                drawn = draw_escapes(course, escapes, effort)
            bar.update(100 - bar.n)
        notes = [*said, *_caveats(found, rtol, cap)]
        if holding and found.steps is not None:
            places = " or ".join(end.describe(rule) for end in holding)
            notes.append(
                f"passages took {found.steps:.3g} +- {found.error:.2g} steps, but a rare and long "
                f"stay at {places} may make the mean much longer"
            )
            found = found._replace(steps=None, error=None)
    edge = "infinity" if level is None else f"the level {level:.12g}"
    return MeasuredPassage(
        **found._asdict(),
        method=used,
        event=event if level is None else "level",
        definition=course.event.definition,
        start=ends.start.describe(rule),
        target=ends.target.describe(rule) if ends.target else edge,
        note="; ".join(notes) or None,
        escapes=drawn,
    )


def _course(ends: Attractors, event: str, level: float | None, noise: Noise) -> tuple[str, Course]:
    """Return the kind of event that is measured in fact, and the passage to it."""
    if level is not None:
        return event, over_level(ends.update, ends.start, level, noise)
    if ends.target is None:
        if not ends.blows_up:
            raise SgenError("no noise-free run diverged, from near or far; give a level= instead")
        if event != "switch":
            raise SgenError(f'the {event} of infinity is not measured; use event="switch"')
        return event, to_infinity(ends.update, ends.start, noise)
    basins = Basins(ends.update, ends.start, ends.target)
    course = Course(basins, define_event(event, basins, noise), noise)
    if event == "separatrix" and course.event.ignores_sign and ends.others(ignore_sign=True):
        # At a third attractor both amplitudes are small, and either may be the larger.
        return "basin", Course(basins, define_event("basin", basins, noise), noise)
    return event, course


def _obstacle(course: Course) -> str | None:
    """Return why no passage can ever happen, if that can be shown."""
    if course.noise.support == (0, 0):
        return "without noise the network stays on its attractor"
    if box := confining_interval(course):
        low, high = course.basins.update.model.to_data(box)
        return f"the noise is bounded, and no path can leave the range {low:.4g} to {high:.4g}"
    return None


class _Measured(NamedTuple):
    """An estimate, its method, and the attractors whose stays it may lack."""

    found: Estimate
    method: str
    holding: list[End]
    notes: tuple[str, ...] = ()


def _measure(
    course: Course,
    event: str,
    ends: Attractors,
    effort: Effort,
    rtol: float,
    cap: float,
    method: str,
) -> _Measured:
    """Wait for the passages where that is cheap and sees all that matters, and else split them."""

    def wait(seconds: float | None) -> _Measured:
        found = direct(course, effort, rtol, cap, seconds)
        return _Measured(found, "direct", unseen_stays(course, effort, found, ends))

    trial_seconds = None if method == "splitting" else _probe(course, effort, cap)
    affordable = min(CHEAP_SECONDS, effort.left / 2)
    cheap = trial_seconds is not None and trial_seconds * trials_for(rtol) <= affordable
    must_wait = method == "direct" or cap < math.inf
    waited = wait(trial_seconds) if must_wait or cheap else None
    if waited and not waited.holding:
        return waited
    try:
        routes = (LevelRoutes if course.event.is_edge else Routes)(course, event, ends, effort)
        trial_seconds = trial_seconds or routes.steps * course.step_seconds
        # Waiting assumes less than splitting does, so it is preferred at up to twice the cost.
        worthwhile = min(max(2 * routes.seconds(rtol), CHEAP_SECONDS), effort.left / 2)
        too_dear = routes.seconds(1) > effort.left > 2 * FEWEST_TRIALS * trial_seconds
        if method == "auto" and (trial_seconds * trials_for(rtol) <= worthwhile or too_dear):
            waited = waited or wait(trial_seconds)
        if waited and not routes.stays_matter:
            return waited._replace(holding=routes.unweighed)
        if waited and (must_wait or not waited.holding):
            return waited
        found = routes.measure(effort, rtol)
        return _Measured(found, "splitting", routes.unweighed, (routes.description,))
    except Unsplittable as reason:
        if method == "splitting":
            raise SgenError(f'splitting fails here: {reason}; try method="auto"') from None
        if trial_seconds is None or trial_seconds > effort.left:
            effort.budget = min(effort.budget, effort.spent + 10 * LAST_RESORT_SECONDS)
            trial_seconds = None
        waited = waited or wait(trial_seconds)
        return waited._replace(notes=(f"splitting was not used: {reason}",))


def _probe(course: Course, effort: Effort, cap: float) -> float | None:
    """Return about what a direct trial costs, from a few that are then thrown away."""
    trials, before = Trials(course, FEWEST_TRIALS, effort), effort.spent
    trials.advance(cap, min(PROBE_SECONDS, effort.left / 8), passages=FEWEST_TRIALS // 2)
    ended = FEWEST_TRIALS if trials.elapsed >= cap else trials.passed
    return (effort.spent - before) / ended if ended >= 3 else None


def _caveats(found: Estimate, rtol: float, cap: float) -> list[str]:
    limit = "budget" if cap == math.inf else "max_steps or budget"
    if found.steps is None or found.error is None:
        return [f"too few passages were seen for more than a lower bound; raise {limit}"]
    notes = []
    if found.censored:
        notes.append(
            f"{found.censored:.1%} of trials were cut short, and given the others' late rate"
        )
    if found.error > rtol * found.steps:
        notes.append(f"the error is above rtol; raise {limit}")
    return notes
