"""Locating the gain at which a branch loses its stability or turns back."""

import numpy as np

from ..solver.balance import resolve
from ..solver.filter_bank import FilterBank
from ..solver.floquet import Floquet
from ..solver.series import FourierSeries, NotConverged
from .branch import MOST_MODES, TOLERANCES, Branch, solve_roughly

# The relative error of a cycle's fold, and the least of a circle's or a torus's.
_SOLVED, _TRUNCATED = 1e-11, 1e-8


def fold_after(
    bank: FilterBank, wave: FourierSeries, limit: float
) -> tuple[FourierSeries, float, float]:
    """Return a wave just before its branch turns back from ``limit``, the fold and its error."""
    gain, error, turned = wave.gain, 0.1 * abs(wave.gain), None
    with bank.attempt():
        for length in (0.04, 0.008, 0.0016):
            branch = Branch(bank, wave, limit)
            way, turned = branch.heading.gain, None
            for _, found in zip(range(10), branch.steps(length, length), strict=False):
                if branch.heading.gain * way <= 0 or found.gain == limit:
                    turned, error = found if found.gain != limit else None, length * abs(gain)
                    break
                wave, gain = found, found.gain
        if turned is not None:
            tip, error = turning_point(bank, wave, turned, wave, way)
            gain = tip.gain
    return wave, gain, error


def turning_point(
    bank: FilterBank,
    before: FourierSeries,
    after: FourierSeries,
    near: FourierSeries,
    way: float = 0,
) -> tuple[FourierSeries, float]:
    """Return the wave between two others at which the gain turns, and that gain's error.

    The gain is greatest there if ``way`` is positive; by default it goes from ``before`` to
    ``near``, which is returned if no better one is found.
    """
    from scipy.optimize import minimize_scalar  # deferred: a slow import

    sign = np.sign(way or near.gain - before.gain)
    best, error = near, max(abs(near.gain - end.gain) for end in (before, after))
    if len({(end.period, end.loose, end.dimension) for end in (before, after)}) > 1:
        return best, error
    chord = after.packed - before.on(after.harmonics).packed
    across = after.replace(packed=chord, turns=np.zeros_like(after.turns), gain=0.0)
    known = {0.0: before, 1.0: after}

    def at(share: float) -> FourierSeries:
        if share not in known:
            a, b = max(s for s in known if s < share), min(s for s in known if s > share)
            guess = known[a].towards(known[b], (share - a) / (b - a))
            known[share] = solve_roughly(bank, guess, across).wave
        return known[share]

    with bank.attempt():
        options = {"xatol": 1e-4 if after.dimension else 1e-6}
        best = at(minimize_scalar(lambda s: -sign * at(s).gain, bounds=(0, 1), options=options).x)
        error = 10 * max(TOLERANCES[best.dimension], bank.roughness) * abs(best.gain)
        finer = resolve(
            bank, best, TOLERANCES[best.dimension] / 100, across, most=MOST_MODES[1]
        ).wave
        least = _TRUNCATED if best.dimension or best.loose else _SOLVED
        best, error = finer, abs(finer.gain - best.gain) + least * abs(best.gain)
    return best, error


def threshold(
    bank: FilterBank, stable: tuple[FourierSeries, float], unstable: tuple[FourierSeries, float]
) -> FourierSeries:
    """Return a wave just past the gain at which the leading exponent changes sign."""
    rise = unstable[1]
    for _ in range(12):
        (low, below), (high, above) = stable, unstable
        if abs(high.gain / low.gain - 1) < 1e-4 or above < 2e-3 * (rise - min(below, 0)):
            break
        share = min(max(1.001 * below / (below - above), 0.2 if below > -0.01 * above else 0), 0.9)
        if low.loose != high.loose:  # a phase has been let go in between, and is an unknown less
            low = low.replace(turns=high.turns)
        try:
            wave = solve_roughly(bank, low.towards(high, share)).wave
        except NotConverged:
            break
        exponent = Floquet(bank, wave).exponent
        if exponent > 0:
            stable, unstable = (low, below / 2), (wave, exponent)
        else:
            stable, unstable = (wave, exponent), (high, above / 2 if above > 0.1 * rise else above)
    return unstable[0]
