"""The order of a model's attractors, which says where a passage starts and ends by default.

This is a convention and no result, so the theory and the simulation share it.
"""

from collections.abc import Sequence

import numpy as np

from .arithmetic import FLOAT64
from .network import Model

# Responses, and frequencies, this close are a tie; measured frequencies leave 1e-7 of doubt.
_TIED_RESPONSE, _TIED_FREQUENCY = 1e-5, 1e-6
# The distances, a tenth apart, at which the next fixed point is sought.
_STRIDES = np.append(0, np.geomspace(1e-9, 1e9, 400))


def by_onset(model: Model, frequencies: Sequence[float], means: Sequence[float]) -> list[int]:
    """Return the indices of some attractors, the one with the earliest onset first.

    The larger the response to a small wave at an attractor's frequency, the earlier its onset. A
    tie goes to the lowest frequency, then to the mean that is continued from gain 0, or else to the
    highest mean.
    """
    turns, lags = np.array(frequencies), np.arange(1, model.lags + 1)
    with np.errstate(all="ignore"):  # a formula need not be defined at 0
        slopes = np.nan_to_num(model.gradient(np.zeros(model.lags)), posinf=0, neginf=0)
        level = _continued(model) if (turns == 0).sum() > 1 else None
    responses = np.abs(np.exp(-1j * np.outer(turns, lags)) @ slopes)
    places = -np.array(means) if level is None else np.abs(np.array(means) - level)
    left, order = np.arange(len(turns)), []
    while len(left):
        tied = left[responses[left] >= responses[left].max() * (1 - _TIED_RESPONSE)]
        tied = tied[turns[tied] <= turns[tied].min() + _TIED_FREQUENCY]
        order.append(int(tied[places[tied].argmin()]))
        left = left[left != order[-1]]
    return order


def _continued(model: Model) -> float | None:
    """Return where the fixed point of gain 0 goes as the gain rises, if a bias moves it from 0."""
    graph, level = model.graph, 0.0
    sums = graph.bank.values.sum(axis=1, keepdims=True)
    if model.evaluate(np.zeros(model.lags)) == 0:
        return None
    for share in np.minimum(np.arange(20) / 16, 1):
        gain = {"gain": np.array([[share * model.gain_value]])}
        way = np.sign(graph.forward(FLOAT64, sums * level, gain)[-1].item() - level)
        ahead = level + way * _STRIDES
        beyond = way * (graph.forward(FLOAT64, sums * ahead, gain)[-1][0] - ahead) <= 0
        if not beyond.any():
            return None
        level = float(ahead[max(beyond.argmax() - 1, 0)])
    return level
