"""What a reader of a forecast must know beside its numbers."""

from collections.abc import Iterator

import numpy as np

from ..core.arrays import FloatArray
from ..model.network import Model

# A smaller share of runs below 0 moves none of the numbers that are shown.
_WORTH_A_NOTE = 1e-3


def advice(
    path: FloatArray, mean: FloatArray, lower: FloatArray, upper: FloatArray, paths: int
) -> str | None:
    """Say what to use if the mean leaves the path by a good part of the 80% interval's width."""
    with np.errstate(invalid="ignore"):
        margin = (upper - lower) * (0.15 + 2 / max(paths, 1) ** 0.5)
        if paths < 2 or not (np.abs(mean - path) > margin).any():
            return None
    if ((mean < lower) | (mean > upper) | np.isinf(mean)).any():
        return "A few extreme runs carry the mean away from the rest; the median is more typical."
    return "Use the mean as the forecast."


def run_notes(
    model: Model, level: float, paths: int, fits: int, parting: str | None
) -> Iterator[str]:
    """Say what the numbers are, and which to trust. ``fits`` counts the plausible fits used."""
    if not paths:
        yield "The model has no noise, so the mean and the interval are the noise-free path."
        return
    spread = f", spread over {fits} fits that the data allow" * bool(fits)
    yield (
        f"path is the forecast without noise; mean and the {100 * level:g}% interval, lower to "
        f"upper, are of {paths:,} noisy runs{spread}."
    )
    if (1 - level) * (paths + 1) < 2 - 1e-9:
        yield "So few runs cannot show an interval of that level: it is too narrow."
    if parting:
        cause = "noise does not average out in this model"
        cause = f"the plausible fits differ, or {cause}" if fits else cause
        yield f"The mean and the noise-free path part: {cause}. {parting}"
    if model.uncertainty and fits < model.uncertainty.count:
        yield (
            f"{model.uncertainty.count - fits} of the {model.uncertainty.count} plausible fits "
            "need a longer history, or a positive one, and are left out, so the interval may be "
            "too narrow; give the whole series as the history."
        )
    on_logs = model.transform is not None and model.transform.power == 0
    if model.noise is not None and np.isnan(model.noise.mean):
        yield "The noise has no mean, so neither has the forecast: use the median."
    elif model.noise is not None and on_logs and not model.noise.exponential_moments:
        yield "On the log scale this noise makes the true mean infinite: use the median."


def edge_notes(model: Model, lost: float, floored: float, trusted: int | None) -> Iterator[str]:
    """Name the shares of values that a transform cannot undo, and that were raised to 0.

    Growth is tamed after ``trusted`` steps.
    """
    if trusted is not None:
        yield (
            f"After step {trusted:,}, the path has grown by more than the history can vouch for, "
            "so its growth is damped; model.replace(uncertainty=None) keeps it exponential."
        )
    if lost and model.transform is not None:
        edge = "0" if model.transform.power > 0 else "infinity, so use the median, not the mean"
        rule = "given their sign, as in R" if model.transform.signed else f"taken as {edge}"
        yield f"{100 * lost:.3g}% of the draws have no Box-Cox inverse; they are {rule}."
    if floored > _WORTH_A_NOTE:
        yield (
            f"The series is taken as never negative, so the {100 * floored:.2g}% of values below 0 "
            "count as 0; nonnegative=False (--allow-negative) keeps them."
        )
