"""The share of the plausible fits that are networks, from their held-out errors."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import FloatArray, generator
from ..model.network import Model
from ..model.uncertainty import MAX_DRAWN_WEIGHTS, Draws
from .committee import Committee, committee, retrained
from .cycle import propose_cycle
from .network_draws import as_draws, typical
from .nonlinear import Proposal, propose
from .options import Options
from .residuals import held_out_noise
from .selection import Setting

# The log-likelihood that each lag or frequency costs: it was picked on these same rows.
INPUT_COST = 1.5
# No gain is surer than this, whatever its rows say.
LEAST_STANDARD_ERROR = 2.0
# A small bias in forecasts of differences adds up to a trend, which one-step errors hardly show.
DIFFERENCE_COST = 10.0
MAX_HANDICAP = 50.0
# A smaller share changes no forecast by much, and is not worth the training.
SMALLEST_SHARE = 0.1
MIXTURES = np.linspace(0.1, 1, 10)
# Starts, resampled rows and weights come from a fixed stream, so the data alone decide the verdict.
STREAM = 0


class Networks(NamedTuple):
    """The networks among the plausible fits, of which their ``draws`` are the ``share``.

    ``central`` is the network that is typical of all fits, or ``None`` if a linear fit is.
    ``errors`` are the best network's held-out ones, in the units and times of ``setting``. ``gain``
    is the held-out log-likelihood that the best mixture with the linear fit wins. The units see
    the lags ``inputs``, or else two filters that are matched to a period of ``cycle`` steps.
    """

    setting: Setting
    share: float
    draws: Draws
    central: Model | None
    errors: FloatArray
    gain: float | None
    inputs: tuple[int, ...]
    shortcuts: tuple[int, ...]
    penalty: float
    cycle: float | None = None

    def linear_draws(self) -> int:
        """Return how many linear draws go with these."""
        return round(self.draws.count * (1 - self.share) / self.share)


class _Evidence(NamedTuple):
    merit: float
    share: float
    gain: float | None


def networks(
    settings: Sequence[Setting], options: Options, window: int, total: int
) -> Networks | None:
    """Return the networks' part of at most ``total`` fits, or ``None`` if they have earned none.

    The first of ``settings`` has the linear fit to beat. A network is sought in each.
    """
    if options.hidden == 0:
        return None
    leader, required, rng = settings[0], bool(options.hidden), generator(STREAM)
    hopefuls = []
    for setting in settings:
        if options.drift is False and setting.differencing.degree and not required:
            continue  # units on differences always bring a drift
        # Random units find most of what trained ones will, so they must close half of the gap.
        behind = min((leader.merit - setting.merit) / 2, MAX_HANDICAP)
        behind += DIFFERENCE_COST / 2 * bool(setting.differencing.degree)
        offers = [each(setting, options, window, behind, rng) for each in (propose, propose_cycle)]
        for proposal in filter(None, offers):
            errors = proposal.hopeful_errors()
            hopefuls.append((_evidence(errors, proposal, leader, required), proposal))
    best_so_far: tuple[_Evidence, Committee] | None = None
    # Hope can mislead, as when stable shortcuts cannot carry a trend. Then the next gets its turn.
    for hope, proposal in sorted(hopefuls, key=lambda pair: -pair[0].merit):
        suffices = best_so_far is not None and best_so_far[0].merit > min(hope.merit, 0)
        if suffices or hope.share < SMALLEST_SHARE:
            break
        found = committee(proposal, required, rng)
        evidence = _evidence(found.average_errors, proposal, leader, required)
        if best_so_far is None or evidence.merit > best_so_far[0].merit:
            best_so_far = evidence, found
    if best_so_far is None or best_so_far[0].share < SMALLEST_SHARE:
        return None
    (_, share, gain), found = best_so_far
    proposal = found.proposal
    setting, best = proposal.setting, proposal.best
    errors = proposal.aligned(found.errors[0])
    noise = held_out_noise(errors, setting.scale.spread)
    members = as_draws(proposal, found.members, noise, np.ones(len(found.members)))
    room = MAX_DRAWN_WEIGHTS // (2 * members.hidden[0].size)  # half is left for the linear draws
    drawn, sizes = retrained(found, min(math.ceil(share * total), room), rng)
    draws = as_draws(proposal, drawn, noise, sizes)
    central = typical(proposal, members, draws, share)
    facts = best.inputs, best.shortcuts, best.network.penalty, proposal.cycle
    return Networks(setting, share, draws, central, errors, gain, *facts)


def _evidence(errors: FloatArray, proposal: Proposal, leader: Setting, required: bool) -> _Evidence:
    """Weigh a network's held-out errors, mixed with its setting's linear ones, against the leader.

    The share is the network's expected part in the mixture, times the chance that the mixture is
    better than the leader by a standard error more than its choices cost.
    """
    setting, picked = proposal.setting, 1 if proposal.cycle else len(proposal.best.inputs)
    own = setting.linear.errors
    rows = ~np.isnan(errors + own + leader.linear.errors)
    if rows.sum() < 2:
        return _Evidence(-math.inf, float(required), None)
    parts = MIXTURES[-1:] if required else MIXTURES
    scores = [setting.scale.row_scores(p * errors + (1 - p) * own, rows) for p in parts]
    advantages = scores - leader.scale.row_scores(leader.linear.errors, rows)
    gains = advantages.sum(axis=1)
    gain, likelihoods = float(gains.max()), np.exp(gains - gains.max())
    merit = gain - INPUT_COST * picked - (setting.margin - leader.margin)
    merit -= DIFFERENCE_COST * bool(setting.differencing.degree and not required)
    error = max(advantages[gains.argmax()].std() * math.sqrt(rows.sum()), LEAST_STANDARD_ERROR)
    chance = 1.0 if required else math.erfc((1 - merit / error) / math.sqrt(2)) / 2
    return _Evidence(merit, round(chance * float(likelihoods @ parts / likelihoods.sum()), 2), gain)
