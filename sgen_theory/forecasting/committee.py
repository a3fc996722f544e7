"""The networks that the data allow: several sizes and restarts, each retrained on resampled rows.

A Gaussian about one minimum is no use here: the weights lie along curved valleys, and a straight
step leaves them. Retraining on a bootstrap sample follows the valley.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.arrays import FloatArray
from .filters import is_stable, polynomial_of
from .inputs import MAX_TRAINING_ROWS, log_likelihood
from .nonlinear import MAX_SEARCH_ROWS, Proposal, Trial
from .training import VARIANCE_FLOOR, Network, Problem, initial, train
from .validation import FINAL_ITERATIONS, cross_validated, forward_variance

# What is tried besides the search's own size and penalty, as multiples of them. Its leave-one-out
# errors are linearised, and so favour too loose a network.
VARIANTS = ((0.6, 10.0), (1.4, 1.0))
# Held-out log-likelihoods of networks that differ only in their starts scatter by about this
# share of the root of the number of rows, so smaller differences say little.
SCATTER = 0.3
RETRAINING_ITERATIONS = 15
# Retraining costs rows x weights^2 a step. A large problem gets fewer draws.
FEWEST_DRAWS, MOST_DRAWS, WORK = 12, 64, 1e8
# The draws' own scatter takes at most this share of the held-out variance from the noise.
MOST_FROM_WEIGHTS = 0.3


class Committee(NamedTuple):
    """Networks trained on all rows, best first, with their weights and held-out ``errors``."""

    proposal: Proposal
    members: tuple[Network, ...]
    weights: FloatArray
    errors: FloatArray

    @property
    def average_errors(self) -> FloatArray:
        """The held-out errors of the members' weighted mean, at the setting's times."""
        return self.proposal.aligned(self.weights @ self.errors)


def committee(proposal: Proposal, required: bool, rng: np.random.Generator) -> Committee:
    """Finish training, with stable shortcuts, and cross-validate on blocks of rows.

    If the size is ``required``, the members differ only in their starts.
    """
    best, whole = proposal.best, proposal.problem
    rows = proposal.sample.spread_rows(MAX_TRAINING_ROWS)
    problem, size = whole.take(rows), len(best.network.output)
    first = _stable(train(best.network, problem, FINAL_ITERATIONS), problem, best, not required)
    members = [first]
    for factor, stiffening in VARIANTS if len(rows) <= MAX_SEARCH_ROWS else ():
        units = size if required else max(round(factor * len(first.output)), 1 + (factor > 1))
        start = initial(problem, units, first.penalty * (1 if required else stiffening), rng)
        start = start._replace(shortcut_penalty=first.shortcut_penalty)
        members.append(_stable(train(start, problem, FINAL_ITERATIONS), problem, best, False))
    errors = np.array([member.errors(whole) for member in members])
    # Folds start afresh, so their errors are those of a size. Any other rows are held out already.
    forms = [(len(member.output), member.penalty) for member in members]
    distinct = dict(zip(forms[::-1], members[::-1], strict=True))
    held_out = {form: cross_validated(one, problem, rng) for form, one in distinct.items()}
    errors[:, rows] = [held_out[form] for form in forms]
    scores = np.array(list(map(log_likelihood, errors))) / (SCATTER * np.sqrt(len(rows)))
    order = np.argsort(-scores, kind="stable")
    weights, errors = np.exp(scores - scores.max())[order], errors[order]
    if required:
        # Units that did not have to earn their place may carry a trend, and fail beyond it.
        ahead = forward_variance(members[order[0]], problem, rng)
        errors *= np.sqrt(max(ahead / (np.mean(errors[0] ** 2) + VARIANCE_FLOOR), 1.0))
    return Committee(proposal, tuple(members[i] for i in order), weights / weights.sum(), errors)


def retrained(
    found: Committee, most: int, rng: np.random.Generator
) -> tuple[list[Network], FloatArray]:
    """Return up to ``most`` plausible networks, and the size of each one's noise.

    Sizes are relative to the best member's held-out errors. Those hold the error of the weights
    too, which the draws now carry themselves.
    """
    proposal = found.proposal
    problem = proposal.problem.take(proposal.sample.spread_rows(MAX_TRAINING_ROWS))
    rows = len(problem.target)
    affordable = WORK / rows / max(len(member.parameters) for member in found.members) ** 2
    count = min(most, int(np.clip(affordable, FEWEST_DRAWS, MOST_DRAWS)))

    def draws() -> Iterator[Network]:
        for index in np.searchsorted(found.weights.cumsum(), (np.arange(count) + 0.5) / count):
            resampled = problem.take(rng.integers(rows, size=rows))
            network = train(found.members[index], resampled, RETRAINING_ITERATIONS)
            yield _stable(network, resampled, proposal.best, False, RETRAINING_ITERATIONS)

    networks = list(draws())
    scatter = np.var([network.errors(problem) for network in networks], axis=0).mean()
    explained = scatter / (np.mean(found.errors[0] ** 2) + VARIANCE_FLOOR)
    variances = (1 - min(explained, MOST_FROM_WEIGHTS)) * rows / rng.chisquare(rows, count)
    return networks, np.sqrt(variances)


def _stable(
    network: Network, problem: Problem, lags: Trial, may_grow: bool, iterations: int = 100
) -> Network:
    """Bounded units can hide explosive shortcuts within the data's range, but not outside it.

    A stiffer penalty hands that slope to the units, and in the end leaves no shortcuts at all.
    """
    while not is_stable(polynomial_of(lags.shortcuts, network.shortcut[:-1])):
        if may_grow:
            network, may_grow = _with_spare_unit(network, lags), False
        stiffer = network._replace(shortcut_penalty=8 * network.shortcut_penalty)
        if stiffer.shortcut_penalty > 1e9:
            stiffer = stiffer._replace(shortcut=stiffer.shortcut / 2)
        network = train(stiffer, problem, iterations)
    return network


def _with_spare_unit(network: Network, trial: Trial) -> Network:
    """Add a silent, nearly linear unit that can take over the shortcuts' slope on the inputs."""
    by_lag = dict(zip(trial.shortcuts, network.shortcut[:-1], strict=True))
    slopes = np.array([by_lag.get(lag, 0.0) for lag in trial.inputs])
    unit = np.append(0.2 * slopes / (np.linalg.norm(slopes) or 1.0), 0.0)
    return network._replace(
        hidden=np.vstack([network.hidden, unit]), output=np.append(network.output, 0.0)
    )
