"""The nearest gains at which simulated forecasts change their behaviour.

This serves where no orbit can be followed, as with chaos. The crossings of the unstable fixed point
inside it would change nothing that forecasts do.
"""

from collections import Counter
from collections.abc import Callable

import numpy as np

from ..core.arrays import generator
from ..model.network import Model
from ..simulation.engine import starting_window
from ..simulation.engine.free_run import round_off, run_from

# Changes of the gain that are tried in turn, as shares of its own size.
_SHARES = np.r_[0.005, 0.015, np.arange(0.03, 0.2, 0.02), np.geomspace(0.22, 0.9, 10)]
# Chaos has countless windows of cycles. A change counts if it prevails over this share of the gain.
WIDEST_WINDOW = 0.02
_PROBES, _HALVINGS = 7, 4
_FEWEST_STEPS = 8192
# A twin starts this share of the swing away. Chaos magnifies that by more than the second; on a
# circle it grows no faster than time.
_NUDGE, _CHAOTIC = 1e-11, 1e6
# Over a run, a swing that dies shrinks to this share, and a path that escapes grows by the second.
_DYING, _GROWING = 0.7, 4


def probe_steps(model: Model) -> int:
    """Return the steps for which one gain is judged, after as many for the transient."""
    return max(_FEWEST_STEPS, 32 * model.lags)


def behaviour_at(model: Model, seed: int) -> str:
    """Say by a short run whether forecasts end in "rest", "oscillation", "chaos" or "escape"."""
    count = probe_steps(model)
    with np.errstate(all="ignore"):
        first = run_from(model, starting_window(model, None, seed), count)
        run = run_from(model, first, count)
    if not np.abs(run).max() < 1e100 or np.ptp(run) > _GROWING * np.ptp(first):
        return "escape"
    parts, rounding = run[-count:].reshape(8, -1), 1e3 * round_off(model, run)
    sizes = np.ptp(parts, axis=1)
    # Chaos can be calm for a while, but does not shrink through the whole of a run.
    if sizes[-1] <= rounding or ((np.diff(sizes) < 0).all() and sizes[-1] < _DYING * sizes[0]):
        return "rest"
    if abs(parts[-1].mean() - parts[0].mean()) > _GROWING * sizes.max():
        return "escape"
    nudge = max(_NUDGE * sizes[-1], rounding)
    start = first[-model.lags :] + nudge * generator(0).uniform(0.5, 1, model.lags)
    with np.errstate(all="ignore"):
        apart = np.abs(run_from(model, start, count) - run).max()
    return "oscillation" if apart < min(_CHAOTIC * nudge, sizes[-1] / 10) else "chaos"


def nearest_change(
    behaviour: Callable[[float], str], now: str, own: float, way: int
) -> tuple[float, str | None]:
    """Return where, on one side of ``own``, the behaviour stops being ``now``, and what it becomes.

    With no change, that is the end of the search and ``None``.
    """
    size = way * (abs(own) or 1.0)

    def same(share: float) -> bool:
        return behaviour(own + share * size) == now

    inside = 0.0
    for share in _SHARES:
        if same(share):
            inside = share
            continue
        window = share + np.linspace(0, WIDEST_WINDOW, _PROBES)
        ((usual, _),) = Counter(behaviour(own + each * size) for each in window).most_common(1)
        if usual == now:
            continue
        for _ in range(_HALVINGS):
            middle = (inside + share) / 2
            inside, share = (middle, share) if same(middle) else (inside, middle)
        return float(own + share * size), usual
    return float(own + _SHARES[-1] * size), None
