"""Trained networks written as draws of the series itself, and the one that is typical of them."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..core.arrays import FloatArray
from ..model.gaps import runs_without_gaps
from ..model.network import Model
from ..model.noise import Noise
from ..model.uncertainty import Draws
from ..simulation.outcomes.glance import glance
from .filters import polynomial_of
from .nonlinear import Proposal
from .training import Network

# So many of the draws are followed to their long run.
VOTERS = 32


def as_draws(
    proposal: Proposal, networks: Sequence[Network], noise: Noise, noise_sizes: FloatArray
) -> Draws:
    """Return networks of the standardised differences on the transform's own scale."""
    sample, best, setting = proposal.sample, proposal.best, proposal.setting
    scale, way = setting.scale, setting.differencing
    outer = way.polynomial
    # The networks see (outer(L) y - offset) / unit, where y is the transformed series.
    unit = scale.spread * sample.spread
    offset = scale.spread * sample.mean + (0.0 if way.degree else scale.centre)
    count, units = len(networks), max(len(network.output) for network in networks)
    reach = len(sample.polynomial(best.inputs, [1.0] * len(best.inputs))) - 1
    lags = len(outer) - 1 + max(*best.shortcuts, reach)
    shortcuts, constants = np.zeros((count, lags)), np.zeros(count)
    hidden, (biases, outputs) = np.zeros((count, units, lags)), np.zeros((2, count, units))
    for k, network in enumerate(networks):
        inner = polynomial_of(best.shortcuts, network.shortcut[:-1])
        shortcuts[k, : len(outer) + len(inner) - 2] = -np.convolve(outer, inner)[1:]
        constants[k] = unit * network.shortcut[-1] + offset * inner.sum()
        for m, (*weights, bias) in enumerate(network.hidden):
            row = sample.polynomial(best.inputs, weights) / unit
            hidden[k, m, : len(outer) + len(row) - 2] = np.convolve(outer, row)[1:]
            biases[k, m], outputs[k, m] = bias - offset * row.sum(), unit * network.output[m]
    roots = np.full(count, way.order + way.seasonal)
    arrays = shortcuts, constants, noise_sizes, roots, hidden, biases, outputs
    return Draws(scale.transform, noise, *arrays)


def typical(proposal: Proposal, members: Draws, draws: Draws, share: float) -> Model | None:
    """Return the best network whose long run is that of most fits, or ``None`` for a linear fit.

    ``draws`` are the ``share`` of all fits that are networks, and the others settle. ``members``
    were trained on all rows, so they come first.
    """
    scale = proposal.setting.scale
    starts, lengths = runs_without_gaps(scale.values)
    ends = (starts + lengths)[lengths >= draws.lags]
    if share <= 0.5:
        return None
    if proposal.setting.differencing.degree or not ends.size:  # a trend, whichever is taken
        return _model(members, 0)
    window = scale.centre + scale.spread * scale.values[ends[-1] - draws.lags : ends[-1]]

    def fate(group: Draws, index: int) -> str:
        return glance(_model(group, index), window).kind.removeprefix("quasi_")

    voters = range(0, draws.count, math.ceil(draws.count / VOTERS))
    fates: dict[int, str] = {}
    for index in voters:
        kind = fates[index] = fate(draws, index)
        if kind != "fixed_point" and share * [*fates.values()].count(kind) > len(voters) / 2:
            break  # no other kind can win
    votes = {kind: share * n / len(voters) for kind, n in Counter(fates.values()).items()}
    settling = votes.get("fixed_point", 0.0)
    votes["fixed_point"] = settling + 1 - share
    usual = max(votes, key=votes.__getitem__)
    if usual == "fixed_point" and settling <= 1 - share:
        return None
    best = next((i for i in range(members.count) if fate(members, i) == usual), None)
    if best is None:
        index = next(index for index, kind in fates.items() if kind == usual)
        return _model(draws, index).replace(noise=members.noise)
    return _model(members, best)


def _model(group: Draws, index: int) -> Model:
    return Model(**group.model_fields(index))
