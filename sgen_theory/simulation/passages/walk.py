"""Noisy paths that are tested for the event at every step, and the work that they cost."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import FloatArray, Seed, generator
from ...core.errors import SgenError
from ...model.noise import Noise
from ..engine.kernels import draws, lanes
from .basins import ELSEWHERE, TARGET, Surroundings
from .ends import End
from .events import Event
from .step_tests import draw, first_crossings
from .updates import Fill

# Values in one block: few enough to stay in the cache, enough to hide Python's share.
BLOCK_VALUES = 2**16
CALL_SECONDS = 4e-5
LANES = 32
# The share of paths that may visit other basins without spoiling a rate.
FEW_STRAYS = 0.04
DIVERGES = (
    "noise drives some paths to diverge before they reach the target, so there is no mean passage "
    'time; use weaker noise, or measure the time to target="infinity"'
)


class Unsplittable(Exception):
    """Splitting cannot be trusted here. The message says why."""


class TooFar(Unsplittable):
    """The pilot gave up on its way to the target."""


class OutOfReach(TooFar):
    """The pilot was still getting nearer, but the passage takes more than ``steps``."""

    def __init__(self, levels: int, steps: float) -> None:
        super().__init__(f"{levels} levels, worth some {steps:.0e} steps, fall short of the target")
        self.steps = steps


class Stopover(Unsplittable):
    """A ``share`` of the paths to the target cross a third basin. All take about ``steps``."""

    def __init__(self, share: float, steps: float = 0.0) -> None:
        super().__init__("the way to the target crosses the basin of a third attractor")
        self.share, self.steps = share, steps


@dataclass(frozen=True, eq=False)
class Course:
    """One passage problem. It pickles, so that any worker can run a share of it."""

    basins: Surroundings
    event: Event
    noise: Noise

    @property
    def step_seconds(self) -> float:
        """The nominal time of one step of one path."""
        update = self.basins.update
        return update.step_seconds + update.draws * self.event.coordinate.seconds


class Walker:
    """One task's random stream and its account of nominal ``seconds``."""

    def __init__(
        self, course: Course, seed: Seed, allowance: float = np.inf, horizon: float = np.inf
    ) -> None:
        self.course, self.update, self.rng = course, course.basins.update, generator(seed)
        self.seconds, self.allowance, self.horizon = 0.0, allowance, horizon

    def starts(self, count: int, at: End | None = None) -> FloatArray:
        """Return noise-free states of the start, or of another attractor, at random phases."""
        states = (at or self.course.basins.start).states
        return states[self.rng.integers(len(states), size=count)]

    def walk(self, states: FloatArray, steps: int) -> NDArray[np.int64]:
        """Advance the states in place. Return the step of each one's passage, or 0 for none.

        The state of a path that has passed means nothing.
        """
        update = self.update
        hits = np.zeros(len(states), np.int64)
        values = BLOCK_VALUES // update.draws
        span = min(steps, max(values // min(len(states), 2 * LANES), 2 * update.memory))
        width = max(values // (span + update.memory) // LANES, 1) * LANES
        for first in range(0, len(states), width):
            live = np.arange(first, min(first + width, len(states)))
            done, here = 0, states[first : first + width]
            while done < steps and live.size:
                count = min(steps - done, max(span, values // len(live)))
                run, found, _ = self.run(here, count, self._fill)
                here = update.last(run)
                if found.any():
                    hits[live] = np.where(found > 0, done + found, 0)
                    here, live = here[found == 0], live[found == 0]
                done += count
            states[live] = here
        return hits

    def run(
        self, states: FloatArray, steps: int, fill: Fill
    ) -> tuple[FloatArray, NDArray[np.int64], FloatArray]:
        """Return one block's run, the step of each passage or 0, and the margins at every step."""
        course, update = self.course, self.update
        self.charge(CALL_SECONDS + len(states) * (steps * course.step_seconds + 3e-9 * update.size))
        run = update.run(states, steps, fill)
        with np.errstate(over="ignore", invalid="ignore"):
            margins = update.along(course.event.coordinate.margin, run)
            confirm = course.event.confirmed
            hits = self._confirmed(run, margins) if confirm else first_crossings(margins)
            lost = ~(np.abs(margins[-1]) < 1e100)
        if lost.any() and not hits[lost].all():
            raise SgenError(DIVERGES)
        return run, hits, margins

    def strays(self, states: FloatArray) -> NDArray[np.bool_]:
        """Say which states lead, without noise, to neither of the two attractors."""
        return np.asarray(self._fates(states) == ELSEWHERE)

    def require_within_reach(self, levels: int, most: int, steps: float) -> None:
        """End a pilot that has used up its levels, or whose time so far is past the horizon."""
        if levels > most or steps > self.horizon:
            raise OutOfReach(levels, steps)

    @cached_property
    def _generators(self) -> NDArray[np.int64]:
        return np.asarray(self.rng.bit_generator.random_raw(draws.STATE_SIZE)).view(np.int64)

    def _fill(self, out: FloatArray) -> None:
        noise, rest = self.course.noise, out.reshape(-1)
        if noise.is_normal:  # NumPy's normal numbers would cost as much as all the rest
            bulk, rest = np.split(rest, [len(rest) - len(rest) % (2 * lanes.LANES)])
            draw(draws.gaussian.address, self._generators, bulk, noise.std)
        if len(rest):
            noise.fill(self.rng, rest)

    def _confirmed(self, run: FloatArray, margins: FloatArray) -> NDArray[np.int64]:
        """Try each path's candidates in order, ever more at once, until one is confirmed."""
        open_ = margins >= self.course.event.gate
        hits, tried = np.zeros(margins.shape[1], np.int64), 0
        paths, times = np.nonzero(open_.T)
        ranks = np.arange(len(paths)) - np.searchsorted(paths, paths)
        most = max(1, 2**20 // (self.update.size * margins.shape[1]))
        while paths.size:
            tried += min(2 * tried + 1, most)
            now = ranks < tried
            inside = self._fates(self.update.frames(run)[times[now] + 1, paths[now]]) == TARGET
            passed, earliest = np.unique(paths[now][inside], return_index=True)
            hits[passed] = times[now][inside][earliest] + 1
            later = ~now & (hits[paths] == 0)
            paths, times, ranks = paths[later], times[later], ranks[later]
        return hits

    def _fates(self, states: FloatArray) -> NDArray[np.int64]:
        basins = self.course.basins
        fates, steps = basins.fates(states, self.course.event.ignores_sign)
        cloud = sum(end.cloud.size for end in basins.ends)
        checks = steps / (2 * basins.slowest) * 1e-9 * (100 + 0.5 * cloud + 20 * self.update.size)
        self.charge(5 * CALL_SECONDS + steps * self.update.step_seconds + checks)
        return fates

    def charge(self, seconds: float) -> None:
        """Count some work, and stop if that passes the allowance."""
        self.seconds += seconds
        if self.seconds > self.allowance:
            raise Unsplittable("the budget is too small for it")
