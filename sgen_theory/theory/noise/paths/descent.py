"""The least action of a path whose end is held on a plane, by Gauss-Newton steps."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import FloatArray
from ....model.network import Model
from .kicks import GaussianKicks
from .stepping import Response, kicks_of

# The share of the action that a step must save for the descent to go on.
_SETTLED = 2e-6
# A path over a saddle creeps on for ever. It stops once so many steps have saved less than this
# share of the action, and less than these temperatures.
_CREEP_STEPS, _CREEP_SHARE, _CREEP = 5, 2e-3, 0.02


class Route(NamedTuple):
    """The ``kicks`` of a path from the start's first state, and their cost, the ``barrier``."""

    barrier: float
    kicks: FloatArray


def descend(
    model: Model, law: GaussianKicks, path: FloatArray, normal: FloatArray, steps: int
) -> Route:
    """Lower a path's action, keeping its history and ``normal`` times its last values.

    At a minimum the tilts are a multiple of the end's derivatives by the kicks. Each step solves
    that condition on the linearised path, with two triangular solves: its cost is N times the
    length. Steps are mixed with the one before (Anderson), and halved until they help.
    """
    lags, path = model.lags, path.copy()
    kicks = kicks_of(model, path)
    barrier, share, last = float(law.cost(kicks).sum()), 1.0, None
    costs = [barrier]
    for _ in range(steps):
        response, tilts, variances = Response(model, path), law.tilt(kicks), law.variance(kicks)
        with np.errstate(all="ignore"):
            levers = response.levers(normal)
            levers /= np.abs(levers).max()
            pull = (levers * variances) @ tilts / ((levers * variances) @ levers)
            change = variances * (pull * levers - tilts)
            move = response.moves(change)
        if not np.isfinite(move).all() or -(change @ tilts) < _SETTLED * barrier:
            break
        move[-len(normal) :] -= normal * (normal @ move[-len(normal) :]) / (normal @ normal)
        trials = [min(1.0, 2 * share) / 2**k for k in range(12)]
        moves = [part * move for part in trials]
        if last is not None and (bend := change - last[0]).any():
            mix = np.clip(bend @ change / (bend @ bend), -4, 1)
            moves.insert(0, share * move - mix * (last[2] + share * (move - last[1])))
            trials.insert(0, share)
        for share, step in zip(trials, moves, strict=True):  # noqa: B007
            trial = np.concatenate([path[:lags], path[lags:] + step])
            needed = kicks_of(model, trial)
            with np.errstate(all="ignore"):
                cost = float(law.cost(needed).sum())
            if cost < barrier:
                break
        else:
            break
        path, kicks, barrier, last = trial, needed, cost, (change, move, step)
        costs.append(barrier)
        saved = costs[-1 - _CREEP_STEPS] - barrier if len(costs) > _CREEP_STEPS else np.inf
        if saved < min(_CREEP_SHARE * barrier, _CREEP):
            break
    return Route(barrier, kicks)
