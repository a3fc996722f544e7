"""What a noise-free path does in the long run, whatever its rounding."""

import math
from typing import Any

import numpy as np

from ...core.arrays import FloatArray, Seed, generator
from ...model.network import Model, runnable_model
from ..engine import starting_window
from ..engine.cost import Spent, allowance
from ..engine.free_run import run_from
from ..outcomes.classifier import classify, step_limit
from ..outcomes.landings import off_repellers
from ..outcomes.result import LongRun, doubted
from .twins import confirmed

__all__ = ["LongRun", "long_run"]

# The counted work of a default call: the path, its tests and its twins together.
_MOST_SECONDS = 35
_TOO_DEAR = "takes more work than is done by default for a network this large; give max_steps"
_SHOWN_STEPS = 64


def long_run(
    model: Model, history: Any = None, seed: Seed = 0, *, max_steps: int | None = None
) -> LongRun:
    """Return where the noise-free path from ``history`` ends: its kind, size and exponents.

    The kind is ``"fixed_point"``, ``"periodic"``, ``"quasi_periodic"``, ``"chaotic"``,
    ``"diverges"``, or ``"undecided"`` if no test is sure within ``max_steps``. It is also
    "undecided" if rounding decides it: where round-off grows along the path, twins that are rounded
    differently must end in the same way. A path that lands exactly on an unstable orbit gets the
    chaos around it, or is undecided. A verdict is a measurement, not a proof: chaos that lasts long
    enough is reported as chaos.

    Args:
        model: Any model with numbers for its parameters. Its noise is not used.
        history: The start, oldest first; by default the model's own, or a small random one.
        seed: For a random start and the draws of the tests.
        max_steps: The most steps to follow; by default about six million, more for N above 128, and
            fewer for a model whose steps are slow.
            A large network gets fewer, and about half a minute of counted work in all.

    Examples:
        >>> from sgen_theory import perceptron
        >>> long_run(perceptron([0, -2])).period
        4
    """
    rng = generator(seed)
    window = starting_window(runnable_model(model), history, rng)
    limit = step_limit(model, max_steps)

    def judge(network: Model, start: FloatArray) -> LongRun:
        return confirmed(classify(network, start, rng, limit), network, start, rng, limit)

    found, is_limited = None, max_steps is None and not model.body.black_boxes
    try:
        # Twins and kicks may overflow.
        with allowance(_MOST_SECONDS if is_limited else math.inf), np.errstate(all="ignore"):
            found = classify(model, window, rng, limit)
            # A stream of its own, so that the twins do not depend on this check.
            checked = off_repellers(found, model, window, generator(0), judge)
            return confirmed(found, model, window, rng, limit) if checked is found else checked
    except Spent:
        if found is not None:
            return doubted(found, f"{found.reason}, but ruling out rounding {_TOO_DEAR}")
    path = run_from(model, window, _SHOWN_STEPS)
    path = path[: int(np.append(np.isfinite(path), False).argmin())]
    reason = f"judging the path {_TOO_DEAR}"
    return LongRun("undecided", reason, tail=model.to_data(path), network_tail=path)
