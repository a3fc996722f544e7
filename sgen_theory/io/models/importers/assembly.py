"""From a followed computation to a checked model in the data's units."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ....core.arrays import FloatArray, flag, listed, one_of, whole_number
from ....core.errors import SgenError, brief
from ....core.exact import exact, to_float
from ....model.families import checked_lags
from ....model.network import Model
from ....model.transform import BoxCox
from .agreement import Source, require_agreement
from .history import checked_against_history, one_step_errors, residual_noise
from .operations import joined
from .signal import Signal, inputs
from .window import at_lags, difference_polynomial, on_series
from .writing import written

ORDERS = ("newest_first", "oldest_first")
_FIELDS = ("history", "transform", "timeline", "name")
_OPTIONS = {
    *_FIELDS,
    *("lags", "center", "scale", "noise", "insist", "output", "differences", "regressors"),
}


def checked_order(order: Any, source: str) -> str:
    """Return the order of the inputs, which the user must give."""
    if order is None:
        raise SgenError(
            f'{source} does not record the order of its inputs; give order="newest_first" if the '
            'first is the latest value, or order="oldest_first" (on the command line, --order)'
        )
    return one_of(order, "order", ORDERS)


def input_lags(lags: Any, order: str) -> list[int]:
    """Return the lag of each input in turn, from the options ``lags`` and ``order``."""
    given = list(checked_lags(listed(lags, "lags") if np.iterable(lags) else lags))
    in_turn = sorted(given, reverse=order == "oldest_first")
    if given not in (sorted(given), in_turn):
        raise SgenError("list the lags in ascending order; order says which comes first")
    return in_turn


def held_values(regressors: Any) -> dict[Any, float]:
    """Return the option ``regressors`` by column. A list is for the last columns: ..., -2, -1."""
    if regressors is None:
        return {}
    if not isinstance(regressors, Mapping):
        values = listed(regressors, "regressors") if np.iterable(regressors) else (regressors,)
        regressors = dict(enumerate(values, -len(values)))
    return {key: to_float(exact(value, "a regressor")) for key, value in regressors.items()}


def imported_model(
    follow: Callable[[Signal], Any],
    shape: tuple[int, ...],
    source: Source,
    order: str | None,
    options: dict[str, Any],
) -> Model:
    """Return the model that ``follow`` computes from an input tensor of this ``shape``.

    The inputs are the lags and any regressors. ``follow`` and the source give a tensor, or a list
    of them. ``options`` are the user's: the series was transformed, differenced, and then scaled as
    ``(x - center)/scale``, inputs and target alike. The model is checked against the source, and
    then against the history.
    """
    order = checked_order(order, source.name)
    if unknown := options.keys() - _OPTIONS:
        raise SgenError(f"unknown option {min(unknown)!r}; see the page on importing")
    insist = flag(options.get("insist", False), "insist")
    center = to_float(exact(options.get("center", 0), "center"))
    scale = to_float(exact(options.get("scale", 1), "scale"))
    if scale <= 0:
        raise SgenError(f"scale must be positive, not {scale:g}")
    is_scaled, differences = (center, scale) != (0, 1), options.get("differences")
    polynomial = difference_polynomial(0 if differences is None else differences)
    held = held_values(options.get("regressors"))
    values, size = np.array([list(held.values())]), int(np.prod(shape)) - len(held)
    columns = _columns(held, size, source.name)
    lags = input_lags(size if options.get("lags") is None else options["lags"], order)
    if len(lags) != size:
        raise SgenError(
            f"lags names {len(lags)} inputs but {source.name} takes {size}; if the others are no "
            "lags, give their values as regressors"
        )
    with np.errstate(all="ignore"):  # weights that are not finite are refused by the model
        given = (inputs(size) - center) / scale if is_scaled else inputs(size)
        given = joined([given, values], 1)[0, columns] if held else given
        result = follow(given.reshape(shape))
        tensor, entry = _chosen(result, options.get("output"))
        result = (result[tensor] if isinstance(result, list) else result).take(np.array([entry]))
        layers, shortcut = written(result * scale + center if is_scaled else result)
    bare = Model(layers, shortcut=shortcut)  # type: ignore[arg-type]

    def predict(rows: FloatArray) -> FloatArray:
        assert source.predict is not None
        own = source.predict(np.c_[rows, np.repeat(values, len(rows), axis=0)][:, columns])
        own = np.asarray(own[tensor] if isinstance(own, list) else own, dtype=np.float64)
        if own.size % len(rows) or own.size <= entry * len(rows):
            raise SgenError(f"{source.name} does not give its outputs for each row of inputs")
        return own.reshape(len(rows), -1)[:, entry]

    fields = {name: options[name] for name in _FIELDS if name in options}
    if isinstance(fields.get("transform"), str) and one_of(
        fields["transform"], "transform", ["log"]
    ):
        fields["transform"] = BoxCox(0)
    model = checked = at_lags(bare, lags)
    if len(polynomial) == 1:
        model = checked = model.replace(**fields)
    else:  # the checks are made on the differences, which are what the source saw
        model = on_series(checked, polynomial).replace(**fields)
        if model.history is not None:
            steps = _differences(model.from_data(model.history), polynomial)
            known = np.flatnonzero(~np.isnan(steps[::-1]))
            checked = checked.replace(
                history=steps[: len(steps) - known[0]] if known.size else None
            )
    if source.predict is not None:
        require_agreement(bare, checked, lags, source._replace(predict=predict), center, scale)
    notes = [("source", source.name)]
    if held:
        notes.append(("regressors", f"held at {', '.join(f'{v:g}' for v in held.values())}"))
    notes += checked_against_history(checked, lags, is_scaled, insist, bool(held))
    noise = options.get("noise")
    if isinstance(noise, str) and one_of(noise, "noise", ["residuals"]):
        noise = residual_noise(one_step_errors(checked, lags))
    return model.replace(noise=noise, notes=tuple(notes))


def _differences(values: FloatArray, polynomial: FloatArray) -> FloatArray:
    """Return a series' differences. A gap spoils only those that read it."""
    first, end = len(polynomial) - 1, len(values)
    terms = (polynomial[k] * values[first - k : end - k] for k in np.flatnonzero(polynomial))
    return np.asarray(sum(terms))


