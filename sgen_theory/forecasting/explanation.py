"""What a fit chose and why, as the notes of its model. Figures are rounded to stay portable."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np

from ..model.gaps import RECENT_STEPS, runs_without_gaps
from ..model.network import Model
from ..model.series.observations import Observations
from .assembly import Choice
from .average import Member
from .filters import filtered
from .options import Options
from .seasons import BY_HAND, DATED, Season
from .selection import Setting

# An error this many times the size of the others dominates a least-squares fit.
_WILD = 8


def lag_ranges(lags: Sequence[int]) -> str:
    """Return ascending lags in short form.

    >>> lag_ranges([1, 2, 3, 12, 24, 25])
    '1-3, 12, 24-25'
    """
    runs = [[lag for _, lag in run] for _, run in groupby(enumerate(lags), lambda p: p[1] - p[0])]
    return ", ".join(f"{r[0]}-{r[-1]}" if len(r) > 1 else str(r[0]) for r in runs) or "none"


def explain(
    choice: Choice, options: Options, seasons: Sequence[Season]
) -> Iterator[tuple[str, str]]:
    """Yield (topic, text) for each choice, with its share of the average over linear models."""
    setting, settings = choice.setting, choice.settings
    members = [member for each in settings for member in each.members]

    def reason(label: Callable[[Setting | Member], str], by_hand: bool) -> str:
        shares, own = Counter(map(label, members)), label(setting)
        if by_hand:
            return f"{own} ({BY_HAND})"
        if own != label(settings[0]):
            return f"{own} (the network does best there)"
        rivals = [
            f"{name} has {_share(n, members)}" for name, n in shares.most_common() if name != own
        ]
        return f"{own} ({'; '.join([f'{_share(shares[own], members)} of the average', *rivals])})"

    yield "transform", reason(lambda each: each.scale.label, options.transform is not None)
    by_hand = options.differences is not None or bool(options.lags)
    differencing = reason(_differencing, by_hand)
    if setting.differencing.roots and choice.network and options.drift is False:
        differencing += "; the units bring a drift of their own, and hidden=0 leaves it out"
    elif setting.differencing.roots and (choice.network or setting.linear.constant):
        differencing = differencing.replace(" (", " with drift (", 1)
    yield "differencing", differencing
    shown = [
        f"{season.length:g} steps ({season.source})"
        for season in seasons
        if season.source in (BY_HAND, DATED)
        or np.mean([season.length in member.process.seasons for member in members]) > 0.5
    ]
    yield "season", " and ".join(shown) or "none"
    yield "linear part", _linear_part(choice, options)
    yield "network", _network(choice, options)
    errors = choice.errors[~np.isnan(choice.errors)]
    size = setting.scale.spread * errors.std()
    scale = f" on the {setting.scale.label} scale" if setting.scale.transform else ""
    yield "noise", f"drawn from {len(errors)} one-step errors, of sd {size:.2g}{scale}"


def explain_outlier(observed: Observations, choice: Choice) -> str | None:
    """Name the value with the largest held-out error, if that dwarfs the rest."""
    sizes = np.abs(choice.errors)
    worst = int(np.nanargmax(sizes))
    usual = np.nanquantile(sizes, 0.9, method="lower")
    if sizes[worst] < max(_WILD * usual, 0.2 * np.sqrt(np.nansum(sizes**2)), 1e-3):
        return None
    index = len(observed.values) - len(sizes) + worst
    return (
        f"{observed.values[index]:.6g} at {observed.place(index)} is far from its forecast and "
        "weighs heavily on the fit; if it is a mistake or a fill value, make it a gap, in a file "
        f"with the option missing (--missing={observed.values[index]:.15g})"
    )


def explain_gaps(observed: Observations, model: Model, by_rows: bool) -> str:
    """Say what the gaps have cost. Only a regression or a network drops rows for them."""
    data, used = observed.values, model.graph.bank.values.any(axis=0)
    gaps = np.flatnonzero(np.isnan(data))
    text = f"{len(gaps)} missing, the first at {observed.place(gaps[0])}"
    if by_rows:
        dropped = int(np.isnan(filtered(data, np.r_[1.0, used])[model.lags :]).sum())
        text += f"; {dropped} rows dropped for lack of a value or of its lags"
    longest = runs_without_gaps(data)[1].max()
    if model.lags <= longest < min(len(data) / 2, 100):
        text += f"; the longest stretch between gaps allows at most {longest} lags"
    return f"{text}; {explain_filling(observed, model.lags) or 'nothing is filled in'}"


def explain_filling(observed: Observations, lags: int) -> str | None:
    """Name the gaps in the last window, if it has any."""
    first = len(observed.values) - lags
    gaps = first + np.flatnonzero(np.isnan(observed.values[first:]))
    if not gaps.size:
        return None
    place = observed.place(int(gaps[-1]))
    which = f"the gap at {place} is" if len(gaps) == 1 else f"{len(gaps)} gaps up to {place} are"
    how = "by the model's own prediction"
    if runs_without_gaps(observed.values)[1].max() < lags:
        how += f" within the last {RECENT_STEPS} steps, and by interpolation before"
    return f"{which} in the last window, and filled {how}"


def _about(log_likelihood: float) -> str:
    return f"{float(f'{log_likelihood:.2g}'):,.0f}"


def _share(count: int, members: Sequence[Member]) -> str:
    tenths = round(10 * count / len(members))
    return "little" if not tenths else "nearly all" if tenths == 10 else f"about {tenths}0%"


def _differencing(fit: Setting | Member) -> str:
    way = fit.differencing
    parts = [f"order {way.order}"] * bool(way.order)
    parts += [f"seasonal order {way.seasonal}"] * bool(way.seasonal)
    return " and ".join(parts) or "none"


def _linear_part(choice: Choice, options: Options) -> str:
    if choice.network:
        return f"shortcuts on lags {lag_ranges(choice.network.shortcuts)}, trained with the network"
    if options.lags:
        return f"lags {lag_ranges(options.lags)} ({BY_HAND})"
    linear = choice.setting.linear
    if choice.setting.is_structural:
        lags = len(linear.polynomial) - 1
        return f"an average of smoothing models, written out on {lags} lag{'s' * (lags != 1)}"
    return f"an average of autoregressions; the best has lags {lag_ranges(linear.lags)}"


def _network(choice: Choice, options: Options) -> str:
    if options.hidden == 0:
        return f"none ({BY_HAND})"
    found = choice.networks
    if found is None and options.drift is False and choice.setting.differencing.degree:
        return "none (units on differences would bring a drift; hidden= asks for them)"
    if found is None:
        return "none (no clear sign of non-linearity in the held-out errors)"
    sizes = np.count_nonzero(found.draws.outputs, axis=1)
    units = f"{sizes.min()} to {sizes.max()}" if np.ptp(sizes) else sizes[0]
    inputs = (
        f"a cycle of {found.cycle:.3g} steps" if found.cycle else f"lags {lag_ranges(found.inputs)}"
    )
    text = (
        f"{units} tanh units on {inputs}, penalty {found.penalty:g}, "
        f"in {found.share:.0%} of the plausible fits"
    )
    if found.gain is None:
        return f"{text} ({BY_HAND})"
    side = "above" if found.gain >= 0 else "below"
    text += f" (held-out log-likelihood {_about(abs(found.gain))} {side} the linear fit)"
    return text if found.central else f"none in the typical fit; {text}"
