"""Multilevel splitting of the noise itself (subset simulation), for passages made of a few kicks.

Where one step can bring a kick of several standard deviations, restarting paths from a level
never draws it. Here a particle is the whole noise of a short path, as standard normal numbers.
Those that come nearest to the target are copied, and moved by small random changes that keep the
normal law. Level by level this gives the chance of a first passage in a stretch of steps that
follows a ``lead``, by which time the rate of passages is steady.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import FloatArray
from ...model.noise import Gaussian, Noise, Resampled, StudentT, Uniform
from .updates import at_states
from .walk import BLOCK_VALUES, Course, Unsplittable, Walker

PILOT_PATHS = 512
LEVEL_CHANCE = 0.2
CHAIN = 8
MOST_LEVELS = 90
LONGER_LEADS = 4
ACCEPTANCE = 0.35


def normals_needed(noise: Noise) -> int | None:
    """Return how many normal numbers make one draw, or ``None`` for noise of an unknown kind."""
    return {Gaussian: 1, Uniform: 1, StudentT: 2, Resampled: 2}.get(type(noise))


def from_normals(noise: Noise, normals: FloatArray) -> FloatArray:
    """Turn standard normal numbers, ``normals_needed`` along the last axis, into draws."""
    first = normals[..., 0]
    if isinstance(noise, Gaussian):
        return float(noise.sigma) * first
    if isinstance(noise, StudentT):  # the polar form of Student's t
        df, squares = float(noise.df), (normals**2).sum(axis=-1)
        stretch = df * np.expm1(np.minimum(squares / df, 400)) / squares
        return np.asarray(float(noise.scale) * first * np.sqrt(stretch))
    from scipy.special import ndtr  # deferred: a slow import

    if isinstance(noise, Resampled):
        count = len(noise.residuals)
        drawn = np.sort(noise.residuals)[np.minimum(ndtr(first) * count, count - 1).astype(int)]
        return np.asarray(drawn + float(noise.bandwidth) * normals[..., 1])
    return np.asarray(noise.support[1] * (2 * ndtr(first) - 1))


class Particles(NamedTuple):
    """Paths by their start and their normal numbers. A passage after the lead scores infinity."""

    starts: FloatArray
    normals: FloatArray
    scores: FloatArray


@dataclass(frozen=True, eq=False)
class Subsets:
    """A plan from a pilot run: the ``levels``, and the size of the ``moves`` made at each.

    ``seconds`` and ``variance`` are the cost and the relative variance of one path a level.
    """

    course: Course
    lead: int
    levels: tuple[float, ...] = ()
    moves: tuple[float, ...] = ()
    steps: float = math.nan
    seconds: float = math.nan
    variance: float = math.nan
    name = "subset simulation"
    fewest = 256

    @property
    def length(self) -> int:
        """The steps of each path."""
        return self.lead + (self.lead + 1) // 2

    @property
    def values(self) -> int:
        """The numbers kept for each path."""
        return 4 * self.length + 2 * self.course.basins.update.size

    @classmethod
    def pilot(cls, walker: Walker) -> "Subsets":
        """Set the levels, doubling the lead until passages take clearly less time than it."""
        basins = walker.course.basins
        lead = math.ceil(10 * basins.slowest) + basins.update.memory + 6
        for _ in range(LONGER_LEADS):
            plan, passages = cls(walker.course, lead)._adapt(walker)
            if plan._lead_suffices(walker, passages):
                return plan
            lead *= 2
        raise Unsplittable("paths linger on the way to the target, as if at a third attractor")

    def replica(self, walker: Walker, paths: int) -> tuple[float, float]:
        """Return estimates of some time and of the passages made in it."""
        particles, early, exposure = self._draw(walker, paths)
        chance = 1.0
        for level, move in zip(self.levels, self.moves, strict=True):
            chance *= float((particles.scores >= level).mean())
            if chance == 0 or level == math.inf:
                break
            particles, _ = self._spread(walker, particles, level, move)
        return early * chance + exposure, chance

    def _adapt(self, walker: Walker) -> tuple["Subsets", Particles]:
        before = walker.seconds
        particles, early, exposure = self._draw(walker, PILOT_PATHS)
        levels, moves, chance, variance = [-math.inf], [0.8], 1.0, 0.0
        while levels[-1] < math.inf:
            scores = particles.scores
            if len(levels) > MOST_LEVELS:
                raise Unsplittable(f"the target is more than {exposure / chance:.0e} steps away")
            if not (scores > levels[-1]).any():
                raise Unsplittable("no path gets any nearer to the target")
            level = float(np.quantile(scores, 1 - LEVEL_CHANCE, method="higher"))
            levels.append(max(level, float(scores[scores > levels[-1]].min())))
            share = float((scores >= levels[-1]).mean())
            chance, variance = chance * share, variance + 5 * (1 / share - 1)
            accepted = ACCEPTANCE
            if levels[-1] < math.inf:
                particles, accepted = self._spread(walker, particles, levels[-1], moves[-1])
            moves.append(min(1.0, moves[-1] * math.exp(2 * (accepted - ACCEPTANCE))))
        figures = early + exposure / chance, (walker.seconds - before) / PILOT_PATHS, variance + 1
        plan = Subsets(self.course, self.lead, tuple(levels[1:]), tuple(moves[1:]), *figures)
        return plan, Particles(*(part[np.isposinf(particles.scores)] for part in particles))

    def _lead_suffices(self, walker: Walker, passages: Particles) -> bool:
        """Time some passages from their last visit to the start, and see what they cross."""
        picks = walker.rng.integers(len(passages.scores), size=64)
        run, hits, margins = self._run(walker, passages.starts[picks], passages.normals[picks])
        update, steps = walker.update, np.arange(1, self.length + 1)[:, None]
        usual = at_states(self.course.event.coordinate.margin, walker.starts(64))
        ordinary = self._run(walker, walker.starts(64), self._normals(walker, 64))[2][self.lead :]
        home = max(np.median(usual), min(np.quantile(ordinary, 0.8), -1.5))
        left = np.where((margins <= home) & (steps < hits), steps, 0).max(axis=0)
        midway = left[:, None] + (hits - left)[:, None] * np.linspace(0.1, 0.9, 5)
        states = update.frames(run)[midway.astype(int), np.arange(64)[:, None]]
        walker.require_no_stopover(states.reshape(-1, update.size))
        return bool(np.quantile(hits - left, 0.95) <= 0.6 * self.lead)

    def _normals(self, walker: Walker, count: int) -> FloatArray:
        shape = count, self.length, normals_needed(self.course.noise) or 1
        return walker.rng.standard_normal(shape)

    def _run(
        self, walker: Walker, starts: FloatArray, normals: FloatArray
    ) -> tuple[FloatArray, np.ndarray, FloatArray]:
        kicks = from_normals(self.course.noise, normals)
        return walker.run(starts, self.length, lambda out: np.copyto(out, kicks.T))

    def _score(
        self, walker: Walker, starts: FloatArray, normals: FloatArray
    ) -> tuple[FloatArray, np.ndarray]:
        scores, hits = np.empty(len(starts)), np.empty(len(starts), np.int64)
        width = max(64, BLOCK_VALUES // self.length // 32 * 32)
        for first in range(0, len(starts), width):
            part = slice(first, first + width)
            _, hits[part], margins = self._run(walker, starts[part], normals[part])
            scores[part] = margins[self.lead :].max(axis=0)
        scores[hits > 0] = np.where(hits[hits > 0] > self.lead, math.inf, -math.inf)
        return scores, hits

    def _draw(self, walker: Walker, count: int) -> tuple[Particles, float, float]:
        """Return fresh paths, their mean time within the lead, and what the later rate divides."""
        starts, normals = walker.starts(count), self._normals(walker, count)
        scores, hits = self._score(walker, starts, normals)
        times = np.where(hits > 0, hits, self.length)
        early = float(np.minimum(times, self.lead).mean())
        exposure = (float(times.mean()) - early) * float((times > self.lead).mean())
        return Particles(starts, normals, scores), early, exposure

    def _spread(
        self, walker: Walker, particles: Particles, level: float, move: float
    ) -> tuple[Particles, float]:
        """Grow short Markov chains from paths that reached a level. Return all their states."""
        reached, chains = np.flatnonzero(particles.scores >= level), len(particles.scores) // CHAIN
        seeds = reached[
            ((np.arange(chains) + walker.rng.random()) * len(reached) / chains).astype(int)
        ]
        links, accepted = [Particles(*(part[seeds] for part in particles))], 0.0
        for _ in range(CHAIN - 1):
            starts, normals, scores = links[-1]
            tried = math.sqrt(1 - move**2) * normals + move * self._normals(walker, chains)
            new_scores, _ = self._score(walker, starts, tried)
            refused = new_scores < level
            tried[refused], new_scores[refused] = normals[refused], scores[refused]
            links.append(Particles(starts, tried, new_scores))
            accepted += (1 - refused.mean()) / (CHAIN - 1)
        return Particles(*map(np.concatenate, zip(*links, strict=True))), accepted