def _columns(held: dict[Any, float], size: int, source: str) -> Any:
    """Return where each of the source's inputs is among the lags followed by the regressors."""
    count = size + len(held)
    if size < 1:
        raise SgenError(f"{source} takes {count} inputs, and regressors leaves none for a lag")
    if named := [key for key in held if isinstance(key, str)]:
        raise SgenError(
            f"{source} has no input called {brief(named[0])}; give regressors as a list for its "
            "last inputs, or by position, as {0: 1.5}"
        )
    places = [whole_number(k, "a regressor's position", -count, count - 1) % count for k in held]
    if len(set(places)) < len(places):
        raise SgenError("regressors gives one input two values; give it one")
    return np.argsort([*np.delete(np.arange(count), places), *places])


def _chosen(result: Any, output: Any) -> tuple[int, int]:
    """Return which of the returned tensors holds the next value, and which of its entries."""
    sizes = [part.constant.size for part in (result if isinstance(result, list) else [result])]
    if isinstance(output, tuple | list) and len(output) == 2:
        tensor, output = output
    elif len(sizes) == 1 or (sizes[0] == 1 and isinstance(output, int) and output == 0):
        tensor = 0
    else:
        raise SgenError(
            f"the network returns {len(sizes)} tensors, of {brief(sizes)} values; say which holds "
            "the next value, and where, as output=(1, 0) does for the start of the second"
        )
    tensor = whole_number(tensor, "the tensor of output", -len(sizes), len(sizes) - 1)
    if not (size := sizes[tensor]):
        raise SgenError("the network returns nothing; give lags, the length of its window")
    if output is None and size > 1:
        raise SgenError(
            f"the network has {size} outputs; say which is the next value: output=0 for the first "
            "of several steps ahead, or output=-1 for the end of a sequence"
        )
    return tensor, whole_number(0 if output is None else output, "output", -size, size - 1) % size
