"""A model to and from its file, with every exact number kept."""

import json
import math
from typing import Any

from ...core.arrays import whole_number
from ...core.errors import SgenError, brief
from ...core.files import FilePath, write_atomically
from ...core.limits import MAX_LAYERS, MAX_MODEL_BYTES
from ...model.activations import ACTIVATIONS
from ...model.families import checked_lags, delay_map, network
from ...model.graph import Graph
from ...model.layers import Layer, RadialLayer, layer, radial_layer
from ...model.network import Model
from ...model.series.times import Timeline
from ...model.weights import Vector
from .fit_entries import (
    noise_entry,
    read_noise,
    read_transform,
    read_uncertainty,
    transform_entry,
    uncertainty_entry,
)
from .graph_entries import graph_entry, read_graph
from .schema import (
    EXTENDED_FORMAT,
    FORMAT,
    LayerEntry,
    ModelEntry,
    RadialEntry,
    TimelineEntry,
    require_few_parts,
    validated,
)
from .terms import (
    Reader,
    activation_entry,
    assumptions_of,
    formula_entry,
    number_entry,
    numbers_entry,
    row_entry,
    value_entry,
)

# More weights than this are packed: decimals take twice the room, and ten times as long.
_MOST_DECIMALS = 2**20


def save(model: Model, path: FilePath) -> None:
    """Write a model file, atomically. ``load`` gives back an equal model.

    Args:
        model: A model whose inside is known.
        path: The JSON file to write or replace.

    Examples:
        >>> import tempfile, sgen_theory as sg
        >>> model = sg.delay_map("r*x1*(1 - x2)", r=2.1)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     save(model, f"{folder}/model.json")
        ...     sg.load(f"{folder}/model.json") == model
        True
    """
    data = to_data(model)
    if "parameters" in data:
        from_data(data)  # the limits on formulas hold for a file as a whole
    entries = data.items()
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries]
    content = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    require_few_parts(content)
    if len(content) > MAX_MODEL_BYTES:
        raise SgenError(
            f"the file would pass the limit of {MAX_MODEL_BYTES // 2**20} MiB and could not be "
            "loaded; shorten the history or the network"
        )
    write_atomically(path, content)


def from_data(data: Any) -> Model:
    """Return the model that a model file's JSON value describes."""
    entry = validated(ModelEntry, data)
    given = entry.model_fields_set
    if len(forms := given & {"layers", "graph", "formula"}) > 1:
        raise SgenError(f"the file has both {' and '.join(map(repr, sorted(forms)))}; keep one")
    if entry.formula is None and (missing := {"lags", *(forms or ["layers"])} - given):
        raise SgenError(f"the key {min(missing)!r} is missing; add it")
    reader = Reader(entry.parameters, entry.assumptions)
    model = _read_network(entry, reader) if entry.formula is None else _read_map(entry, reader)
    if entry.parameters:
        values = {name: reader.number(value) for name, value in entry.parameters.items()}
        model = model.with_parameters(**values)
    noise, transform, timeline = entry.noise, entry.transform, entry.timeline
    return model.replace(
        noise=noise and read_noise(noise),
        history=entry.history,
        transform=transform and read_transform(transform),
        timeline=timeline and _read_timeline(timeline),
        name=entry.name,
        notes=entry.notes,
        uncertainty=read_uncertainty(entry.uncertainty) if entry.uncertainty else None,
    )


def _read_map(entry: ModelEntry, reader: Reader) -> Model:
    if others := entry.model_fields_set & {"lags", "gain", "shortcut"}:
        raise SgenError(f"a formula is all of the model; remove the key {min(others)!r}")
    return delay_map(reader.formula(entry.formula or ""))


def _read_network(entry: ModelEntry, reader: Reader) -> Model:
    whole_number(len(entry.layers), "the number of layers", 0, MAX_LAYERS)
    inputs = len(checked_lags(entry.lags))
    layers: Any = read_graph(entry.graph, inputs, reader) if entry.graph else []
    for index, described in enumerate(entry.layers):
        try:
            layers.append(_read_layer(described, inputs, reader))
        except SgenError as error:
            raise SgenError(f"layers[{index}]: {error}") from None
        inputs = layers[-1].units
    gain, shortcut = reader.number(entry.gain), reader.numbers(entry.shortcut)
    return network(layers, entry.lags, gain=gain, shortcut=shortcut)


