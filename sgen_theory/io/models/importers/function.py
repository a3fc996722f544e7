"""Any forecaster at all, by its values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ....core.arrays import FloatArray, flag, generator, one_of, whole_number
from ....core.errors import SgenError, brief
from ....core.exact import exact, to_float
from ....core.limits import MAX_WEIGHTS
from ....model.black_box import BlackBox
from ....model.expression import Expression, filters
from ....model.families import linear, network
from ....model.network import Model
from ....model.nodes import Opaque
from ....model.transform import BoxCox
from .assembly import checked_order, input_lags
from .history import checked_against_history, history_rows, one_step_errors, residual_noise
from .window import difference_polynomial

_FIELDS = ("transform", "timeline", "name")
_OPTIONS = {*_FIELDS, "center", "scale", "differences", "insist"}
_TYPICAL_ROWS = 64
_FLAT = (
    "piecewise constant where it was tried, as trees are. Its slopes are zero, so it does not feel "
    "a small enough disturbance, and exponents say nothing of one that crosses a split"
)


def from_function(
    predict: Callable[[FloatArray], Any],
    lags: Any,
    order: str | None = None,
    history: Any = None,
    noise: Any = None,
    **options: Any,
) -> Model:
    """Return a model that is known only by its values: trees, attention, any Python function.

    ``predict`` takes a float64 array ``(rows, lags)`` and returns ``(rows,)``. ``lags`` is their
    number or their list. ``order`` is ``"newest_first"`` if the first column is the latest value,
    else ``"oldest_first"``. ``noise`` and the options ``center``, ``scale``, ``differences``,
    ``transform``, ``name`` and ``insist`` are those of ``from_sklearn``.

    Paths, forecasts, the long run and the report work, and exponents come from differences.
    Whatever needs a formula or weights is refused, and so is ``save``.

    Args:
        predict: The function, of one window in each row.
        lags: The number of past values that it takes, or their list.
        order: ``"newest_first"`` or ``"oldest_first"``; not needed for one lag.
        history: The series, oldest first.
        noise: A noise, or ``"residuals"`` for that of the one-step errors on the history.
        **options: Those named above.

    Examples:
        >>> import sgen_theory as sg
        >>> model = from_function(lambda x: x.mean(axis=1), 2, "oldest_first", history=[0, 8])
        >>> sg.simulate(model, 3)
        array([4., 6., 5.])
    """
    if not callable(predict):
        hint = "; pass its method, as in estimator.predict" * hasattr(predict, "predict")
        raise SgenError(f"predict must be a function, not {brief(predict)}{hint}")
    if unknown := options.keys() - _OPTIONS:
        raise SgenError(f"unknown option {min(unknown)!r}; see the page on any forecaster")
    if order is None and len(input_lags(lags, "newest_first")) == 1:
        order = "newest_first"
    inputs = input_lags(lags, checked_order(order, "a function"))
    insist = flag(options.get("insist", False), "insist")
    center = to_float(exact(options.get("center", 0), "center"))
    scale = to_float(exact(options.get("scale", 1), "scale"))
    if scale <= 0:
        raise SgenError(f"scale must be positive, not {scale:g}")
    terms = difference_polynomial(
        0 if options.get("differences") is None else options["differences"]
    )
    differences = len(terms) - 1
    fields = {name: options[name] for name in _FIELDS if name in options} | {"history": history}
    if isinstance(fields.get("transform"), str):
        one_of(fields["transform"], "transform", ["log"])
        fields["transform"] = BoxCox(0)
    window = max(inputs) + differences
    whole_number(window * len(inputs), "inputs x the longest lag", maximum=MAX_WEIGHTS)
    bank = np.zeros((len(inputs), window))
    for row, lag in zip(bank, inputs, strict=True):
        row[lag - 1 : lag + differences] = terms
    shortcut = np.pad(np.negative(terms[1:]), (0, max(inputs))) if differences else None
    used = (np.flatnonzero(bank.any(axis=0) | (np.arange(window) < differences)) + 1).tolist()

    frame = linear(np.zeros(window), **fields)
    typical = _typical(frame, used, bank, center, scale)
    box = BlackBox(predict, (typical - center) / scale)
    if box.coarse and not insist:
        raise SgenError(
            f"predict computes in float32, which is too coarse for values near {box.size:.3g} that "
            f"vary by {box.spread:.3g}: its slopes are lost to rounding. Compute in float64 "
            "(module.double() in torch), or train on centred values and give center; for trees, "
            "which have no slopes, give insist=True"
        )
    x, is_scaled = filters(bank), (center, scale) != (0, 1)
    value = Expression(1, Opaque(box), (x - center) * (1 / scale) if is_scaled else x)
    model = network(value * scale + center if is_scaled else value, shortcut=shortcut, **fields)
    notes = [("source", "a function"), *[("function", _FLAT)] * box.flat]
    notes += checked_against_history(model, used, is_scaled or bool(differences), insist)
    if isinstance(noise, str) and one_of(noise, "noise", ["residuals"]):
        noise = residual_noise(one_step_errors(model, used))
    return model.replace(noise=noise, notes=notes)


def _typical(
    frame: Model, used: list[int], bank: FloatArray, center: float, scale: float
) -> FloatArray:
    """Return rows of inputs like those to come: the history's, or else drawn about it."""
    rows = history_rows(frame, used, _TYPICAL_ROWS)[1] @ bank[:, np.subtract(used, 1)].T
    if len(np.unique(rows, axis=0)) >= _TYPICAL_ROWS / 4:
        return np.asarray(rows)
    if frame.history is not None:
        last = frame.from_data(frame.history[~np.isnan(frame.history)])
        seen = bank @ np.resize(last[::-1], frame.lags)
        center, scale = seen.mean(), seen.std() or abs(seen.mean()) / 4 or scale
    return center + scale * generator(0).uniform(-1, 1, (_TYPICAL_ROWS, len(bank)))
