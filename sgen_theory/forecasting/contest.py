"""Whether the network has earned its place beside the linear average, and with what share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import FloatArray
from .filters import is_stable, weighted_sum
from .nonlinear import Nonlinear, fit_network
from .options import Options
from .selection import Setting

# The held-out log-likelihood must rise by this much, and by this many of its standard errors.
NETWORK_MARGIN = 4.0
STANDARD_ERRORS = 2.0
INPUT_MARGIN = 1.5
MAX_HANDICAP = 50.0
SHARES = (1.0, 0.75, 0.5)


class Choice(NamedTuple):
    """A setting's linear average, mixed with ``share`` of a network.

    ``gain`` is the held-out log-likelihood that the best network won, if one was trained.
    """

    setting: Setting
    network: Nonlinear | None = None
    share: float = 0.0
    gain: float | None = None

    @property
    def polynomial(self) -> FloatArray:
        """The shortcuts of the mixture."""
        own = self.setting.linear.polynomial
        if self.network is None or self.share == 1:
            return self.network.polynomial if self.network else own
        return weighted_sum([own, self.network.polynomial], [1 - self.share, self.share])

    @property
    def constant(self) -> float:
        """The constant of the mixture."""
        added = self.share * self.network.constant if self.network else 0.0
        return (1 - self.share) * self.setting.linear.constant + added

    @property
    def errors(self) -> FloatArray:
        """The held-out errors of the mixture."""
        own = self.setting.linear.errors
        if self.network is None or self.share == 1:
            return self.network.errors if self.network else own
        return (1 - self.share) * own + self.share * self.network.errors


def choose(
    settings: Sequence[Setting], options: Options, window: int, rng: np.random.Generator
) -> Choice:
    """Return the first setting's linear average, unless a network beats it clearly."""
    leader = settings[0]
    if options.hidden == 0:
        return Choice(leader)
    entries: list[Choice] = []
    for setting in settings:
        # Random units find most of what trained ones will, so they must close half of the gap.
        behind = min((leader.merit - setting.merit) / 2, MAX_HANDICAP)
        if network := fit_network(setting, options, window, behind, rng):
            mixtures = (
                Choice(setting, network, s) for s in SHARES[: 1 if options.hidden else None]
            )
            entries += [each for each in mixtures if each.share == 1 or is_stable(each.polynomial)]
    rows = ~np.isnan(leader.linear.errors + sum(entry.errors for entry in entries))
    if not entries or rows.sum() < 2:
        return entries[0] if entries and options.hidden else Choice(leader)

    def advantages(entry: Choice) -> FloatArray:
        own = entry.setting.scale.row_scores(entry.errors, rows)
        return own - leader.scale.row_scores(leader.linear.errors, rows)

    def merit(entry: Choice) -> float:
        # A mixture has the linear average's long window too, so it must be worth that.
        return float(advantages(entry).sum()) - entry.setting.margin - (entry.share < 1)

    best = max(entries, key=merit)
    gains = advantages(best)
    needed = max(NETWORK_MARGIN, STANDARD_ERRORS * gains.std() * np.sqrt(len(gains)))
    # The inputs were picked from a dozen on these same rows.
    needed += INPUT_MARGIN * len(best.network.inputs) if best.network else 0.0
    needed += best.setting.margin - leader.margin
    winner = best if options.hidden or gains.sum() > needed else Choice(leader)
    return winner._replace(gain=float(gains.sum()))