def _read_timeline(entry: TimelineEntry) -> Timeline:
    calendar = tuple((key, tuple(texts)) for key, texts in entry.calendar.items())
    return Timeline(entry.last, entry.step, entry.zone, calendar)


def _read_layer(
    entry: LayerEntry | RadialEntry, inputs: int, reader: Reader
) -> Layer | RadialLayer:
    function = reader.activation(entry.activation)
    if isinstance(entry, RadialEntry):
        return radial_layer(entry.centers, entry.widths, function)  # type: ignore[arg-type]
    return layer(reader.rows(entry.weights, inputs), reader.numbers(entry.bias), function)


def to_data(model: Model) -> dict[str, Any]:
    """Return a model as the JSON value of its file."""
    if not isinstance(model, Model):
        raise SgenError(f"expected a model, from perceptron, load or fit, not {brief(model)}")
    if model.body.black_boxes:
        raise SgenError(
            "the model is known only by its values, and a model file never holds code; keep the "
            "program that calls from_function"
        )
    rows = (row for part in model.body.matrices for row in part.rows)
    packed = sum(row.size for row in rows if isinstance(row, Vector)) > _MOST_DECIMALS
    data = _function(model, packed)
    names = (each["activation"] for each in data.get("layers", ()))
    plain = "layers" in data and "parameters" not in data and all(n in ACTIVATIONS for n in names)
    plain = plain and not packed and model.uncertainty is None
    data = {"format": FORMAT if plain else EXTENDED_FORMAT} | data
    if model.noise is not None:
        data["noise"] = noise_entry(model.noise)
    if model.history is not None:
        data["history"] = [None if math.isnan(v) else v for v in model.history.tolist()]
    if model.transform is not None:
        data["transform"] = transform_entry(model.transform)
    if model.timeline is not None:
        times = model.timeline.fields() | {"calendar": dict(model.timeline.calendar) or None}
        data["timeline"] = {key: value for key, value in times.items() if value is not None}
    if model.name is not None:
        data["name"] = model.name
    if model.notes:
        data["notes"] = [list(note) for note in model.notes]
    if model.uncertainty is not None:
        data["uncertainty"] = uncertainty_entry(model.uncertainty)
    return data


def _function(model: Model, packed: bool) -> dict[str, Any]:
    """Return the keys that say what g is: the model as it was written, and its symbols' values."""
    written = model.with_symbols if model.family else model
    data: dict[str, Any]
    if model.formula is not None:
        data, symbols = {"formula": formula_entry(model.formula)}, model.formula.free_symbols
    else:
        if written.order.free_symbols:
            raise SgenError(f"a model file needs a number of lags, not the symbol {written.order}")
        data, symbols = (
            {"lags": written.lags, "gain": number_entry(written.gain)},
            written.free_symbols,
        )
        if isinstance(written.layers, Graph):
            data["graph"] = graph_entry(written.layers, packed)
        else:
            data["layers"] = [_layer(each, packed) for each in written.layers]
        if written.shortcut is not None:
            data["shortcut"] = numbers_entry(written.shortcut)
    by_name = {symbol.name: symbol for symbol in sorted(symbols, key=str)}
    if names := by_name and [name for name in model.parameters if name in by_name]:
        values = model.parameters
        data["parameters"] = {name: value_entry(values[name]) for name in names}
    if assumed := {name: facts for name, s in by_name.items() if (facts := assumptions_of(s))}:
        data["assumptions"] = assumed
    return data


def _layer(each: Layer | RadialLayer, packed: bool) -> dict[str, Any]:
    if isinstance(each, RadialLayer):
        rows = list(map(numbers_entry, each.centers))
        entry = {"centers": rows, "widths": numbers_entry(each.widths)}
    else:
        rows = [row_entry(row, packed) for row in each.weights]
        entry = {"weights": rows, "bias": numbers_entry(each.bias)}
    return {**entry, "activation": activation_entry(each.activation)}
