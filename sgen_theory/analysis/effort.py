"""The time of an analysis: its budget, each part's share of it, and the progress bar."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from numba.core import event

from ..core.arrays import real_number
from ..core.budget import OutOfTime, time_limit
from ..core.errors import SgenError
from ..model.network import Model
from ..simulation.engine.cost import step_seconds
from ..simulation.engine.workers import progress_bar
from ..simulation.outcomes.stage import shortest_stage

Part = TypeVar("Part")

# The parts in their order, each with the share that it may take of the time that is left.
SHARES = {
    "long_run": 0.85, "leaves_range_after": 0.4, "support": 0.6, "fixed_points": 0.3,
    "stationarity": 0.4, "attractors": 0.5, "blow_up": 0.6, "outlook": 0.7, "escape": 0.3,
    "simulated_escape": 0.4, "orbits": 0.5, "drift": 0.6, "bifurcations": 0.8, "coherence": 0.5,
    "switch": 0.5, "simulated_switch": 1.0,
}  # fmt: skip
_NAMES = {
    "support": "following the other plausible fits",
    "outlook": "forecasting with noise",
    "attractors": "trying other starts",
    "blow_up": "seeking ways to blow up",
    "escape": "predicting the time to blow up",
    "simulated_escape": "simulating the time to blow up",
    "orbits": "refining the oscillations",
    "drift": "simulating the drift",
}
# A model with a faster step needs no budget. Others get from the least to the most seconds.
_FAST_STEP, _LEAST, _MOST = 2e-6, 8.0, 24.0
# The shortest verdict costs about so many first stages, with its twins and its exponents.
_STAGES_A_VERDICT = 8


def default_budget(model: Model) -> float | None:
    """Return the seconds that a large model or a black box gets, and ``None`` for any other."""
    if (step := step_seconds(model)) < _FAST_STEP:
        return None
    by_size = min(max(_LEAST * math.sqrt(step / (5 * _FAST_STEP)), _LEAST), _MOST)
    return float(round(max(by_size, _STAGES_A_VERDICT * shortest_stage(model) * step)))


class Effort(event.Listener):
    """Runs the parts, and lists the ``undecided`` ones. Compiling is not charged to the budget."""

    def __init__(self, model: Model, budget: float | None, progress: bool | None) -> None:
        self.budget = default_budget(model) if budget is None else real_number(budget, "budget", 0)
        # By default the result should not depend on what else the machine is doing.
        self._time = time.thread_time if budget is None else time.monotonic
        self._bar = progress_bar(len(SHARES), progress, "", "part")
        self._bar.miniters, self._bar.dynamic_miniters, self._bar.leave = 0, False, False
        self._origin, self._compiling = self._time(), list[float]()
        self.undecided: list[tuple[str, str]] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        """Show the bar, and listen for the compiler."""
        with self._bar, event.install_listener("numba:compiler_lock", self):
            yield

    def on_start(self, _: Any) -> None:
        self._compiling.append(self._time())

    def on_end(self, _: Any) -> None:
        if self._compiling:
            start = self._compiling.pop()
            self._origin += 0.0 if self._compiling else self._time() - start

    def spent(self) -> float:
        """Return the seconds used so far."""
        return self._time() - self._origin

    def within_share(self, part: str, compute: Callable[[], Part]) -> Part:
        """Return a part, or raise ``OutOfTime``."""
        self._bar.set_description_str(part.replace("_", " "), refresh=False)
        self._bar.update(list(SHARES).index(part) - self._bar.n)
        left = (self.budget or math.inf) - self.spent()
        if left <= 0:
            raise OutOfTime
        with time_limit(SHARES[part] * left, self.spent, lambda: self._bar.update(0)):
            return compute()

    def attempt(
        self, part: str, function: Callable[..., Part], *args: Any, **options: Any
    ) -> Part | None:
        """Return a part, or else ``None`` after noting why not."""
        try:
            return self.within_share(part, lambda: function(*args, **options))
        except SgenError as error:
            self.undecided.append((part, str(error)))
        except OutOfTime:
            self.undecided.append((part, f"{_NAMES.get(part, 'this')} {self.unfinished}"))
        return None

    @property
    def unfinished(self) -> str:
        """What is said of a part that ran out of time."""
        return f"did not finish within its share of the budget of {self.budget:g} s; raise budget"
