"""The one model type."""

from collections.abc import Iterable
from dataclasses import field
from functools import cached_property
from typing import Any, Self

import numpy as np
import sympy

from ..core.arrays import FloatArray, float_array, float_series, listed, read_only, whole_number
from ..core.errors import SgenError, brief
from ..core.exact import Number, exact, to_float
from ..core.limits import MAX_LAGS, MAX_LAYERS, MAX_WEIGHTS
from ..core.records import Record
from .arithmetic import FLOAT64, Signal
from .black_box import needs_more_than_values
from .equation import describe, latex_equation
from .expression import Expression
from .family import Family
from .gaps import filled_windows
from .graph import Graph
from .layers import Layer, RadialLayer
from .noise import Noise, checked_noise
from .series.observations import continued, observations
from .series.times import Timeline
from .structure import is_linear
from .transform import BoxCox
from .uncertainty import Uncertainty
from .weights import Vector, vector
from .wiring import body_of, whole_graph

# The fields that say what the process is. A fit's uncertainty holds for no other.
_PROCESS = ("layers", "gain", "shortcut", "noise", "transform")


class Model(Record):
    """The process ``x[t] = g(x[t-1], ..., x[t-N]) + noise``.

    Here ``g(x) = layers(gain * x) + shortcut . x``. Build one with ``delay_map``, ``perceptron``,
    ``two_layer``, ``radial``, ``linear`` or ``network``, or get one from ``fit`` or an importer.
    Methods read ``graph``, which is all of g as a bank of filters and a head, or ``body``, which is
    the graph of ``layers`` alone.

    Args:
        layers: A stack of layers, or any graph. Weights are listed by lag, lag 1 first.
        gain: The factor on the layers' input: a number, which may be negative, or a symbol.
        shortcut: Linear weights from the lags straight to the output, lag 1 first.
        noise: The model's own noise, which ``forecast``, ``stationarity`` and ``analyze`` use.
        history: Past values in the data's units, oldest first: at least N, with NaN at gaps.
        transform: A ``BoxCox`` from the data's units to the scale of the weights and the noise.
        timeline: The history's last time and spacing; by default from a pandas history's index.
        name: A label for reports.
        notes: (topic, text) pairs that say where the model came from.
        family: The formula, or the symbols that have been given values. ``delay_map`` and
            ``with_parameters`` set it.
        uncertainty: Draws of the other fits that the data allow. ``fit`` sets it, and a copy with
            another map, noise or transform has none.

    Examples:
        >>> Model((), shortcut=[0.5, 0.25], history=[1, 2])
        Model(2 lags, linear)
    """

    layers: tuple[Layer | RadialLayer, ...] | Graph
    gain: Any = 1
    shortcut: Vector | None = None
    noise: Noise | None = None
    history: FloatArray | None = None
    transform: BoxCox | None = None
    timeline: Timeline | None = None
    name: str | None = None
    notes: tuple[tuple[str, str], ...] = ()
    family: Family | None = field(default=None, repr=False)
    uncertainty: Uncertainty | None = field(default=None, repr=False)

    def _checked(self) -> dict[str, Any]:
        layers = self.layers.graph() if isinstance(self.layers, Expression) else self.layers
        layers = layers if isinstance(layers, Graph) else listed(layers, "layers")
        shortcut = (
            None if self.shortcut is None else vector(self.shortcut, "shortcut", symbols=True)
        )
        _check_shapes(layers, shortcut)
        if not isinstance(self.transform, BoxCox | None):
            raise SgenError(f"transform must be BoxCox(power), not {brief(self.transform)}")
        if not isinstance(self.timeline, Timeline | None):
            raise SgenError(f"timeline must be Timeline(last, step), not {brief(self.timeline)}")
        if not isinstance(self.name, str | None):
            raise SgenError(f"name must be text, not {brief(self.name)}")
        if not isinstance(self.family, Family | None):
            raise SgenError("family is set by delay_map and with_parameters; leave it out")
        if not isinstance(self.uncertainty, Uncertainty | None):
            raise SgenError("uncertainty is set by fit; leave it out, or give None to drop it")
        history, timeline = (None, None) if self.history is None else _history(self.history)
        return {
            "layers": layers,
            "gain": exact(self.gain, "gain", symbols=True),
            "shortcut": shortcut,
            "noise": None if self.noise is None else checked_noise(self.noise),
            "history": history,
            "timeline": self.timeline or timeline,
            "notes": _notes(self.notes),
        }

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.history is not None:
            self.window(self.history)
            self.from_data(self.history)

    @property
    def order(self) -> sympy.Expr:
        """N as a sympy number or symbol."""
        return self.body.bank.inputs

    @cached_property
    def lags(self) -> int:
        """N, the number of past values that the network sees."""
        return int(exact(self.order, "N"))

    @cached_property
    def body(self) -> Graph:
        """The graph of ``layers``, without the gain and the shortcut."""
        return self.layers if isinstance(self.layers, Graph) else body_of(self.stack, self.shortcut)

    @cached_property
    def graph(self) -> Graph:
        """The graph of g. Its bank is the body's and then, as a last row, any shortcut."""
        return whole_graph(self.body, self.gain, self.shortcut)

    @cached_property
    def free_symbols(self) -> frozenset[sympy.Symbol]:
        """The symbols among the parameters. A model with any serves only symbolic functions."""
        direct = frozenset() if self.shortcut is None else self.shortcut.free_symbols
        return self.body.free_symbols | self.gain.free_symbols | direct

    @property
    def formula(self) -> sympy.Expr | None:
        """A delay map's formula, in x1, x2, ... and its parameters; ``None`` for a network."""
        return self.family and self.family.formula

    @cached_property
    def _family(self) -> Family:
        return self.family or Family(self.layers, self.gain, self.shortcut)

    @cached_property
    def with_symbols(self) -> "Model":
        """The model as it was written, before any of its symbols was given a value."""
        return Model(**self._family.replace(values=()).model_fields())

    @property
    def parameter_graph(self) -> Graph:
        """The graph of g in which each of ``parameters`` is a leaf, and all weights are numbers."""
        return graph_varying(self, self.parameters)

    @property
    def parameters(self) -> dict[str, sympy.Expr | None]:
        """Each parameter's exact value, or ``None`` for a symbol. A network has ``"gain"``."""
        named = self._family.parameters
        return {name: None if value.free_symbols else value for name, value in named.items()}

    @cached_property
    def stack(self) -> tuple[Layer, ...]:
        """The layers, with radial ones written out as ordinary ones."""
        if isinstance(self.layers, Graph):
            raise SgenError("this needs a plain stack of layers, but the model is a graph")
        return tuple(
            part
            for layer in self.layers
            for part in (layer.as_layers() if isinstance(layer, RadialLayer) else (layer,))
        )

    @property
    def is_stack(self) -> bool:
        """Whether the model is a plain stack of layers, as the papers' special theory needs."""
        return not isinstance(self.layers, Graph)

    @cached_property
    def gain_value(self) -> float:
        """The gain in float64."""
        return to_float(exact(self.gain, "gain"))

    @cached_property
    def shortcut_values(self) -> FloatArray:
        """The shortcut weights in float64; zeros if there are none."""
        return read_only(np.zeros(self.lags)) if self.shortcut is None else self.shortcut.values

    @property
    def is_linear(self) -> bool:
        """Whether g is a constant plus a weighted sum of the lags."""
        return is_linear(self.body)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed. A new history brings its own dates, or none.

        Args:
            **changes: New values, by the fields' names.

        Examples:
            >>> Model((), shortcut=[0.5]).replace(history=[3, 4]).history
            array([3., 4.])
        """
        if "history" in changes and "timeline" not in changes:
            timeline = None
            if changes["history"] is not None:
                values, timeline = _history(changes["history"])
                if timeline is None and self.timeline is not None:
                    timeline = continued(self.timeline, self.history, values, self.lags)
                changes["history"] = values
            changes["timeline"] = timeline
        if self.family and "family" not in changes:
            if changes.keys() & {"layers", "shortcut"} or (
                "gain" in changes and self.formula is not None
            ):
                changes["family"] = None  # it no longer says how the model came about
            elif "gain" in changes:
                gain = exact(changes["gain"], "gain", symbols=True)
                changes |= self.family.at({"gain": gain}).model_fields()
        copy = super().replace(**changes)
        inherited = self.uncertainty is not None and "uncertainty" not in changes
        if inherited and any(
            getattr(copy, n) != getattr(self, n) for n in changes.keys() & _PROCESS
        ):
            return copy.replace(uncertainty=None)
        return copy

    def plausible_fits(self, count: int = 50) -> tuple["Model", ...]:
        """Return evenly spread draws of the fits that the data allow, each with this history.

        There are none unless the model comes from ``fit`` and has a history. Draws that cannot
        start from that history, since it is too short for them or outside the domain of their
        transform, are left out.

        Args:
            count: The most models to return.

        Examples:
            >>> from sgen_theory import dataset, fit
            >>> len(fit(dataset("lynx"), hidden=0).plausible_fits(5))
            5
        """
        count = whole_number(count, "count")
        if self.uncertainty is None or self.history is None:
            return ()
        usable = self.uncertainty.following(self.history)
        shared = {name: getattr(self, name) for name in ("history", "timeline", "name")}
        chosen = usable.spread(count) if usable else ()
        return tuple(Model(**group.model_fields(index), **shared) for group, index in chosen)

    def with_gain(self, gain: Number) -> "Model":
        """Return the same network at another gain.

        Args:
            gain: A number, or a symbol.

        Examples:
            >>> from sgen_theory import perceptron
            >>> perceptron([1, -1]).with_gain(0.5)
            Model(2 lags -> 1 tanh, gain 1/2)
        """
        return self.with_parameters(gain=gain) if self.family else self.replace(gain=gain)

    def with_parameters(self, /, **values: Number | None) -> "Model":
        """Return the same model with some ``parameters`` at other values.

        Args:
            **values: Numbers by name, which must meet any assumptions of their symbols. ``None``
                makes a parameter a symbol again.

        Examples:
            >>> from sgen_theory import delay_map
            >>> delay_map("r*x1*(1 - b*x2)", b=1).with_parameters(r=2.5, b=None).parameters
            {'b': None, 'r': 5/2}
        """
        if values and (unknown := values.keys() - self.parameters.keys()):
            known = (
                f"choose from {', '.join(self.parameters)}" if self.parameters else "it has none"
            )
            raise SgenError(f"the model has no parameter {brief(min(unknown))}; {known}")
        network = self.formula is None
        numbers = {
            name: None if value is None else exact(value, name, symbols=network and name == "gain")
            for name, value in values.items()
        }
        return self.replace(**self._family.at(numbers).model_fields()) if values else self

    def window(self, history: Any) -> FloatArray:
        """Return the last N values of a history on the network's scale, oldest first.

        Args:
            history: At least N values in the data's units, oldest first. A gap among the last N is
                filled by the model's own prediction.

        Examples:
            >>> Model((), shortcut=[0.5, 0]).window([1, 2, 4, np.nan])
            array([4., 2.])
        """
        values, _ = _history(history)
        if len(values) < self.lags:
            raise SgenError(
                f"the history has {len(values)} values but the model has {self.lags} lags; "
                f"give at least {self.lags}, oldest first"
            )
        last = values[-self.lags :]
        return filled_windows(self, values)[0] if np.isnan(last).any() else self.from_data(last)

    def from_data(self, data: FloatArray) -> FloatArray:
        """Return values in the data's units on the network's scale.

        Args:
            data: A number or an array.

        Examples:
            >>> Model((), shortcut=[1], transform=BoxCox(0.5)).from_data([1, 9]).round(9)
            array([0., 4.])
        """
        data = float_array(data, "the data")
        return data if self.transform is None else self.transform.forward(data)

    def to_data(self, values: Any) -> Any:
        """Return values on the network's scale in the data's units.

        Args:
            values: A number or an array.

        Examples:
            >>> Model((), shortcut=[1], transform=BoxCox(0.5)).to_data([0, 4]).round(9)
            array([1., 9.])
        """
        checked = float_array(values, "the values")
        return values if self.transform is None else self.transform.inverse(checked)

    def evaluate(self, lagged: Any) -> Any:
        """Return g on the network's scale; NaN outside a formula's domain.

        Args:
            lagged: One window or many, on the network's scale. The last axis runs over lags 1..N.

        Examples:
            >>> Model((), shortcut=[0.5, 0.25]).evaluate([[2, 4], [1, 0]])
            array([2. , 0.5])
        """
        rows, batch = self._rows(lagged)
        parts = [self._forward(rows[block])[-1] for block in self.graph.blocks(len(rows))]
        return (np.hstack(parts) if parts[1:] else parts[0]).reshape(batch)[()]

    def unit_inputs(self, lagged: Any) -> list[FloatArray]:
        """Return the inputs of each layer's activations, gain and bias included.

        Args:
            lagged: Windows, as in ``evaluate``.

        Examples:
            >>> from sgen_theory import perceptron
            >>> perceptron([1, -1], gain=2, bias=0.5).unit_inputs([3, 1])
            [array([4.5])]
        """
        rows, batch = self._rows(lagged)
        found = (x + np.zeros(len(rows)) for x in self.graph.unit_inputs(self._forward(rows)))
        return [x.T.reshape(*batch, len(x)) for x in found]

    @np.errstate(over="ignore", invalid="ignore")
    def gradient(self, lagged: Any) -> FloatArray:
        """Return the derivatives of g by lags 1..N, in the shape of ``lagged``.

        Args:
            lagged: Windows, as in ``evaluate``.

        Examples:
            >>> from sgen_theory import delay_map
            >>> delay_map("2*x1*(1 - x2)").gradient([0.5, 0.25])
            array([ 1.5, -1. ])
        """
        rows, batch = self._rows(lagged)
        found = np.empty(rows.shape)
        for block in self.graph.blocks(len(rows)):
            slopes = self.graph.gradient(FLOAT64, self._forward(rows[block]))
            found[block] = slopes.T @ self.graph.bank.values
        return found.reshape(*batch, self.lags)

    @np.errstate(over="ignore", invalid="ignore")  # the result says so, as the kernel's does
    def _forward(self, rows: FloatArray) -> list[Signal]:
        return self.graph.forward(FLOAT64, self.graph.bank.values @ rows.T)

    def _rows(self, lagged: Any) -> tuple[FloatArray, tuple[int, ...]]:
        windows = float_array(lagged, "lagged")
        if windows.shape[-1:] != (self.lags,):
            raise SgenError(f"expected {self.lags} lagged values, not shape {windows.shape}")
        return windows.reshape(-1, self.lags), windows.shape[:-1]

    def __repr__(self) -> str:
        return "\n  ".join([f"Model({describe(self)})", *(f"{k}: {v}" for k, v in self.notes)])

    def rows(self) -> list[tuple[str, Any]]:
        return [("model", describe(self)), *self.notes]

    def _repr_html_(self) -> str | None:
        return super()._repr_html_() if self.notes else None

    def _latex(self) -> str:
        return rf"\[ {latex_equation(self)} \]"

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {latex_equation(self)}$"


def graph_varying(model: Model, names: Iterable[str]) -> Graph:
    """Return ``parameter_graph`` for a method that varies only some parameters.

    The others enter exponents as numbers, so that x^n at n = 2 takes any base.
    """
    known = vars(model).setdefault("_graphs_varying", {})
    if (varied := frozenset(names)) not in known:
        known[varied] = model._family.graph(model.with_symbols.graph, varied)
    return known[varied]  # type: ignore[no-any-return]


def checked_model(model: Any) -> Model:
    """Return a ``model`` argument that can be run, and whose inside is known."""
    if runnable_model(model).body.black_boxes:
        raise needs_more_than_values()
    return model


def runnable_model(model: Any) -> Model:
    """Return a ``model`` argument that is a model with a number for every parameter."""
    if not isinstance(model, Model):
        raise SgenError(f"expected a model, from perceptron, load or fit, not {brief(model)}")
    if model.free_symbols:
        names = ", ".join(sorted(map(str, model.free_symbols)))
        raise SgenError(
            f"this needs numbers, but the model has the symbols {names}; give values by "
            "with_parameters"
        )
    return model


def _history(values: Any) -> tuple[FloatArray, Timeline | None]:
    if not isinstance(values, (np.ndarray, list, tuple)):
        dated = observations(values, "history")
        return dated.values, dated.timeline
    if isinstance(values, list | tuple) and not set(map(type, values)).isdisjoint((str, bool)):
        values = [to_float(exact(v, "history")) if type(v) in (str, bool) else v for v in values]
    return float_series(values, "history", gaps=True), None


def _notes(notes: Any) -> tuple[tuple[str, str], ...]:
    pairs = listed(notes, "notes")
    for pair in pairs:
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise SgenError(f'each note must be a pair ("topic", "text"), not {brief(pair)}')
    return tuple((str(topic), str(text)) for topic, text in pairs)


def _check_shapes(layers: tuple[Layer | RadialLayer, ...] | Graph, shortcut: Vector | None) -> None:
    if isinstance(layers, Graph):
        sizes = [(len(part.rows), part.inputs) for part in layers.matrices]
    elif layers:
        _check_stack(layers)
        sizes = [(layer.units, layer.inputs) for layer in layers]
    elif shortcut is None:
        raise SgenError("a model needs layers or a shortcut; both are missing")
    else:
        return
    lags = sizes[0][1]
    if shortcut is not None and shortcut.size != lags:
        raise SgenError(f"shortcut has {shortcut.size} weights for {lags} lags; give one for each")
    if lags.is_Integer:
        whole_number(int(lags), "the number of lags", maximum=MAX_LAGS)
        count = sum(units * int(inputs) for units, inputs in sizes)
        whole_number(count, "the number of weights", maximum=MAX_WEIGHTS)


def _check_stack(layers: tuple[Layer | RadialLayer, ...]) -> None:
    whole_number(len(layers), "the number of layers", maximum=MAX_LAYERS)
    for index, layer in enumerate(layers):
        if not isinstance(layer, Layer | RadialLayer):
            raise SgenError(f"layers[{index}] must come from layer(...), not {brief(layer)}")
        if type(layer) is Layer and layer.activation.radial:
            raise SgenError(f"{layer.activation} is a radial profile; give layers[{index}] centers")
        if index and layer.inputs != layers[index - 1].units:
            raise SgenError(
                f"layers[{index}] takes {layer.inputs} inputs but layers[{index - 1}] has "
                f"{layers[index - 1].units} units; a row needs one weight for each"
            )
    if layers[-1].units != 1:
        raise SgenError(f"the last layer has {layers[-1].units} units; it must have one")
