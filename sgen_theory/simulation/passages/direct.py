"""Direct simulation: start trials on the attractor and wait for every one of them.

All trials advance together, so whenever the work stops they share one cap. Early finishers are
therefore never favoured.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import FloatArray
from ...core.errors import SgenError
from .basins import ELSEWHERE
from .choice import Attractors
from .effort import Effort, Estimate
from .ends import End
from .walk import Course, Walker

TASK_SECONDS = 0.1
FEWEST_TRIALS = 32
MOST_VALUES = 2**24
# After this many relaxation times, passages come at a steady rate.
TRANSIENT = 6
FEWEST_LATE_PASSAGES = 5
_MOST_TRACED = 256
# A stay is long if it lasts this many times the mean. So many of them must have been seen.
LONG_STAY, FEWEST_STAYS = 10, 8


class Trials:
    """A group of trials. ``times`` is infinite for those that are still on their way."""

    def __init__(self, course: Course, count: int, effort: Effort, at: End | None = None) -> None:
        self.course, self.effort = course, effort
        self.states = Walker(course, effort.root.spawn(1)[0]).starts(count, at)
        self.times, self.elapsed = np.full(count, math.inf), 0
        self.step_seconds = course.step_seconds

    @property
    def passed(self) -> int:
        return len(self.times) - len(self.states)

    def advance(self, cap: float, seconds: float, passages: float = math.inf) -> None:
        """Go on until all have passed, or the cap, the seconds or enough passages are reached."""
        effort, stop = self.effort, self.effort.spent + seconds
        while len(self.states) and self.elapsed < cap and self.passed < passages:
            count, before = len(self.states), effort.spent
            affordable = (stop - before) / (count * self.step_seconds)
            # Short rounds regroup the survivors before the blocks of paths have thinned out.
            lifetime = np.minimum(self.times, self.elapsed).sum() / (self.passed + 1)
            wanted = max(min(self.elapsed, lifetime / 4), 4 * self.course.basins.slowest, 16)
            longest = TASK_SECONDS / (min(count, 32) * self.step_seconds)
            steps = int(min(wanted, max(longest, 1), affordable, cap - self.elapsed))
            if steps < 1:
                return
            rows = max(32, int(TASK_SECONDS / (steps * self.step_seconds)) // 32 * 32)
            rows = min(rows, max(32, -(-count // 128) * 32))
            groups = np.split(self.states, range(rows, count, rows))
            task = partial(_walk, self.course, steps)
            results = effort.run(task, groups, count * steps * self.step_seconds)
            hits = np.concatenate([found for found, _ in results])
            self.states = np.vstack([states for _, states in results])
            waiting = np.flatnonzero(np.isinf(self.times))
            self.times[waiting[hits > 0]] = self.elapsed + hits[hits > 0]
            self.elapsed += steps
            taken = np.where(hits > 0, hits, steps).sum()
            if 2 * len(self.states) > count:  # confirming a passage can cost more than the steps
                self.step_seconds = max(self.course.step_seconds, (effort.spent - before) / taken)


def _walk(course: Course, steps: int, task: tuple[FloatArray, Any]) -> tuple[Any, float]:
    states, walker = task[0].copy(), Walker(course, task[1])
    hits = walker.walk(states, steps)
    return (hits, states[hits == 0]), walker.seconds


def trials_for(rtol: float) -> int:
    """Return the trials that give this error if the times are exponential."""
    return max(2 * FEWEST_TRIALS, math.ceil(1.1 / rtol**2))


def direct(
    course: Course, effort: Effort, rtol: float, cap: float, trial_seconds: float | None
) -> Estimate:
    """Run a number of trials that is fixed beforehand, and more if they scatter more than expected.

    ``trial_seconds`` is about what one trial costs, if that is known. For exponential times the
    relative scatter is independent of the mean, so adding trials by it brings no bias.
    """
    most = max(FEWEST_TRIALS, MOST_VALUES // course.basins.update.size)
    count, times = trials_for(rtol), np.empty(0)
    if trial_seconds is None:  # leave every trial the time to get past its transient
        affordable = effort.left / (40 * TRANSIENT * course.basins.slowest * course.step_seconds)
    else:
        affordable = effort.left / (2 * trial_seconds)
        effort.expect(count * trial_seconds)
    count = max(FEWEST_TRIALS, int(min(count, affordable)))
    transient = TRANSIENT * course.basins.slowest
    while True:
        trials, before = Trials(course, min(count, most), effort), effort.spent
        if not times.size:
            # With no passage in a tenth of the budget, the rest would not yield an estimate either.
            trials.advance(cap, effort.left / 10, passages=1)
        if times.size or trials.passed:
            trials.advance(cap, effort.left)
        if len(trials.states):
            cap = trials.elapsed
            if _strayed(course, trials.states):
                transient = math.inf
        times = np.concatenate([times, trials.times])
        found = estimate(times, cap, transient)
        if found.steps is None or found.error is None or found.error <= rtol * found.steps:
            return found
        missing = len(times) * (1.1 * (found.error / found.steps / rtol) ** 2 - 1)
        each = (effort.spent - before) / len(trials.times)
        # Later trials get twice the time that they need, so that they do not lower the cap.
        count = int(min(max(missing, FEWEST_TRIALS), effort.left / (2 * each)))
        if count < FEWEST_TRIALS:
            return found
        effort.expect(count * each)


def unseen_stays(course: Course, effort: Effort, found: Estimate, ends: Attractors) -> list[End]:
    """Return the attractors that would hold a path long, unless the trials saw enough of that.

    A visit that is rarer than the trials shows neither in their mean nor in their scatter. Yet if
    it lasts long enough, it may make up most of the true mean.
    """
    if found.steps is None or found.times is None:
        return []
    long, seconds, holding = LONG_STAY * found.steps, max(effort.left, effort.spent / 2), []
    for end in ends.stopovers(course.event):
        trials = Trials(course, FEWEST_TRIALS, effort, end)
        try:
            trials.advance(math.ceil(long * FEWEST_STAYS / FEWEST_TRIALS), seconds, FEWEST_STAYS)
        except SgenError:  # paths blow up from there, and do not stay
            continue
        if np.minimum(trials.times, trials.elapsed).sum() >= long * trials.passed:
            holding.append(end)
    # One exponential wait in a thousand is as long as this by itself.
    stays = (found.times > LONG_STAY * np.median(found.times)) & np.isfinite(found.times)
    seen = stays.sum() >= FEWEST_STAYS + 0.002 * len(stays)
    return [] if seen and len(holding) == 1 else holding


def _strayed(course: Course, states: FloatArray) -> bool:
    """Say whether unfinished trials wait at a third attractor, and so pass at no steady rate."""
    fates, _ = course.basins.fates(states[:_MOST_TRACED], either_sign=True)
    return bool((fates == ELSEWHERE).any())


def estimate(times: FloatArray, cap: float, transient: float) -> Estimate:
    """Return the mean of passage times, of which those beyond ``cap`` are unknown.

    Unfinished trials are given the rate at which others passed between cap/2 and the cap. That is
    right once the ``transient`` is over; before then, there is only a lower bound.

    >>> times = np.random.default_rng(0).exponential(100, 10_000)
    >>> found = estimate(times, cap=50, transient=1)
    >>> round(found.censored, 1), abs(found.steps - 100) < 3 * found.error
    (0.6, True)
    """
    count, unfinished = len(times), times > cap
    seen, share = np.minimum(times, cap), float(unfinished.mean())
    known = np.where(unfinished, math.inf, times)
    mean, influence = float(seen.mean()), seen
    if share:
        late = (times > cap // 2) & ~unfinished
        if cap / 2 < transient * min(1, 10 * share) or late.sum() < FEWEST_LATE_PASSAGES:
            return Estimate(
                None, None, _lower_bound(seen, ~unfinished, transient), count, share, known
            )
        exposure = np.maximum(seen - cap // 2, 0)
        # One more than was seen makes the wait unbiased, as the count is in the denominator.
        wait = exposure.sum() / (late.sum() + 1 - late.mean())
        mean += share * wait
        influence = seen + wait * unfinished + share * (exposure - wait * late) / late.mean()
    error = float(influence.std(ddof=1)) / math.sqrt(count)
    return Estimate(float(mean), error, lower_limit(mean, error), count, share, known)


def lower_limit(mean: float, error: float) -> float:
    """Return the one-sided 95% lower limit of a positive estimate."""
    return float(mean * math.exp(-1.645 * error / mean))


def _lower_bound(seen: FloatArray, finished: Any, transient: float) -> float:
    """Return a 95% bound: the mean wait so far, or the Poisson limit on the steady rate."""
    waited = seen.mean() - 1.645 * seen.std(ddof=1) / math.sqrt(len(seen))
    if math.isinf(transient):
        return float(max(waited, 0))
    steady = seen > transient
    passages = float((finished & steady).sum())
    most = passages + 3 + 1.75 * math.sqrt(passages)
    return float(max(waited, 0, steady.mean() * (seen[steady] - transient).sum() / most))
