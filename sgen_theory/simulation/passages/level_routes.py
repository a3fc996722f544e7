"""Splitting to a level or to infinity, when other attractors may hold a path up on its way."""

from ...core.errors import SgenError
from .choice import Attractors
from .coordinates import Level
from .effort import Effort
from .levels import to_infinity, towards
from .routes import RARE, TARGET, Routes
from .splitting import Plan, plan_splitting
from .walk import DIVERGES, Course, Stopover, TooFar, Unsplittable


class LevelRoutes(Routes):
    """The chain of hops whose target is an edge. An attractor beyond it is part of the target."""

    def __init__(self, course: Course, event: str, attractors: Attractors, effort: Effort) -> None:
        self._detours: list[Stopover] = []
        super().__init__(course, event, attractors, effort)
        if not all(map(self._is_covered, self._detours)):
            raise Unsplittable("paths pass the level while they change attractor")
        edge = course.event.coordinate
        if isinstance(edge, Level) and attractors.blows_up:
            for here in sorted({here for here, _ in self.plans}):
                loss = to_infinity(course.basins.update, self.ends[here], course.noise, edge)
                try:
                    steps = plan_splitting(loss, effort, self.steps / RARE).steps
                except (TooFar, Stopover):
                    continue
                if steps < self.steps / RARE:
                    raise SgenError(DIVERGES)

    def _course(self, main: Course, event: str, here: int, there: int) -> Course:
        if there == TARGET:
            return towards(main.basins.update, self.ends[here], main.event, main.noise)
        return super()._course(main, event, here, there)

    def _pilot(self, hop: Course, effort: Effort, horizon: float) -> Plan | Unsplittable:
        if not hop.event.is_edge:
            try:
                return super()._pilot(hop, effort, horizon)
            except SgenError:  # such paths may well have passed the level
                raise Unsplittable("paths diverge between two attractors") from None
        try:
            return plan_splitting(hop, effort, horizon)
        except TooFar as reason:
            return reason
        except Stopover as reason:
            self._detours.append(reason)
            return reason

    def _is_covered(self, detour: Stopover) -> bool:
        """Say whether the hops account for passages that were left out for crossing a basin.

        They do if those are too rare to matter, or if no time is spent at the other attractors.
        """
        return detour.steps > self.steps / RARE or (detour.share > 0.9 and not self.stays_matter)
