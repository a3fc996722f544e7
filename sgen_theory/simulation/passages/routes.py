"""Splitting among more than two attractors.

Splitting follows only paths that head for the target, so it would miss the time spent at any other
attractor. When passages are rare, the network hops between attractors at steady rates. Each hop is
then measured by itself, and the mean time follows from the Markov chain of hops.
"""

import math

import numpy as np

from ...core.arrays import FloatArray
from ...core.errors import SgenError
from .basins import Basins
from .choice import Attractors
from .coordinates import Modes
from .direct import lower_limit
from .effort import Effort, Estimate
from .events import define_event
from .splitting import Plan, plan_splitting, split, splitting_seconds
from .walk import Course, OutOfReach, Stopover, TooFar, Unsplittable

MOST_OTHERS = 6
# Hops from the start that are this much rarer than the passage are not followed, unless the stay
# that they lead to is long.
NEGLIGIBLE = 1e4
# What changes the mean, or befalls a path, less often than this is left out.
RARE = 0.02
# A hop on which the mean depends less than this share of rtol keeps its pilot's rough time.
SLIGHT = 0.05
TARGET, START = 0, 1


class Routes:
    """The plans of all hops that matter, keyed by (from, to), after their pilot runs.

    ``unweighed`` lists the attractors for which both the way in and the way out are out of reach.
    """

    def __init__(self, course: Course, event: str, attractors: Attractors, effort: Effort) -> None:
        # The main hop comes first: if the budget fails it, no other attractor need be sought.
        main = self._pilot(course, effort, math.inf)
        others = attractors.stopovers(course.event)
        if isinstance(main, Unsplittable) and not others:
            raise main
        if len(others) > MOST_OTHERS:
            raise Unsplittable(f"there are more than {MOST_OTHERS} other attractors to visit")
        # Where the target is no attractor, the start holds its place.
        self.ends = [course.basins.ends[-1], course.basins.start, *others]
        self.copies = np.ones((len(self.ends), len(self.ends)))
        self.plans: dict[tuple[int, int], Plan] = {}
        reached, unweighed, horizon = [START], set[int](), math.inf
        if not isinstance(main, Unsplittable):
            self.plans[START, TARGET], horizon = main, NEGLIGIBLE * main.steps
        bounded = np.isfinite(course.noise.support).all()
        for here in reached:
            for there in range(len(self.ends)):
                if there == here or (here, there) == (START, TARGET):
                    continue
                hop = self._course(course, event, here, there)
                plan = self._pilot(hop, effort, horizon if here == START else math.inf)
                if isinstance(plan, OutOfReach) and there not in (*reached, TARGET):
                    # Visits that come once in E steps and last S add a share S/E to the mean.
                    needed = self._stay(course, event, there, effort, RARE * plan.steps) / RARE
                    if needed > plan.steps > horizon and here == START:
                        plan = self._pilot(hop, effort, needed)
                    # Under bounded noise, a climb that never ends is one that nears its limit.
                    if isinstance(plan, OutOfReach) and needed > plan.steps and not bounded:
                        unweighed.add(there)
                if not isinstance(plan, Unsplittable):
                    self.plans[here, there] = plan
                    if there not in (*reached, TARGET):
                        reached.append(there)
        self.unweighed = [self.ends[end] for end in sorted(unweighed - set(reached))]
        self.times = np.full_like(self.copies, math.inf)
        for key, plan in self.plans.items():
            self.times[key] = plan.steps
        self.steps = self._mean(self.times)
        if self.steps == math.inf:
            raise Unsplittable("it finds no way to the target through the other attractors")

    @property
    def description(self) -> str:
        names = " and ".join(sorted({plan.name for plan in self.plans.values()}))
        hops = f", over {len(self.plans)} hops among {len(self.ends)} attractors"
        text = f"by {names}" + (hops if len(self.plans) > 1 else "")
        usual, visits = self.times[START, TARGET], self.times[START, START:].min()
        if usual < RARE * visits and self.stays_matter:
            text += f"; most passages take about {usual:.1e} steps, and rare stays add the rest"
        return text

    @property
    def stays_matter(self) -> bool:
        """Whether the time at other attractors is a noticeable part of the mean."""
        hurried = self.times.copy()
        hurried[START + 1 :, TARGET] = np.finfo(float).eps
        return not math.isclose(self._mean(hurried), self.steps, rel_tol=RARE)

    def seconds(self, rtol: float) -> float:
        """Return about what an estimate to this relative error costs."""
        wanted = self._tolerances(rtol).items()
        return sum(splitting_seconds(self.plans[key], tolerance) for key, tolerance in wanted)

    def measure(self, effort: Effort, rtol: float) -> Estimate:
        """Measure each hop as closely as the mean needs it."""
        times, errors, replicas = self.times.copy(), np.ones_like(self.times), 0
        wanted = self._tolerances(rtol)
        costs = {key: splitting_seconds(self.plans[key], wanted[key]) for key in wanted}
        for key, tolerance in wanted.items():
            remaining = sum(costs.values())
            effort.expect(remaining)
            allowance = effort.left * costs.pop(key) / remaining
            times[key], errors[key], count = split(self.plans[key], effort, tolerance, allowance)
            replicas += count
        self.times, self.steps = times, (steps := self._mean(times))
        error = steps * math.hypot(*(s * errors[k] for k, s in self._sensitivities(times).items()))
        return Estimate(steps, error, lower_limit(steps, error), replicas)

    def _pilot(self, hop: Course, effort: Effort, horizon: float) -> Plan | Unsplittable:
        """Return a hop's plan, or the reason why it may be left out of the chain."""
        try:
            return plan_splitting(hop, effort, horizon)
        except TooFar as reason:
            return reason
        except Stopover as reason:
            # Paths that all cross another basin belong to the hops into and out of it. A ratio of
            # two amplitudes, though, can lead paths through a third mode that they would avoid.
            if reason.share < 0.5 or isinstance(hop.event.coordinate, Modes):
                raise
            return reason

    def _stay(self, main: Course, event: str, here: int, effort: Effort, short: float) -> float:
        """Return at most about how long an attractor holds a path; any ``short`` time will do."""
        stay = math.inf
        for there in (START, TARGET):
            try:
                hop = self._course(main, event, here, there)
                stay = min(stay, plan_splitting(hop, effort, stay).steps)
            except Stopover as detour:
                stay = min(stay, detour.steps or math.inf)
            except Unsplittable:
                continue
            if stay <= short:
                break
        return stay

    def _course(self, main: Course, event: str, here: int, there: int) -> Course:
        try:
            basins = Basins(main.basins.update, self.ends[here], self.ends[there])
        except SgenError:
            raise Unsplittable("another attractor is too close to be told apart") from None
        kind = event if there == TARGET else "switch"
        hop = Course(basins, define_event(kind, basins, main.noise), main.noise)
        if hop.event.ignores_sign:  # it counts hops to the mirror image as well
            mirror = self.ends[there].mirrored()
            twins = {
                end for end in self.ends if end is not self.ends[there] and mirror.matches(end)
            }
            self.copies[here, there] += len(twins)
        return hop

    def _mean(self, times: FloatArray) -> float:
        """Remove attractors one by one. Nothing is subtracted, so any range of rates is exact."""
        rates, dwell = 1 / (times * self.copies), np.ones(len(times))
        for end in range(len(times) - 1, START, -1):
            into, leaving = rates[:end, end], rates[end, :end].sum()
            if into.any():
                if leaving == 0:
                    return math.inf
                dwell[:end] += into * dwell[end] / leaving
                rates[:end, :end] += np.outer(into, rates[end, :end] / leaving)
        return float(dwell[START] / rates[START, TARGET]) if rates[START, TARGET] else math.inf

    def _sensitivities(self, times: FloatArray) -> dict[tuple[int, int], float]:
        """Return the relative change of the mean for a relative change of each hop's time."""
        found = {}
        for key in self.plans:
            changed = times.copy()
            changed[key] *= 1 + 1e-6
            found[key] = abs(self._mean(changed) / self._mean(times) - 1) / 1e-6
        return found

    def _tolerances(self, rtol: float) -> dict[tuple[int, int], float]:
        weights = {k: s for k, s in self._sensitivities(self.times).items() if s > SLIGHT * rtol}
        if len(self.plans) == 1:
            return dict.fromkeys(weights, rtol)
        # The pilots' sensitivities are rough, which the margin allows for.
        scale = 0.8 * rtol / math.sqrt(len(weights))
        return {key: min(scale / max(weight, 0.5), 0.2) for key, weight in weights.items()}
