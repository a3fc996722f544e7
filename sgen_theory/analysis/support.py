"""How far the data support a verdict: the long run of each of the fits that they allow."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, get_args

import numpy as np

from ..core.arrays import FloatArray, generator
from ..core.records import Record
from ..model.gaps import runs_without_gaps
from ..model.network import Model, runnable_model
from ..model.uncertainty import Draws, Uncertainty
from ..simulation.engine.free_run import run_from
from ..simulation.lyapunov.tangent import Tangents
from ..simulation.outcomes.glance import glance, largest_exponent
from ..simulation.outcomes.result import Kind
from .course import BEHAVIOUR_OF, Behaviour

KINDS: tuple[Kind, ...] = get_args(Kind)
BEHAVIOURS: tuple[Behaviour, ...] = get_args(Behaviour)
_MOST_FITS = 64
# A fit's path costs about its lags squared. Past 80 lags, fewer fits are followed.
_WORK = _MOST_FITS * 80**2
# A swing lasts if it still has this share of the history's sd after as many steps again, and
# crosses its level so many times in the next such stretch.
_LASTING, _CROSSINGS = 0.25, 4
_LONGEST_WAIT = 2**14
# Along the data, errors grow by less a step about a noisy cycle, unless chaos lies all around it.
_AMID_CHAOS, _FEWEST_STEPS = 0.1, 30


class Support(Record):
    """What the fits that the data allow do without noise, from the last observations.

    ``shares`` has each kind of ``LongRun`` and its share of the fits. Noisy data cannot tell a
    cycle from a torus next to it, so both count under whichever of ``"periodic"`` and
    ``"quasi_periodic"`` is the commoner. Nor can they tell it from a swing that outlasts the
    history's length, as a fitted season does, so that counts too, although it fades in the end.
    If any fit counts so, ``outlasted`` is that length. Nor can they tell chaos from a narrow window
    of cycles within it, so a cycle counts as chaos if errors still grow along the history.

    ``behaviours`` has the same fits in a forecaster's classes: ``"settles"``, ``"oscillates"``,
    ``"chaotic"``, ``"trend"`` (a unit root: the series drifts or wanders), ``"explodes"`` and
    ``"undecided"``. ``exponent`` is a 90% interval for the largest Lyapunov exponent, or ``None``
    if no fit has one. ``fits`` were followed.
    """

    shares: dict[str, float]
    behaviours: dict[str, float]
    exponent: tuple[float, float] | None
    fits: int
    outlasted: int | None = None


class _Fate(NamedTuple):
    kind: Kind
    behaviour: str
    exponent: float
    outlasted: int = 0


def fit_support(model: Model) -> Support | None:
    """Return the share of the plausible fits with each kind of long run.

    There is none unless the model comes from ``fit`` and has a history that its draws can start
    from. The shares allow for what the data leave open among such networks, and not for a
    process of another form. No seed is used.

    Args:
        model: A model from ``fit``.

    Examples:
        >>> from sgen_theory import dataset, fit
        >>> fit_support(fit(dataset("lynx"), lags=2, hidden=0)).shares["fixed_point"]
        1.0
    """
    history = runnable_model(model).history
    if history is None or model.uncertainty is None:
        return None
    if (uncertainty := model.uncertainty.following(history)) is None:
        return None
    followed = [(_fate(group, index, history), n) for group, index, n in _sample(uncertainty)]
    fates = [fate for fate, weight in followed for _ in range(weight)]
    kinds = Counter[str](fate.kind for fate in fates)
    behaviours = Counter(fate.behaviour for fate in fates)
    rarer, commoner = sorted(("quasi_periodic", "periodic"), key=kinds.__getitem__)
    kinds[commoner] += kinds.pop(rarer, 0)
    exponents = [fate.exponent for fate in fates if not math.isnan(fate.exponent)]
    low, high = np.quantile(exponents or [0], [0.05, 0.95], method="inverted_cdf").tolist()
    return Support(
        shares={kind: kinds[kind] / len(fates) for kind in KINDS},
        behaviours={name: behaviours[name] / len(fates) for name in BEHAVIOURS},
        exponent=(low, high) if exponents else None,
        fits=len(followed),
        outlasted=max(fate.outlasted for fate in fates) or None,
    )


def _sample(uncertainty: Uncertainty) -> Iterator[tuple[Draws, int, int]]:
    """Yield draws, and how many each stands for: those of its group that are differenced alike."""
    work = sum(group.count * group.lags**2 for group in uncertainty.groups)
    share = min(_MOST_FITS / uncertainty.count, _WORK / work, 1)
    for group in uncertainty.groups:
        classes = 2 * group.unit_roots + ((group.constants != 0) & (group.unit_roots > 0))
        for each in np.unique(classes):
            alike = np.flatnonzero(classes == each)
            for part in np.array_split(alike, math.ceil(share * len(alike))):
                yield group, int(part[len(part) // 2]), len(part)


def _fate(group: Draws, index: int, history: FloatArray) -> _Fate:
    model, roots = Model(**group.model_fields(index)), int(group.unit_roots[index])
    window = model.window(history)
    if not roots:
        run = glance(model, window)
        exponent, wait = largest_exponent(run), min(len(history), _LONGEST_WAIT)
        level = run.value
        if run.kind == "undecided" and model.is_linear:  # a long season fades too slowly to judge
            level = float(np.nanmean(model.from_data(history)))
        if level is not None and _keeps_swinging(model, history, level, wait):
            return _Fate("periodic", "oscillates", exponent, wait)
        if run.kind.endswith("periodic") and (seen := _growth_along(model, history)) > _AMID_CHAOS:
            return _Fate("chaotic", "chaotic", seen)
        return _Fate(run.kind, BEHAVIOUR_OF[run.kind], exponent)
    # A drift takes the classifier a million steps to believe. In the differences it is plain.
    changes = Model(**group.model_fields(index, of_differences=True))
    run = glance(changes, np.r_[0.0, np.diff(window, roots)][-changes.lags :])
    exponent = float(np.maximum(largest_exponent(run), 0.0))
    if run.kind == "undecided" or (run.kind == "diverges" and exponent > 0):
        return _Fate(run.kind, BEHAVIOUR_OF[run.kind], exponent)
    unbiased = changes.is_linear and not group.constants[index]
    return _Fate(run.kind if roots == 1 and unbiased else "diverges", "trend", exponent)


def _growth_along(model: Model, history: FloatArray) -> float:
    """Return the largest Lyapunov exponent over the history's longest stretch without a gap."""
    starts, lengths = runs_without_gaps(history)
    stretch = history[starts[lengths.argmax()] :][: lengths.max()][-_LONGEST_WAIT:]
    if (steps := len(stretch) - model.lags) < _FEWEST_STEPS:
        return math.nan
    growth = np.zeros((1, 1))
    Tangents(model, 1, generator(0)).follow(model.from_data(stretch), growth, steps)
    return growth.item() / steps


def _keeps_swinging(model: Model, history: FloatArray, level: float, steps: int) -> bool:
    """A linear fit is always stable, so a lasting cycle can only show as one that fades slowly."""
    late = run_from(model, model.window(history), 2 * steps)[-steps:] - level
    crossings = np.flatnonzero(np.diff(late > 0))
    if len(crossings) < _CROSSINGS:
        return False
    swing = late[: crossings[_CROSSINGS - 1] + 1]
    return bool(swing.std() > _LASTING * np.nanstd(model.from_data(history)))
