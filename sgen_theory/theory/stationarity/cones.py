"""A bound on the joint spectral radius of the sequences of pieces that H can really follow.

The sphere |x|_1 = 1 is cut into simplices, and each is cut again wherever a ramp switches inside
its image. H^k is then linear on each, so its vertices bound what it does to the norm. If every
simplex is at some step smaller than it began, all paths of H decay.
"""

from itertools import product

import numpy as np

from .ramps import Ramps

MOST_LAGS = 6
_MOST_ROUNDS = 300
_MOST_WORK = 3_500_000
_CLEARANCE = 1.01
_TIE = 1e-12


def rate_bound(ramps: Ramps, *, growing: bool = False) -> float | None:
    """Return a factor per step below 1 that bounds all paths, or ``None`` if none is found.

    With ``growing``, return a factor above 1 that all paths reach.
    """
    lags = ramps.lags
    if lags > MOST_LAGS:
        return None
    cones = np.array(list(product((1.0, -1.0), repeat=lags)))[:, :, None] * np.eye(lags)
    ages, rates, work = np.zeros(len(cones)), [], 0
    for _ in range(_MOST_ROUNDS):
        work += len(cones) * lags * (len(ramps.output) + 16)
        if work > _MOST_WORK:
            break
        images, inputs = ramps.step(cones.reshape(-1, lags))
        inputs = inputs.reshape(len(cones), lags, -1)
        tie = _TIE * np.abs(cones).max(axis=(1, 2))[:, None] * ramps.scales
        switches = (inputs.max(axis=1) > tie) & (inputs.min(axis=1) < -tie)
        cut = switches.any(axis=1)
        moved, older = images.reshape(cones.shape)[~cut], ages[~cut] + 1
        if growing:  # a linear minorant of the norm, so that the vertices bound it
            norms = (moved * np.sign(moved.sum(axis=1, keepdims=True))).sum(axis=2).min(axis=1)
        else:
            norms = np.abs(moved).sum(axis=2).max(axis=1)
        if not np.isfinite(norms).all():
            break
        done = norms > _CLEARANCE if growing else norms < 1 / _CLEARANCE
        rates += (norms[done] ** (1 / older[done])).tolist()
        # Earlier ramps are linear on the simplex, so the first that switches does so on a plane.
        heights = inputs[cut, :, switches[cut].argmax(axis=1)]
        each, top, bottom = np.arange(len(heights)), heights.argmax(axis=1), heights.argmin(axis=1)
        share = (heights[each, top] / (heights[each, top] - heights[each, bottom]))[:, None]
        upper, lower = cones[cut], cones[cut]
        crossing = (1 - share) * upper[each, top] + share * upper[each, bottom]
        upper[each, bottom] = lower[each, top] = crossing
        cones = np.concatenate([moved[~done], upper, lower])
        ages = np.concatenate([older[~done], ages[cut], ages[cut]])
        if not len(cones):
            return float(min(rates) if growing else max(rates))
    return None
